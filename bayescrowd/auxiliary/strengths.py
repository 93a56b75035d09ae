"""The systems' strengths and the judges' habits, learned together before a model is fitted.

Here each order of a pair is apart, so that a judge's confusion matrix is about the answers as they
were shown, and holds their position bias. Every model then takes the result as `Labels.evidence`:
what the strengths say of each item, and what the order says of each label.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, Integers, log, softmax
from bayescrowd.data.labels import NO_GOLD, Labels, from_codes
from bayescrowd.data.pairs import TURNED, turned
from bayescrowd.kernel.sparse import Sparse, incidence
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import CrowdFit, chances, fit_crowd, m_step
from bayescrowd.population.loop import moved, settle
from bayescrowd.population.workers import KNOWS
from bayescrowd.results.systems import Strengths
from bayescrowd.runtime.threads import one_blas_thread
from bayescrowd.truth.bradley_terry import TIES, Contests, item_scores, spreads

MOST_ITERATIONS, SETTLED, LONGEST_STEP = 100, 1e-4, 0.1
KNOWS_SPREAD = 0.25  # of the prior on how much the judges know on average, in logs
# The strengths' variance leans on 1, as if this many more systems had shown it.
UNSEEN_SYSTEMS = 2


class _State(NamedTuple):
    judges: CrowdFit
    point: Floats
    spread: float  # of the strengths
    q: Floats  # [item, class]


class _Showings:
    """The labels as they were given, with an item for each order of each pair."""

    def __init__(self, labels: Labels, history: Floats | None) -> None:
        assert labels.swapped is not None
        keys, showing = np.unique(2 * labels.item + labels.swapped, return_inverse=True)
        shape = len(keys), labels.n_workers, labels.n_classes
        given = turned(labels.label, labels.swapped)
        self.crowd = Crowd(from_codes(showing, labels.worker, given, shape), history)
        self._item, self._swapped = np.divmod(keys, 2)
        self.sums: Sparse = incidence(self._item, labels.n_items)

    def of_items(self, values: Floats) -> Floats:
        """From [item, class] to [showing, class]."""
        return self._turned(values[self._item])

    def by_item(self, values: Floats) -> Floats:
        """Sums from [label, class] to [item, class]."""
        return self.sums @ self._turned(self.crowd.item_sums(lambda rows: values[rows]))

    def _turned(self, values: Floats) -> Floats:
        return np.where(self._swapped[:, None], values[:, TURNED[: values.shape[1]]], values)


def learn_strengths(labels: Labels, history: Floats | None) -> Strengths:
    """By EM, with the true classes summed out."""
    assert labels.pairs is not None and labels.swapped is not None
    shown, contests = _Showings(labels, history), Contests(labels.pairs, labels.n_classes)
    crowd, n_systems = shown.crowd, len(labels.pairs.ids)
    is_strength = np.arange(n_systems + 2) < n_systems
    is_open = (labels.gold[:, None] == NO_GOLD) | (
        labels.gold[:, None] == np.arange(labels.n_classes)
    )

    def classes(said: Floats, point: Floats) -> Floats:
        """`said` is each label's probability, as [label, class]."""
        logs = shown.by_item(log(said)) + log(contests.probabilities(point))
        return softmax(np.where(is_open, logs, -np.inf))

    def rescaling(judges: CrowdFit, said: Floats, point: Floats) -> tuple[Floats, Floats]:
        """The slope and the precision in two log scales: of the strengths, and of what judges know.

        Where items have one label, good judges of even systems look much like poor judges of
        uneven ones. EM alone would drift along that ridge, by the least bias in its counts.
        """
        q, leads = classes(said, point), log(contests.probabilities(point * is_strength))
        knowing = np.vecdot(q, shown.by_item(1 - said.mean(1, keepdims=True) / said))
        scores = np.column_stack([np.vecdot(q - contests.probabilities(point), leads), knowing])
        traces = np.trace(judges.confusion(), axis1=1, axis2=2) @ labels.per_worker()
        knows = max((traces / labels.n_labels - 1) / (labels.n_classes - 1), KNOWS / 10)
        prior = np.array([1, KNOWS_SPREAD**-2])
        return scores.sum(0) - prior * [0, np.log(knows / KNOWS)], scores.T @ scores + np.diag(
            prior
        )

    def step(state: _State) -> tuple[_State, float]:
        prior = spreads(n_systems, state.spread, has_position=False)
        point, root, _ = contests.fitted(state.q, prior, state.point)
        squares = point[:TIES] @ point[:TIES] + np.sum(root[:TIES] ** 2)
        spread = np.sqrt((squares + UNSEEN_SYSTEMS) / (n_systems + UNSEEN_SYSTEMS))
        rates = m_step(crowd, state.judges.population, shown.of_items(state.q))
        judges = replace(state.judges, rates=rates)
        slope, precision = rescaling(judges, said := chances(crowd, rates), point)
        move = np.linalg.solve(precision, slope)
        move /= max(1, np.abs(move).max() / LONGEST_STEP)
        said = np.maximum(said + move[1] * (said - said.mean(1, keepdims=True)), said / 2)
        # Undamped, a judge's few items would see-saw.
        q = (classes(said, point * (1 + move[0] * is_strength)) + state.q) / 2
        return _State(judges, point, float(spread), q), moved(state.q, q)

    judges, point = fit_crowd(crowd), np.zeros(n_systems + 2)
    first = _State(judges, point, 1, classes(chances(crowd, judges.rates), point))
    with one_blas_thread():
        judges, point, spread, q = settle(step, first, SETTLED, MOST_ITERATIONS)
    prior, confusion = contests.probabilities(point), judges.confusion()
    information = _information(item_scores(labels.pairs, q - prior), shown, q, confusion)
    _, precision = rescaling(judges, chances(crowd, judges.rates), point)
    scale = np.sqrt(max(np.linalg.inv(precision)[0, 0] - 1 / precision[0, 0], 0))
    swapped = np.bincount(labels.worker, labels.swapped) / labels.per_worker().clip(min=1)
    return Strengths(point, spread, scale, information, prior.mean(0), confusion, swapped)


