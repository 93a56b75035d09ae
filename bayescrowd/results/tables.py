"""A fit's results as tables, under the user's own ids."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.arrays import CELLS_AT_ONCE, Arrays, Floats, Integers
from bayescrowd.data.classes import positive_class
from bayescrowd.data.labels import Labels
from bayescrowd.models.estimate import Estimate
from bayescrowd.options import probability

ROWS_AT_ONCE, ALL = 2**18, slice(None)
MOST_RANKED_DRAWS = 1000


def interval(draws: NDArray[np.floating], prob: float) -> tuple[Floats, Floats]:
    """Equal-tailed bounds from [chain, draw, ...]; NaN when there is only one draw."""
    probability(prob, "prob")
    flat = draws.reshape(draws.shape[0] * draws.shape[1], -1)
    bounds = np.full((2, flat.shape[1]), np.nan)
    if len(flat) > 1:
        positions = np.array([1 - prob, 1 + prob]) / 2 * (len(flat) - 1)
        below = positions.astype(int).clip(max=len(flat) - 2)
        step = max(1, CELLS_AT_ONCE // len(flat))
        for start in range(0, flat.shape[1], step):
            # A vectorised sort of contiguous rows beats np.quantile several times over.
            ordered = np.sort(np.ascontiguousarray(flat[:, start : start + step].T))
            low, high = ordered[:, below].astype(np.float64), ordered[:, below + 1]
            bounds[:, start : start + step] = (low + (positions - below) * (high - low)).T
    return bounds[0].reshape(draws.shape[2:]), bounds[1].reshape(draws.shape[2:])


def mean(draws: NDArray[np.floating]) -> Floats:
    return draws.mean((0, 1), dtype=np.float64)


def rank_draws(draws: Floats) -> Integers:
    """From [chain, draw, thing] to each thing's ranks in order, as [thing, draw]. The best is 1."""
    flat = draws.reshape(-1, draws.shape[2])
    flat = flat[:: -(-len(flat) // MOST_RANKED_DRAWS)]
    ranks = np.empty(flat.shape[::-1], np.int32)
    step = max(1, CELLS_AT_ONCE // flat.shape[1])
    for start in range(0, len(flat), step):
        order = np.argsort(-flat[start : start + step], axis=1)
        places = np.arange(1, flat.shape[1] + 1)[:, None]
        np.put_along_axis(ranks[:, start : start + step], order.T, places, axis=0)
    ranks.sort(axis=1)
    return ranks


def rank_interval(ranks: Integers, prob: float) -> Integers:
    """The bottom, the median and the top of each row of `rank_draws`."""
    positions = np.array([1 - prob, 1, 1 + prob]) / 2 * (ranks.shape[1] - 1)
    return ranks[:, positions.round().astype(int)].T


def standings(draws: Floats, prob: float) -> dict[str, Any]:
    """The columns of a leaderboard, from [chain, draw, entrant]. The rank is that of the mean."""
    rank, ranks = np.argsort(np.argsort(-mean(draws), kind="stable")) + 1, rank_draws(draws)
    (low, _, high), is_point = rank_interval(ranks, prob), ranks.shape[1] == 1
    ends = {"rank_low": np.minimum(low, rank), "rank_high": np.maximum(high, rank)}
    figures = ends | {"p_best": (ranks == 1).mean(1)}
    return {"rank": rank} | {
        k: np.full(len(v), np.nan) if is_point else v for k, v in figures.items()
    }


def items(labels: Labels, estimate: Estimate, scores: Arrays | None = None) -> pd.DataFrame:
    return _item_rows(labels, estimate, {"n_labels": labels.per_item(), **(scores or {})}, ALL)


def item_pieces(
    labels: Labels, estimate: Estimate, scores: Arrays | None = None
) -> Iterator[pd.DataFrame]:
    columns = {"n_labels": labels.per_item(), **(scores or {})}
    for start in range(0, labels.n_items, ROWS_AT_ONCE):
        yield _item_rows(labels, estimate, columns, slice(start, start + ROWS_AT_ONCE))


def workers(labels: Labels, estimate: Estimate, prob: float) -> pd.DataFrame:
    columns: dict[str, Any] = {"worker": labels.worker_ids, "n_labels": labels.per_worker()}
    for name, (centre, draws) in worker_measures(labels, estimate).items():
        columns |= summarised(name, draws, prob) | {name: centre}
    return pd.DataFrame(columns)


def summarised(name: str, draws: NDArray[np.floating], prob: float) -> Arrays:
    """The columns for a quantity's mean and interval."""
    low, high = interval(draws, prob)
    return {name: mean(draws), f"{name}_low": low, f"{name}_high": high}


def worker_measures(labels: Labels, estimate: Estimate) -> dict[str, tuple[Floats, Floats]]:
    """Each measure's mean as [worker], and its draws as [chain, draw, worker]."""
    accuracy = estimate.draws["accuracy"]
    measures = {"accuracy": (mean(accuracy), accuracy)}
    if labels.n_classes == 2:
        positive = positive_class(labels.classes)
        for name, k in (("sensitivity", positive), ("specificity", 1 - positive)):
            draws = estimate.draws["confusion"][..., k, k]
            measures[name] = estimate.confusion_mean[:, k, k], draws
    return measures


def confusion(labels: Labels, estimate: Estimate, prob: float) -> pd.DataFrame:
    return pd.concat(confusion_pieces(labels, estimate, prob), ignore_index=True)


def confusion_pieces(labels: Labels, estimate: Estimate, prob: float) -> Iterator[pd.DataFrame]:
    step, draws = max(1, ROWS_AT_ONCE // labels.n_classes**2), estimate.draws["confusion"]
    if estimate.stride > 1 and (size := estimate.kept_draws) > 1:
        # The quantiles of a few draws hold less than they say. Too few give no interval at all.
        probability(prob, "prob")
        wider = prob * (size + 1) / (size - 1)
        draws, prob = (draws, wider) if wider < 1 else (draws[:1, :1], prob)
    for start in range(0, labels.n_workers, step):
        centre = estimate.confusion_mean[start : start + step]
        low, high = interval(draws[:, :, start : start + step], prob)
        worker, true, given = np.indices(centre.shape).reshape(3, -1)
        columns = {
            "worker": labels.worker_ids.take(start + worker),
            "true": labels.classes.take(true),
            "given": labels.classes.take(given),
            "estimate": centre.ravel(),
            "low": low.ravel(),
            "high": high.ravel(),
        }
        yield pd.DataFrame(columns)


def classes(labels: Labels, estimate: Estimate, prob: float) -> pd.DataFrame:
    shares = estimate.draws["class_prior"]
    low, high = interval(shares, prob)
    columns = {"class": labels.classes, "estimate": mean(shares), "low": low, "high": high}
    return pd.DataFrame(columns)


def _item_rows(labels: Labels, estimate: Estimate, more: Arrays, rows: slice) -> pd.DataFrame:
    probabilities = estimate.item_probabilities[rows]
    return pd.DataFrame(
        {
            "item": labels.item_ids[rows],
            "label": labels.classes.take(probabilities.argmax(1)),
            "confidence": probabilities.max(1),
        }
        | {name: column[rows] for name, column in more.items()}
        | {f"p_{name}": probabilities[:, k] for k, name in enumerate(labels.classes)}
        | (labels.pairs.names(rows) if labels.pairs else {})
    )
