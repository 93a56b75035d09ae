"""What the values of a wide table say of its columns. Workers share one small set of classes."""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa

from bayescrowd.data.classes import GAP_MARKS, Key, folded
from bayescrowd.data.columns import TEXT, Column, text_of
from bayescrowd.data.limits import MAX_CLASSES
from bayescrowd.data.names import shape
from bayescrowd.data.nested import parsed

Tally = Counter[Key]

_MOST_ROWS, _MOST_CELLS = 2_000, 1_000_000  # compared for agreement
_CODE = re.compile(r"(?=.*\d)[A-Za-z\d]{10,}")  # such as a platform's id for a worker


def tally(column: Column) -> Tally:
    """How many cells give each value, gaps aside. A list gives each of its entries."""
    found: Tally = Counter()
    values = column.values[: 2 * MAX_CLASSES].to_pylist()
    for text, count in zip(values, column.counts().tolist(), strict=False):
        entries = parsed(text) if text.startswith("[") else None
        for entry in map(text_of, entries) if isinstance(entries, list) else [text]:
            if count and entry and folded(entry) not in GAP_MARKS:
                found[folded(entry)] += count
    return found


def vocabulary(column: Column) -> set[Key]:
    return set(tally(column))


def share_among(own: Tally, values: set[Key]) -> float:
    return sum(own[value] for value in own if value in values) / max(own.total(), 1)


def are_numbers(values: set[Key] | Tally) -> bool:
    return bool(values) and all(isinstance(value, Decimal) for value in values)


def name_form(name: str) -> str:
    """What the names of one series of columns have in common."""
    return "code" if _CODE.fullmatch(name) and shape(name).count("0") > 1 else shape(name)


def counts_rows(column: Column) -> bool:
    if len(column.values) != len(column):
        return False
    first = column.at(0) if len(column) else ""
    if first not in ("0", "1"):
        return False
    counting = pa.array(np.arange(len(column)) + int(first)).cast(TEXT)
    return column.values.take(column.codes).equals(counting)


def linked(tallies: dict[int, Tally]) -> list[list[int]]:
    """The columns in groups that have no value in common, the largest first."""
    groups: list[tuple[set[Key], list[int]]] = []
    for position, own in tallies.items():
        near = [group for group in groups if not group[0].isdisjoint(own)]
        if not near:
            groups.append((set(own), [position]))
            continue
        (values, members), *others = near
        values.update(own, *(group[0] for group in others))
        members += [position, *(member for group in others for member in group[1])]
        groups = [group for group in groups if all(group is not other for other in others)]
    return sorted((sorted(members) for _, members in groups), key=len, reverse=True)


@dataclass(frozen=True)
class Agreement:
    """How often a column gives the other columns' value in the same row, beyond chance."""

    kappa: float
    error: float  # its standard error

    @property
    def is_clear(self) -> bool:
        return self.kappa >= 0.5 or self.kappa > max(0.15, 2.5 * self.error)

    def is_chance_beside(self, usual: float) -> bool:
        """Whether it is near chance, and too far below the `usual` kappa for bad luck."""
        return not self.is_clear and usual - self.kappa > max(0.25, 2.5 * self.error)


def agreements(columns: list[Column]) -> list[Agreement]:
    n_rows = len(columns[0])
    step = max(1, n_rows // _MOST_ROWS, n_rows * len(columns) // _MOST_CELLS)
    numbers: dict[Key, int] = dict.fromkeys(["", *GAP_MARKS], 0)
    cells = []
    for column in (column[::step].compact() for column in columns):
        keys = map(folded, column.values.to_pylist())
        cells.append(np.array([numbers.setdefault(k, len(numbers)) for k in keys])[column.codes])
    label = np.array(cells)  # [column, row], with 0 for a gap
    _, pair, n_same = np.unique(
        label * label.shape[1] + np.arange(label.shape[1]), return_inverse=True, return_counts=True
    )
    n_others = (label > 0).sum(0) - 1
    matches = (n_same[pair].reshape(label.shape) - 1) / np.maximum(n_others, 1)
    everyone = np.bincount(label[label > 0], minlength=len(numbers))
    found = []
    for own, match in zip(label, matches, strict=True):
        rows = (own > 0) & (n_others > 0)
        others = everyone - np.bincount(own[own > 0], minlength=len(numbers))
        chance = others[own[rows]].mean() / others.sum() if rows.any() else 1.0
        if chance >= 1:
            found.append(Agreement(0.0, np.inf))
            continue
        spread = match[rows].std() / np.sqrt(rows.sum()) + 0.5 / rows.sum()
        found.append(Agreement((match[rows].mean() - chance) / (1 - chance), spread / (1 - chance)))
    return found
