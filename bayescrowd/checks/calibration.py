"""Holding a fit's confidence to gold, and correcting it.

A fit is told its gold items' classes, so it is certain of them and they have taught it about the
workers. To score it fairly, it is made again with each fold of the gold hidden.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, pdtrc

from bayescrowd.arrays import Floats, Integers, expected_errors, log_loss
from bayescrowd.catalogue import can_fit
from bayescrowd.checks.doubts import doubts
from bayescrowd.checks.recalibration import Recalibration
from bayescrowd.checks.refit import NOT_OUR_PRIOR, problem_of, refit, with_gold
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.errors import InputError
from bayescrowd.inference.em import EM
from bayescrowd.inference.gibbs import Gibbs
from bayescrowd.inference.method import Method
from bayescrowd.inference.nuts import NUTS
from bayescrowd.models.estimate import Estimate
from bayescrowd.options import probability
from bayescrowd.results import tables
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.text import counted

LEAST_GOLD, ENOUGH_GOLD = 20, 100
MOST_GOLD_CELLS, LEAST_GOLD_USED = 20_000, 500  # gold items × classes that the curve is fitted to
FOLDS, FOLDS_IF_SLOW = 5, 2
SLOW_WORK = 100_000
SHORT_RUN: dict[str, Any] = {"chains": 2, "warmup": 200, "draws": 200}  # Enough for a mean.
EDGES = np.array([0, 0.6, 0.8, 0.9, 0.99, 1])
SURPRISING, LEAST_RATIO = 0.001, 1.5


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """A fit's confidence, tested on gold and corrected. Make one with `calibrate`.

    `fit`, `prob`, `folds`, `gold`, `probabilities` and `error_draws` are internal.
    """

    fit: Fit
    prob: float
    folds: int
    gold: pd.DataFrame  # one row for each gold item, scored while hidden
    probabilities: Floats  # [item, class]
    error_draws: Integers  # how many of the other items are wrong

    @property
    def expected_errors(self) -> float:
        """The expected number of wrong items among those without gold, after recalibration."""
        return expected_errors(self.probabilities)

    @property
    def overconfident(self) -> bool:
        """Whether the fit got far more hidden gold items wrong than it expected to."""
        wrong, expected = (~self.gold["right"]).sum(), (1 - self.gold["model_confidence"]).sum()
        return bool(wrong > LEAST_RATIO * expected and pdtrc(wrong - 1, expected) < SURPRISING)

    def items(self) -> pd.DataFrame:
        """Each item's recalibrated probabilities. Its likeliest class does not change.

        Returns:
            The table of `items_calibrated.csv`: `item`, `label`, `confidence`, `n_labels` and a
            `p_<class>` for each class.
        """
        return tables.items(self.fit.labels, self._estimate())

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
            n, right = (np.bincount(band, weights) for weights in (None, self.gold["right"]))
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
        low, high = np.quantile(self.error_draws, self._tails())
        return {
            "n_gold": len(self.gold),
            "folds": self.folds,
            "gold_errors": int((~self.gold["right"]).sum()),
            "model_gold_errors": float((1 - self.gold["model_confidence"]).sum()),
            "overconfident": self.overconfident,
            "log_loss": {
                source: log_loss(self.gold[f"{source}_p"]) for source in ("model", "recalibrated")
            },
            "n_other_items": int((self.fit.labels.gold == NO_GOLD).sum()),
            "model_expected_errors": expected_errors(self.fit.estimate.item_probabilities),
            "expected_errors": self.expected_errors,
            "expected_errors_low": float(low),
            "expected_errors_high": float(high),
            "prob": self.prob,
        }

    def __repr__(self) -> str:
        return f"Calibration({' '.join(self._sentences())})"

    def _sentences(self) -> list[str]:
        summary = self.summary()
        on_gold = (
            f"With their classes hidden, {summary['gold_errors']:,} of "
            f"{counted(summary['n_gold'], 'gold item')} came out wrong, where the model expected "
            f"{summary['model_gold_errors']:,.1f}."
        )
        on_others = (
            f"Recalibrated on gold, expect about {summary['expected_errors']:,.0f} of the other "
            f"{counted(summary['n_other_items'], 'item')} to be wrong ({100 * self.prob:g}% "
            f"interval {summary['expected_errors_low']:,.0f} to "
            f"{summary['expected_errors_high']:,.0f}); the model alone says "
            f"{summary['model_expected_errors']:,.0f}."
        )
        return [on_gold, on_others] if summary["n_other_items"] else [on_gold]

    def _item_pieces(self) -> Iterator[pd.DataFrame]:
        return tables.item_pieces(self.fit.labels, self._estimate())

    def _estimate(self) -> Estimate:
        return replace(self.fit.estimate, item_probabilities=self.probabilities)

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
    labels, rng = fit.labels, np.random.default_rng(fit.seed)
    known = rng.permutation(np.flatnonzero(labels.gold != NO_GOLD))
    work = problem_of(fit).work * fit.model.relative_cost
    folds = FOLDS if work <= SLOW_WORK else FOLDS_IF_SLOW
    hidden = hidden_probabilities(fit, known, folds)

    used = max(MOST_GOLD_CELLS // labels.n_classes, LEAST_GOLD_USED)
    known, hidden = known[:used], hidden[:used]
    true, per_item = labels.gold[known], labels.per_item()
    curve = Recalibration.learn(hidden, per_item[known], true, doubts(fit).misfit is not None)
    confidence, given = curve.left_out()
    columns = {
        "item": labels.item_ids.take(known),
        "right": hidden.argmax(1) == true,
        "model_confidence": hidden.max(1),
        "model_p": hidden[np.arange(len(known)), true],
        "recalibrated_confidence": confidence,
        "recalibrated_p": given,
    }
    gold = pd.DataFrame(columns)
    recalibrated, others = fit.estimate.item_probabilities.copy(), labels.gold == NO_GOLD
    recalibrated[others], errors = curve.apply(recalibrated[others], per_item[others])
    rates = np.repeat(errors, 100) / max(int(others.sum()), 1)
    return Calibration(fit, prob, folds, gold, recalibrated, rng.binomial(others.sum(), rates))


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
        "chosen at random, and fit again with --gold (gold= in Python)."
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
    elif fit.model.discounts_shared_errors:
        choices = [EM()]  # Discounted probabilities do not come from the draws.
    elif fit.model.has_item_effect or fit.model.is_ordinal:
        choices = [EM(restarts=1)]  # A sampler would take minutes over the folds.
    else:
        choices = [Gibbs(**SHORT_RUN), NUTS(**SHORT_RUN)]
    return next((method for method in choices if can_fit(method, fit.model)), None)
