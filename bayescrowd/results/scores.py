"""Items' scores on a rating scale, from the probabilities of the points on the model's grid."""

import numpy as np

from bayescrowd.arrays import Arrays, Floats, normalise
from bayescrowd.models.ordinal.model import Ordinal
from bayescrowd.models.ordinal.scale import Scale
from bayescrowd.options import probability
from bayescrowd.results import pointwise
from bayescrowd.results.record import Record
from bayescrowd.results.tables import mean

FEWEST_DRAWS, MOST_DRAWS, MOST_WORK = 20, 300, 100_000_000


def scale_of_fit(fit: Record) -> Scale:
    assert isinstance(fit.model, Ordinal)
    return fit.model.scale


def grid_shares(fit: Record) -> Floats:
    """The share of the items at each point, as [class, substate]."""
    draws = fit.estimate.draws
    return mean(draws["class_prior"])[:, None] * mean(draws["substate_shares"])


def grid_probabilities(fit: Record) -> Floats:
    """As [item, class, substate]. A fit saves only their sums by class, so they are made again."""
    assert isinstance(fit.model, Ordinal)
    labels, estimate = fit.labels, fit.estimate
    items, alike = pointwise.distinct(labels, estimate)
    work = fit.model.scale.scores.size * (len(items) + labels.n_workers * labels.n_classes)
    draws = estimate.parameter_draws(int(np.clip(MOST_WORK // work, FEWEST_DRAWS, MOST_DRAWS)))
    return pointwise.state_probabilities(fit.model, draws, labels, items)[alike]


def score_columns(scale: Scale, grid: Floats, prob: float) -> Arrays:
    """The mean and the interval. A score past an end of the scale counts as that end."""
    probability(prob, "prob")
    ends, edges = scale.levels[[0, -1]], scale.slice_edges
    weights = normalise(grid.reshape(len(grid), -1))
    upto, rows = weights.cumsum(1), np.arange(len(grid))

    def quantile(level: float) -> Floats:
        point = (upto[:, :-1] < level).sum(1)
        past = (upto[rows, point] - level) / weights[rows, point]
        return (edges[point + 1] - past * np.diff(edges)[point]).clip(*ends)

    score = (weights @ scale.scores.ravel().clip(*ends)).clip(*ends)
    # Where nearly all of the probability is at an end, the mean can lie just outside the quantiles.
    return {
        "score": score,
        "score_low": np.minimum(quantile((1 - prob) / 2), score),
        "score_high": np.maximum(quantile((1 + prob) / 2), score),
    }
