"""Decisions and predictions for several questions: each question's, and each worker's overall."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import pandas as pd

from bayescrowd.data.form import tag_questions
from bayescrowd.decisions.bars import BY_CLASS
from bayescrowd.decisions.deciding import NO_BAR, NO_VERDICTS, Decisions, decide_one
from bayescrowd.decisions.overall import overall_verdicts
from bayescrowd.decisions.prediction import UNLIKE, predict_one
from bayescrowd.decisions.usual_bars import tag_bars, usual_bars
from bayescrowd.errors import InputError
from bayescrowd.findings import Finding, texts
from bayescrowd.questions import matched_questions
from bayescrowd.reading.api import read_questions
from bayescrowd.reading.inputs import SideTable
from bayescrowd.reading.question_names import named
from bayescrowd.reading.sides.item_columns import read_item_columns
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import fine_levels
from bayescrowd.results.overall import OVERALL
from bayescrowd.results.questions import QuestionFits, for_each, stacked
from bayescrowd.text import counted, listed, quoted


@dataclass(frozen=True, eq=False, repr=False)
class QuestionDecisions:
    """The decisions for several questions. Make them with `decide`.

    `decisions["tone"]` is the `Decisions` of one question.

    `findings` and `own_bars` are internal.
    """

    findings: list[Finding]
    own_bars: list[str]  # the questions that got some bar from their own crowd
    _fits: QuestionFits
    _decisions: Mapping[str, Decisions]
    _prob: float

    @property
    def warnings(self) -> list[str]:
        """The reasons why these decisions may be wrong."""
        return texts(self.findings)

    def __getitem__(self, question: str) -> Decisions:
        self._fits[question]  # Its error names the questions.
        return self._decisions[question]

    def workers(self) -> pd.DataFrame:
        """The verdicts on each question that a bar applies to, and then over all of them.

        Returns:
            The table of `Decisions.workers`, with a `question` column first. The overall rows have
            the question `(all)`.
        """
        judged = {name: each for name, each in self._decisions.items() if each.bars.levels}
        if not judged:
            raise InputError(NO_BAR)
        by_question = {name: each.workers() for name, each in judged.items()}
        return stacked(by_question | {OVERALL: overall_verdicts(self._fits, judged, self._prob)})

    def relabel(self) -> pd.DataFrame:
        """Each question's relabel queue in turn.

        Returns:
            The table of `Decisions.relabel`, with a `question` column first. Gains on a rating
            scale cannot be compared with gains on classes.
        """
        return stacked({name: each.relabel() for name, each in self._decisions.items()})

    def training(self, columns: SideTable | None = None) -> pd.DataFrame:
        """Each question's labels for training.

        Args:
            columns: A file or frame of item ids and your own columns, such as the text, to add.

        Returns:
            The table of `Decisions.training`, with a `question` column first.
        """
        table = stacked({name: each.training() for name, each in self._decisions.items()})
        if columns is None:
            return table
        ids = pd.Index(table["item"].unique())
        own = read_item_columns(columns, ids, list(table))
        return table.join(own.set_axis(ids), on="item")

    def __repr__(self) -> str:
        return f"QuestionDecisions({counted(len(self._decisions), 'question')})"


def decide_questions(
    fits: QuestionFits, bars: Mapping[str, Any], certainty: float, max_error: float, prob: float
) -> QuestionDecisions:
    """`bars` is as in `decide_one`."""
    suited, filled = bars_by_question(fits, bars)
    decisions = {
        name: decide_one(fits[name], suited[name], certainty, max_error, prob) for name in fits
    }
    findings = fits.with_own({name: each.findings for name, each in decisions.items()})
    unjudged = [name for name in fits if not decisions[name].bars.levels]
    if 0 < len(unjudged) < len(fits):
        findings.append(
            NO_VERDICTS(f"No bar suits {listed(unjudged)}. For verdicts there, add --min-accuracy.")
        )
    return QuestionDecisions(findings, filled, fits, decisions, prob)


def bars_by_question(
    fits: Fit | QuestionFits, bars: Mapping[str, Any], *, everywhere: bool = False
) -> tuple[dict[Any, dict[str, Any]], list[Any]]:
    """Each question's bars, and the questions that got some from their own crowd.

    Accuracy alone never judges a tag. With `everywhere`, no question is left without a bar.
    """
    suited = {name: _suited(bars, fit) for name, fit in fits.by_question.items()}
    for bar, value in bars.items():
        if value is not None and all(own[bar] is None for own in suited.values()):
            suited[next(iter(suited))] = dict(bars)  # Its error says what the bar needs.
    tags = tag_questions(fits.pick_all) if isinstance(fits, QuestionFits) else set()
    of_tags = cache(lambda: tag_bars(fits.by_question[name] for name in suited if name in tags))
    filled = []
    for name, own in suited.items():
        given = {bar for bar, level in own.items() if level is not None}
        if name in tags and not given & {*BY_CLASS, "positive"} and (given or everywhere):
            own |= of_tags()
        elif everywhere and not given:
            own |= usual_bars(fits.by_question[name])
        else:
            continue
        filled.append(name)
    return suited, filled


def predict_questions(
    fits: QuestionFits, labels: Any, prob: float, **reading: Any
) -> tuple[pd.DataFrame, list[Finding]]:
    if (reading.pop("pairs", None), reading.pop("paired", None)) != (None, None):
        raise InputError("Pairs are for a fit of one question. Drop --pairs and --paired.")
    scales = [name for name in fits if fits[name].model.outcome.ordered]
    form = read_questions(
        labels,
        **reading | _asked_again(fits, reading),
        known_tags=fits.pick_all,
        ordered=lambda name: fine_levels(fits[own]) if (own := named(scales, name)) else False,
    )
    names = {fitted: name for name, fitted in matched_questions(form, fits).items()}
    label = partial(predict_one, prob=prob, repeats=reading.get("repeats"))
    found, failed = for_each(names, lambda q: label(fits[q], form.labels[names[q]]))
    messages = [f"{quoted(name)} is not labelled. {why}" for name, why in failed.items()]
    if unknown := [name for name in form.labels if name not in names.values()]:
        messages.append(
            f"The fit has no question {listed(unknown)}, so those answers are not used."
        )
    messages += [f"These labels have no answers to {quoted(q)}." for q in fits if q not in names]
    findings = fits.with_own({name: own for name, (_, own) in found.items()})
    items = stacked({name: table for name, (table, _) in found.items()})
    return items, [*findings, *map(UNLIKE, messages)]


def _asked_again(fits: QuestionFits, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that find a new batch's questions: the fits' own, unless others are `given`."""
    asked = dict(fits.asked)
    if given.get("questions") is not None or given.get("question_column") is not None:
        asked |= {name: given.get(name) for name in ("questions", "question_column")}
    return asked | (
        {} if given.get("several", "refuse") == "refuse" else {"several": given["several"]}
    )


def _suited(bars: Mapping[str, Any], fit: Fit) -> dict[str, Any]:
    positive, classes = bars["positive"], fit.labels.classes
    has_positive = len(classes) == 2 if positive is None else str(positive) in classes
    suited = fit.model.outcome.bars.keys() - (set() if has_positive else BY_CLASS)
    suited |= {"positive"} if suited & BY_CLASS else set()
    return {name: level if name in suited else None for name, level in bars.items()}
