"""What the tables beside the labels share: how they are read, and how their ids are matched."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.data.columns import TEXT, Column, concatenated
from bayescrowd.data.labels import Codes, Labels
from bayescrowd.data.layouts.grouping import named_positions
from bayescrowd.data.layouts.roles import Taken, find_item
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.names import is_unnamed
from bayescrowd.data.options import Options
from bayescrowd.data.sources import read_each
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed


class Pairs(NamedTuple):
    """Ids of items or workers, each beside a value."""

    ids: Column
    values: Column


@contextmanager
def titled(title: str, ledger: Ledger) -> Iterator[Ledger]:
    """A ledger for one table, whose notes and errors start with its title."""
    own = Ledger()
    try:
        yield own
    except InputError as error:
        raise InputError(f"{title}: {error}") from None
    ledger.absorb_notes(own, title)


def read_pairs(
    source: Any,
    names: tuple[str, str],
    read: Callable[[Table], Pairs],
    options: Options,
    ledger: Ledger,
) -> Pairs:
    """Pairs from a mapping, a Series or two arrays, or those that `read` finds in tables."""
    if isinstance(source, Pairs):
        return source
    if isinstance(source, Mapping) and not any(map(np.ndim, list(source.values())[:1])):
        return Pairs(Column.of(source), Column.of(source.values()))
    if isinstance(source, tuple) and len(source) == 2 and all(np.ndim(v) == 1 for v in source):
        source = dict(zip(names, source, strict=True))
    if isinstance(source, pd.Series):
        source = pd.DataFrame({names[0]: source.index.to_flat_index(), names[1]: source.array})
    parts = read_each(source, read, Options(encoding=options.encoding), ledger)
    ids, values = (concatenated(columns) for columns in zip(*parts, strict=True))
    filled = ~(ids.is_empty() & values.is_empty())
    return Pairs(ids[filled], values[filled])


def refuse_column_of(frame: Any, labels: Labels, given: Any, keyword: str) -> None:
    """A column of the labels is indexed by row, and row numbers can pass for ids."""
    if not (isinstance(frame, pd.DataFrame) and isinstance(given, pd.Series)):
        return
    key, ids = ("worker", labels.worker_ids) if "worker" in keyword else ("item", labels.item_ids)
    by_row = given.index.equals(frame.index) and not any(given.index.names)
    if by_row and labels.account.layout == "long" and len(given) > len(ids):
        raise InputError(
            f"`{keyword}` has a value for each row of the labels, but a Series is looked up by "
            f"{key} id. Index it by those ids, as in frame.set_index({key!r})[{given.name!r}]."
        )


def named_item(table: Table, options: Options, taken: Taken) -> list[int]:
    """The columns that --item names, if this table has them too, or else one named as an item."""
    given = options.item if options.item and table.has(*options.item.split(",")) else None
    return find_item(table, given, taken)


def row_index(table: Table) -> list[int]:
    return [p for p, name in enumerate(table.names) if is_unnamed(name)][:1]


def find_pairs(
    table: Table, key: list[int], value: int | None, spare: list[int], known: pd.Index
) -> Pairs | None:
    """The pairs, or None if it is unclear where they are.

    `key` and `value` were found by name, and what was not found is taken from `spare`.
    """
    is_named, n_needed = value is not None, 2 if value is None else 1
    if not key and len(spare) < n_needed:
        key = row_index(table)
    if not key and len(spare) == n_needed:
        key, spare = spare[:1], spare[1:]
    if value is None and len(spare) == 1:
        value = spare[0]
    if value is None or not key:
        return None
    table.load(value, *key)
    ids, values = table.ids(key), table[value]
    first, second = table.names[key[0]], table.names[value]
    if table.has_header and not table.in_memory and not is_named and first in known:
        # What was taken for the header is the first row.
        ids = concatenated([Column.of([first]), ids])
        values = concatenated([Column.of([second]), values])
    return Pairs(ids, values)


def id_codes(ids: Column, known: pd.Index) -> Codes:
    """Each row's place among the known ids, or -1."""
    found = pc.index_in(ids.values, value_set=pa.array(known).cast(TEXT))
    return pc.fill_null(found, -1).to_numpy()[ids.codes]


def matched_codes(ids: Column, known: pd.Index, noun: str = "an item") -> Codes:
    """As `id_codes`, but one id at least must match."""
    codes = id_codes(ids, known)
    if (codes < 0).all():
        raise InputError(
            f"None of its ids, such as {listed(ids[:20].distinct(), 3)}, matches {noun} of the "
            f"labels, such as {listed(known, 3)}. Ids are compared as text: write them the same "
            "way in both."
        )
    return codes


def question_position(table: Table, options: Options) -> int | None:
    """The column of a gold table that names each row's question, unless it is the item."""
    position = table.find(*filter(None, [options.question_column]), "question")
    if position is None or position in named_positions(table, options.item):
        return None
    return position if sum(not is_unnamed(name) for name in table.names) > 2 else None
