"""How many of a fit's labels are wrong."""

from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, expected_errors
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.models.base import Model
from bayescrowd.models.estimate import WRONG_LABELS, WRONG_WITHOUT_GAP, Estimate
from bayescrowd.models.generative import GenerativeModel
from bayescrowd.options import probability
from bayescrowd.results.pointwise import class_probabilities
from bayescrowd.text import counted

DRAWS, PARAMETER_DRAWS, MOST_ITEMS, MOST_WORK = 2000, 100, 4000, 10_000_000
SOME_GOLD = 100


class WrongLabels(NamedTuple):
    """Among the items without gold."""

    expected: float
    draws: Floats
    n_items: int
    gap_variance: float  # the part of the draws' variance that gold could take away
    item_variance: float  # the mean variance of one item's being wrong

    def interval(self, prob: float) -> tuple[float, float]:
        probability(prob, "prob")
        low, high = np.quantile(self.draws, [(1 - prob) / 2, (1 + prob) / 2])
        return float(low), float(high)

    def figures(self, prob: float) -> dict[str, float]:
        names = "expected_errors", "expected_errors_low", "expected_errors_high"
        return dict(zip(names, (self.expected, *self.interval(prob)), strict=True))

    def sentence(self, prob: float) -> str:
        low, high = self.interval(prob)
        return (
            f"About {self.expected:,.0f} of {counted(self.n_items, 'item')} are probably wrong "
            f"({100 * prob:g}% interval {low:,.0f} to {high:,.0f})."
        )

    def advice(self, prob: float) -> str | None:
        """How far some random gold would narrow the interval, by the normal approximation."""
        size, (low, high) = min(SOME_GOLD, self.n_items // 20 * 10), self.interval(prob)
        if not size or self.gap_variance <= self.draws.var() / 2:
            return None
        noise = self.n_items**2 * self.item_variance / size
        left = self.draws.var() - self.gap_variance**2 / (self.gap_variance + noise)
        width = (high - low) * np.sqrt(left / self.draws.var()) * (1 - size / self.n_items)
        return (
            f"Gold can narrow that: the true class of {size} more "
            f"random items would leave a range of about {width:,.0f}."
        )


def wrong_labels(
    labels: Labels, model: Model, first: Estimate, reported: Estimate, exact: float, seed: int
) -> WrongLabels:
    """A share `exact` of the draws come from the `first` layer, and the rest from the gap."""
    p, rng = reported.item_probabilities, np.random.default_rng(seed)
    n_items, by_gap = int(np.sum(labels.gold == NO_GOLD)), reported.extras.get(WRONG_LABELS)
    doubt, size = 1 - p.max(1), DRAWS if by_gap is None else round(exact * DRAWS)
    variance = float(doubt @ (1 - doubt))
    parts = [] if by_gap is None else [np.resize(rng.permutation(by_gap), DRAWS - size)]
    if size:
        parts.append(_by_first_layer(labels, model, first, reported, size, rng).clip(0, n_items))
    draws = np.concatenate(parts)
    of_gap = 0.0 if by_gap is None else max(draws.var() - variance, 0)
    return WrongLabels(expected_errors(p), draws, n_items, of_gap, variance / max(n_items, 1))


def _by_first_layer(
    labels: Labels,
    model: Model,
    first: Estimate,
    reported: Estimate,
    size: int,
    rng: np.random.Generator,
) -> Floats:
    """Counts about the draws' own expectations, which a sample of the items estimates."""
    chosen = reported.item_probabilities.argmax(1)
    doubt = 1 - first.item_probabilities[np.arange(labels.n_items), chosen]
    factors = np.ones(1)
    if first.kept_draws > 1 and isinstance(model, GenerativeModel):
        items = np.sort(rng.permutation(labels.n_items)[:MOST_ITEMS])
        work = (
            (labels.per_item()[items].sum() + first.confusion_mean[:, 0].size)
            * labels.n_classes
            * model.n_substates
        )
        draws = first.parameter_draws(int(np.clip(MOST_WORK // work, 10, PARAMETER_DRAWS)))
        each = class_probabilities(model, draws, labels, items)
        doubts = np.array([np.sum(1 - p[np.arange(len(items)), chosen[items]]) for p in each])
        factors = (doubts + 1e-9) / (doubts.mean() + 1e-9)
    # A binomial with the same mean and variance stands for the sum over unequal items.
    chance = (doubt @ doubt + 1e-12) / (doubt.sum() + 1e-9)
    trials = np.resize(factors, size) * reported.extras.get(WRONG_WITHOUT_GAP, doubt.sum()) / chance
    return rng.binomial(
        np.floor(trials.clip(min=0) + rng.random(size)).astype(int), chance.clip(0, 1)
    ).astype(float)
