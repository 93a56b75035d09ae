"""What holds of any table of labels, whatever its columns are called and whoever proposed them.

1. An item recurs across workers, and a worker across items.
2. A label varies within items, and agrees there beyond chance.
3. An item and a worker nearly always pick out one row.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Integers
from bayescrowd.data.classes import folded
from bayescrowd.reading.columns import Column, joined
from bayescrowd.reading.names import is_aside, is_occasion
from bayescrowd.reading.options import Options, Unclear
from bayescrowd.reading.question_content import holds_classes
from bayescrowd.text import listed, quoted

RARE = 0.1  # as a share of rows: what "nearly always" leaves out
_MOST_ROWS = 50_000
_ENOUGH = 3  # expected matches, if none is seen
MANY = 30  # labels that all agree
_MOST_TOGETHER, _MOST_COMBINED = 3, 10  # columns that make up an item, and that are tried for it


class Agreement(NamedTuple):
    """How often two answers about one thing are the same, beyond chance."""

    kappa: float
    error: float

    @property
    def is_clear(self) -> bool:
        return self.kappa > max(0.1, 2.5 * self.error)


def sampled(item: Column) -> Integers:
    """All the rows of some items, so that the rules cost the same for any size of table."""
    step = -(-len(item) // _MOST_ROWS) if len(item.values) > 100 else 1
    chosen = np.random.default_rng(0).integers(max(step, 1), size=len(item.values)) == 0
    return np.flatnonzero(chosen[item.codes] & ~item.is_empty())


def key_of(columns: Iterable[Column], rows: Integers) -> Integers:
    """A number for each of the rows, which is the same where they agree in all the columns."""
    key = np.zeros(len(rows), np.int64)
    for column in columns:
        key = np.unique(key * len(column.values) + column.codes[rows], return_inverse=True)[1]
    return key


def recurs(item: Column, worker: Column) -> bool:
    """Rule 1."""
    rows = sampled(item)
    rows = rows[~worker[rows].is_empty()]
    once = rows[np.unique(key_of([item, worker], rows), return_index=True)[1]]
    shared = [_sizes(key_of([ids], once)) > 1 for ids in (item, worker)]
    return len(once) > 0 and all(each.mean() >= RARE for each in shared)


def share_repeated(item: Column, *others: Column) -> float:
    """Rule 3: the share of rows that an earlier one equals in all these columns."""
    key = key_of([item, *others], sampled(item))
    return 1 - (key.max() + 1) / len(key) if len(key) else 0


def varies(label: Column, item: Column) -> bool | None:
    """Rule 2, or None if no item has two labels."""
    rows = ~label.is_empty() & ~item.is_empty()
    if not rows.all():
        label, item = label[rows], item[rows]
    return label.varies_within(item) or (False if item.has_repeats() else None)


def agreement(label: Column, item: Column) -> Agreement:
    rows = sampled(item)
    rows = rows[~label[rows].is_empty()]
    n_pairs, n_same, chance = _matches(label[rows], [item[rows]])
    if not n_pairs or chance == 1:
        return Agreement(0, np.inf)
    error = np.sqrt(chance / (1 - chance) / n_pairs)  # if they were unrelated
    return Agreement((n_same / n_pairs - chance) / (1 - chance), error)


def never_agrees(column: Column, keys: Sequence[Column]) -> bool:
    """Whether rows that are equal in `keys` differ in `column`, more surely than by chance."""
    rows = sampled(keys[0])
    rows = rows[~column[rows].is_empty()]
    n_pairs, n_same, chance = _matches(column[rows], [key[rows] for key in keys])
    return n_pairs * chance >= _ENOUGH and n_same <= RARE * n_pairs * chance


def telling_apart(keys: Sequence[Column], columns: Mapping[str, Column]) -> list[list[str]]:
    """Rule 3: the columns that, alone or together, show rows with equal `keys` to be no repeats.

    The item is the first key. A column that differs in every row, such as a time, tells nothing.
    Nor does one that counts the repeats.
    """
    item, rows = keys[0], sampled(keys[0])
    rows = rows[np.argsort(key := key_of(keys, rows), kind="stable")]
    again = np.flatnonzero(np.diff(np.sort(key)) == 0)
    differs = {
        name: column.codes[rows[again]] != column.codes[rows[again + 1]]
        for name, column in columns.items()
        if not is_occasion(name) and not column.holds_times()
    }
    differs = {name: own for name, own in differs.items() if own.any()}

    def n_expected(names: Sequence[str]) -> float:
        """The repeats that would be equal in these columns, going by other rows of their item."""
        if np.any([differs[name] for name in names], axis=0).mean() < 1 - RARE:
            return 0
        n_pairs, n_same, _ = _matches(joined([columns[name][rows] for name in names]), [item[rows]])
        return len(again) * n_same / n_pairs

    alone = [n for n in differs if never_agrees(columns[n], keys) or n_expected([n]) >= _ENOUGH]
    shared = [n for n in differs if _sizes(key_of([item, columns[n]], rows)).mean() > 1.5]
    sizes = range(2, _MOST_TOGETHER + 1) if not alone else ()
    sets = [list(own) for size in sizes for own in combinations(shared[:_MOST_COMBINED], size)]
    best = max(sets, key=n_expected, default=None)
    return [best] if best and n_expected(best) >= 2 * _ENOUGH else [[name] for name in alone]


def divides(column: Column, item: Column, worker: Column) -> bool:
    """Rule 1 for parts of items: whether the column splits some, and each part has its workers."""
    if not column.varies_within(item) or not column.varies_within(worker):
        return False
    rows = sampled(item)
    rows = rows[~column[rows].is_empty()]
    rows = rows[np.unique(key_of([item, column, worker], rows), return_index=True)[1]]
    shared = rows[_sizes(key_of([item, column], rows)) > 1]
    n_parts, n_items = (len(np.unique(key_of(own, shared))) for own in ([item, column], [item]))
    return n_parts - n_items >= _ENOUGH and len(shared) >= (1 - RARE) * len(rows)


def is_own_to_items(label: Column, item: Column) -> bool:
    """Whether no value is given to two items, as with the texts that are being rated."""
    filled = ~label.is_empty()
    return len(label.values) > MANY and not item[filled].varies_within(label[filled])


def share_values(first: Column, second: Column) -> bool:
    one, other = (set(map(folded, own.values[:1000].to_pylist())) - {""} for own in (first, second))
    return 2 * len(one & other) >= max(len(one), len(other), 1)


def follows(label: Column, key: Column) -> bool:
    """Whether the labels equal an answer key, row by row, beyond chance."""
    rows = np.arange(0, len(key), max(1, len(key) // _MOST_ROWS))
    both = Column.of(str(folded(text)) for own in (label, key) for text in own[rows].tolist())
    return agreement(both, Column.of(map(str, rows))[np.tile(np.arange(len(rows)), 2)]).is_clear


def refuse_constant(
    name: str, label: Column, item: Column, others: Mapping[str, Column], options: Options
) -> None:
    """Rule 2: a column that never varies within an item describes it. Listed classes overrule."""
    if varies(label, item) is not False or (options.label and options.classes):
        return
    filled = ~label.is_empty()
    n_items, classes = len(item[filled].compact().values), label.distinct()
    is_sure = filled.sum() - n_items >= MANY
    is_own_to_each = len(classes) >= max(_ENOUGH + 1, (1 - RARE) * n_items)
    varying = [own for own in others if not is_aside(own) and varies(others[own], item)]
    rivals = [own for own in varying if holds_classes(others[own])]
    if options.label:
        rivals = [own for own in rivals if is_sure or share_values(others[own], label)]
    cause = f"{quoted(name)} never differs between the workers of an item, so it describes the item"
    if is_own_to_each and not rivals and (options.label or name.casefold() != "label"):
        raise Unclear(
            f"{cause}, and there are no answers. Export them too. If the workers always agreed, "
            "name the column with --label and list its classes with --classes."
        )
    if rivals or (is_sure and varying and not options.label):
        raise Unclear(
            f"{cause}, as an answer key does, whereas {listed(rivals or varying)} does differ. (If "
            "the workers always agreed, name it with --label and list its classes with --classes.)",
            [{"label": own} for own in rivals or varying],
        )


def _matches(column: Column, keys: Sequence[Column]) -> tuple[float, float, float]:
    """The pairs of rows with equal keys, how many agree, and the chance that any two rows do."""
    rows = np.arange(len(column))
    n_pairs, n_same, anywhere = (
        float((_sizes(key_of(own, rows)) - 1).sum()) / 2
        for own in (keys, [*keys, column], [column])
    )
    return n_pairs, n_same, anywhere / max(len(rows) * (len(rows) - 1) / 2, 1)


def _sizes(key: Integers) -> Integers:
    """For each row, how many have its key."""
    return np.bincount(key)[key]
