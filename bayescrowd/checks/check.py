"""Every check of one fit, and the verdict."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from bayescrowd.checks.agreement import NO_PAIRS, REPLICATES, Agreement, replicate_agreement
from bayescrowd.checks.calibration import Calibration, calibrate, why_no_calibration
from bayescrowd.checks.correlations import residual_correlations
from bayescrowd.checks.item_shares import share_ratios
from bayescrowd.checks.loo import loo, why_no_loo
from bayescrowd.checks.pairs import LEAST_COMMON, Pairs, compare_pairs
from bayescrowd.checks.panel import Panel, panel
from bayescrowd.checks.patterns import compare_patterns, why_no_patterns
from bayescrowd.checks.registry import SLOW_CHECKS
from bayescrowd.checks.sensitivity import sensitivity, why_no_sensitivity
from bayescrowd.checks.shared_errors import shared_errors_test, why_no_test
from bayescrowd.checks.symptoms import Figures
from bayescrowd.errors import InputError
from bayescrowd.findings import Finding, texts
from bayescrowd.options import probability
from bayescrowd.results import raters
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.truth.shared_errors import LEAST_ITEMS

PAIRS_IN_SUMMARY = 10
SHARED_FIGURES = "found", "correlation", "z", "n_items"
MOST_TABLE_CELLS, LEAST_DRAWS = 200_000_000, 4


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """What the checks found about one fit. Make one with `check`.

    A replicate is a set of labels simulated from the fit, with the same workers on the same items.

    `figures`, `findings` and `panel` are internal.

    Attributes:
        fit: The `Fit` that was checked.
        prob: The probability that each interval covers.
        skipped: A mapping from each check that could not run to the reason. Asking for the table of
            such a check raises an `InputError` with that reason.
        calibration: The `Calibration` on gold, or None if it was skipped.
    """

    fit: Fit
    prob: float
    skipped: Mapping[str, str]
    calibration: Calibration | None
    figures: Figures
    findings: list[Finding]

    @property
    def misfit(self) -> bool:
        """Whether any check found that the model does not fit the labels."""
        return bool(self.reasons)

    @property
    def reasons(self) -> list[str]:
        """The findings that show misfit, as sentences. The list is empty if there are none."""
        return texts(each for each in self.findings if each.is_misfit)

    @property
    def notes(self) -> list[str]:
        """The findings that deserve attention but do not count against the model."""
        return texts(each for each in self.findings if not each.is_misfit)

    def agreement(self) -> pd.DataFrame:
        """Compare the agreement among each item's labels with that in the replicates.

        Returns:
            A table with a row for each `statistic`: mean, spread, unanimous and no_majority. It
            gives the `observed` value, the `expected` value with `low` and `high`, a `z` score, and
            `p`, the share of replicates above the observed value.
        """
        return self._need(self.figures.agreement, "agreement").statistics(self.prob)

    def items(self) -> pd.DataFrame:
        """Find the items on which workers disagree more than the model expects.

        Returns:
            The table of `check_items.csv`: `item`, `n_labels`, `agreement`, `expected` and `p`. The
            most disputed item comes first. A large fit is checked on a sample of its items.
        """
        return self._need(self.figures.agreement, "agreement").by_item.copy()

    def pairs(self) -> pd.DataFrame:
        """Find workers who agree too much, among pairs with ten items or more in common.

        Returns:
            The table of `check_pairs.csv`: `worker_a`, `worker_b`, `n_common`, `agreement`,
            `expected`, `p`, `excessive`, `copying` and `copied_share`. The most suspect pair comes
            first.
        """
        return self.figures.pairs.table.copy()

    def patterns(self) -> pd.DataFrame:
        """Compare the number of items that have each pattern of answers with the number expected.

        This needs a few workers who label the same items. `summary` has the G² statistic.

        Returns:
            The table of `check_patterns.csv`: a `label_<worker>` for each worker, `observed`,
            `expected`, `low` and `high`.
        """
        if self.figures.patterns is None:
            raise InputError(str(why_no_patterns(self.fit.labels)))
        return self.figures.patterns.table.copy()

    def correlations(self) -> pd.DataFrame:
        """Compare the correlation of each pair of the 20 busiest workers with the one expected.

        Returns:
            The table of `check_correlations.csv`: `worker_a`, `worker_b`, `n_common`, `observed`,
            `expected` and `residual`. `low` and `high` bound the residual that chance would leave.
        """
        return self._correlations.copy()

    def predictive_values(self) -> pd.DataFrame:
        """How often each worker is right when they give a class, and when they do not.

        Returns:
            The table of `predictive_values.csv`: `worker`, `class`, and the positive and negative
            predictive values `ppv` and `npv`, each with a `_low` and a `_high` column.
        """
        return raters.predictive_values(self.fit.labels, self.fit.reported, self.prob)

    def differences(self, *workers: object) -> pd.DataFrame:
        """Compare the accuracy of workers in pairs, and any sensitivity and specificity.

        Args:
            *workers: The ids of two workers or more. The default is the 20 busiest.

        Returns:
            The table of `differences.csv`: `worker_a`, `worker_b`, `measure`, `difference` (a minus
            b), `low`, `high` and `p_greater`, the probability that the difference is above 0.
        """
        return raters.differences(self.fit.labels, self.fit.reported, workers, self.prob)

    def loo(self) -> pd.DataFrame:
        """How well the model predicts each item's labels when it is left out. This needs draws.

        Returns:
            The table of `check_loo.csv`: `item`, `n_labels`, the leave-one-out log density `elpd`,
            and `pareto_k`, which is high where that estimate is unreliable. A large fit is checked
            on a sample of its items.
        """
        return self._need(self.figures.loo, "loo").by_item.copy()

    def sensitivity(self) -> pd.DataFrame:
        """How much the results change under other priors.

        Returns:
            A table with a row for each `prior`, starting with the fit's own. It gives the share of
            `labels_changed`, the mean `accuracy_shift`, the `largest_accuracy_shift`, the largest
            `class_share_shift` and the `expected_errors`.
        """
        return self._need(self.figures.sensitivity, "sensitivity").copy()

    def summary(self) -> dict[str, Any]:
        """The verdict, and the main figures of every check.

        Returns:
            The contents of `check.json`, as a dictionary. A check that was skipped is None.
        """
        shared, pairs = shared_errors_test(self.fit), self.figures.pairs
        copying = pairs.table.loc[pairs.table["copying"], ["worker_a", "worker_b"]]
        return {
            "misfit": self.misfit,
            "reasons": self.reasons,
            "notes": self.notes,
            "codes": [each.code for each in self.findings],
            "skipped": dict(self.skipped),
            "model": self.fit.model.name,
            "method": self.fit.method.name,
            "prob": self.prob,
            "shared_errors": shared and {name: getattr(shared, name) for name in SHARED_FIGURES},
            "agreement": self.figures.agreement and _records(self.agreement()),
            "pairs": {
                "n_tested": pairs.n_tested,
                "n_excessive": int(pairs.table["excessive"].sum()),
                "copying": copying.to_numpy().tolist(),
                "most_suspect": _records(pairs.table.head(PAIRS_IN_SUMMARY)),
            },
            "patterns": self.figures.patterns and self.figures.patterns.summary(),
            "loo": self.figures.loo and self.figures.loo.summary(),
            "sensitivity": None
            if self.figures.sensitivity is None
            else _records(self.figures.sensitivity),
            "calibration": self.calibration and self.calibration.summary(),
            "panel": self.panel and self.panel.summary(),
        }

    @cached_property
    def panel(self) -> Panel | None:
        return panel(self.fit, self.calibration, self.prob)

    def __repr__(self) -> str:
        name = f"{self.fit.model.name} by {self.fit.method.name}"
        if self.misfit:
            lines = [f"Misfit: {name} does not fit these labels."]
        elif "agreement" in self.skipped:
            lines = [f"No misfit found in {name}, but with one label on each item none could be."]
        else:
            lines = [f"No misfit found in {name}."]
        lines += [f"- {reason}" for reason in self.reasons]
        lines += [f"Note: {note}" for note in self.notes]
        return "\n".join(lines + (self.panel.sentences() if self.panel else []))

    @cached_property
    def _correlations(self) -> pd.DataFrame:
        return residual_correlations(self.fit, self.prob)

    def _need(self, result: Any, name: str) -> Any:
        if result is None:
            raise InputError(self.skipped[name])
        return result


def check(fit: Fit, *, prob: float = 0.9) -> Check:
    """Check whether the model fits the labels, by every check that this fit allows.

    Args:
        fit: The fit of one question. Its seed also fixes the result of the checks.
        prob: The probability that each interval covers. It changes no verdict.

    Returns:
        A `Check`, whose `misfit` and `reasons` give the verdict.
    """
    need_fit(fit, "check")
    probability(prob, "prob")
    return check_one(fit, prob, why_no_loo(fit))


def check_one(fit: Fit, prob: float, no_loo: str | None) -> Check:
    """`no_loo` is a reason to leave out LOO, which is slow and has no part in the verdict."""
    agreement, pairs = predictive_checks(fit)
    no_shared = f"The test for shared errors needs {LEAST_ITEMS} items with two labels or more."
    no_pairs = f"No two workers have {LEAST_COMMON} items in common."
    reasons = {
        "shared_errors": None if shared_errors_test(fit) else why_no_test(fit) or no_shared,
        "agreement": None if agreement else NO_PAIRS,
        "pairs": None if pairs.n_tested else no_pairs,
        "loo": no_loo,
        "sensitivity": why_no_sensitivity(fit),
        "calibration": why_no_calibration(fit),
    }
    skipped = {name: reason for name, reason in reasons.items() if reason}
    calibration = None if "calibration" in skipped else calibrate(fit, prob=prob)
    left_out = None if "loo" in skipped else loo(fit)
    other_priors = None if "sensitivity" in skipped else sensitivity(fit)
    patterns = None if why_no_patterns(fit.labels) else compare_patterns(fit, prob)
    figures = Figures(fit, prob, agreement, pairs, patterns, left_out, other_priors, calibration)
    found = [*fit.findings, *(each for test in SLOW_CHECKS for each in test(figures))]
    return Check(fit, prob, skipped, calibration, figures, found)


def predictive_checks(fit: Fit) -> tuple[Agreement | None, Pairs]:
    rng = np.random.default_rng(fit.seed)
    affordable = max(MOST_TABLE_CELLS // fit.estimate.confusion_mean.size, LEAST_DRAWS)
    n_draws = min(fit.estimate.kept_draws, REPLICATES, affordable)
    draws = fit.model.table_draws(fit.estimate, n_draws)
    agreement = replicate_agreement(fit.labels, draws, n_draws, rng, share_ratios(fit))
    crowd_excess = 0.0
    if agreement:
        both = np.clip([agreement.replicated[:, 0].mean(), agreement.observed[0]], 1e-6, 1 - 1e-6)
        crowd_excess = max(np.diff(logit(both)).item(), 0)
    return agreement, compare_pairs(fit, crowd_excess, n_draws, rng)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(table.to_json(orient="records", double_precision=15))
