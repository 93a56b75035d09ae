"""Workers whose errors are dependent given the class."""

from dataclasses import dataclass, replace
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtr, ndtri

from bayescrowd.arrays import Floats, softmax
from bayescrowd.data.labels import Labels
from bayescrowd.models.conjugate import right_and_wrong
from bayescrowd.models.generative import GenerativeModel, Parameters
from bayescrowd.models.priors import Prior

# An even grid beats Gauss-Hermite nodes here: a product of probits is steep, and far from a
# polynomial.
EFFECTS = np.linspace(-4, 4, 21)
WEIGHTS = softmax(-(EFFECTS**2) / 2)
LOADING_SCALE = 1.0
# With one loading for all workers, intervals missed half of the time where the true ones differed.
LOADING_SPREAD = 0.4
TINY = 1e-30  # Keeps the probit finite, in single precision too.


@dataclass(frozen=True, kw_only=True)
class RandomEffects(GenerativeModel):
    """Qu, Tan and Kutner's model: an item's own effect makes it easier or harder for all workers.

    effect of an item ~ Normal(0, 1), summed out on a grid
    P(right | class, effect) = Φ(a[worker, class] + b[worker, class] × effect)
    b[worker, class] = loading[class] × exp(0.4 × loading_deviation[worker, class])
    loading[class] ~ HalfNormal(1);  loading_deviation[worker, class] ~ Normal(0, 1)
    confusion[worker, class] ~ Dirichlet(β[class])

    `confusion` is the mean over the effect, so its diagonal is Φ(a / √(1 + b²)): the marginal
    sensitivity and specificity. That fixes a. Wrong answers keep the proportions of their row.
    """

    name: ClassVar = "random-effects"
    dims: ClassVar = {"loading": ("class",), "loading_deviation": ("worker", "class")}
    has_item_effect: ClassVar = True

    @property
    def n_substates(self) -> int:
        return len(EFFECTS)

    def bind(self, labels: Labels, history: Floats | None = None) -> Prior:
        # Earlier answers tell of the marginal confusion, and not of each value of the effect.
        prior = super().bind(labels)
        return prior if history is None else replace(prior, confusion=prior.confusion + history)

    def sample_parameters(self, prior: Prior) -> Parameters:
        from bayescrowd.models import sites

        return self.sample_class_prior(prior) | {
            "confusion": sites.dirichlet("confusion", prior.per_worker),
            "loading": sites.half_normal("loading", jnp.full(prior.n_classes, LOADING_SCALE)),
            "loading_deviation": sites.normal(
                "loading_deviation", jnp.ones((prior.n_workers, prior.n_classes))
            ),
        }

    def substate_shares(self, parameters: Parameters) -> Array:
        return jnp.asarray(WEIGHTS)

    def answers(self, parameters: Parameters, n_classes: int) -> Array:
        confusion, deviation = parameters["confusion"], parameters["loading_deviation"]
        loading = (parameters["loading"] * jnp.exp(LOADING_SPREAD * deviation))[..., None]
        right, wrong = jnp.unstack(jnp.maximum(right_and_wrong(confusion), TINY), axis=-1)
        is_good = right > wrong  # The smaller of the two keeps its precision.
        probit = jnp.where(is_good, -1, 1) * ndtri(jnp.where(is_good, wrong, right))
        level = (probit[..., None] * jnp.sqrt(1 + loading**2) + loading * EFFECTS)[..., None]
        errors = (confusion / wrong[..., None])[:, :, None]
        return jnp.where(np.eye(n_classes, dtype=bool)[:, None], ndtr(level), ndtr(-level) * errors)

    def marginal_confusion(self, parameters: Parameters) -> Array:
        return parameters["confusion"]
