"""Each worker over all the questions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats
from bayescrowd.results import tables
from bayescrowd.results.fit import Fit

OVERALL = "(all)"


class Part(NamedTuple):
    """A rate on one question, and how many labels it stands for."""

    worker_ids: pd.Index
    draws: Floats  # [chain, draw, worker]
    weights: Floats  # [worker]


def all_workers(fits: Iterable[Fit]) -> pd.Index:
    first, *others = (fit.labels.worker_ids for fit in fits)
    return first.append(others).unique()


def pooled(parts: Sequence[Part], ids: pd.Index, size: int) -> tuple[Floats, Floats]:
    """The weighted mean as [1, draw, worker], and the total weights. It is NaN without any.

    The questions are fitted apart, so their draws may be paired in any way.
    """
    total, weights = np.zeros((size, len(ids))), np.zeros(len(ids))
    for part in parts:
        draws, columns = (
            part.draws.reshape(-1, len(part.worker_ids)),
            ids.get_indexer(part.worker_ids),
        )
        total[:, columns] += draws[np.arange(size) * len(draws) // size] * part.weights
        weights[columns] += part.weights
    return (total / np.where(weights > 0, weights, np.nan))[None], weights


def n_draws(parts: Iterable[Part]) -> int:
    return min(part.draws[..., 0].size for part in parts)


def overall_workers(
    fits: Mapping[str, Fit], weights: Mapping[str, float], prob: float
) -> pd.DataFrame:
    """Accuracy over every answer; and over the tags, sensitivity and specificity too."""
    ids = all_workers(fits.values())
    parts: dict[str, list[Part]] = {"accuracy": [], "sensitivity": [], "specificity": []}
    for name, fit in fits.items():
        labels, measures = fit.labels, tables.worker_measures(fit.labels, fit.reported)
        shares = {"accuracy": 1.0}
        if weights[name] < 1:
            absent, present = tables.mean(fit.reported.draws["class_prior"])
            shares |= {"sensitivity": present, "specificity": absent}
        for measure, share in shares.items():
            size = labels.per_worker() * weights[name] * share
            parts[measure].append(Part(labels.worker_ids, measures[measure][1], size))
    table = pd.DataFrame({"worker": ids})
    for measure, own in parts.items():
        if own:
            draws, total = pooled(own, ids, n_draws(own))
            if measure == "accuracy":
                table["n_labels"] = total.round().astype(int)
            table = table.assign(**tables.summarised(measure, draws, prob))
    return table
