"""Running the textbook's steps on a sample of the labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import jax
import numpy as np
import pandas as pd

from bayescrowd.arrays import Integers
from bayescrowd.data.labels import Labels

LEAST_WORKERS = 4

Some = TypeVar("Some", bound=Labels)


def compiled(function: Callable[..., Any], labels: Labels, *arguments: Any) -> Any:
    """`function(labels, *arguments)` in double precision, compiled once for each shape."""
    codes = labels.item, labels.worker, labels.label, labels.gold
    with jax.enable_x64(True):
        result = _call(function, (labels.n_workers, labels.n_classes), codes, arguments)
        return jax.device_get(result)


def with_few_workers(labels: Some, most_cells: int, first: Integers | None = None) -> Some:
    """Renumber the workers, `first` and then the busiest, so that their matrices are few.

    Past `most_cells` of workers × classes², the rest count as one worker. They have too few labels
    to be told apart.
    """
    rank = -labels.per_worker().astype(float)
    if first is not None:
        rank[first] = np.arange(-len(first), 0) - labels.n_labels
    number = np.argsort(np.argsort(rank, kind="stable"))
    most = max(most_cells // labels.n_classes**2, LEAST_WORKERS)
    worker = np.minimum(number[labels.worker], most - 1)
    return replace(labels, worker=worker, worker_ids=pd.RangeIndex(worker.max() + 1))


@partial(jax.jit, static_argnums=(0, 1))
def _call(function: Callable[..., Any], sizes: tuple[int, int], codes: Any, arguments: Any) -> Any:
    item, worker, label, gold = codes
    item_ids, worker_ids, classes = map(pd.RangeIndex, (len(gold), *sizes))
    return function(Labels(item, worker, label, item_ids, worker_ids, classes, gold), *arguments)
