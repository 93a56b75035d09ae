"""Labels as the models see them: integer codes beside the user's own ids."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.pairs import Pairs, turned
from bayescrowd.findings import Finding, Severity, Topic

NO_GOLD = -1
FEWEST_RANDOM_GOLD = 20
LEAST_EVIDENCE = 1.0  # in log odds

Codes = NDArray[np.int32]

LEFT_OUT = Finding("left-out", Topic.INPUT, "Some rows were not used as labels.", Severity.MINOR)
READING = Finding(
    "reading",
    Topic.INPUT,
    "There was a warning about the input. Check that it was read as you meant.",
    varies=True,
)


@dataclass(frozen=True)
class Account:
    """What became of every row that was read."""

    layout: str = "long"
    left_out: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # those of the notes that are warnings
    classes_given: bool = False  # the user listed the classes, so their order means something

    def __post_init__(self) -> None:
        for name in ("notes", "doubts"):  # JSON gives lists.
            object.__setattr__(self, name, tuple(getattr(self, name)))

    @property
    def findings(self) -> tuple[Finding, ...]:
        reasons = ", ".join(f"{count:,} ({reason})" for reason, count in self.left_out.items())
        left_out = [LEFT_OUT(f"Left out {reasons}.")] if reasons else []
        return *left_out, *map(READING, self.doubts)

    @property
    def plain_notes(self) -> list[str]:
        return [note for note in self.notes if note not in self.doubts]


@dataclass(frozen=True, eq=False)
class Partition:
    """Items sorted into groups, or workers into kinds. The ids are in natural order."""

    codes: Codes  # [item] or [worker]
    ids: pd.Index

    def sizes(self) -> NDArray[np.int64]:
        return np.bincount(self.codes, minlength=len(self.ids))


@dataclass(frozen=True, eq=False)
class Probabilities:
    """What classifiers or judges say of each item, as they gave it."""

    values: Floats  # [item, source, class]; NaN where a source has no row for the item
    sources: pd.Index


@dataclass(frozen=True, eq=False, repr=False)
class Labels:
    """Labels that are ready to fit. Make them with `read_labels`.

    Items, workers and classes are held as integer codes beside your own ids. The labels are sorted
    by item, then worker, then label. An item that has a classifier's probabilities may have no
    label.

    `groups`, `kinds`, `probabilities`, `random_gold`, `picked`, `evidence`, `pairs`, `swapped`,
    `paired`, `is_classified`, `has_other_evidence` and `labelled_by_group` are internal.

    Attributes:
        item: For each label, the position of its item in `item_ids`.
        worker: For each label, the position of its worker in `worker_ids`.
        label: For each label, the position of the class that was given in `classes`.
        item_ids: The items' ids, as text.
        worker_ids: The workers' ids, as text.
        classes: The names of the classes, in order.
        gold: For each item, the position of its known class in `classes`, or -1 if it has none.
        account: How the input was read: its `layout`, the number of rows `left_out` for each
            reason, and `notes` on what was changed.
    """

    item: Codes
    worker: Codes
    label: Codes
    item_ids: pd.Index
    worker_ids: pd.Index
    classes: pd.Index
    gold: Codes
    account: Account = field(default_factory=Account)
    groups: Partition | None = None
    kinds: Partition | None = None
    probabilities: Probabilities | None = None
    random_gold: bool = False  # The gold that is not `picked` is a random sample of the items.
    # [item, class]: the log likelihood of all but the labels, once a fit has calibrated it
    evidence: Floats | None = None
    picked: NDArray[np.bool_] | None = None  # [item]: its gold is marked as not random
    pairs: Pairs | None = None
    swapped: NDArray[np.bool_] | None = (
        None  # [label]: it saw its item's systems the other way round
    )
    paired: Partition | None = None  # the items' prompts

    @property
    def n_labels(self) -> int:
        """The number of labels."""
        return len(self.item)

    @property
    def n_items(self) -> int:
        """The number of items."""
        return len(self.item_ids)

    @property
    def n_workers(self) -> int:
        """The number of workers."""
        return len(self.worker_ids)

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return len(self.classes)

    @property
    def has_gold(self) -> bool:
        """Whether any item has a known class."""
        return bool((self.gold != NO_GOLD).any())

    @property
    def is_labelled(self) -> NDArray[np.bool_]:
        """Whether each item has a label or gold, and not only probabilities."""
        return (self.per_item() > 0) | (self.gold != NO_GOLD)

    @property
    def is_classified(self) -> NDArray[np.bool_]:
        """Whether a classifier says enough of each item to count as another label."""
        if self.evidence is None:
            return np.zeros(self.n_items, bool)
        return np.ptp(self.evidence, axis=1) > LEAST_EVIDENCE

    @property
    def has_other_evidence(self) -> NDArray[np.bool_]:
        """Whether gold or a classifier can contradict a lone label on each item."""
        return (self.gold != NO_GOLD) | self.is_classified

    def per_item(self) -> NDArray[np.int64]:
        """Count the labels on each item.

        Returns:
            An array in the order of `item_ids`.
        """
        return np.bincount(self.item, minlength=self.n_items)

    def per_worker(self) -> NDArray[np.int64]:
        """Count the labels from each worker.

        Returns:
            An array in the order of `worker_ids`.
        """
        return np.bincount(self.worker, minlength=self.n_workers)

    def labelled_by_group(self) -> Floats:
        """Count the items of each group that have a label or gold. The labels need groups.

        Returns:
            An array with a count for each group, in the natural order of the groups' names.
        """
        assert self.groups is not None
        return np.bincount(self.groups.codes, self.is_labelled, len(self.groups.ids)).astype(float)

    def votes(self) -> NDArray[np.int64]:
        """Count how often each item was given each label.

        Returns:
            An array of counts, as [item, class].
        """
        cell = self.item.astype(np.int64) * self.n_classes + self.label
        size = self.n_items * self.n_classes
        return np.bincount(cell, minlength=size).reshape(self.n_items, self.n_classes)

    def to_frame(self) -> pd.DataFrame:
        """The labels under your own ids.

        Returns:
            A table of `item`, `worker` and `label`, with a row for each label. Pairs add the
            systems that the worker saw `first` and `second`, to which the label refers.
        """
        swapped = False if self.swapped is None else self.swapped
        columns = {
            "item": self.item_ids.take(self.item),
            "worker": self.worker_ids.take(self.worker),
            "label": self.classes.take(turned(self.label, swapped) if self.pairs else self.label),
        }
        return pd.DataFrame(columns | (self.pairs.names(self.item, swapped) if self.pairs else {}))

    def __repr__(self) -> str:
        return (
            f"Labels({self.n_labels:,} labels, {self.n_items:,} items, "
            f"{self.n_workers:,} workers, {self.n_classes:,} classes)"
        )


def select(labels: Labels, keep: NDArray[np.bool_] | Integers | slice) -> Labels:
    """The labels that `keep` picks. Ids keep their codes, so some may end up with no label."""
    item, worker, label = labels.item[keep], labels.worker[keep], labels.label[keep]
    swapped = None if labels.swapped is None else labels.swapped[keep]
    return replace(labels, item=item, worker=worker, label=label, swapped=swapped)


def of_items(labels: Labels, items: slice | Integers) -> Labels:
    """Only these items, in this order, numbered from 0. Workers keep their codes."""
    number = np.full(labels.n_items, -1, np.int32)
    number[items] = np.arange(len(labels.gold[items]))
    some = select(labels, (number >= 0)[labels.item])
    some = replace(some, item=number[some.item], **fields_by_item(labels, items))
    return select(some, np.argsort(some.item, kind="stable"))


def fields_by_item(labels: Labels, items: slice | Integers) -> dict[str, Any]:
    """Each field that has a value for every item, for these items."""
    groups, given, evidence = labels.groups, labels.probabilities, labels.evidence
    return {
        "item_ids": labels.item_ids[items],
        "gold": labels.gold[items],
        "groups": groups and replace(groups, codes=groups.codes[items]),
        "probabilities": given and replace(given, values=given.values[items]),
        "evidence": None if evidence is None else evidence[items],
        "picked": None if labels.picked is None else labels.picked[items],
        "pairs": labels.pairs and labels.pairs.of_items(items),
        "paired": labels.paired and replace(labels.paired, codes=labels.paired.codes[items]),
    }


def unpicked_gold(labels: Labels) -> Codes:
    return labels.gold if labels.picked is None else np.where(labels.picked, NO_GOLD, labels.gold)


def without_gold(labels: Labels) -> Labels:
    return replace(labels, gold=np.full(labels.n_items, NO_GOLD, np.int32))


def from_codes(
    item: Integers, worker: Integers, label: Integers, shape: tuple[int, int, int]
) -> Labels:
    """Labels whose ids are their codes. `shape` counts items, workers and classes."""
    item_ids, worker_ids, classes = (pd.RangeIndex(size).astype("str") for size in shape)
    gold = np.full(shape[0], NO_GOLD, np.int32)
    return Labels(*in_order(item, worker, label, shape), item_ids, worker_ids, classes, gold)


def in_order(
    item: Integers, worker: Integers, label: Integers, shape: tuple[int, int, int]
) -> tuple[Codes, Codes, Codes]:
    """The codes sorted by item, worker and label. One key sorted in place is the leanest way."""
    _, n_workers, n_classes = shape
    key = item.astype(np.int64)
    for size, codes in ((n_workers, worker), (n_classes, label)):
        key *= size
        key += codes
    key.sort()
    sorted_worker, sorted_label = np.empty(len(key), np.int32), np.empty(len(key), np.int32)
    for size, out in ((n_classes, sorted_label), (n_workers, sorted_worker)):
        np.divmod(key, size, out=(key, out), casting="unsafe")
    return key.astype(np.int32), sorted_worker, sorted_label


def text_index(texts: pa.Array | Iterable[str]) -> pd.Index:
    """Ids in the type that the installed pandas has for text. In pandas 2, "str" is fixed-width."""
    array = (
        texts
        if isinstance(texts, pa.Array | pa.ChunkedArray)
        else pa.array(list(texts), pa.large_string())
    )
    return pd.Index(array.to_pandas())