def _information(scores: Sparse, shown: _Showings, q: Floats, confusion: Floats) -> Floats:
    """Fisher's, less what it costs not to know the judges' common liking for each answer.

    That is a shift in all their log odds, under a standard normal prior.
    """
    labels = shown.crowd.labels
    expected = np.einsum("lk,lkc->lc", shown.of_items(q)[labels.item], confusion[labels.worker])
    residuals = np.eye(labels.n_classes)[labels.label] - expected
    shifts = shown.sums @ shown.crowd.item_sums(lambda rows: residuals[rows])
    mixed, own = scores.T @ shifts, shifts.T @ shifts + np.eye(labels.n_classes)
    return (scores.T @ scores).toarray() - mixed @ np.linalg.solve(own, mixed.T)


def pair_evidence(
    found: Strengths, labels: Labels, workers: Integers | slice = slice(None)
) -> Floats:
    """`workers` are the labels' own in the fit, or -1 for a newcomer, who counts as typical.

    A model has one matrix for each judge, which is a mixture over the orders that they saw.
    """
    assert labels.pairs is not None and labels.swapped is not None
    prior = Contests(labels.pairs, labels.n_classes).probabilities(found.point)
    as_shown, share = (
        np.concatenate([each, each.mean(0, keepdims=True)])[workers][: labels.n_workers]
        for each in (found.confusion, found.swapped)
    )
    turn = TURNED[: labels.n_classes]
    either = np.stack([as_shown, as_shown[:, turn][:, :, turn]])
    mixture = either[0] + share[:, None, None] * (either[1] - either[0])
    ratios = (log(either) - log(mixture))[
        labels.swapped.astype(int), labels.worker, :, labels.label
    ]
    return log(prior) - log(found.shares) + incidence(labels.item, labels.n_items) @ ratios
