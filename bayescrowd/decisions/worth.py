"""What one more label is worth: how far it is expected to lower an item's squared error.

For classes that is half the Brier score, and for ratings the variance of the score. Unlike the
chance of a wrong label, it falls even where two labels are needed to turn the decision. These
figures are for a worker's own answer, and `novelty` allows for the chance of a copy.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayescrowd.arrays import TINY, Floats, Integers, Mask
from bayescrowd.checks.informedness import FEWEST_LABELS, classify_workers
from bayescrowd.checks.repeating import error_correlation, p_own
from bayescrowd.decisions.evidence import WorkerEvidence
from bayescrowd.decisions.verdicts import workers_unknown
from bayescrowd.models.prediction import Batch, answers_for
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import past_answers

LEAST_DOUBT = 1e-6  # so that even a certain item is given to a good worker


def novelty(rho: float, n_labels: ArrayLike) -> Floats:
    """The share of its worth that a label keeps. A weak signal counts by its square."""
    return p_own(rho, n_labels) ** 2


@dataclass(frozen=True)
class OfClasses:
    probabilities: Floats  # [item, class]
    confusion: Floats  # [worker, class, label]
    rho: float
    unit = 1.0  # of a gain, beside that on another question

    @cached_property
    def risk(self) -> Floats:
        return (1 - np.vecdot(self.probabilities, self.probabilities)) / 2

    @property
    def width(self) -> int:
        return self.probabilities.shape[1]

    def table(self, items: Integers, workers: Integers) -> Floats:
        """The gain as [item, worker]."""
        p, answers = self.probabilities[items], self.confusion[workers].transpose(2, 1, 0)
        after = sum(p**2 @ each**2 / (p @ each + TINY) for each in answers)
        return np.maximum(self.risk[items, None] - (1 - after) / 2, 0)

    def pairs(self, items: Integers, workers: Integers) -> Floats:
        joint = self.probabilities[items, :, None] * self.confusion[workers]
        after = np.einsum("pkl,pkl->pl", joint, joint) / (np.einsum("pkl->pl", joint) + TINY)
        return np.maximum(self.risk[items] - (1 - after.sum(1)) / 2, 0)

    def skills(self) -> Floats:
        """As [worker, class]: how well each tells that class from the others."""
        shares = self.probabilities.mean(0)
        given = (shares @ self.confusion)[:, None]
        return ((self.confusion - given) ** 2 / (given + TINY)).sum(2) * shares**2


@dataclass(frozen=True)
class OfScores:
    risk: Floats  # [item]: the variance of its score
    noise: Floats  # [worker]: in units of the score
    unit: float  # the variance of an item that nobody has rated
    rho = 0.0
    width = 1

    def table(self, items: Integers, workers: Integers) -> Floats:
        return self.pairs(items[:, None], workers)

    def pairs(self, items: Integers, workers: Integers) -> Floats:
        return self.risk[items] ** 2 / (self.risk[items] + self.noise[workers] ** 2)

    def skills(self) -> Floats:
        return 1 / (self.unit + self.noise[:, None] ** 2)


@dataclass(frozen=True)
class Worth:
    """For one question, on any items and workers. Those whom the fit lacks count as typical."""

    gains: OfClasses | OfScores
    n_checked: Floats  # [worker]: their labels that something could contradict, history included
    is_unfit: Mask  # [worker]: guesses, or is consistently wrong

    @classmethod
    def of(cls, fit: Fit, evidence: WorkerEvidence, items: Integers, ids: pd.Index) -> "Worth":
        """`items` are codes in the fit, or -1 for an item with no label. `ids` are of workers."""
        rows, past = fit.labels.worker_ids.get_indexer(ids), past_answers(fit, ids)
        n_checked = np.where(
            rows >= 0, evidence.n_labels[rows], 0 if past is None else past.sum((1, 2))
        )
        is_known = (rows >= 0) & (not workers_unknown(fit))
        kinds = evidence.kinds()[rows]
        if past is not None and not fit.scores:
            kinds = np.where(rows >= 0, kinds, classify_workers(past, evidence.efficiency))
        is_unfit = np.isin(kinds, ["guesser", "consistently-wrong"]) & (n_checked >= FEWEST_LABELS)
        is_unfit &= is_known | (rows < 0) & (not fit.scores)
        # A mode would take a few labels at their word.
        if not fit.has_draws and fit.learned_prior is None:
            is_known &= n_checked >= FEWEST_LABELS
        if (scores := fit.scores) and (raters := evidence.raters):
            grid = scores.grid.reshape(fit.labels.n_items, -1)
            grid = np.vstack([grid, grid.mean(0)])
            values = scores.scale.scores.ravel().clip(*scores.scale.levels[[0, -1]])
            variance = np.maximum(grid @ values**2 - (grid @ values) ** 2, LEAST_DOUBT)
            own, usual = np.median(raters.score_noise, axis=0), raters.usual(raters.score_noise)
            noise = np.where(is_known, own[rows], usual)
            return cls(OfScores(variance[items], noise, float(variance[-1])), n_checked, is_unfit)
        # A gap that nothing has measured would only blur all workers.
        p, first = (
            fit.reported.item_probabilities,
            fit.reported if fit.is_measured else fit.estimate,
        )
        batch = Batch(fit.labels, np.where(is_known, rows, -1), past, fit.labels.per_worker())
        confusion = answers_for(first.confusion_mean[:, :, None], batch)[:, :, 0]
        rho = error_correlation(fit.labels, p, first.confusion_mean)
        p = (1 - LEAST_DOUBT) * np.vstack([p, p.mean(0)])[items] + LEAST_DOUBT / p.shape[1]
        return cls(OfClasses(p, confusion, rho), n_checked, is_unfit)
