"""Holding a fit's confidence to gold, and showing what the gold makes of it.

A fit is told its gold items' classes, so it is certain of them. To score it fairly, they are hidden
a fold at a time. The recalibrated probabilities are those of the gap to the truth, given the gold.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, pdtrc

from bayescrowd.arrays import Floats, Integers, expected_errors, log_loss
from bayescrowd.checks.refit import NOT_OUR_PRIOR, problem_of, refit, with_gold
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.data.rounding import within
from bayescrowd.data.scales import levels
from bayescrowd.errors import InputError
from bayescrowd.inference.em import EM
from bayescrowd.inference.gibbs import Gibbs
from bayescrowd.inference.method import Method
from bayescrowd.inference.nuts import NUTS
from bayescrowd.options import probability
from bayescrowd.results import tables
from bayescrowd.results.correction import layer_of, with_gap
from bayescrowd.results.fit import Fit, leeway_of, need_fit
from bayescrowd.text import counted

LEAST_GOLD, ENOUGH_GOLD = 20, 100
MOST_SCORED = 2000
FOLDS, FOLDS_IF_SLOW = 5, 2
SLOW_WORK = 100_000
SHORT_RUN: dict[str, Any] = {"chains": 2, "warmup": 200, "draws": 200}  # Enough for a mean.
EDGES = np.array([0, 0.6, 0.8, 0.9, 0.99, 1])
UNLIKE_GOLD = (
    "They are not known to be a random sample of the items, so they say little of the others."
)
SURPRISING, LEAST_RATIO = 0.001, 1.5


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """A fit's confidence, tested on gold and corrected. Make one with `calibrate`.

    `fit`, `prob`, `folds`, `gold`, `corrected`, `by_model`, `sentences` and
    `item_pieces` are internal.
    """

    fit: Fit
    prob: float
    folds: int
    gold: pd.DataFrame  # one row for each gold item, scored while hidden
    corrected: Fit
    by_model: float  # the errors expected before the gold measures anything

    @property
    def expected_errors(self) -> float:
        """The expected number of wrong items among those without gold, after recalibration."""
        return self.corrected.wrong_labels.expected

    @property
    def overconfident(self) -> bool:
        """Whether the fit got far more hidden gold items wrong than it expected to."""
        wrong, expected = (
            (~self.gold["model_right"]).sum(),
            (1 - self.gold["model_confidence"]).sum(),
        )
        return bool(wrong > LEAST_RATIO * expected and pdtrc(wrong - 1, expected) < SURPRISING)

    def items(self) -> pd.DataFrame:
        """Each item's recalibrated probabilities.

        Returns:
            The table of `items_calibrated.csv`: `item`, `label`, `confidence`, `n_labels` and a
            `p_<class>` for each class.
        """
        return tables.items(self.fit.labels, self.corrected.reported)

    def table(self) -> pd.DataFrame:
        """Confidence against accuracy on hidden gold items, before and after recalibration.

        Returns:
            The table of `calibration.csv`, with a row for each `source` (model or recalibrated) and
            each band from `confidence_from` to `confidence_to`. It gives `n_items`, their mean
            `confidence`, and their `accuracy` with `accuracy_low` and `accuracy_high`.
        """
        pieces = []
        for source in ("model", "recalibrated"):
            confidence = self.gold[f"{source}_confidence"]
            band = np.searchsorted(EDGES[1:-1], confidence, side="right")
            n, right = (
                np.bincount(band, weights) for weights in (None, self.gold[f"{source}_right"])
            )
            used = np.flatnonzero(n)
            n, right = n[used], right[used]
            low, high = betaincinv(right + 0.5, n - right + 0.5, self._tails()[:, None])  # Jeffreys
            columns = {
                "source": source,
                "confidence_from": EDGES[used],
                "confidence_to": EDGES[used + 1],
                "n_items": n,
                "confidence": np.bincount(band, confidence)[used] / n,
                "accuracy": right / n,
                "accuracy_low": np.where(right == 0, 0, low),
                "accuracy_high": np.where(right == n, 1, high),
            }
            pieces.append(pd.DataFrame(columns))
        return pd.concat(pieces, ignore_index=True)

    def summary(self) -> dict[str, Any]:
        """The errors found on gold, and the errors to expect among the other items.

        Returns:
            What `check.json` holds under `calibration`, as a dictionary.
        """
        return {
            "n_gold": len(self.gold),
            "folds": self.folds,
            "gold_errors": int((~self.gold["model_right"]).sum()),
            "model_gold_errors": float((1 - self.gold["model_confidence"]).sum()),
            "overconfident": self.overconfident,
            "log_loss": {
                source: log_loss(self.gold[f"{source}_p"]) for source in ("model", "recalibrated")
            },
            "n_other_items": int((self.fit.labels.gold == NO_GOLD).sum()),
            "model_expected_errors": self.by_model,
            **self.corrected.wrong_labels.figures(self.prob),
            "prob": self.prob,
        }

    def __repr__(self) -> str:
        return f"Calibration({' '.join(self.sentences())})"

    def sentences(self) -> list[str]:
        summary, reach, wrong = self.summary(), leeway_of(self.fit), "wrong"
        if reach:
            wrong += f" by more than {np.ptp(levels(self.fit.labels.classes[: reach + 1])):g}"
        on_gold = (
            f"With their classes hidden, {summary['gold_errors']:,} of "
            f"{counted(summary['n_gold'], 'gold item')} came out {wrong}, where the model "
            f"expected {summary['model_gold_errors']:,.1f}."
        )
        on_others = (
            f"Recalibrated on gold, expect about {summary['expected_errors']:,.0f} of the other "
            f"{counted(summary['n_other_items'], 'item')} to be wrong ({100 * self.prob:g}% "
            f"interval {summary['expected_errors_low']:,.0f} to "
            f"{summary['expected_errors_high']:,.0f}); the model alone says "
            f"{summary['model_expected_errors']:,.0f}."
        )
        if not self.corrected.is_measured:
            on_others = UNLIKE_GOLD
        # The count among the others is of exact levels, which a slider is not meant to hit.
        return [on_gold, on_others] if summary["n_other_items"] and not reach else [on_gold]

    def item_pieces(self) -> Iterator[pd.DataFrame]:
        return tables.item_pieces(self.fit.labels, self.corrected.reported)

    def _tails(self) -> Floats:
        return np.array([1 - self.prob, 1 + self.prob]) / 2


def calibrate(fit: Fit, *, prob: float = 0.9) -> Calibration:
    """Cross-validate a fit's confidence on its gold items, and recalibrate the other items.

    Args:
        fit: A fit with 20 gold items or more, which should be a random sample of the items.
        prob: The probability that each interval covers.

    Returns:
        A `Calibration`, with the corrected probabilities and the errors to expect.
    """
    need_fit(fit, "calibrate")
    probability(prob, "prob")
    if reason := why_no_calibration(fit):
        raise InputError(reason)
    labels, layer = fit.labels, layer_of(fit)
    known = np.flatnonzero(labels.gold != NO_GOLD)
    known = np.random.default_rng(fit.seed).permutation(layer.gold if len(layer.gold) else known)[
        :MOST_SCORED
    ]
    folds = FOLDS if problem_of(fit).work <= SLOW_WORK else FOLDS_IF_SLOW
    if fit.model.has_gap:
        before = layer.probabilities(known[:0], fit.seed)
        hidden, by_model = before[known], expected_errors(before[labels.gold == NO_GOLD])
    else:
        hidden = hidden_probabilities(fit, known, folds)
        by_model = expected_errors(fit.estimate.item_probabilities)
    after, each, reach = np.empty_like(hidden), np.arange(len(known)), leeway_of(fit)
    for fold in range(folds):
        part = slice(fold, None, folds)
        after[part] = layer.probabilities(
            np.setdiff1d(layer.gold, known[part]), fit.seed, known[part]
        )
    columns: dict[str, Any] = {"item": labels.item_ids.take(known)}
    for source, p in (("model", hidden), ("recalibrated", after)):
        columns[f"{source}_right"] = np.abs(p.argmax(1) - labels.gold[known]) <= reach
        columns[f"{source}_confidence"] = within(p, reach)[each, p.argmax(1)]
        columns[f"{source}_p"] = p[each, labels.gold[known]]
    corrected = fit if fit.gap_of_items else with_gap(fit, layer)
    return Calibration(fit, prob, folds, pd.DataFrame(columns), corrected, by_model)


def why_no_calibration(fit: Fit) -> str | None:
    if _method(fit) is None:
        return fit.model.cannot("it cannot be refitted with its gold hidden")
    if not fit.method.uses_model_prior:
        return f"{NOT_OUR_PRIOR}, so it cannot be refitted with its gold hidden."
    n_gold = int((fit.labels.gold != NO_GOLD).sum())
    if n_gold >= LEAST_GOLD:
        return None
    return (
        f"Calibration needs {LEAST_GOLD} gold items or more, and this fit has {n_gold}. "
        + gold_advice(fit.labels.n_items)
    )


def gold_advice(n_items: int) -> str:
    """Asks for half of the items at most, unless that is too few to be of use."""
    if n_items < LEAST_GOLD:
        return f"With only {counted(n_items, 'item')}, check every one yourself."
    wanted = np.clip(n_items // 20 * 10, LEAST_GOLD, ENOUGH_GOLD)
    return (
        f"To test its confidence, find the true class of about {wanted} of the {n_items:,} items, "
        "chosen at random, and fit again with --gold."
    )


def hidden_probabilities(fit: Fit, known: Integers, folds: int) -> Floats:
    """Each known item's class probabilities, from a fit that had its labels but not its class."""
    hidden, method = np.empty((len(known), fit.labels.n_classes)), _method(fit)
    assert method is not None
    for fold in range(folds):
        part, gold = slice(fold, None, folds), fit.labels.gold.copy()
        gold[known[part]] = NO_GOLD
        estimate = refit(fit, method, with_gold(fit, gold))
        hidden[part] = estimate.item_probabilities[known[part]]
    return hidden


def _method(fit: Fit) -> Method | None:
    """The quickest way to item probabilities like this fit's."""
    if not fit.has_draws:
        choices = [fit.method]
    elif fit.model.is_slow_to_sample:
        choices = [EM(restarts=1)]
    else:
        choices = [Gibbs(**SHORT_RUN), NUTS(**SHORT_RUN)]
    return next((method for method in choices if method.can_fit(fit.model)), None)
