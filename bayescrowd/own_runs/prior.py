"""The prior of `numpyro_model`, which NumPyro calls many times in one run."""

from weakref import WeakKeyDictionary

from bayescrowd.arrays import Floats
from bayescrowd.data.labels import Labels
from bayescrowd.models.base import Model
from bayescrowd.models.priors import Prior
from bayescrowd.population.prior import learn_prior

_learned: WeakKeyDictionary[Labels, Floats] = WeakKeyDictionary()


def learned_for(model: Model, labels: Labels) -> Floats | None:
    if not model.learns_prior:
        return None
    if labels not in _learned:
        _learned[labels] = learn_prior(labels).concentration
    return _learned[labels].copy()  # JAX 0.10 confuses one array's single and double precision.


def program_prior(model: Model, labels: Labels) -> Prior:
    return model.bind(labels).with_learned(learned_for(model, labels))
