"""One column for each worker, one row for each pattern of answers, and a count of its items."""

from dataclasses import replace
from decimal import Decimal

import numpy as np

from bayescrowd.data.answers import Answers
from bayescrowd.data.classes import folded
from bayescrowd.data.columns import Column
from bayescrowd.data.layouts.wide import chosen_columns, melted, numbered
from bayescrowd.data.limits import MAX_EXPANDED_LABELS
from bayescrowd.data.names import plain, with_role
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import counted, quoted


def read(table: Table, options: Options) -> Answers:
    columns = table.everything()
    filled = [position for position, column in enumerate(columns) if not column.is_empty().all()]
    if not filled:
        raise InputError("There are no labels: the table has no rows.")
    position = (with_role(table.names, "count") or filled)[-1]
    ids = [p for p, name in enumerate(table.names) if plain(name) in ("pattern", "id")]
    ids += [p for p, name in enumerate(table.names) if name == options.group]
    workers = chosen_columns(table, [position, *ids], "worker", options)
    blank = np.logical_and.reduce([table[p].is_empty() for p in (position, *workers)])
    is_total = table[filled[0]].matches("totals?|sum") & (filled[0] != position)
    if table.group is not None:
        is_total |= table.group.matches("totals?|sum")
    count = np.zeros(len(blank), np.int64)
    count[~blank] = _counts(table[position][~blank].compact(), table.names[position])
    table.ledger.leave_out("empty row", int(blank.sum()))
    table.ledger.leave_out("row of totals", int(is_total.sum()))
    table.ledger.leave_out("pattern with a count of zero", int(((count == 0) & ~blank).sum()))
    count[is_total] = 0
    if (n_labels := int(count.sum()) * len(workers)) > MAX_EXPANDED_LABELS:
        raise InputError(
            f"The counts in {quoted(table.names[position])} come to {n_labels:,} labels or more, "
            f"and the limit is {MAX_EXPANDED_LABELS:,}: {MAX_EXPANDED_LABELS // len(workers):,} "
            "items would fit. Check that the column holds counts of items."
        )
    # Items are numbered in the patterns' own order, so that the order of the rows does not matter.
    keys = [table[p] for p in workers] + ([] if table.group is None else [table.group])
    patterns = list(zip(*(key.tolist() for key in keys), strict=True))
    order = np.array(sorted(range(len(patterns)), key=patterns.__getitem__), np.int32)
    rows = np.repeat(order, count[order])
    names = [table.names[p] for p in workers]
    expanded = Table.of(names, [table[p][rows] for p in workers], table.ledger)
    expanded.group = None if table.group is None else table.group[rows]
    table.ledger.note(
        f"Each row is a pattern of answers, and {quoted(table.names[position])} counts its items: "
        f"{counted(len(rows), 'item')} in all. If that column is a worker, use --layout wide."
    )
    found = melted(expanded, numbered(len(rows), table), list(range(len(workers))), options)
    return replace(found, items_are_numbered=True)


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
