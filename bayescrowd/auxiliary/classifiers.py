"""Probabilities from classifiers or judges, calibrated on the labels.

    log p(class | probabilities) = Σ weight[source] × log p[source] + bias + a constant

The weights and biases maximise the likelihood of the labels and the gold, under auto's hierarchical
member. So they are the same for every model, which takes the result as fixed `Labels.evidence`.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np

from bayescrowd.arrays import Arrays, Floats, log, log_sum_exp, softmax
from bayescrowd.data.labels import Labels, Probabilities, of_items
from bayescrowd.errors import InputError
from bayescrowd.inference.method import Problem
from bayescrowd.models.estimate import GROUP_SHARES, Estimate
from bayescrowd.text import listed

WEIGHT_SPREAD, BIAS_SPREAD, CONSTANT_SPREAD = 1.5, 1.0, 3.0  # of priors about "as given"
MOST_ROUNDS, SETTLED = 12, 0.01  # in the share of an item's probability that a round moves
MOST_CELLS = 500_000  # labels × classes. From more, it is learned on a sample of the items.
HIGHEST_FLOOR = 0.01
REVERSED = -0.25  # A weight below this is no accident.


@dataclass(frozen=True)
class Calibration:
    floor: Floats  # [source]: what a probability of 0 stands for
    weight: Floats  # [source]
    bias: Floats  # [source, class], on the items that the source has
    constant: Floats  # [class]
    shares: Floats  # [class]: the mean calibrated probability of the labelled items

    def logits(self, given: Probabilities) -> Floats:
        logs, present = _features(given, self.floor)
        return np.einsum("isk,s->ik", logs, self.weight) + present @ self.bias + self.constant

    def evidence(self, given: Probabilities) -> Floats:
        """A log likelihood ratio, so that a fit still learns the class shares."""
        logits = self.logits(given)
        return logits - log_sum_exp(logits)[:, None] - log(self.shares)

    def to_arrays(self) -> Arrays:
        return {f"classifier_{name}": value for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, saved: Arrays) -> "Calibration":
        return cls(*(saved[f"classifier_{own.name}"] for own in fields(cls)))


def calibrate(labels: Labels, history: Floats | None, seed: int) -> Calibration:
    """Workers given the calibration, then the reverse, in turn. The workers name the classes."""
    from bayescrowd.auto.crowd import Crowd  # SciPy is slow to import.
    from bayescrowd.auto.members import Hierarchical

    assert labels.probabilities is not None
    values = labels.probabilities.values
    # A 0 is a small probability that was rounded, or a hard vote.
    floor = np.minimum(np.where(values > 0, values, 1).min((0, 2)) / 2, HIGHEST_FLOOR)
    items = np.flatnonzero(labels.is_labelled)
    size = max(MOST_CELLS * len(items) // (labels.n_labels * labels.n_classes), 1000)
    sample = of_items(labels, np.sort(np.random.default_rng(seed).permutation(items)[:size]))
    sample, given = replace(sample, groups=None, evidence=None), sample.probabilities
    assert given is not None
    before = np.zeros(1)
    for _ in range(MOST_ROUNDS):
        member = Hierarchical(Crowd(sample, history))
        by_labels = member.crowd.with_gold(member.log_joint - member.known)
        calibration = _maximise(given, floor, by_labels - log(member.state[:, 0]))
        sample = replace(sample, evidence=calibration.evidence(given))
        now = softmax(calibration.logits(given))
        if np.abs(now - before).sum(1).mean() / 2 < SETTLED:
            break
        before = now
    return calibration


def with_unlabelled(run: Callable[[Problem], Estimate], problem: Problem) -> Estimate:
    """Fit the labelled items, and then score those that have only probabilities.

    In the fit, these would slow it, and would make the class shares surer than the calibration is.
    """
    labels = problem.labels
    if labels.evidence is None or (labelled := labels.is_labelled).all():
        return run(problem)
    estimate = run(replace(problem, labels=of_items(labels, np.flatnonzero(labelled))))
    shares = estimate.draws[GROUP_SHARES if labels.groups else "class_prior"].mean((0, 1), float)
    by_item = shares[labels.groups.codes] if labels.groups else shares
    scores = softmax(labels.evidence + log(by_item))
    scores[labelled] = estimate.item_probabilities
    return replace(estimate, item_probabilities=scores)


def reversal_warnings(calibration: Calibration, given: Probabilities) -> list[str]:
    if not (reversed_ := calibration.weight < REVERSED).any():
        return []
    return [
        f"The probabilities of {listed(given.sources[reversed_])} go against the labels, so the "
        "fit reads them in reverse. Check that each column p_<class> is for the class it names."
    ]


def evidence_for(batch: Probabilities, fitted: Probabilities, saved: Arrays) -> Floats:
    """For new items. Sources are matched by name, or else in order if they are as many."""
    place = fitted.sources.get_indexer(batch.sources)
    if (place < 0).all() and len(place) == len(fitted.sources):
        place = np.arange(len(place))
    if (place < 0).any():
        raise InputError(
            f"The fit learned how far to trust {listed(fitted.sources)}, and knows nothing of "
            f"{listed(batch.sources[place < 0])}. Give --probabilities the same names as then."
        )
    values = np.full((len(batch.values), *fitted.values.shape[1:]), np.nan)
    values[:, place] = batch.values
    return Calibration.from_arrays(saved).evidence(Probabilities(values, fitted.sources))


def _features(given: Probabilities, floor: Floats) -> tuple[Floats, Floats]:
    """Log probabilities as [item, source, class], and whether each source has each item."""
    logs = np.log(np.maximum(given.values, floor[:, None]))
    return np.nan_to_num(logs), np.isfinite(logs[:, :, 0]).astype(float)


def _maximise(given: Probabilities, floor: Floats, by_labels: Floats) -> Calibration:
    """`by_labels` is the log likelihood of each item's labels, as [item, class]."""
    from scipy.optimize import minimize

    (logs, present), n_sources = _features(given, floor), len(floor)
    n_classes = by_labels.shape[1]
    sizes = n_sources, n_sources * n_classes, n_classes
    centre = np.repeat([1 / n_sources, 0, 0], sizes)
    spread = np.repeat([WEIGHT_SPREAD, BIAS_SPREAD, CONSTANT_SPREAD], sizes)
    # The search is in units of each source's own spread, which may be tiny or huge.
    unit = np.ones(len(centre))
    unit[:n_sources] = 1 / np.maximum(logs.std(2).mean(0), 0.1)

    def parts(position: Floats) -> tuple[Floats, Floats, Floats]:
        weight, bias, constant = np.split(position * unit, np.cumsum(sizes)[:-1])
        return weight, bias.reshape(n_sources, -1), constant

    def logits(weight: Floats, bias: Floats, constant: Floats) -> Floats:
        return np.einsum("isk,s->ik", logs, weight) + present @ bias + constant

    def loss(position: Floats) -> tuple[float, Floats]:
        own, pull = logits(*parts(position)), (position * unit - centre) / spread
        gap = softmax(own) - softmax(own + by_labels)
        slopes = np.einsum("isk,ik->s", logs, gap), (present.T @ gap).ravel(), gap.sum(0)
        value = (log_sum_exp(own) - log_sum_exp(own + by_labels)).sum() + pull @ pull / 2
        return value, (np.concatenate(slopes) + pull / spread) * unit

    best = parts(minimize(loss, np.zeros(len(centre)), jac=True, method="L-BFGS-B").x)
    return Calibration(floor, *best, softmax(logits(*best)).mean(0))
