"""The one way in for a table beside the labels, whatever its form and whatever it holds."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from bayescrowd.data.classes import folded
from bayescrowd.data.labels import Codes, text_index
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import Column, concatenated, id_codes, text_of
from bayescrowd.reading.containers.sources import read_each
from bayescrowd.reading.names import Rank, is_unnamed, rank
from bayescrowd.reading.options import Options
from bayescrowd.reading.own_tables import roles
from bayescrowd.reading.table import Table
from bayescrowd.text import counted, listed

Result = TypeVar("Result")


class Side(NamedTuple):
    """What a side table is about."""

    role: str  # item or worker
    known: pd.Index  # the ids that the labels have
    options: Options

    def read(
        self, source: Any, value: str, read: Callable[[Table], Result], ledger: Ledger
    ) -> list[Result]:
        """A mapping, a Series or two arrays are read as a table of the role and `value`."""
        if isinstance(source, Mapping) and not is_columns(source, self.role):
            source = {self.role: list(source), value: list(source.values())}
        if isinstance(source, tuple) and len(source) == 2 and all(np.ndim(v) == 1 for v in source):
            source = dict(zip((self.role, value), source, strict=True))
        if isinstance(source, pd.Series):
            source = pd.DataFrame({self.role: source.index.to_flat_index(), value: source.array})
        return read_each(source, read, Options(encoding=self.options.encoding), ledger)

    def key(self, table: Table, taken: roles.Taken = ()) -> list[int]:
        """The columns of ids: by the labels' own flag, by their name, or else by their values."""
        if given := table.positions(getattr(self.options, self.role)):
            return given
        free = [position for position in range(len(table.names)) if position not in taken]
        tiers = [roles.named(table, self.role, free)]
        if not table.has(self.role) and not (self.role == "item" and table.has("id")):
            # Small numbers match numbered items by accident, so the row index is the last resort.
            index, spare = (
                [p for p in free if is_unnamed(table.names[p])][:1],
                roles.spare(table, free),
            )
            first = spare[:1] if len(free) - len(index) > 1 or taken else []
            tiers += [[p for p in first if not index or not table[p].has_repeats()], index]
        for tier in tiers:
            if any(n_found := [_n_found(table[position], self.known) for position in tier]):
                return [tier[np.argmax(n_found)]]
        return self._parts(table) or next((tier[:1] for tier in tiers if tier), [])

    def _parts(self, table: Table) -> list[int]:
        """The columns that make up ids such as `a | b`. A fit does not keep their names."""
        parts, key = [own.split(" | ") for own in self.known[:200]], list[int]()
        if len(set(map(len, parts))) == 1 and 1 < len(parts[0]) < len(table.names):
            for ids in (text_index(sorted(set(part))) for part in zip(*parts, strict=True)):
                found = [
                    -1 if p in key else _n_found(c, ids) for p, c in enumerate(table.everything())
                ]
                key.append(int(np.argmax(found)))
        return key

    def pairs(
        self, table: Table, value: int | None, noun: str, taken: roles.Taken = ()
    ) -> tuple[Column, Column]:
        """The ids beside their values, which are in the only other column if no name says."""
        key = self.key(table, [p for p in (value, *taken) if p is not None])
        rest = [
            p
            for p, name in enumerate(table.names)
            if p not in (*key, *taken) and not is_unnamed(name)
        ]
        rest = (
            [value] if value is not None else rest if len(rest) == 1 else roles.spare(table, rest)
        )
        if len(rest) != 1 or not key:
            raise InputError(
                f"It needs one column of {self.role} ids and one that holds the {noun}, but has "
                f"{table.listing()}. Name those two {self.role} and {noun}."
            )
        table.load(*key, *rest)
        columns, heads = [table.ids(key), table[rest[0]]], [table.names[p] for p in (key[0], *rest)]
        if table.has_header and not table.in_memory and value is None and heads[0] in self.known:
            # What was taken for the header is the first row.
            columns = [
                concatenated([Column.of([h]), c]) for h, c in zip(heads, columns, strict=True)
            ]
        return columns[0], columns[1]

    def codes(self, ids: Column, say: Callable[[str], None] | None = None) -> Codes:
        """Each row's place among the known ids, or -1, which `say` tells of. One must match."""
        codes = id_codes(ids, self.known)
        if (codes < 0).all():
            raise InputError(
                f"None of its ids, such as {listed(ids[:20].distinct(), 3)}, matches "
                f"{'an item' if self.role == 'item' else 'a worker'} of the labels, such as "
                f"{listed(self.known, 3)}. Ids are compared as text: write them the same "
                "way in both."
            )
        if say and (absent := ids[codes < 0].distinct()):
            say(f"Skipped {counted(len(absent), 'id')} that the labels lack ({listed(absent, 3)}).")
        return codes


def is_columns(source: Mapping[Any, Any], role: str) -> bool:
    """Whether a mapping holds the columns of a table, and not a value for each id."""
    has_ids = any(rank(text_of(name), role) < Rank.NONE for name in list(source)[:50])
    return has_ids and all(
        isinstance(v, list | tuple | np.ndarray | pd.Series) for v in source.values()
    )


@contextmanager
def titled(title: str, ledger: Ledger) -> Iterator[Ledger]:
    """A ledger for one table, whose notes and errors start with its title. Rows are not counted."""
    own = Ledger()
    try:
        yield own
    except InputError as error:
        raise InputError(f"{title}: {error}") from None
    ledger.notes |= {f"{title}: {text}": warns for text, warns in own.notes.items()}


def respelled(ids: Collection[str], known: pd.Index) -> dict[str, str]:
    """Each of these unknown ids that a spreadsheet could have made of a known one, as 7 of 007."""
    keys = {folded(text): text for text in ids}
    found = [
        (keys[key], own) for own in (known.tolist() if keys else ()) if (key := folded(own)) in keys
    ]
    counts = Counter(text for text, _ in found)
    return {text: own for text, own in found if counts[text] == 1}


def _n_found(column: Column, ids: pd.Index) -> int:
    return len(np.unique((codes := id_codes(column, ids))[codes >= 0]))
