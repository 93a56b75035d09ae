"""EM for the kinds' likelihood, on the distinct patterns of answers."""

from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, Integers, log, normalise, softmax
from bayescrowd.auto.kinds.likelihood import Likelihood, Parameters, sum_by
from bayescrowd.auto.members import Hierarchical
from bayescrowd.data.labels import of_items
from bayescrowd.population.crowd import SMALL
from bayescrowd.population.groups import group_counts, mean_pool

ITERATIONS = 60
CELLS_IN_CACHE = 2**16  # Scenarios are fitted together until their arrays reach this size.
# Items that only one kind has seen cannot tell its appearance from the class, and slow EM in
# proportion to their number. There they count as at most so many times the others, plus so many.
LONE_RATIO, LONE_ITEMS = 10, 1000
MOST_WRONG = 0.99


class Counts(NamedTuple):
    """What is counted in each scenario: the data, and the priors as imagined data."""

    patterns: Floats  # [scenario, pattern]
    history: Floats | None  # [scenario, worker, class, label]
    appearance: Floats  # [scenario, kind, class, apparent class]; an entry of 0 stays 0
    answers: Floats  # [scenario, kind, apparent class, label], for the mean of the kind's workers

    def take(self, scenarios: slice) -> "Counts":
        patterns, past, *priors = self
        history = None if past is None else past[scenarios]
        return Counts(patterns[scenarios], history, *(each[scenarios] for each in priors))


