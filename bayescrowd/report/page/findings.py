"""Everything that the report has to say about a fit."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import call
from typing import Any, Literal, NamedTuple

import numpy as np

from bayescrowd.checks.check import Check, check
from bayescrowd.checks.comparison import Comparison, compare
from bayescrowd.checks.refit import refit, started
from bayescrowd.decisions.api import decide
from bayescrowd.decisions.deciding import Decisions
from bayescrowd.decisions.evidence import WorkerEvidence
from bayescrowd.decisions.planning import NO_PLAN_FOR_SCORES, Plan, plan
from bayescrowd.errors import BayescrowdWarning, InputError
from bayescrowd.inference.em import EM
from bayescrowd.report.page.trust import Trust, beyond, trust_in
from bayescrowd.results.correction import with_gap
from bayescrowd.results.fit import Fit
from bayescrowd.runtime.threads import in_parallel

BAR_MARGIN, BAR_STEPS = 0.1, 20


class WrongLabels(NamedTuple):
    expected: float
    by_model: float
    basis: Literal["model", "auto", "gap", "gold"]
    interval: tuple[float, float] | None = None
    advice: str | None = None


@dataclass(frozen=True)
class Findings:
    fit: Fit
    prob: float
    bar_was_given: bool
    cost_per_label: float | None
    decisions: Decisions
    plan: Plan | None  # None for ratings
    check: Check
    comparison: Comparison | None

    def wrong_labels(self) -> WrongLabels:
        """By the best evidence at hand: gold, then auto if the fit is too sure, then the fit."""
        own, calibration = self.fit._wrong_labels, self.check.calibration
        if calibration and calibration.corrected._is_measured:
            wrong = calibration.corrected._wrong_labels
            return WrongLabels(
                wrong.expected, calibration.by_model, "gold", wrong.interval(self.prob)
            )
        if self.fit.gap:
            return WrongLabels(
                own.expected, own.expected, "gap", own.interval(self.prob), own.advice(self.prob)
            )
        by_auto = (1 - self.plan.current) * self.fit.labels.n_items if self.plan else 0
        is_too_sure = self.check.misfit or not self.fit.has_draws
        if is_too_sure and by_auto > own.expected + 0.5:
            return WrongLabels(by_auto, own.expected, "auto")
        return WrongLabels(own.expected, own.expected, "model")

    def trust(self) -> Trust:
        return trust_in(self.fit, self.check.reasons, self.check._about_the_prior())

    def cautions(self) -> dict[str, list[str]]:
        """The warnings that are about one action, and not about the whole fit."""
        return {
            "workers": beyond(self.fit, self.decisions.warnings),
            "plan": beyond(self.fit, self.plan.warnings if self.plan else []),
        }

    def warnings(self) -> list[str]:
        return [*self.trust().reasons, *chain(*self.cautions().values())]


def gather(
    fit: Fit,
    bar: float | None,
    target: float | None,
    cost_per_label: float | None,
    prob: float,
    reliability: float | None = None,
) -> Findings:
    if None not in (bar, reliability):
        raise InputError("The report draws one bar. Give min_accuracy or min_reliability.")
    price = 1.0 if cost_per_label is None else cost_per_label
    if fit.model.is_ordinal and (target, cost_per_label) != (None, None):
        raise InputError(f"{NO_PLAN_FOR_SCORES} Drop --target and --cost-per-label.")
    # Each step would repeat the same warnings, which `Findings.warnings` gives once.
    with warnings.catch_warnings(action="ignore", category=BayescrowdWarning):
        decisions = decide_for_report(fit, bar, reliability, prob)
        steps: tuple[Any, ...] = (
            partial(_plan, fit, target, price, prob),
            partial(check, fit, prob=prob),
            partial(_against_em, fit, prob),
        )
        budget, checked, comparison = in_parallel(call, steps)
    given = (bar, reliability) != (None, None)
    return Findings(fit, prob, given, cost_per_label, decisions, budget, checked, comparison)


def decide_for_report(
    fit: Fit, bar: float | None, reliability: float | None, prob: float
) -> Decisions:
    """With no bar, ratings are held to half of the usual reliability, which suits any scale."""
    if reliability is not None:
        return decide(fit, min_reliability=reliability, prob=prob)
    if bar is not None or not fit.model.is_ordinal:
        return decide(fit, default_bar(fit) if bar is None else bar, prob=prob)
    raters = WorkerEvidence.of(fit).raters
    assert raters is not None
    least = max(round(raters.standard / 2 * BAR_STEPS), 1) / BAR_STEPS
    return decide(fit, min_reliability=least, prob=prob)


def _plan(fit: Fit, target: float | None, price: float, prob: float) -> Plan | None:
    return (
        None if fit.model.is_ordinal else plan(fit, target=target, cost_per_label=price, prob=prob)
    )


def _against_em(fit: Fit, prob: float) -> Comparison | None:
    if not (fit.has_draws and fit.method.uses_model_prior and EM().can_fit(fit.model)):
        return None
    point = replace(
        fit, method=EM(), estimate=refit(fit, EM(), started(fit)), corrected=None, gap=None
    )
    return compare(with_gap(point) if fit.model.has_gap else point, fit, prob=prob)


def default_bar(fit: Fit) -> float:
    """Ten points under the accuracy of the average label, to the nearest five, and above chance."""
    usual = np.average(fit.workers()["accuracy"], weights=fit.labels.per_worker())
    above_chance = math.floor(BAR_STEPS / fit.labels.n_classes) + 1
    return max(round((usual - BAR_MARGIN) * BAR_STEPS), above_chance) / BAR_STEPS
