"""A part of the labels to refit or to check, so that the cost is the same for any size of data."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.labels import Labels, fields_by_item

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

    def of_present_workers(self) -> "Sample":
        """Without the workers who have no label here. The others keep their order."""
        workers, worker = np.unique(self.worker, return_inverse=True)
        ids = self.worker_ids[workers]
        return replace(self, worker=worker.astype(np.int32), worker_ids=ids, kinds=None)

    def one_for_each_worker(self, rng: np.random.Generator) -> "Sample":
        """Of a worker's repeated labels on an item, one at random."""
        if (new := starts_run(self)).all():
            return self
        first = np.flatnonzero(new)
        rows = first + rng.integers(np.diff(first, append=len(new)))
        return replace(self, item=self.item[rows], worker=self.worker[rows], label=self.label[rows])


def starts_run(labels: Labels) -> NDArray[np.bool_]:
    """Whether each label is its worker's first on its item."""
    new = np.ones(labels.n_labels, bool)
    new[1:] = (np.diff(labels.item) != 0) | (np.diff(labels.worker) != 0)
    return new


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
