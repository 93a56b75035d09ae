"""Gold for pairs, which may name the systems, or show them in the other order."""

from dataclasses import replace

import numpy as np

from bayescrowd.data.classes import looks_missing
from bayescrowd.data.labels import Labels
from bayescrowd.data.pairs import CLASSES, turned
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import Column, concatenated, id_codes
from bayescrowd.reading.options import as_list, with_commas
from bayescrowd.reading.pairs import column_of, sides_named, with_systems, without_systems
from bayescrowd.reading.sides.tables import Side
from bayescrowd.reading.table import Table
from bayescrowd.text import counted, quoted


def pair_gold(
    table: Table, labels: Labels, side: Side, value: int | None, taken: list[int]
) -> tuple[Column, Column]:
    """The ids, and the classes in each item's own order. `value` is the column of the truth."""
    assert labels.pairs is not None
    columns, ids = tuple(labels.pairs.columns), labels.item_ids
    own = list(map(column_of, labels.pairs.names(slice(None)).values()))
    names = next((each for each in (columns, CLASSES[:2]) if table.has(*each)), ())
    shown = [table.require("pairs", name) for name in names]
    short = without_systems(column_of(ids), *own).values.to_pandas()
    key = [name for name in as_list(side.options.item or "") if name not in columns]
    side = Side(
        "item", ids.append(type(ids)(short)), replace(side.options, item=with_commas(key) or None)
    )
    item, truth = side.pairs(table, value, "truth", [*taken, *shown])

    if shown:
        whole = with_systems(item, *(table[position] for position in shown))
        rows = np.arange(len(item)) + len(item) * (id_codes(whole, ids) >= 0)
        item = concatenated([item, whole])[rows]
    code = id_codes(item, ids)
    rows = np.flatnonzero(
        (code >= 0) & ~truth.where([not t or looks_missing(t) for t in truth.values.to_pylist()])
    )
    first, second = (table[p][rows] for p in shown) if shown else (each[code[rows]] for each in own)
    given, meant = (
        np.array([first.tolist(), second.tolist()]),
        np.array([each[code[rows]].tolist() for each in own]),
    )
    is_turned = (given != meant).any(0)
    if (odd := is_turned & (given[::-1] != meant).any(0)).any():
        raise InputError(
            f"Item {quoted(item.at(rows[odd.argmax()]))} has other systems than in the labels. "
            "Give the gold of the same comparisons."
        )
    winner = turned(sides_named(truth[rows], first, second, columns), is_turned)
    is_named = (np.array(truth[rows].tolist()) == given).any(0) | (winner == 2)
    if not shown and (n_unclear := int(np.sum(~is_named & (labels.pairs.order[code[rows]] < 1)))):
        table.ledger.warn(
            f"The judges saw {counted(n_unclear, 'of its item')} in both orders, so first and "
            "second are taken as on the item's first row. To be sure, name the better system."
        )
    place = np.arange(len(truth))
    place[rows] = len(truth) + winner
    return item, concatenated([truth, Column.of(CLASSES)])[place]
