"""What a worker's other tags say of them, as a prior for each tag of a pick-all question.

Sensitivity and specificity each follow a logistic model with crossed random effects:

    log odds[worker, tag] = level[tag] + care[worker] + deviation[worker, tag]

All tags are fitted together by EM, with a Laplace approximation for the effects. A worker's prior
for one tag leaves out their answers on that tag and its level, since its own fit learns those.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from bayescrowd.arrays import Floats
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.kernel.sparse import incidence
from bayescrowd.models.base import Model
from bayescrowd.models.tag import HALF, Tag
from bayescrowd.population.loop import settle

MOST_ITERATIONS, SETTLED = 200, 1e-4  # in the mean change of an item's probabilities
# For specificity and then sensitivity: the log odds that are usual, and how far a crowd may be off.
USUAL, USUAL_VARIANCE = (3.0, 1.0), 2.0
# The variances of the levels, the cares and the deviations before any data, and their weight.
VARIANCES, VARIANCE_WEIGHT = np.array([0.5, 0.5, 0.2]), 4.0

_State = tuple[Floats, list["_Rates"]]  # P(tag) as [item, tag], and the rates of each class


def tag_models(tags: Sequence[Labels], base: Model) -> list[Tag]:
    """A model for each of the tags, which come from the same answers. `base` has the options."""
    first = tags[0]
    by_item = incidence(first.item, first.n_items)
    by_worker = incidence(first.worker, first.n_workers)
    # An item's labels are sorted by worker, so the tags' rows line up, bar the order of repeats.
    ticked = np.column_stack([tag.label for tag in tags]).astype(float)
    gold = np.column_stack([tag.gold[: first.n_items] for tag in tags])
    present = (by_item @ ticked) / np.maximum(first.per_item(), 1)[:, None]

    def step(state: _State) -> tuple[_State, float]:
        before, rates = state[0], []
        log_odds = np.log(before.sum(0) + 1) - np.log((1 - before).sum(0) + 1)
        for truth, old in enumerate(state[1]):
            weight, is_right = (before if truth else 1 - before)[first.item], ticked == truth
            rates.append(rate := old.updated(by_worker @ (weight * is_right), by_worker @ weight))
            logs = log_expit(rate.log_odds)[first.worker] - ~is_right * rate.log_odds[first.worker]
            log_odds = log_odds + (2 * truth - 1) * (by_item @ logs)
        present = np.where(gold == NO_GOLD, expit(log_odds), gold)
        return (present, rates), float(np.abs(present - before).mean())

    rates = [_Rates.start(usual, first.n_workers, len(tags)) for usual in USUAL]
    start = np.where(gold == NO_GOLD, present, gold), rates
    _, rates = settle(step, start, tolerance=SETTLED, most=MOST_ITERATIONS)
    (right_0, wrong_0), (right_1, wrong_1) = (rate.betas() for rate in rates)
    counts = np.array([[right_0, wrong_0], [wrong_1, right_1]]).transpose(3, 2, 0, 1).round(4)
    scales = np.column_stack([np.sqrt(rate.level_prior()[1]) for rate in rates])
    options = {"prior_class": base.prior_class, "uniform_classes": base.uniform_classes}
    return [
        Tag(
            worker_priors=dict(zip(first.worker_ids, own.tolist(), strict=True)),
            corrected=base.has_gap,
            ease_scale=tuple(scale.tolist()),
            **options,  # type: ignore[arg-type]
        )
        for own, scale in zip(counts, scales, strict=True)
    ]


@dataclass(frozen=True)
class _Rates:
    """How often each worker is right on each tag, on the items of one class."""

    usual: float
    level: Floats  # [tag]
    log_odds: Floats  # [worker, tag]
    variances: Floats  # as `VARIANCES`
    # [worker, tag]: the mean and variance of the log odds about the level, from the other tags
    care: Floats
    doubt: Floats

    @classmethod
    def start(cls, usual: float, n_workers: int, n_tags: int) -> "_Rates":
        cells = np.full((n_workers, n_tags), usual)
        return cls(usual, cells[0], cells, VARIANCES, 0 * cells, np.ones_like(cells))

    def updated(self, right: Floats, tried: Floats) -> "_Rates":
        """One Newton step, in which each cell's answers count as a normal observation."""
        of_levels, of_care, of_cells = self.variances
        chance = expit(self.log_odds)
        information = tried * chance * (1 - chance)
        pull = information * self.log_odds + right - tried * chance
        # With the deviations integrated out.
        weight, force = (each / (1 + of_cells * information) for each in (information, pull))

        care_precision = 1 / of_care + weight.sum(1, keepdims=True)
        free = weight / care_precision  # how far a worker's care would follow a level
        centring = np.eye(len(self.level)) - 1 / (len(self.level) + of_levels / USUAL_VARIANCE)
        covariance = np.linalg.inv(np.diag(weight.sum(0)) - weight.T @ free + centring / of_levels)
        net = force.sum(0) - free.T @ force.sum(1) + centring.sum(1) * self.usual / of_levels
        level = covariance @ net
        surplus = force - weight * level
        care = surplus.sum(1, keepdims=True) / care_precision
        deviation = (pull - information * (level + care)) / (information + 1 / of_cells)
        log_odds = self.log_odds + (level + care + deviation - self.log_odds).clip(-1, 1)

        others = care_precision - weight
        left_out = (care * care_precision - surplus) / others, of_cells + 1 / others
        # MacKay's update: each sum of squares over the number of effects that the answers settle.
        squares = (
            ((level - level.mean()) ** 2).sum(),
            (care**2).sum(),
            (deviation**2).sum(),
        )
        settled = (
            len(level) - np.trace(covariance @ centring) / of_levels - 1,
            (1 - 1 / (of_care * care_precision)).sum(),
            (of_cells * weight * (1 - free)).sum(),
        )
        total = np.add(squares, VARIANCE_WEIGHT * VARIANCES)
        variances = total / (np.maximum(settled, 0) + VARIANCE_WEIGHT)
        return _Rates(self.usual, level, log_odds, variances, *left_out)

    def level_prior(self) -> tuple[Floats, Floats]:
        """The mean and the variance of each tag's level, given the others."""
        of_levels, others = self.variances[0], self.level.sum() - self.level
        variance = 1 / ((len(others) - 1) / of_levels + 1 / USUAL_VARIANCE)
        mean = variance * (others / of_levels + self.usual / USUAL_VARIANCE)
        return mean, np.full(len(others), of_levels + variance)

    def betas(self) -> tuple[Floats, Floats]:
        """The counts of right and wrong answers whose Beta has these moments in log odds."""
        mean = self.level_prior()[0] + self.care
        right, wrong = (HALF + (1 + np.exp(sign * mean)) / self.doubt for sign in (1, -1))
        return right, wrong
