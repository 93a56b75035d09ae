"""A part of the labels to refit or to check, so that the cost is the same for any size of data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import jax
import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats, Integers, pad
from bayescrowd.data.labels import NO_GOLD, Labels, fields_by_item

LEAST_WORKERS = 4

Some = TypeVar("Some", bound=Labels)
MOST_ITEMS_LOOKED_AT = 400_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sample(Labels):
    """The labels of some items, each of which has at least one."""

    codes: Integers  # [item]: its number among all the items

    @cached_property
    def sizes(self) -> Integers:
        return self.per_item()

    def item_sums(self, values: Floats) -> Floats:
        """From [..., label] to [..., item]."""
        return np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes, axis=-1)

    def one_for_each_worker(self, rng: np.random.Generator) -> "Sample":
        """Of a worker's repeated labels on an item, one at random."""
        new = (np.diff(self.item, prepend=-1) != 0) | (np.diff(self.worker, prepend=-1) != 0)
        if new.all():
            return self
        first = np.flatnonzero(new)
        rows = first + rng.integers(np.diff(first, append=len(new)))
        return replace(self, item=self.item[rows], worker=self.worker[rows], label=self.label[rows])


def sample_items(
    labels: Labels,
    rng: np.random.Generator,
    most_labels: int,
    *,
    least_per_item: int = 2,
    most_per_item: int | None = None,
    first: Integers | None = None,
) -> Sample:
    """Random items, with about `most_labels` labels in all. The items in `first` go before others.

    An item with more than `most_per_item` labels keeps a random choice of them.
    """
    codes = rng.choice(labels.n_items, min(labels.n_items, MOST_ITEMS_LOOKED_AT), replace=False)
    if first is not None:
        codes = np.concatenate([rng.permutation(first), codes[~np.isin(codes, first)]])
    order = np.argsort(codes)  # Searching in order is several times faster.
    codes = codes[order].astype(labels.item.dtype)
    start = np.searchsorted(labels.item, codes)
    size = np.searchsorted(labels.item, codes, side="right") - start
    taken = np.where(size >= least_per_item, size.clip(max=most_per_item or labels.n_labels), 0)

    as_drawn = np.empty_like(taken)
    as_drawn[order] = taken
    chosen = (taken > 0) & ((np.cumsum(as_drawn) - as_drawn)[order] < most_labels)
    codes, start, size, taken = codes[chosen], start[chosen], size[chosen], taken[chosen]

    item, begins = np.repeat(np.arange(len(codes)), taken), np.cumsum(taken) - taken
    place = np.arange(len(item)) - begins[item]
    for long in np.flatnonzero(size > taken):
        kept = np.sort(rng.choice(size[long], taken[long], replace=False))
        place[begins[long] : begins[long] + taken[long]] = kept
    rows = start[item] + place
    own = item.astype(np.int32), labels.worker[rows], labels.label[rows]
    return Sample(
        *own,
        **fields_by_item(labels, codes),
        worker_ids=labels.worker_ids,
        classes=labels.classes,
        kinds=labels.kinds,
        codes=codes,
    )


def compiled(function: Callable[..., Any], labels: Labels, *arguments: Any) -> Any:
    """`function(labels, *arguments)` in double precision, compiled once for each shape."""
    codes = labels.item, labels.worker, labels.label, labels.gold
    with jax.enable_x64(True):
        result = _call(function, (labels.n_workers, labels.n_classes), codes, arguments)
        return jax.device_get(result)


def with_padding(labels: Labels) -> Labels:
    """Each size raised to the next power of two, so that similar crowds share one compilation.

    The added labels are on no item. The added items must be given class probabilities of 0.
    """
    sizes = labels.n_labels, labels.n_items, labels.n_workers
    n_labels, n_items, n_workers = (1 << size.bit_length() for size in sizes)
    item, gold = pad(labels.item, n_labels, n_items), pad(labels.gold, n_items, NO_GOLD)
    worker, label = pad(labels.worker, n_labels, 0), pad(labels.label, n_labels, 0)
    ids = pd.RangeIndex(n_items), pd.RangeIndex(n_workers), labels.classes
    return Labels(item, worker, label, *ids, gold)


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
    worker = np.minimum(number[labels.worker], most - 1).astype(np.int32)
    return replace(labels, worker=worker, worker_ids=pd.RangeIndex(worker.max() + 1), kinds=None)


@partial(jax.jit, static_argnums=(0, 1))
def _call(function: Callable[..., Any], sizes: tuple[int, int], codes: Any, arguments: Any) -> Any:
    item, worker, label, gold = codes
    item_ids, worker_ids, classes = map(pd.RangeIndex, (len(gold), *sizes))
    return function(Labels(item, worker, label, item_ids, worker_ids, classes, gold), *arguments)
