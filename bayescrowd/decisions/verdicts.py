"""Whom to keep and whom to block, and how workers rank."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.arrays import Floats
from bayescrowd.checks.informedness import FEWEST_LABELS, can_be_named, workers_unknown
from bayescrowd.decisions.bars import Bars
from bayescrowd.decisions.evidence import Rate, WorkerEvidence
from bayescrowd.decisions.settling import labels_to_settle
from bayescrowd.findings import Topic
from bayescrowd.results import tables
from bayescrowd.results.fit import Fit

FEWEST_MISTAKES = 2  # of one kind, before it is named as a habit


def verdict_table(
    fit: Fit, evidence: WorkerEvidence, bars: Bars, certainty: float, prob: float
) -> pd.DataFrame:
    """One row for each worker, in the fit's order."""
    rates, unknown = bars.rates(fit, evidence), workers_unknown(fit)
    # Accuracy keeps every draw, and the others only those that kept the confusion matrices.
    stride = 1 if list(rates) == ["accuracy"] or evidence.raters else fit.reported.stride
    aligned = {
        name: replace(rate, draws=rate.draws[:, :: stride if name == "accuracy" else 1])
        for name, rate in rates.items()
    }
    verdicts = judge(aligned, bars.levels, certainty, unknown, has_floor(fit))
    needs_gold = verdicts.pop("needs_gold")
    judged = can_be_named(fit, evidence.n_labels)
    rank_low, rank, rank_high = tables.rank_interval(
        tables.rank_draws(evidence.accuracy.draws), prob
    )
    accuracy = fit.reported.draws["accuracy"] if evidence.raters else evidence.accuracy.draws
    columns = {
        "worker": fit.labels.worker_ids,
        **verdicts,
        "kind": np.where(judged, evidence.kinds(), "unclear"),
        "n_labels": fit.labels.per_worker(),
        **tables.summarised("accuracy", accuracy, prob),
        "rank": rank,
        "rank_low": rank_low,
        "rank_high": rank_high,
        "needs_gold": needs_gold,
    }
    # On a scale, a bias says more than a confusion.
    weak = judged & (verdicts["p_below"] >= 0.5) & (not evidence.raters)
    table = pd.DataFrame(columns).join(_commonest_confusion(fit, evidence.counts, weak))
    others = {name: rate.draws for name, rate in rates.items() if name != "accuracy"}
    if raters := evidence.raters:
        others = {
            name: getattr(raters, name)[None] for name in ("reliability", "corrected_accuracy")
        }
        others |= {name: fit.estimate.draws[name] for name in ("bias", "noise")}
    for name, draws in others.items():
        table = table.assign(**tables.summarised(name, draws, prob))
    return table.assign(leaning=np.where(judged, raters.leanings(), "")) if raters else table


def has_floor(fit: Fit) -> bool:
    """Whether some of the doubt is about the true classes. See `labels_to_settle`."""
    is_unidentified = any(each.topic is Topic.UNIDENTIFIED for each in fit.findings)
    return is_unidentified or bool(fit.gap and fit.gap.exact < 0.5)


def judge(
    rates: Mapping[str, Rate],
    levels: Mapping[str, float | Floats],
    certainty: float,
    workers_unknown: bool = False,
    has_floor: bool = False,
) -> dict[str, Any]:
    """The columns of a verdict. All the rates have the same number of draws."""
    below = [rate.draws < levels[name] for name, rate in rates.items()]
    p_below = np.any(below, axis=0).mean((0, 1))
    nearest = np.mean(below, axis=(1, 2)).argmax(0)  # the bar that each is likeliest to miss
    enough = np.array([rate.n_labels >= FEWEST_LABELS for rate in rates.values()])
    enough &= not workers_unknown
    block = np.choose(nearest, enough) & (p_below >= certainty)
    keep = enough.all(0) & (1 - p_below >= certainty)
    settling = [labels_to_settle(rate, p_below, certainty, has_floor) for rate in rates.values()]
    more = np.where(block | keep | workers_unknown, np.nan, np.choose(nearest, settling))
    return {
        "p_below": p_below,
        "verdict": np.select([block, keep], ["block", "keep"], "need-more"),
        "more_labels": pd.array(np.where(np.isinf(more), np.nan, more), "Int64"),
        "needs_gold": np.isinf(more) | workers_unknown,
    }


def _commonest_confusion(fit: Fit, counts: Floats, weak: NDArray[np.bool_]) -> pd.DataFrame:
    """A weak worker's most frequent mistake, and the share of their labels on that class it takes.

    It is counted from the labels, since a model such as one-coin has no parameter for it.
    """
    size, everyone = fit.labels.n_classes, np.arange(len(counts))
    mistakes = np.where(np.eye(size, dtype=bool), -1, counts).reshape(len(counts), -1)
    true, given = np.divmod(mistakes.argmax(1), size)
    made, chances = mistakes.max(1), counts[everyone, true].sum(1)
    columns = {
        "confused_true": fit.labels.classes[true],
        "confused_given": fit.labels.classes[given],
        "confused_share": made / chances.clip(1e-9),
        "confused_labels": pd.array(chances.round(), "Int64"),
    }
    return pd.DataFrame(columns)[weak & (made.round() >= FEWEST_MISTAKES)]
