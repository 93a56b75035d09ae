"""One crowd for each model, and its fit by each method. Several test files share them."""

from functools import cache

import pytest

import bayescrowd as bc
from bayescrowd.catalogue import MODELS
from tests.reference import fit_quietly

# Auto takes no prior, and the ordinal model takes others: see tests/truth and tests/ratings.
NAMES = [name for name in MODELS if name not in ("auto", "ordinal")]
METHODS = {
    "em": bc.EM(),
    "gibbs": bc.Gibbs(thin=10),
    "nuts": bc.NUTS(chains=2, warmup=150, draws=250, thin=1, max_tree_depth=6),
}
SHAPE = {"items": 600, "workers": 8, "classes": 3, "per_item": 6}
PRIOR = {"prior_class": 10, "prior_diagonal": 6, "prior_off_diagonal": 1}
N_GOLD = 60


@cache
def simulated(name):
    return bc.simulate(model=MODELS[name](**PRIOR), seed=1, **SHAPE)


@cache
def fitted(name, method):
    crowd = simulated(name)
    return fit_quietly(
        crowd.labels, MODELS[name](**PRIOR), METHODS[method], gold=crowd.truth[:N_GOLD]
    )


def each_model(method, *values):
    """Those that `method` can fit. One model's tests share a process, and so its fits."""
    able = [name for name in NAMES if METHODS[method].can_fit(MODELS[name]())]
    if method == "nuts":  # It would take a minute here. tests/docs runs it on the caries ratings.
        able.remove("random-effects")
    cases = []
    for name in able:
        slow = [] if method == "em" or name == "dawid-skene" else [pytest.mark.slow]
        cases.append(pytest.param(name, *values, marks=[pytest.mark.xdist_group(name), *slow]))
    return cases


EACH_MODEL_AND_METHOD = [case for method in METHODS for case in each_model(method, method)]
