"""The user's own columns about items, such as their text, lined up with the labels' items."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.data.columns import TEXT, Column, text_index
from bayescrowd.data.layouts.roles import candidates
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.names import is_unnamed
from bayescrowd.data.options import Options
from bayescrowd.data.side_tables import id_codes, matched_codes, row_index, titled
from bayescrowd.data.sources import read_each
from bayescrowd.data.table import Table
from bayescrowd.data.writing import unguard
from bayescrowd.errors import InputError
from bayescrowd.text import counted, listed, quoted

_PARTS = " | "  # between the parts of an id that `joined` made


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
    key = _key(table, items)
    codes = matched_codes(table.ids(key), items)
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


def _key(table: Table, items: pd.Index) -> list[int]:
    """The columns of ids. A fit does not keep their names, so they are told by their values."""
    if not table.names:
        raise InputError("It has no columns. Give the item ids, and columns of your own.")
    named = candidates(table, "item")
    tiers = [named]
    if not table.has("item") and not table.has("id"):
        # Small numbers match numbered items by accident, so the row index is the last resort.
        index = row_index(table)
        first = [p for p in range(len(table.names)) if p not in index][:1]
        tiers += [[p for p in first if not index or not table[p].has_repeats()], index]
    for tier in tiers:
        n_found = [_n_found(table[position], items) for position in tier]
        if any(n_found):
            return [tier[np.argmax(n_found)]]
    parts = [item.split(_PARTS) for item in items[:200]]
    if len(parts[0]) == 1 or len(set(map(len, parts))) > 1:
        return named[:1] or [0]
    columns, key = table.everything(), list[int]()
    for part in zip(*parts, strict=True):
        ids = text_index(sorted(set(part)))
        found = [-1 if p in key else _n_found(column, ids) for p, column in enumerate(columns)]
        key.append(int(np.argmax(found)))
    return key


def _n_found(column: Column, ids: pd.Index) -> int:
    return len(np.unique((codes := id_codes(column, ids))[codes >= 0]))


def _series(cells: pa.Array) -> pd.Series:
    if cells.null_count and pa.types.is_integer(cells.type):  # Floats would round long numbers.
        return cells.to_pandas(types_mapper=pd.ArrowDtype)
    return cells.to_pandas()
