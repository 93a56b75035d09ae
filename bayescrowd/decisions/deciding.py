"""From a fit to actions on workers and items."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.arrays import Floats
from bayescrowd.checks.doubts import doubts
from bayescrowd.data.item_columns import read_item_columns
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.decisions.bars import Bars
from bayescrowd.decisions.cautions import cautions
from bayescrowd.decisions.evidence import FEWEST_LABELS, WorkerEvidence
from bayescrowd.decisions.relabel import relabel_queue
from bayescrowd.decisions.verdicts import verdict_table
from bayescrowd.errors import InputError, warn
from bayescrowd.options import probability
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.text import listed, quoted

NO_BAR = (
    "No bar was given, and verdicts need one. Give `decide` a min_accuracy, such as 0.7, or a "
    "min_sensitivity, min_specificity or min_reliability."
)
APPROXIMATE = (
    "This is a point fit, so the verdicts and ranks rest on an approximate posterior that takes "
    "the fitted classes at their word. Fit with --method gibbs before blocking anyone."
)


@dataclass(frozen=True, eq=False, repr=False)
class Decisions:
    """What to do about workers and items. Make one with `decide`.

    Attributes:
        certainty: How probable a verdict had to be.
        max_error: The share of wrong labels that the training labels are expected to stay under.
        warnings: The reasons why these decisions may be wrong.
    """

    certainty: float
    max_error: float
    warnings: list[str]
    _bars: Bars
    _fit: Fit
    _evidence: WorkerEvidence
    _verdicts: pd.DataFrame | None  # None without a bar

    @property
    def min_accuracy(self) -> float | None:
        """The bar on accuracy, or None if there is none."""
        return self._bars.levels.get("accuracy")

    @property
    def approximate(self) -> bool:
        """Whether the fit was a point fit, whose uncertainty had to be approximated."""
        return not self._fit.has_intervals

    def workers(self) -> pd.DataFrame:
        """Each worker's verdict, kind and rank. This needs a bar.

        Returns:
            The table of `verdicts.csv`, the most suspect worker first.
        """
        if self._verdicts is None:
            raise InputError(NO_BAR)
        best_case = "reliability_high" if self._evidence.raters else "accuracy_high"
        return self._verdicts.sort_values(
            ["p_below", best_case], ascending=[False, True], ignore_index=True
        )

    def p_better(self, worker: object, other: object) -> float:
        """Compare the accuracy of two workers.

        Args:
            worker: One worker's id.
            other: The other's.

        Returns:
            The probability that `worker` is more accurate than `other`.
        """
        ids = self._fit.labels.worker_ids
        for name in (worker, other):
            if str(name) not in ids:
                raise InputError(
                    f"There is no worker {quoted(name)}. Ids here look like {listed(ids, 3)}."
                )
        first, second = (
            self._evidence.accuracy.draws[..., ids.get_loc(str(w))] for w in (worker, other)
        )
        return float((1 + np.sign(first - second).mean()) / 2)

    def relabel(self) -> pd.DataFrame:
        """The relabel queue, with whom to ask about each item.

        Returns:
            The table of `relabel.csv`: all items, in order of the gain from one more label.
        """
        return self._queue.copy()

    def training(self, columns: Any = None) -> pd.DataFrame:
        """Hard and soft labels. Those without `abstain` are expected to meet `max_error`.

        Args:
            columns: A file or frame of item ids and your own columns, such as the text, to add.

        Returns:
            The table of `training.csv`, with a row for each item.
        """
        labels, table = self._fit.labels, self._fit.items().drop(columns="n_labels")
        # Gold items stay out of the mean, or they would let in more errors among the others.
        abstain, others = np.zeros(len(table), bool), labels.gold == NO_GOLD
        abstain[others] = abstentions(table["confidence"].to_numpy()[others], self.max_error)
        table.insert(3, "abstain", abstain | bool(doubts(self._fit).collapse))
        if labels.groups is not None:
            table["group"] = labels.groups.ids.take(labels.groups.codes)
        if columns is None:
            return table
        return table.join(read_item_columns(columns, labels.item_ids, list(table)))

    @cached_property
    def _queue(self) -> pd.DataFrame:
        evidence = self._evidence
        unfit = evidence.kinds() == "consistently-wrong"
        if self._verdicts is not None:
            unfit |= (self._verdicts["verdict"] == "block").to_numpy()
        known = (evidence.n_labels >= FEWEST_LABELS) & (not doubts(self._fit).workers_unknown)
        return relabel_queue(self._fit, known & ~unfit, evidence.raters)

    def _bar_text(self) -> str:
        text = " and ".join(f"{name} {level:g}" for name, level in self._bars.levels.items())
        if self._evidence.raters:
            return text.replace("accuracy", "corrected accuracy")
        if self._bars.positive is None:
            return text
        return f"{text} for {quoted(self._fit.labels.classes[self._bars.positive])}"

    def __repr__(self) -> str:
        if self._verdicts is None:
            return "Decisions(no bar for workers)"
        verdicts = self._verdicts["verdict"]
        counts = (f"{(verdicts == name).sum():,} {name}" for name in ("keep", "block", "need-more"))
        return f"Decisions(at {self._bar_text()}: {', '.join(counts)})"


def decide_one(
    fit: Fit, given: Mapping[str, Any], certainty: float, max_error: float, prob: float
) -> Decisions:
    """`given` has the bars and `positive`, under the keywords of `decide`."""
    need_fit(fit, "decide")
    levels = {name.removeprefix("min_"): given[name] for name in given if name != "positive"}
    bars = Bars.of(fit, given["positive"], **levels)
    probability(max_error, "max_error", example=0.05)
    probability(prob, "prob")
    if not isinstance(certainty, Real) or not 0.5 < float(certainty) < 1:
        raise InputError(
            f"certainty must be between 0.5 and 1, such as 0.95, but is {certainty!r}."
        )
    evidence = WorkerEvidence.of(fit)
    if not bars.levels:
        warnings = cautions(fit)
        warn(*warnings)
        return Decisions(certainty, max_error, warnings, bars, fit, evidence, None)
    verdicts = verdict_table(fit, evidence, bars, certainty, prob)
    warnings = (
        cautions(fit)
        if fit.has_intervals or doubts(fit).workers_unknown
        else [*cautions(fit), APPROXIMATE]
    )
    kept = verdicts.loc[(verdicts["verdict"] == "keep") & (verdicts["kind"] == "guesser"), "worker"]
    if len(kept):
        warnings.append(
            f"Guessing the commonest class meets this bar, so {listed(kept, 5)} would be kept "
            "although their answers hardly depend on the item. Raise the bar, give decide a "
            f"--min-{'reliability' if evidence.raters else 'sensitivity'}, or block the guessers."
        )
    if doubts(fit).workers_unknown:
        warnings.append("This fit cannot judge its workers, so nobody is blocked or kept.")
    elif len(stuck := verdicts.loc[verdicts["needs_gold"], "worker"]):
        warnings.append(
            f"No number of further labels would settle the verdict on {listed(stuck, 5)}: the "
            "doubt is about the true classes. Gold is needed: score them on items of known class."
        )
    warn(*warnings)
    return Decisions(certainty, max_error, warnings, bars, fit, evidence, verdicts)


def abstentions(confidence: Floats, max_error: float) -> NDArray[np.bool_]:
    """The least confident items, until the rest are expected to be wrong at most this often.

    Items of equal confidence stay or go together.
    """
    doubt, where, count = np.unique(1 - confidence, return_inverse=True, return_counts=True)
    return (np.cumsum(doubt * count) > max_error * np.cumsum(count))[where]
