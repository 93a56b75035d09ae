"""Everything that the report has to say about a fit."""

import math
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any, Literal, NamedTuple

import numpy as np

from bayescrowd.checks.calibration import Calibration
from bayescrowd.checks.check import Check, check
from bayescrowd.checks.comparison import Comparison, compare
from bayescrowd.checks.refit import refit, started
from bayescrowd.checks.registry import checked
from bayescrowd.decisions.deciding import Decisions, decide_one
from bayescrowd.decisions.evidence import WorkerEvidence
from bayescrowd.decisions.planning import Plan, plan_one
from bayescrowd.errors import InputError
from bayescrowd.inference.em import EM
from bayescrowd.report.page.trust import Trust
from bayescrowd.results.correction import with_gap
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.results.questions import QuestionFits
from bayescrowd.runtime.threads import in_parallel

BAR_MARGIN, BAR_STEPS = 0.1, 20
CERTAINTY, MAX_ERROR = 0.95, 0.05


class ErrorCount(NamedTuple):
    expected: float
    by_model: float
    basis: Literal["model", "auto", "gap", "gold"]
    interval: tuple[float, float] | None = None
    advice: str | None = None


@dataclass(frozen=True)
class Contents:
    """About one question. The fields with defaults come from the slow checks."""

    fit: Fit
    prob: float
    bar_was_given: bool
    decisions: Decisions
    check: Check | None = None
    comparison: Comparison | None = None
    plan: Plan | None = None  # Ratings have none.
    cost_per_label: float | None = None

    @property
    def measured(self) -> Calibration | None:
        """The calibration, if its gold is enough to measure the wrong labels."""
        calibration = self.check.calibration if self.check else None
        return calibration if calibration and calibration.corrected.is_measured else None

    def wrong_labels(self) -> ErrorCount:
        """By the best evidence at hand: gold, then auto if the fit is too sure, then the fit."""
        own = self.fit.wrong_labels
        if calibration := self.measured:
            wrong = calibration.corrected.wrong_labels
            return ErrorCount(
                wrong.expected, calibration.by_model, "gold", wrong.interval(self.prob)
            )
        if self.fit.gap:
            return ErrorCount(
                own.expected, own.expected, "gap", own.interval(self.prob), own.advice(self.prob)
            )
        by_auto = (1 - self.plan.current) * own.n_items if self.plan else 0
        is_too_sure = (self.check and self.check.misfit) or not self.fit.has_draws
        if is_too_sure and by_auto > own.expected + 0.5:
            return ErrorCount(by_auto, own.expected, "auto")
        return ErrorCount(own.expected, own.expected, "model")

    def trust(self) -> Trust:
        parts = self.check, self.decisions, self.plan
        return Trust([each for part in parts if part for each in part.findings], self.fit.has_draws)


def gather_each(
    fit: Fit | QuestionFits,
    bar: float | None,
    target: float | None,
    cost_per_label: float | None,
    prob: float,
    reliability: float | None,
) -> dict[Any, Contents]:
    """Under the keys of `fit.by_question`. A form has too many questions for the slow checks."""
    if not isinstance(fit, QuestionFits):
        need_fit(fit, "write_report")
        return {None: gather(fit, bar, target, cost_per_label, prob, reliability)}
    if (target, cost_per_label) != (None, None):
        raise InputError(
            "The report on several questions has no plan. Drop --target and --cost-per-label, "
            "and give them to `plan`."
        )
    scales = {name: reliability for name in fit if "reliability" in fit[name].model.outcome.bars}
    if reliability is not None and not scales:
        raise InputError(
            "min_reliability is for ratings, and no question is one. Use min_accuracy."
        )
    return {name: _decided(fit[name], bar, scales.get(name), prob) for name in fit}


def gather(
    fit: Fit,
    bar: float | None,
    target: float | None,
    cost_per_label: float | None,
    prob: float,
    reliability: float | None = None,
) -> Contents:
    """One question, with the slow checks and the plan."""
    if None not in (bar, reliability):
        raise InputError("The report draws one bar. Give min_accuracy or min_reliability.")
    price = 1.0 if cost_per_label is None else cost_per_label
    why_no_plan = fit.model.outcome.why_no_plan
    if why_no_plan and (target, cost_per_label) != (None, None):
        raise InputError(f"{why_no_plan} Drop --target and --cost-per-label.")
    quick = _decided(fit, bar, reliability, prob)
    steps: tuple[Any, ...] = (
        lambda: None if why_no_plan else plan_one(fit, target, price, None, prob),
        partial(check, fit, prob=prob),
        partial(_against_em, fit, prob),
    )
    plan, tested, comparison = in_parallel(call, steps)
    return replace(
        quick, check=tested, comparison=comparison, plan=plan, cost_per_label=cost_per_label
    )


def _decided(fit: Fit, bar: float | None, reliability: float | None, prob: float) -> Contents:
    """With no bar, ratings are held to half of the usual reliability, which suits any scale."""
    bars = {"accuracy": bar} if reliability is None else {"reliability": reliability}
    was_given = (bar, reliability) != (None, None)
    if not was_given:
        if raters := fit.scores and WorkerEvidence.of(fit).raters:
            bars = {"reliability": max(round(raters.standard / 2 * BAR_STEPS), 1) / BAR_STEPS}
        else:
            bars = {"accuracy": default_bar(fit)}
    return Contents(fit, prob, was_given, decide_one(fit, bars, CERTAINTY, MAX_ERROR, prob))


def _against_em(fit: Fit, prob: float) -> Comparison | None:
    if not (fit.has_draws and fit.method.uses_model_prior and EM().can_fit(fit.model)):
        return None
    estimate = replace(refit(fit, EM(), started(fit)), extras=fit.estimate.extras)
    point = replace(fit, method=EM(), estimate=estimate, corrected=None, gap=None)
    return compare(checked(with_gap(point) if fit.model.has_gap else point), fit, prob=prob)


def default_bar(fit: Fit) -> float:
    """Ten points under the accuracy of the average label, to the nearest five, and above chance."""
    usual = np.average(fit.workers()["accuracy"], weights=fit.labels.per_worker())
    above_chance = math.floor(BAR_STEPS / fit.labels.n_classes) + 1
    return max(round((usual - BAR_MARGIN) * BAR_STEPS), above_chance) / BAR_STEPS
