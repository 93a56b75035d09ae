"""What holds of any table of labels, whatever its columns are called and whoever proposed them.

1. An item recurs across workers, and a worker across items.
2. A label varies within items, and agrees there beyond chance.
3. An item and a worker nearly always pick out one row.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Integers
from bayescrowd.data.classes import folded
from bayescrowd.reading.columns import Column
from bayescrowd.reading.names import is_aside, is_occasion
from bayescrowd.reading.options import Options, Unclear
from bayescrowd.reading.question_content import holds_classes
from bayescrowd.text import listed, quoted

RARE = 0.1  # as a share of rows: what "nearly always" leaves out
_MOST_ROWS = 50_000
_ENOUGH = 3  # expected matches, if none is seen
MANY = 30  # labels that all agree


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
    n_pairs, n_same, chance = _matches(label, [item], rows)
    if not n_pairs or chance == 1:
        return Agreement(0, np.inf)
    error = np.sqrt(chance / (1 - chance) / n_pairs)  # if they were unrelated
    return Agreement((n_same / n_pairs - chance) / (1 - chance), error)


def never_agrees(column: Column, keys: Sequence[Column]) -> bool:
    """Whether rows that are equal in `keys` differ in `column`, more surely than by chance."""
    rows = sampled(keys[0])
    n_pairs, n_same, chance = _matches(column, keys, rows[~column[rows].is_empty()])
    return n_pairs * chance >= _ENOUGH and n_same <= RARE * n_pairs * chance


def telling_apart(keys: Sequence[Column], columns: Mapping[str, Column]) -> list[str]:
    """Rule 3: the columns which show that rows with equal `keys`, item first, are no repeats.

    One that differs in every row, such as a time, tells nothing. Nor does one that counts them.
    """
    item, repeated = keys[0], share_repeated(*keys)

    def is_part_of_item(column: Column) -> bool:
        if len(keys) < 2 or repeated < RARE or share_repeated(*keys, column) > RARE * repeated:
            return False
        shared = share_repeated(item, column) > share_repeated(item) / 3
        return shared and repeated * len(item) >= _ENOUGH and len(column.values) > _ENOUGH

    return [
        name
        for name, column in columns.items()
        if not is_occasion(name) and not column.holds_times()
        if never_agrees(column, keys) or is_part_of_item(column)
    ]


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


def _matches(column: Column, keys: Sequence[Column], rows: Integers) -> tuple[float, float, float]:
    """The pairs of rows with equal keys, how many agree, and the chance that any two rows do."""
    n_pairs, n_same, anywhere = (
        float((_sizes(key_of(own, rows)) - 1).sum()) / 2
        for own in (keys, [*keys, column], [column])
    )
    return n_pairs, n_same, anywhere / max(len(rows) * (len(rows) - 1) / 2, 1)


def _sizes(key: Integers) -> Integers:
    """For each row, how many have its key."""
    return np.bincount(key)[key]
