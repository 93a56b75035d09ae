"""A random part of the items, so that a check costs the same on any size of data."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayescrowd.data.labels import NO_GOLD, Labels

MOST_ITEMS_LOOKED_AT = 400_000

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]


@dataclass(frozen=True)
class Sample:
    """Some items with their labels. `item` indexes `codes`, which indexes the full data's items."""

    codes: Integers
    gold: Integers
    item: Integers
    worker: Integers
    label: Integers
    n_classes: int

    @property
    def n_items(self) -> int:
        return len(self.codes)

    @cached_property
    def per_item(self) -> Integers:
        return np.bincount(self.item, minlength=self.n_items)

    @cached_property
    def _starts(self) -> Integers:
        return np.cumsum(self.per_item) - self.per_item

    def item_sums(self, values: Floats) -> Floats:
        """From [..., label] to [..., item]. Every item must have a label."""
        return np.add.reduceat(values, self._starts, axis=-1)

    def clamp(self, log_odds: Floats, classes: Integers) -> Floats:
        """Rule out, in [state, item], the states whose class contradicts an item's gold."""
        return np.where((self.gold == NO_GOLD) | (self.gold == classes), log_odds, -np.inf)

    def log_joint(self, state: Floats, answer: Floats) -> Floats:
        """log p(state, the item's labels and gold) as [state, item], from the kernel's tables."""
        cells = answer[self.worker, :, :, self.label].reshape(len(self.item), -1).T
        classes = np.arange(state.size)[:, None] // state.shape[1]
        return self.clamp(self.item_sums(log(cells)) + log(state).reshape(-1, 1), classes)

    def votes(self, label: Integers) -> Integers:
        """How often each item got each class in `label`, as [item, class]."""
        cells = self.n_items * self.n_classes
        counts = np.bincount(self.item * self.n_classes + label, minlength=cells)
        return counts.reshape(self.n_items, self.n_classes)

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
    turn = np.argsort(codes)  # Searching in order is several times faster.
    codes = codes[turn].astype(labels.item.dtype)
    start = np.searchsorted(labels.item, codes)
    size = np.searchsorted(labels.item, codes, side="right") - start
    taken = np.where(size >= least_per_item, size.clip(max=most_per_item or labels.n_labels), 0)

    in_turn = np.empty_like(taken)
    in_turn[turn] = taken
    chosen = (taken > 0) & ((np.cumsum(in_turn) - in_turn)[turn] < most_labels)
    codes, start, size, taken = codes[chosen], start[chosen], size[chosen], taken[chosen]

    item, begins = np.repeat(np.arange(len(codes)), taken), np.cumsum(taken) - taken
    place = np.arange(len(item)) - begins[item]
    for long in np.flatnonzero(size > taken):
        kept = np.sort(rng.choice(size[long], taken[long], replace=False))
        place[begins[long] : begins[long] + taken[long]] = kept
    rows = start[item] + place
    worker, label = labels.worker[rows].astype(np.intp), labels.label[rows].astype(np.intp)
    return Sample(codes, labels.gold[codes], item, worker, label, labels.n_classes)


def log(probability: Floats) -> Floats:
    return np.log(np.maximum(probability, np.finfo(np.float64).tiny))


def posterior(log_odds: Floats) -> Floats:
    """Probabilities along the first axis."""
    odds = np.exp(log_odds - log_odds.max(0))
    return odds / odds.sum(0)
