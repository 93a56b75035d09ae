"""Decisions and predictions for several questions: each question's, and each worker's overall."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayescrowd.data.form import Form
from bayescrowd.data.item_columns import read_item_columns
from bayescrowd.data.question_names import named
from bayescrowd.data.questions import read_questions
from bayescrowd.decisions.deciding import NO_BAR, Decisions, decide_one
from bayescrowd.decisions.overall import overall_verdicts
from bayescrowd.decisions.prediction import predict_one
from bayescrowd.errors import BayescrowdWarning, InputError, warn
from bayescrowd.questions import matched_questions
from bayescrowd.results.fit import Fit
from bayescrowd.results.overall import OVERALL
from bayescrowd.results.questions import QuestionFits, failure_warnings, for_each, merged, stacked
from bayescrowd.text import counted, listed, quoted

CLASS_BARS = ("min_sensitivity", "min_specificity")


@dataclass(frozen=True, eq=False, repr=False)
class QuestionDecisions:
    """The decisions for several questions. Make them with `decide`.

    `decisions["tone"]` is the `Decisions` of one question.

    Attributes:
        warnings: The reasons why these decisions may be wrong.
    """

    warnings: list[str]
    _fits: QuestionFits
    _decisions: Mapping[str, Decisions]
    _prob: float

    def __getitem__(self, question: str) -> Decisions:
        self._fits[question]  # Its error names the questions.
        return self._decisions[question]

    def workers(self) -> pd.DataFrame:
        """The verdicts on each question that a bar applies to, and then over all of them.

        Returns:
            The table of `Decisions.workers`, with a `question` column first. The overall rows have
            the question `(all)`.
        """
        judged = {name: each for name, each in self._decisions.items() if each._bars.levels}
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

    def training(self, columns: Any = None) -> pd.DataFrame:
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
    suited = {name: _suited(bars, fits[name]) for name in fits}
    for bar, value in bars.items():
        if value is not None and all(own[bar] is None for own in suited.values()):
            suited[next(iter(fits))] = dict(bars)  # Its error says what the bar needs.
    with warnings.catch_warnings(action="ignore", category=BayescrowdWarning):
        decisions = {
            name: decide_one(fits[name], suited[name], certainty, max_error, prob) for name in fits
        }
    messages = merged({name: each.warnings for name, each in decisions.items()})
    messages = [*failure_warnings(fits.failed), *messages]
    unjudged = [name for name in fits if not decisions[name]._bars.levels]
    if 0 < len(unjudged) < len(fits):
        messages.append(f"No bar suits {listed(unjudged)}. For verdicts there, add --min-accuracy.")
    warn(*messages)
    return QuestionDecisions(messages, fits, decisions, prob)


def predict_questions(fits: QuestionFits, labels: Any, prob: float, **reading: Any) -> pd.DataFrame:
    form = labels
    if not isinstance(labels, Form):
        form = read_questions(labels, **reading | asked_again(fits, reading), **batch_options(fits))
    names = {fitted: name for name, fitted in matched_questions(form, fits).items()}
    items, failed = for_each(names, lambda q: predict_one(fits[q], form.labels[names[q]], prob))
    warn(*(f"{quoted(name)} is not labelled. {why}" for name, why in failed.items()))
    if unknown := [name for name in form.labels if name not in names.values()]:
        warn(f"The fit has no question {listed(unknown)}, so those answers are not used.")
    for name in [name for name in fits if name not in names]:
        warn(f"These labels have no answers to {quoted(name)}.")
    return stacked(items)


def asked_again(fits: QuestionFits, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that find a new batch's questions: the fits' own, unless others are `given`."""
    asked = dict(fits._asked)
    if given.get("questions") is not None or given.get("question_column") is not None:
        asked |= {name: given.get(name) for name in ("questions", "question_column")}
    return asked | (
        {} if given.get("several", "refuse") == "refuse" else {"several": given["several"]}
    )


def batch_options(fits: QuestionFits) -> dict[str, Any]:
    """The keywords that give a new batch the fits' scales and tags."""
    scales = [name for name in fits if fits[name].model.is_ordinal]
    return {
        "known_tags": fits._tags,
        "ordered": lambda name: None if named(scales, name) else False,
    }


def _suited(bars: Mapping[str, Any], fit: Fit) -> dict[str, Any]:
    positive, classes = bars["positive"], fit.labels.classes
    has_positive = len(classes) == 2 if positive is None else str(positive) in classes
    unsuited = [] if fit.model.is_ordinal else ["min_reliability"]
    if fit.model.is_ordinal or not has_positive:
        unsuited += [*CLASS_BARS, "positive"]
    return dict(bars) | dict.fromkeys(unsuited)
