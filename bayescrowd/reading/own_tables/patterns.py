"""One column for each worker, one row for each pattern of answers, and a count of its items."""

from dataclasses import replace
from decimal import Decimal

import numpy as np

from bayescrowd.data.classes import folded
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Format, Found
from bayescrowd.reading.columns import Column
from bayescrowd.reading.limits import MAX_EXPANDED_LABELS
from bayescrowd.reading.names import plain
from bayescrowd.reading.options import Options
from bayescrowd.reading.own_tables import roles
from bayescrowd.reading.own_tables.panel import find_panel
from bayescrowd.reading.own_tables.wide import melted
from bayescrowd.reading.table import Table
from bayescrowd.text import counted, quoted


def read(table: Table, options: Options) -> Found:
    filled = roles.filled(table, list(range(len(table.names))))
    if not filled:
        raise InputError("There are no labels: the table has no rows.")
    position = (roles.named(table, "count", filled) or filled)[-1]
    free = roles.free(table, options, [position])
    if options.worker is None:  # Each pattern occurs once, so the rows show nothing of agreement.
        panel = {p: table.names[p] for p in roles.spare(table, roles.filled(table, free))}
        panel = {p: name for p, name in panel.items() if plain(name) not in ("pattern", "id")}
        options = replace(options, worker=roles.flag(table, panel))
    panel = find_panel(table, [], "worker", options)
    group = table.field(options.group)
    keys = [table[p] for p in panel] + ([] if group is None else [group])
    blank = np.logical_and.reduce([table[p].is_empty() for p in (position, *panel)])
    is_total = np.any([own.matches("totals?|sum") for own in (table[filled[0]], *keys)], axis=0)
    count = np.zeros(len(blank), np.int64)
    count[~blank] = _counts(table[position][~blank].compact(), table.names[position])
    table.ledger.leave_out("empty row", int(blank.sum()))
    table.ledger.leave_out("row of totals", int(is_total.sum()))
    table.ledger.leave_out("pattern with a count of zero", int(((count == 0) & ~blank).sum()))
    count[is_total] = 0
    if (n_labels := int(count.sum()) * len(panel)) > MAX_EXPANDED_LABELS:
        raise InputError(
            f"The counts in {quoted(table.names[position])} come to {n_labels:,} labels or more, "
            f"and the limit is {MAX_EXPANDED_LABELS:,}: {MAX_EXPANDED_LABELS // len(panel):,} "
            "items would fit. Check that the column holds counts of items."
        )
    # Items are numbered in the patterns' own order, so that the order of the rows does not matter.
    patterns = list(zip(*(key.tolist() for key in keys), strict=True))
    order = np.array(sorted(range(len(patterns)), key=patterns.__getitem__), np.int32)
    rows = np.repeat(order, count[order])
    table.ledger.note(
        f"Each row is a pattern of the answers of {table.listing(panel)}, and "
        f"{quoted(table.names[position])} counts its items: {counted(len(rows), 'item')} in all."
    )
    found = melted(table.rows(rows), table.numbered(len(rows)), panel, options)
    return Found.only("label", found._replace(row=rows[found.row]), items_are_numbered=True)


def is_count(text: str) -> bool:
    number = folded(text)
    return isinstance(number, Decimal) and number >= 0 and number == int(number)


def _counts(column: Column, name: str) -> np.ndarray:
    texts = column.values.to_pylist()
    for text in texts:
        # 1.000 is a thousand in much of the world.
        if not is_count(text) or (text[-4:-3] == "." and text[-3:].isdigit()):
            raise InputError(
                f"The column {quoted(name)} should count items, but holds {quoted(text)}. Give "
                "whole numbers from 0 up, with no separators, in a column named n or count."
            )
    numbers = [min(int(folded(text)), MAX_EXPANDED_LABELS + 1) for text in texts]
    return np.array(numbers, np.int64)[column.codes]


PATTERNS = Format("patterns", read)
