"""What a diagnostic-test study reports besides sensitivity and specificity. Each is by draw."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.arrays import CELLS_AT_ONCE, TINY, Integers
from bayescrowd.data.classes import positive_class
from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError
from bayescrowd.models.estimate import Estimate
from bayescrowd.results.tables import interval, mean, worker_measures
from bayescrowd.text import listed

MOST_PAIRED = 20
DIFFERENCE_COLUMNS = ("worker_a", "worker_b", "measure", "difference", "low", "high", "p_greater")


def busiest(labels: Labels, most: int = MOST_PAIRED) -> Integers:
    """The workers to take in pairs, in the order of their ids."""
    by_labels = np.argsort(-labels.per_worker(), kind="stable")
    return np.sort(by_labels[: np.clip(most, 2, MOST_PAIRED)])


def predictive_values(labels: Labels, estimate: Estimate, prob: float) -> pd.DataFrame:
    """For the positive one of two classes, or else for each class against the rest."""
    classes = np.arange(labels.n_classes)
    if labels.n_classes == 2:
        classes = classes[[positive_class(labels.classes)]]
    shares = estimate.draws["class_prior"][:, :: estimate.stride, None].astype(float)
    confusion, pieces = estimate.draws["confusion"], []
    step = max(1, CELLS_AT_ONCE // confusion[:, :, 0].size)
    for start in range(0, labels.n_workers, step):
        joint = shares[..., None] * confusion[:, :, start : start + step]
        hit, given = np.diagonal(joint, axis1=-2, axis2=-1), joint.sum(-2)
        other = given.sum(-1, keepdims=True) - given
        missed = joint.sum(-1) - hit
        values = {"ppv": hit / np.maximum(given, TINY), "npv": 1 - missed / np.maximum(other, TINY)}
        workers = labels.worker_ids[start : start + step]
        columns: dict[str, Any] = {
            "worker": workers.repeat(len(classes)),
            "class": labels.classes.take(np.tile(classes, len(workers))),
        }
        for name, draws in values.items():
            draws = draws[..., classes].clip(0, 1).reshape(*draws.shape[:2], -1)
            columns[name] = mean(draws)
            columns[f"{name}_low"], columns[f"{name}_high"] = interval(draws, prob)
        pieces.append(pd.DataFrame(columns))
    return pd.concat(pieces, ignore_index=True)


def differences(
    labels: Labels, estimate: Estimate, workers: Sequence[object], prob: float
) -> pd.DataFrame:
    codes = labels.worker_ids.get_indexer([str(worker) for worker in workers])
    if (codes < 0).any() or len(set(codes)) == 1:
        raise InputError(
            f"differences needs two or more workers, such as {listed(labels.worker_ids, 3)}, but "
            f"got {listed(workers)}. With no ids it compares the {MOST_PAIRED} busiest."
        )
    rows, measures = [], worker_measures(labels, estimate)
    for one, other in combinations(dict.fromkeys(codes) or busiest(labels), 2):
        for name, (centre, draws) in measures.items():
            gap = draws[..., one] - draws[..., other]
            low, high = map(float, interval(gap, prob))
            greater = (gap > 0).mean() if gap.size > 1 else np.nan
            ids = labels.worker_ids[[one, other]]
            rows.append((*ids, name, centre[one] - centre[other], low, high, greater))
    return pd.DataFrame(rows, columns=DIFFERENCE_COLUMNS)
