"""What a panel of judges is worth, and whether fewer would do as well."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from bayescrowd.arrays import Floats, Integers, log, normalise
from bayescrowd.checks.calibration import Calibration
from bayescrowd.checks.repeating import error_correlation
from bayescrowd.data.labels import of_items
from bayescrowd.data.sample import starts_run
from bayescrowd.results.fit import Fit
from bayescrowd.text import counted, listed

# The prior on a judge's row of answers: labels' worth of the right one, and of all alike.
RIGHT, ANY = 2.0, 2.0


@dataclass(frozen=True)
class Subset:
    """Its figures come from choosing again in each fold of the gold, and scoring on the rest."""

    workers: list[str]
    accuracy: float
    accuracy_of_all: float
    difference_low: float
    difference_high: float
    accuracy_of_first: float  # of the `workers`, alone


@dataclass(frozen=True)
class Panel:
    n_workers: int
    per_item: float
    error_correlation: float
    is_measured: bool
    smallest: Subset | None

    @property
    def independent_workers(self) -> float:
        """Kish's effective number."""
        return self.per_item / (1 + (self.per_item - 1) * self.error_correlation)

    def summary(self) -> dict[str, Any]:
        names = "per_item", "error_correlation", "independent_workers"
        smallest = self.smallest and dict(vars(self.smallest))
        return {name: getattr(self, name) for name in names} | {"smallest_set": smallest}

    def sentences(self) -> list[str]:
        verb = "are" if self.is_measured else "may be"
        worth = (
            f"The {self.per_item:.0f} workers on a usual item {verb} worth about "
            f"{self.independent_workers:.1f} independent ones, since their errors have a "
            f"correlation of {self.error_correlation:.2f}."
        )
        if not (best := self.smallest):
            return [
                worth
                + " Until random gold measures it, that leans on the model."
                * (not self.is_measured)
            ]
        figures = (
            f"On gold that had no part in the choice, such a set gets {best.accuracy:.1%} right, "
            f"and the fit of all {best.accuracy_of_all:.1%} (the difference lies between "
            f"{100 * best.difference_low:+.1f} and {100 * best.difference_high:+.1f} points)."
        )
        if best.difference_high < 0 or len(best.workers) == self.n_workers:
            return [worth, "No smaller set of workers was found that does as well as all."]
        verb = "better than" if best.difference_low > 0 else "about as well as"
        names = f"{counted(len(best.workers), 'worker')} ({listed(best.workers, 20)})"
        if len(best.workers) > 1:
            figures += f" The best one alone gets {best.accuracy_of_first:.1%}."
        return [worth, f"Just {names} would do {verb} all {self.n_workers:,}. {figures}"]


def panel(fit: Fit, calibration: Calibration | None, prob: float) -> Panel | None:
    """None unless most of the workers judge each item, which is what makes them a panel."""
    labels = fit.labels
    per_item = starts_run(labels).sum() / np.count_nonzero(labels.per_item())
    if fit.scores or per_item < max(2, labels.n_workers / 2):
        return None
    if not (fit.model.has_gap or calibration):  # The model has assumed the answer.
        return None
    rho = error_correlation(labels, fit.reported.item_probabilities, fit.reported.confusion_mean)
    smallest = _smallest_set(fit, calibration, prob) if calibration else None
    return Panel(labels.n_workers, float(per_item), rho, fit.is_measured, smallest)


def _smallest_set(fit: Fit, calibration: Calibration, prob: float) -> Subset:
    """The folds are the calibration's, so both sides are scored with the same gold hidden."""
    items = fit.labels.item_ids.get_indexer(calibration.gold["item"])
    gold, order = of_items(fit.labels, np.sort(items)), np.argsort(items)
    votes = np.zeros((gold.n_workers, gold.n_items, gold.n_classes))
    np.add.at(votes, (gold.worker, gold.item, gold.label), 1)
    source = "recalibrated" if fit.is_measured else "model"
    of_all = calibration.gold[f"{source}_right"].to_numpy()[order]
    is_right = np.empty((2, len(items)), bool)
    for fold in range(calibration.folds):
        is_hidden = order % calibration.folds == fold
        classes = _chosen(votes, gold.gold, ~is_hidden)[1][[-1, 0]]
        is_right[:, is_hidden] = (classes == gold.gold)[:, is_hidden]
    workers, _ = _chosen(votes, gold.gold, np.ones(len(items), bool))
    (of_set, of_first), lead = is_right.mean(1), is_right[0] - of_all.astype(float)
    margin = ndtri((1 + prob) / 2) * np.sqrt(lead.var() * len(lead) + 1) / len(lead)
    figures = of_set, of_all.mean(), lead.mean() - margin, lead.mean() + margin, of_first
    return Subset(list(fit.labels.worker_ids[workers]), *map(float, figures))


def _chosen(votes: Floats, true: Integers, is_seen: np.ndarray) -> tuple[list[int], Integers]:
    """Workers in the order added, and the classes after each. `votes` is [worker, item, label].

    The smallest set within a standard error of the best is kept. Each seen item is scored by
    counts that leave it out, or every worker added would seem to help.
    """
    size, seen = votes.shape[2], np.eye(votes.shape[2])[true] * is_seen[:, None]
    counts = np.einsum("ik,wil->wkl", seen, votes) + RIGHT * np.eye(size) + ANY / size
    given = votes.sum(2, keepdims=True)
    agreeing = np.einsum("wkl,wil->wik", counts, votes) / given.clip(min=1) - seen * given
    said = given * (log(agreeing.clip(min=ANY / size)) - log(counts.sum(2)[:, None] - seen * given))
    total, left = np.tile(log(normalise(seen.sum(0) + 1)), (len(true), 1)), list(range(len(votes)))
    path = []
    while left:
        right = ((total + said[left]).argmax(2) == true)[:, is_seen]
        best = int(right.sum(1).argmax())
        total = total + said[worker := left.pop(best)]
        path.append((worker, right[best].astype(float), total.argmax(1)))
    top = max((right for _, right, _ in path), key=np.sum)
    enough = next(
        n
        for n, (_, right, _) in enumerate(path)
        if (top - right).sum() <= np.sqrt(np.abs(top - right).sum())
    )
    workers, _, classes = zip(*path[: enough + 1], strict=True)
    return list(workers), np.array(classes)
