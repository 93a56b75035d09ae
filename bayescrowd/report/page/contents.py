"""Everything that the report has to say about each question."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import call
from typing import Any, Literal, NamedTuple

import pandas as pd

from bayescrowd.arrays import Integers
from bayescrowd.checks.calibration import Calibration
from bayescrowd.checks.check import Check, check_one
from bayescrowd.checks.comparison import Comparison, compare
from bayescrowd.checks.refit import refit, started
from bayescrowd.checks.registry import checked
from bayescrowd.decisions.deciding import Decisions, decide_one
from bayescrowd.decisions.planning import Plan, plan_one
from bayescrowd.decisions.questions import bars_by_question
from bayescrowd.errors import InputError
from bayescrowd.inference.em import EM
from bayescrowd.report.page.trust import Trust
from bayescrowd.results.correction import with_gap
from bayescrowd.results.fit import Fit
from bayescrowd.results.questions import QuestionFits
from bayescrowd.runtime.threads import in_parallel

CERTAINTY, MAX_ERROR = 0.95, 0.05
MOST_CHECKED = 50  # questions
NO_LOO = "PSIS-LOO only compares models, so the report leaves it to `bayescrowd check`."


class ErrorCount(NamedTuple):
    """Among the `n_items` without gold."""

    expected: float
    interval: tuple[float, float]
    n_items: int
    by_model: float
    basis: Literal["model", "auto", "gap", "gold"]
    advice: str | None = None


@dataclass(frozen=True)
class Contents:
    """About one question. The fields with defaults come from the slow steps."""

    fit: Fit
    prob: float
    has_own_bar: bool  # one that was set from the crowd
    decisions: Decisions
    cost_per_label: float | None
    n_questions: int  # that share the page's limits
    check: Check | None = None
    comparison: Comparison | None = None
    plan: Plan | None = None  # Ratings have none.

    @property
    def measured(self) -> Calibration | None:
        """The calibration, if its gold is enough to measure the wrong labels."""
        calibration = self.check.calibration if self.check else None
        return calibration if calibration and calibration.corrected.is_measured else None

    @cached_property
    def queue_places(self) -> Integers:
        """Each item's place in the relabel queue. Gold comes last."""
        ids = self.fit.labels.item_ids
        return pd.Index(self.decisions.relabel()["item"]).get_indexer(ids) % (len(ids) + 1)

    def wrong_labels(self) -> ErrorCount:
        """The page's one count: by gold if there is enough, or else by auto as in the plan."""
        measured = self.measured
        own = (measured.corrected if measured else self.fit).wrong_labels
        figures = own.expected, own.interval(self.prob), own.n_items
        if measured:
            return ErrorCount(*figures, measured.by_model, "gold")
        if self.fit.gap:
            return ErrorCount(*figures, own.expected, "gap", own.advice(self.prob))
        if not self.plan:
            return ErrorCount(*figures, own.expected, "model")
        shares = self.plan.current, *self.plan.current_range
        expected, high, low = ((1 - right) * own.n_items for right in shares)
        return ErrorCount(expected, (low, high), own.n_items, own.expected, "auto")

    def trust(self) -> Trust:
        parts = self.check, self.decisions, self.plan
        return Trust([each for part in parts if part for each in part.findings], self.fit.has_draws)


def gather(
    fits: Fit | QuestionFits,
    bars: Mapping[str, Any],
    target: float | None,
    cost_per_label: float | None,
    prob: float,
) -> dict[Any, Contents]:
    """Under the keys of `fits.by_question`. `bars` is as in `decide_one`."""
    why_no_plan = [fit.model.outcome.why_no_plan for fit in fits.by_question.values()]
    if all(why_no_plan) and (target, cost_per_label) != (None, None):
        raise InputError(f"{why_no_plan[0]} Drop --target and --cost-per-label.")
    suited, filled = bars_by_question(fits, bars, everywhere=True)
    price = 1.0 if cost_per_label is None else cost_per_label
    contents: dict[Any, Contents] = {}
    steps: dict[tuple[Any, str], Callable[[], Any]] = {}
    for name, fit in fits.by_question.items():
        decisions = decide_one(fit, suited[name], CERTAINTY, MAX_ERROR, prob)
        contents[name] = Contents(fit, prob, name in filled, decisions, cost_per_label, len(suited))
        if len(contents) <= MOST_CHECKED:
            # EM goes first: it compiles, which the other threads need not wait for.
            steps[name, "comparison"] = partial(_against_em, fit, prob)
            if not fit.model.outcome.why_no_plan:
                steps[name, "plan"] = partial(plan_one, fit, target, price, None, prob)
            steps[name, "check"] = partial(check_one, fit, prob, NO_LOO)
    results: list[Any] = in_parallel(call, list(steps.values()))
    for (name, field), result in zip(steps, results, strict=True):
        contents[name] = replace(contents[name], **{field: result})
    return contents


def _against_em(fit: Fit, prob: float) -> Comparison | None:
    if not (fit.has_draws and fit.method.uses_model_prior and EM().can_fit(fit.model)):
        return None
    estimate = replace(refit(fit, EM(), started(fit)), extras=fit.estimate.extras)
    point = replace(fit, method=EM(), estimate=estimate, corrected=None, gap=None)
    return compare(checked(with_gap(point) if fit.model.has_gap else point), fit, prob=prob)
