"""From a fit to actions on workers and items."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.arrays import Floats
from bayescrowd.catalogue import choose_method
from bayescrowd.checks.collapse import COLLAPSE
from bayescrowd.checks.informedness import workers_unknown
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.decisions.bars import Bars
from bayescrowd.decisions.evidence import WorkerEvidence
from bayescrowd.decisions.relabel import relabel_queue
from bayescrowd.decisions.verdicts import verdict_table
from bayescrowd.errors import InputError
from bayescrowd.findings import Affects, Finding, Severity, Topic, affecting, texts
from bayescrowd.options import probability
from bayescrowd.reading.inputs import SideTable
from bayescrowd.reading.sides.item_columns import read_item_columns
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.text import listed, quoted

NO_BAR = (
    "No bar was given, and verdicts need one. Give `decide` a min_accuracy, such as 0.7, or a "
    "min_sensitivity, min_specificity or min_reliability."
)
_OF_VERDICTS = partial(
    Finding, topic=Topic.ACTION, severity=Severity.MINOR, affects=Affects.WORKERS
)
APPROXIMATE = _OF_VERDICTS("point-fit", meaning="Verdicts from a fit by EM are approximate.")
LOW_BAR = _OF_VERDICTS("bar-too-low", meaning="A worker who guesses would meet the bar.")
NO_VERDICTS = _OF_VERDICTS("no-verdicts", meaning="The fit cannot judge its workers.")
NEEDS_GOLD = _OF_VERDICTS("needs-gold", meaning="Only gold can settle some verdicts.")


@dataclass(frozen=True, eq=False, repr=False)
class Decisions:
    """What to do about workers and items. Make one with `decide`.

    `findings`, `bars`, `fit`, `evidence` and `bar_text` are internal.

    Attributes:
        certainty: How probable a verdict had to be.
        max_error: The share of wrong labels that the training labels are expected to stay under.
    """

    certainty: float
    max_error: float
    findings: list[Finding]
    bars: Bars
    fit: Fit
    evidence: WorkerEvidence
    _verdicts: pd.DataFrame | None  # None without a bar

    @property
    def warnings(self) -> list[str]:
        """The reasons why these decisions may be wrong."""
        return texts(self.findings)

    @property
    def min_accuracy(self) -> float | None:
        """The bar on accuracy, or None if there is none."""
        return self.bars.levels.get("accuracy")

    @property
    def approximate(self) -> bool:
        """Whether the fit was a point fit, whose uncertainty had to be approximated."""
        return not self.fit.has_intervals

    def workers(self) -> pd.DataFrame:
        """Each worker's verdict, kind and rank. This needs a bar.

        Returns:
            The table of `verdicts.csv`, the most suspect worker first.
        """
        if self._verdicts is None:
            raise InputError(NO_BAR)
        best_case = "reliability_high" if self.evidence.raters else "accuracy_high"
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
        ids = self.fit.labels.worker_ids
        for name in (worker, other):
            if str(name) not in ids:
                raise InputError(
                    f"There is no worker {quoted(name)}. Ids here look like {listed(ids, 3)}."
                )
        first, second = (
            self.evidence.accuracy.draws[..., ids.get_loc(str(w))] for w in (worker, other)
        )
        return float((1 + np.sign(first - second).mean()) / 2)

    def relabel(self) -> pd.DataFrame:
        """The relabel queue, with whom to ask about each item.

        Returns:
            The table of `relabel.csv`: the items without gold, by the gain from one more label.
        """
        return self._queue.copy()

    def training(self, columns: SideTable | None = None) -> pd.DataFrame:
        """Hard and soft labels. Those without `abstain` are expected to meet `max_error`.

        Args:
            columns: A file or frame of item ids and your own columns, such as the text, to add.

        Returns:
            The table of `training.csv`, with a row for each item.
        """
        labels, table = self.fit.labels, self.fit.items().drop(columns="n_labels")
        # Gold items stay out of the mean, or they would let in more errors among the others.
        abstain, others = np.zeros(len(table), bool), labels.gold == NO_GOLD
        abstain[others] = abstentions(table["confidence"].to_numpy()[others], self.max_error)
        table.insert(3, "abstain", abstain | COLLAPSE.among(self.fit.findings))
        if labels.groups is not None:
            table["group"] = labels.groups.ids.take(labels.groups.codes)
        if columns is None:
            return table
        return table.join(read_item_columns(columns, labels.item_ids, list(table)))

    @cached_property
    def _queue(self) -> pd.DataFrame:
        is_blocked = np.zeros(self.fit.labels.n_workers, bool)
        if self._verdicts is not None:
            is_blocked = (self._verdicts["verdict"] == "block").to_numpy()
        return relabel_queue(self.fit, self.evidence, is_blocked)

    def bar_text(self) -> str:
        text = " and ".join(f"{name} {level:g}" for name, level in self.bars.levels.items())
        if self.evidence.raters:
            return text.replace("accuracy", "corrected accuracy")
        if self.bars.positive is None:
            return text
        return f"{text} for {quoted(self.fit.labels.classes[self.bars.positive])}"

    def __repr__(self) -> str:
        if self._verdicts is None:
            return "Decisions(no bar for workers)"
        verdicts = self._verdicts["verdict"]
        counts = (f"{(verdicts == name).sum():,} {name}" for name in ("keep", "block", "need-more"))
        return f"Decisions(at {self.bar_text()}: {', '.join(counts)})"


def decide_one(
    fit: Fit, given: Mapping[str, Any], certainty: float, max_error: float, prob: float
) -> Decisions:
    """`given` has the level of each bar, or None, and `positive`."""
    need_fit(fit, "decide")
    bars = Bars.of(fit, **given)
    probability(max_error, "max_error", example=0.05)
    probability(prob, "prob")
    if not isinstance(certainty, Real) or not 0.5 < float(certainty) < 1:
        raise InputError(
            f"certainty must be between 0.5 and 1, such as 0.95, but is {certainty!r}."
        )
    evidence = WorkerEvidence.of(fit)
    findings, verdicts = affecting(fit.findings, Affects.WORKERS | Affects.ITEMS), None
    if bars.levels:
        verdicts = verdict_table(fit, evidence, bars, certainty, prob)
        findings += _about_verdicts(fit, verdicts)
    return Decisions(certainty, max_error, findings, bars, fit, evidence, verdicts)


def _about_verdicts(fit: Fit, verdicts: pd.DataFrame) -> Iterator[Finding]:
    if workers_unknown(fit):
        yield NO_VERDICTS("This fit cannot judge its workers, so nobody is blocked or kept.")
        return
    if not fit.has_intervals:
        yield APPROXIMATE(
            "This is a point fit, so the verdicts and ranks rest on an approximate posterior that "
            "takes the fitted classes at their word. Fit with --method "
            f"{choose_method(None, fit.model).name} before blocking anyone."
        )
    kept = verdicts.loc[(verdicts["verdict"] == "keep") & (verdicts["kind"] == "guesser"), "worker"]
    if len(kept):
        yield LOW_BAR(
            f"Guessing the commonest class meets this bar, so {listed(kept, 5)} would be kept "
            "although their answers hardly depend on the item. Raise the bar, give decide a "
            f"--min-{list(fit.model.outcome.bars)[1]}, or block the guessers.",
            kept,
        )
    if len(stuck := verdicts.loc[verdicts["needs_gold"], "worker"]):
        yield NEEDS_GOLD(
            f"No number of further labels would settle the verdict on {listed(stuck, 5)}: the "
            "doubt is about the true classes. Gold is needed: score them on items of known class.",
            stuck,
        )


def abstentions(confidence: Floats, max_error: float) -> NDArray[np.bool_]:
    """The least confident items, until the rest are expected to be wrong at most this often.

    Items of equal confidence stay or go together.
    """
    doubt, where, count = np.unique(1 - confidence, return_inverse=True, return_counts=True)
    return (np.cumsum(doubt * count) > max_error * np.cumsum(count))[where]
