"""Decisions and predictions for several questions: each question's, and each worker's overall."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.checks.doubts import doubts
from bayescrowd.data.form import Form
from bayescrowd.data.item_columns import read_item_columns
from bayescrowd.data.question_names import named
from bayescrowd.data.questions import read_questions
from bayescrowd.decisions.deciding import NO_BAR, Decisions, decide_one
from bayescrowd.decisions.evidence import Rate
from bayescrowd.decisions.prediction import predict_one
from bayescrowd.decisions.verdicts import judge
from bayescrowd.errors import BayescrowdWarning, InputError, recorded_warnings, warn
from bayescrowd.questions import matched_questions
from bayescrowd.results import tables
from bayescrowd.results.fit import Fit
from bayescrowd.results.overall import OVERALL, Part, all_workers, n_draws, pooled
from bayescrowd.results.questions import QuestionFits, failure_warnings, merged, stacked
from bayescrowd.text import counted, listed, quoted

CLASS_BARS = ("min_sensitivity", "min_specificity")


@dataclass(frozen=True, eq=False, repr=False)
class QuestionDecisions:
    """What `decide` gives for several questions. `decisions["tone"]` is one question's.

    The tables are those of `Decisions`, with a `question` column first.
    """

    warnings: list[str]
    _fits: QuestionFits
    _decisions: Mapping[str, Decisions]
    _prob: float

    def __getitem__(self, question: str) -> Decisions:
        self._fits[question]  # Its error names the questions.
        return self._decisions[question]

    def workers(self) -> pd.DataFrame:
        """The verdicts on each question that a bar applies to, and then over all of them."""
        judged = {name: each for name, each in self._decisions.items() if each._bars.levels}
        if not judged:
            raise InputError(NO_BAR)
        by_question = {name: each.workers() for name, each in judged.items()}
        return stacked(by_question | {OVERALL: self._overall(judged)})

    def relabel(self) -> pd.DataFrame:
        """Each question's queue in turn. Gains cannot be compared between a scale and classes."""
        return stacked({name: each.relabel() for name, each in self._decisions.items()})

    def training(self, columns: Any = None) -> pd.DataFrame:
        table = stacked({name: each.training() for name, each in self._decisions.items()})
        if columns is None:
            return table
        ids = pd.Index(table["item"].unique())
        own = read_item_columns(columns, ids, list(table))
        return table.join(own.set_axis(ids), on="item")

    def __repr__(self) -> str:
        return f"QuestionDecisions({counted(len(self._decisions), 'question')})"

    def _overall(self, judged: Mapping[str, Decisions]) -> pd.DataFrame:
        """Each bar is set on the worker's mean over the questions that it applies to."""
        ids, weights = all_workers(each._fit for each in judged.values()), self._fits._weights()
        parts: dict[str, list[Part]] = {}
        levels, efficiency, n_labels = dict[str, float](), [], pd.Series(0.0, ids)
        for name, each in judged.items():
            fit, own_ids = each._fit, each._fit.labels.worker_ids
            weight = weights[name] * (not doubts(fit).workers_unknown)
            for bar, rate in each._bars.rates(fit, each._evidence).items():
                parts.setdefault(bar, []).append(Part(own_ids, rate.draws, weight * rate.n_labels))
            levels |= each._bars.levels
            efficiency.append(each._evidence.efficiency)
            n_labels[own_ids] += weights[name] * fit.labels.per_worker()
        size = n_draws(part for own in parts.values() for part in own)
        means = {bar: pooled(own, ids, size) for bar, own in parts.items()}
        rates = {
            bar: Rate(np.nan_to_num(draws, nan=1), total, float(np.mean(efficiency)))
            for bar, (draws, total) in means.items()
        }
        certainty = next(iter(judged.values())).certainty
        table = pd.DataFrame({"worker": ids, **judge(rates, levels, certainty)})
        table["n_labels"] = n_labels.round().astype(int).to_numpy()
        has_scale = any(each._fit.model.is_ordinal for each in judged.values())
        for bar, (draws, _) in means.items():
            name = "corrected_accuracy" if bar == "accuracy" and has_scale else bar
            table = table.assign(**tables.summarised(name, draws, self._prob))
        return table.sort_values("p_below", ascending=False, kind="stable")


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
    warn(*messages)
    return QuestionDecisions(messages, fits, decisions, prob)


def predict_questions(fits: QuestionFits, labels: Any, prob: float, **reading: Any) -> pd.DataFrame:
    if reading.keys().isdisjoint(["questions", "question_column"]):
        reading = {**fits._asked, **reading}
    form = labels if isinstance(labels, Form) else read_questions(labels, **like(fits), **reading)
    names, tables, messages = matched_questions(form, fits), {}, dict[str, list[str]]()
    for name, fitted in names.items():
        with recorded_warnings() as messages[fitted]:
            try:
                tables[fitted] = predict_one(fits[fitted], form.labels[name], prob)
            except InputError as error:
                warn(f"These items are not labelled. {error}")
    if not tables:
        raise InputError(" ".join(merged(messages)[:3]))
    warn(*merged(messages))
    if unknown := [name for name in form.labels if name not in names]:
        warn(f"The fit has no question {listed(unknown)}, so those answers are not used.")
    for name in [name for name in fits if name not in names.values()]:
        warn(f"These labels have no answers to {quoted(name)}.")
    return stacked(tables)


def like(fits: QuestionFits) -> dict[str, Any]:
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
