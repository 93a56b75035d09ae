"""What a fit made of each source of probabilities."""

import numpy as np
import pandas as pd

from bayescrowd.arrays import Arrays, Floats
from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError


def classifiers(labels: Labels, extras: Arrays, fitted: Floats) -> pd.DataFrame:
    """Each source is scored on the items that also have a label or gold."""
    if (given := labels.probabilities) is None:
        raise InputError(
            "This fit has no probabilities. Fit again with --probabilities, or probabilities= in "
            "Python."
        )
    rows, labelled = [], labels.is_labelled
    for number, source in enumerate(given.sources):
        present = ~np.isnan(given.values[:, number, 0])
        values = given.values[present & labelled, number]
        right = np.take_along_axis(fitted[present & labelled], values.argmax(1)[:, None], 1)
        figures = {
            "n_items": int(present.sum()),
            "weight": extras["classifier_weight"][number],
            "confidence": values.max(1).mean() if len(values) else np.nan,
            "accuracy": right.mean() if len(values) else np.nan,
        }
        rows.append({"source": source} | figures)
    return pd.DataFrame(rows)
