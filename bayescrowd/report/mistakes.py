"""What the whole crowd answers for each true class."""

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats
from bayescrowd.results.fit import Fit


def crowd_counts(fit: Fit) -> Floats:
    """The expected number of labels, as [true class, given label]."""
    return fit.reported.item_probabilities.T @ fit.labels.votes()


def row_shares(counts: Floats) -> Floats:
    return counts / np.maximum(counts.sum(-1, keepdims=True), 1e-12)


def confused_pairs(fit: Fit, most: int) -> pd.DataFrame:
    """The commonest mistakes: how many labels, and their share of those on the true class."""
    counts = crowd_counts(fit)
    wrong = np.where(np.eye(len(counts), dtype=bool), 0, counts)
    true, given = np.unravel_index(np.argsort(-wrong, None, kind="stable")[:most], wrong.shape)
    columns = {
        "true": fit.labels.classes.take(true),
        "given": fit.labels.classes.take(given),
        "labels": wrong[true, given],
        "share": row_shares(counts)[true, given],
    }
    table = pd.DataFrame(columns)
    return table[table["labels"] >= 0.5]
