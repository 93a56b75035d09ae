"""Items' scores on a rating scale, from the probabilities of the points on the model's grid."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from bayescrowd.arrays import Arrays, Floats, normalise
from bayescrowd.data.labels import Labels
from bayescrowd.models.estimate import Estimate
from bayescrowd.models.ordinal.model import Ordinal
from bayescrowd.models.ordinal.scale import Scale
from bayescrowd.models.prediction import Batch, posterior_predictive
from bayescrowd.options import probability
from bayescrowd.results import pointwise
from bayescrowd.results.tables import mean

FEWEST_DRAWS, MOST_DRAWS, MOST_WORK = 20, 300, 100_000_000


@dataclass(frozen=True, eq=False)
class Scores:
    """What a fit of a scale has beside its classes."""

    model: Ordinal
    labels: Labels
    estimate: Estimate

    @property
    def scale(self) -> Scale:
        return self.model.scale

    @property
    def shares(self) -> Floats:
        """Of the items at each point, as [class, substate]."""
        draws = self.estimate.draws
        return mean(draws["class_prior"])[:, None] * mean(draws["substate_shares"])

    @cached_property
    def grid(self) -> Floats:
        """As [item, class, substate]. A fit saves only their sums by class."""
        labels, estimate = self.labels, self.estimate
        items, alike = pointwise.distinct(labels, estimate)
        work = self.scale.scores.size * (len(items) + labels.n_workers * labels.n_classes)
        draws = estimate.parameter_draws(int(np.clip(MOST_WORK // work, FEWEST_DRAWS, MOST_DRAWS)))
        return pointwise.state_probabilities(self.model, draws, labels, items)[alike]

    def columns(self, prob: float) -> Arrays:
        return score_columns(self.scale, self.grid, prob)

    def margin(self, prob: float) -> float:
        """Half the width of a usual item's interval."""
        columns = self.columns(prob)
        return float(np.median(columns["score_high"] - columns["score_low"]) / 2)

    def of_batch(self, batch: Batch, prob: float) -> tuple[Floats, Arrays]:
        """New items' class probabilities, and their columns."""
        draws = partial(self.model.table_draws, self.estimate)
        grid = posterior_predictive(draws, batch, self.model.n_substates, by_substate=True)
        by_class = grid.reshape(-1, *self.scale.scores.shape).sum(2)
        return by_class, score_columns(self.scale, grid, prob)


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
