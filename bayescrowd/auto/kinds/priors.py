"""The posterior bootstrap: each scenario is fitted to a reweighted sample and to its own prior.

The priors are imagined counts. Where the labels cannot say which kind erred, EM shares the errors
out in proportion to those counts, so the scenarios spread over all that the labels allow.
"""

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats
from bayescrowd.auto.kinds.em import Counts, KindsEM
from bayescrowd.population.crowd import SMALL

RIGHT = 6.0  # imagined right answers in each row, beside one wrong answer on average
CLASS_SHAPE = 3.0  # of the gamma by which one class's errors differ from the kind's


def expected_counts(em: KindsEM, shares_errors: NDArray[np.bool_]) -> Counts:
    """For a point fit under each row of `shares_errors`, which is [scenario, kind]."""
    size, history = em.crowd.n_classes, em.crowd.history
    wrong = np.full((*shares_errors.shape, size, size), 1 / (size - 1))
    patterns = np.tile(em.sizes, (len(wrong), 1))
    past = None if history is None else np.broadcast_to(history, (len(wrong), *history.shape))
    return Counts(patterns, past, _rows(wrong * shares_errors[..., None, None]), _rows(wrong))


def random_counts(
    em: KindsEM, shares_errors: NDArray[np.bool_], rng: np.random.Generator
) -> Counts:
    """Each item gets an exponential weight, so a pattern gets a gamma."""
    mean, size = expected_counts(em, shares_errors), em.crowd.n_classes

    def varied(rows: Floats) -> Floats:
        # Exponentials, one from each quantile, since there may be few scenarios.
        ranks = np.argsort(rng.random(shares_errors.shape), axis=0)
        by_kind = -np.log1p(-(ranks + rng.random(ranks.shape)) / len(ranks))
        by_cell = rng.gamma(CLASS_SHAPE / (size - 1), size=rows.shape) + SMALL
        return _rows(rows * by_kind[..., None, None] * by_cell * (size - 1) / CLASS_SHAPE)

    past = None if mean.history is None else rng.gamma(mean.history)
    return Counts(rng.gamma(mean.patterns), past, varied(mean.appearance), varied(mean.answers))


def _rows(wrong: Floats) -> Floats:
    return np.where(np.eye(wrong.shape[-1], dtype=bool), RIGHT, wrong)
