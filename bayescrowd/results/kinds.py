"""Accuracy by kind of worker, under any model."""

import numpy as np
import pandas as pd

from bayescrowd.arrays import CELLS_AT_ONCE, Floats
from bayescrowd.data.labels import Labels, Partition
from bayescrowd.errors import InputError
from bayescrowd.models.estimate import Estimate
from bayescrowd.results.tables import interval, mean


def kinds(labels: Labels, estimate: Estimate, prob: float) -> pd.DataFrame:
    """Each kind's accuracy, which is the plain mean over its workers."""
    partition = _partition(labels)
    present, draws = _kind_draws(partition, estimate)
    n_labels = np.bincount(partition.codes[labels.worker], minlength=len(partition.ids))
    columns = {
        "kind": partition.ids[present],
        "n_workers": partition.sizes()[present],
        "n_labels": n_labels[present],
        "accuracy": mean(draws),
    }
    columns["low"], columns["high"] = interval(draws, prob)
    return pd.DataFrame(columns)


def kind_contrasts(labels: Labels, estimate: Estimate, prob: float) -> pd.DataFrame:
    """Each worker's accuracy minus that of each other kind, and the chance that it is 0 or more."""
    partition, accuracy = _partition(labels), estimate.draws["accuracy"]
    present, draws = _kind_draws(partition, estimate)
    worker, other = np.nonzero(partition.codes[:, None] != present)
    size, figures = accuracy[..., 0].size, np.full((4, len(worker)), np.nan)
    step = max(1, CELLS_AT_ONCE // size)
    for start in range(0, len(worker), step):
        rows = slice(start, start + step)
        difference = accuracy[..., worker[rows]] - draws[..., other[rows]]
        figures[:3, rows] = mean(difference), *interval(difference, prob)
        if size > 1:
            figures[3, rows] = (difference >= 0).mean((0, 1))
    names = {
        "worker": labels.worker_ids.take(worker),
        "kind": partition.ids.take(partition.codes[worker]),
        "other_kind": partition.ids.take(present[other]),
    }
    columns = "difference", "low", "high", "p_as_good"
    return pd.DataFrame(names | dict(zip(columns, figures, strict=True)))


def _partition(labels: Labels) -> Partition:
    if labels.kinds is None:
        raise InputError(
            "This fit has no kinds of worker. Fit again with --worker-kinds, or worker_kinds= in "
            "Python."
        )
    return labels.kinds


def _kind_draws(partition: Partition, estimate: Estimate) -> tuple[np.ndarray, Floats]:
    """The kinds that have a worker, and their accuracy as [chain, draw, kind]."""
    present, accuracy = np.flatnonzero(partition.sizes()), estimate.draws["accuracy"]
    means = [accuracy.mean(2, np.float64, where=partition.codes == kind) for kind in present]
    return present, np.stack(means, axis=2)
