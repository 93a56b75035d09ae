"""Labels for training a model: hard, soft, and a flag on those too doubtful to use."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.arrays import Floats
from bayescrowd.results.fit import Fit


def training_table(fit: Fit, max_error: float) -> pd.DataFrame:
    table = fit.items().drop(columns="n_labels")
    table.insert(3, "abstain", abstentions(table["confidence"].to_numpy(), max_error))
    return table


def abstentions(confidence: Floats, max_error: float) -> NDArray[np.bool_]:
    """The least confident items, until the rest are expected to be wrong at most this often.

    Items of equal confidence stay or go together.
    """
    doubt, where, count = np.unique(1 - confidence, return_inverse=True, return_counts=True)
    return (np.cumsum(doubt * count) > max_error * np.cumsum(count))[where]