class KindsEM:
    """Guessers, and how workers differ within a kind, are taken from the hierarchical member."""

    def __init__(self, base: Hierarchical, kinds: Integers, evidence: Floats) -> None:
        crowd, labels, population = base.crowd, base.crowd.labels, base.population
        self.crowd, self.kinds, self.n_kinds = crowd, kinds, int(kinds.max()) + 1
        groups = labels.groups.codes if labels.groups else np.zeros(labels.n_items, np.int32)
        self._n_groups = int(groups.max()) + 1
        first, self.pattern = _patterns(base, np.c_[labels.gold, groups, evidence])
        self.likelihood = Likelihood(of_items(labels, first), kinds, groups[first], evidence[first])
        self.sizes = np.bincount(self.pattern, crowd.checked)

        witnesses = labels.has_other_evidence[first].astype(int)
        for own in self.likelihood.by_kind:
            witnesses[own.items] += 1
        most = LONE_RATIO * self.sizes[witnesses > 1].sum() + LONE_ITEMS
        self._upper = np.where(witnesses > 1, 1, most / max(self.sizes[witnesses < 2].sum(), most))

        self._by_kind, self._population = sum_by(kinds, self.n_kinds), population
        self._shares, self._class_prior = base.state, population.class_prior(crowd)[:, None]
        if labels.groups:
            self._class_prior = mean_pool(group_counts(labels.groups, base.q[..., 0]))[:, None]
        self._guesses = population.guesses(crowd)[:, None]
        errors = 1 - np.einsum("wkk,k->w", normalise(population.table()), base.state[:, 0])
        tried = crowd.given.sum(1) / labels.n_classes
        weights = (1 - population.guessing) * tried / (tried + population.concentration) + SMALL
        usual = np.bincount(kinds, weights * errors)[kinds] / np.bincount(kinds, weights)[kinds]
        self._relative_errors = errors / usual

    @property
    def cells(self) -> int:
        """The size of one scenario's arrays, and so the cost of fitting it."""
        rows = sum(len(own.items) for own in self.likelihood.by_kind)
        return self.crowd.n_classes * (rows + self.crowd.given.size)

    def fit(self, counts: Counts, iterations: int = ITERATIONS) -> tuple[Parameters, float]:
        """The fits, and the share of an item's probability that the last iteration moved."""
        step = max(1, CELLS_IN_CACHE // self.cells)
        pieces = (slice(start, start + step) for start in range(0, len(counts.patterns), step))
        fits, changes = zip(*(self._fit(counts.take(p), iterations) for p in pieces), strict=True)
        fitted = Parameters(*map(np.concatenate, zip(*fits, strict=True)))
        return fitted, float(np.concatenate(changes).mean())

    def log_likelihood(self, parameters: Parameters) -> Floats:
        """Of the labels and the history, under each scenario."""
        total = self.likelihood.posterior(parameters).log_likelihood @ (self.sizes * self._upper)
        if self.crowd.history is None:
            return total
        confusion = parameters.appearance[:, self.kinds] @ parameters.answers
        return total + np.tensordot(log(confusion), self.crowd.history, 3)

    def _fit(self, given: Counts, iterations: int) -> tuple[Parameters, Floats]:
        """It starts at the prior, so as to favour no kind where the labels cannot choose."""
        shares = np.tile(self._shares, (len(given.patterns), 1, self._n_groups))
        answers = self._or_guessed(self._expected(normalise(given.answers)))
        fitted = ahead = Parameters(shares, normalise(given.appearance), answers)
        for iteration in range(iterations):
            earlier, fitted = fitted, self._m_step(self._e_step(ahead, given), given)
            momentum = max(iteration - 2, 0) / (iteration + 1)  # Nesterov's, as for the members
            moved = zip(map(log, fitted), map(log, earlier), (1, -1, -1), strict=True)
            ahead = Parameters(*(softmax(a + momentum * (a - b), axis) for a, b, axis in moved))
            self.crowd.report(1)
        change = self.likelihood.posterior(fitted).q - self.likelihood.posterior(earlier).q
        return fitted, np.abs(change).sum(1) @ np.bincount(self.pattern) / (2 * len(self.pattern))

    def _e_step(self, parameters: Parameters, given: Counts) -> Parameters:
        counts = self.likelihood.counts(parameters, given.patterns, self._upper)
        if given.history is None:
            return counts
        # An earlier answer is a lone label on an item of known class.
        appearance, answers = parameters.appearance[:, self.kinds], parameters.answers
        ratio = given.history / (appearance @ answers)
        misled = self._sum_workers(appearance * (ratio @ answers.swapaxes(2, 3)))
        answered = answers * (appearance.swapaxes(2, 3) @ ratio)
        return Parameters(counts.shares, counts.appearance + misled, counts.answers + answered)

    def _m_step(self, counts: Parameters, given: Counts) -> Parameters:
        """Workers are pooled towards the mean of their kind."""
        shares = counts.shares + self._class_prior
        appearance = np.where(given.appearance > 0, counts.appearance + given.appearance, 0)
        concentration = self._population.concentration
        totals = counts.answers @ np.ones((self.crowd.n_classes, 1)) + concentration
        # However many labels a worker gave, they tell of the kind only as one worker's do.
        worth = (1 - self._population.guessing)[:, None, None] * concentration / totals
        mean = normalise(self._sum_workers(worth * counts.answers) + given.answers)
        answers = (counts.answers + concentration * self._expected(mean)) / totals
        shares /= shares.sum(1, keepdims=True)
        return Parameters(shares, normalise(appearance), self._or_guessed(answers))

    def _expected(self, mean: Floats) -> Floats:
        """Each worker's prior mean: that of their kind, with more errors or fewer."""
        right, rows = np.eye(self.crowd.n_classes), mean[:, self.kinds]
        most = MOST_WRONG / (1 - np.einsum("swkk->swk", rows) + SMALL)
        return right + np.minimum(self._relative_errors[:, None], most)[..., None] * (rows - right)

    def _or_guessed(self, answers: Floats) -> Floats:
        return answers + self._population.guessing[:, None, None] * (self._guesses - answers)

    def _sum_workers(self, values: Floats) -> Floats:
        return self._by_kind(values.swapaxes(0, 1)).swapaxes(0, 1)


def _patterns(base: Hierarchical, known: Floats) -> tuple[Integers, Integers]:
    """The first item of each pattern, and each item's pattern. A random sum stands for one."""
    crowd, rng = base.crowd, np.random.default_rng(0)
    sums = crowd.per_item_from_cells(rng.random((len(crowd.cell_label), 2)))
    sums += (known[..., None] * rng.random((known.shape[1], 2))).sum(1)
    _, first, pattern = np.unique(sums @ [1, 1j], return_index=True, return_inverse=True)
    return np.sort(first), np.argsort(np.argsort(first))[pattern]
