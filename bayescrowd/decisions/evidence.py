"""What a fit knows of its workers."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats
from bayescrowd.checks.informedness import (
    FEWEST_LABELS,
    PRIOR_RIGHT,
    PRIOR_WRONG,
    checked_labels,
    classify_workers,
    efficiency,
    judged_by,
)
from bayescrowd.checks.rater_evidence import RaterEvidence
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import answers_so_far

APPROXIMATE_DRAWS = 1000


@dataclass(frozen=True)
class Rate:
    """How often each worker is right, on all items or on those of some classes."""

    draws: Floats  # [chain, draw, worker]
    n_labels: Floats  # [worker]: on such items, of those that gold or another worker can contradict
    efficiency: float  # one label's worth, next to one on an item of known class
    share: float = 1.0  # of all items
    point: Floats | None = None  # a point fit's own value, if `draws` were made about it

    def around_point(self, seed: int) -> "Rate":
        """A point fit has one draw. This has a Beta distribution's draws about it."""
        if self.draws.shape[1] > 1:
            return self
        worth, point = self.n_labels * self.efficiency, self.draws[0, 0].clip(0, 1)
        draws = np.random.default_rng(seed).beta(
            PRIOR_RIGHT + worth * point,
            PRIOR_WRONG + worth * (1 - point),
            (1, APPROXIMATE_DRAWS, len(point)),
        )
        return replace(self, draws=draws, point=self.draws)

    def passing(self, workers: NDArray[np.bool_]) -> "Rate":
        """With these workers sure to meet any bar on it."""
        n_labels = np.where(workers, FEWEST_LABELS, self.n_labels)
        return replace(self, draws=np.where(workers, 1.0, self.draws), n_labels=n_labels)


@dataclass(frozen=True)
class WorkerEvidence:
    accuracy: Rate
    counts: Floats  # [worker, class, label], earlier fits included
    raters: RaterEvidence | None = None  # on a scale, where `accuracy` is the corrected one

    @classmethod
    def of(cls, fit: Fit) -> "WorkerEvidence":
        labels, counts = fit.labels, answers_so_far(fit, judged_by(fit))
        n_labels = checked_labels(labels, counts)
        accuracy = Rate(fit.reported.draws["accuracy"], n_labels, efficiency(fit))
        if not fit.scores:
            return cls(accuracy.around_point(fit.seed), counts)
        raters = RaterEvidence.of(fit.scores, n_labels, fit.seed)
        return cls(Rate(raters.corrected_accuracy[None], n_labels, 1.0), counts, raters)

    def kinds(self) -> NDArray[np.str_]:
        return (
            self.raters.kinds() if self.raters else classify_workers(self.counts, self.efficiency)
        )

    @property
    def n_labels(self) -> Floats:
        return self.accuracy.n_labels

    @property
    def efficiency(self) -> float:
        return self.accuracy.efficiency
