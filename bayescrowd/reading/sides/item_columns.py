"""The user's own columns about items, such as their text, lined up with the labels' items."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import TEXT
from bayescrowd.reading.containers.sources import read_each
from bayescrowd.reading.names import is_unnamed
from bayescrowd.reading.options import Options
from bayescrowd.reading.sides.tables import Side, titled
from bayescrowd.reading.table import Table
from bayescrowd.text import counted, listed, quoted
from bayescrowd.writing import unguard


def read_item_columns(source: Any, items: pd.Index, taken: list[str]) -> pd.DataFrame:
    """One row for each of `items`. A column whose name is `taken` gets the suffix `_own`."""
    if isinstance(source, pd.Series):
        source = source.to_frame("value" if source.name is None else source.name)
    ledger = Ledger()
    with titled("Item columns (--item-columns)", ledger) as own:
        found = read_each(source, partial(_read, items=items, taken=taken), Options(), own)
        if len(found) > 1:
            raise InputError("It holds several tables. Give one.")
    ledger.emit()
    return found[0]


def _read(table: Table, items: pd.Index, taken: list[str]) -> pd.DataFrame:
    side = Side("item", items, Options())
    if not (key := side.key(table) or [0] * bool(table.names)):
        raise InputError("It has no columns. Give the item ids, and columns of your own.")
    codes = side.codes(table.ids(key))
    # The parts of an id are worth keeping. A whole id is already there.
    positions = [p for p, name in enumerate(table.names) if [p] != key and not is_unnamed(name)]
    if not positions:
        raise InputError("It has no column besides the item ids. Add some, or leave it out.")
    known = np.flatnonzero(codes >= 0)
    row = np.full(len(items), -1)
    row[codes[known]] = known
    if len(again := known[row[codes[known]] != known]):
        table.load(*positions)
        for position in positions:
            cells = table[position].codes
            if len(differing := again[cells[again] != cells[row[codes[again]]]]):
                raise InputError(
                    f"Item {quoted(items[codes[differing[0]]])} has several rows that differ in "
                    f"{table.listing([position])}. Keep one row for each item."
                )
    if (lacking := row < 0).any():
        table.ledger.warn(
            f"There is no row for {counted(int(lacking.sum()), 'item')} "
            f"({listed(items[lacking], 3)}), whose cells are left empty."
        )
    columns: dict[str, Any] = {}
    for position, cells in zip(positions, table.arrays(positions), strict=True):
        name = table.names[position]
        while name in taken or name in columns:
            name += "_own"
        if name != table.names[position]:
            table.ledger.warn(f"{table.listing([position])} is taken, so yours is {quoted(name)}.")
        cells = cells.take(pa.array(row, mask=lacking)).combine_chunks()
        columns[name] = _series(unguard(cells.cast(TEXT)) if table.guarded else cells)
    return pd.DataFrame(columns)


def _series(cells: pa.Array) -> pd.Series:
    if cells.null_count and pa.types.is_integer(cells.type):  # Floats would round long numbers.
        return cells.to_pandas(types_mapper=pd.ArrowDtype)
    return cells.to_pandas()
