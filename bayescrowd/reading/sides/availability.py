"""Who can take more work: each worker's capacity, and the pairs that are allowed."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.data.labels import text_index
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import Column, concatenated, id_codes
from bayescrowd.reading.containers.sources import read_each
from bayescrowd.reading.names import is_unnamed
from bayescrowd.reading.options import Options
from bayescrowd.reading.own_tables import roles
from bayescrowd.reading.sides.tables import Side, respelled, titled
from bayescrowd.reading.table import Table
from bayescrowd.text import counted, listed, quoted


def read_capacity(source: Any, workers: pd.Index, ledger: Ledger) -> pd.Series:
    """The most items that each listed worker can take, by id. Some may be new to `workers`."""
    side = Side("worker", workers, Options())

    def read(table: Table) -> tuple[Column, Column]:
        return side.pairs(table, table.find("capacity"), "capacity")

    with titled("Capacity (--capacity)", ledger) as own:
        ids, cells = map(concatenated, zip(*side.read(source, "capacity", read, own), strict=True))
        given = pd.Series(cells.tolist(), text_index(ids.tolist()), object)
        given = given[~(ids.is_empty() & cells.is_empty())]
        most = pd.to_numeric(given, errors="coerce").astype(float)
        if given.empty or "" in given.index:
            raise InputError("Every row needs a worker's id, and there must be a row. Fill it in.")
        if len(odd := given[~(most >= 0) | (most != most.round())]):
            raise InputError(
                f"Worker {quoted(odd.index[0])} has {quoted(odd.iloc[0])}. Give each a whole "
                "number of items, such as 200, or 0 for none."
            )
        if len(again := most.index[most.index.duplicated()]):
            raise InputError(f"{listed(again.unique())} has several rows. Keep one for each.")
        _tell_of_new(ids, side, own)
    return most


def read_candidates(
    source: Any, items: pd.Index, workers: pd.Index, ledger: Ledger
) -> tuple[Column, Column | None]:
    """Each row's item and worker. A table of items alone allows any worker, and gives None."""
    sides = Side("item", items, Options()), Side("worker", workers, Options())

    def read(table: Table) -> list[Column]:
        free = [p for p, name in enumerate(table.names) if not is_unnamed(name)]
        worker = roles.named(table, "worker", free)[:1]
        item = sides[0].key(table, worker) or free * (len(free) == 1 and not worker)
        if not item or not (worker or len(free) == len(item)):
            raise InputError(
                f"It needs the columns item and worker, or item alone, but has {table.listing()}. "
                "Rename them, or remove the others."
            )
        return [table.ids(key) for key in (item, worker) if key]

    with titled("Candidates (--candidates)", ledger) as own:
        found = read_each(source, read, Options(), own)
        if len(set(map(len, found))) > 1:
            raise InputError("Only some of its tables name workers. Name them in all, or in none.")
        columns = list(map(concatenated, zip(*found, strict=True)))
        is_empty = np.array([each.is_empty() for each in columns])
        if n_partial := int(np.sum(is_empty.any(0) & ~is_empty.all(0))):
            raise InputError(
                f"The item or the worker is missing on {counted(n_partial, 'row')}. Fill in both, "
                "or remove those."
            )
        columns = [each[~is_empty[0]].compact() for each in columns]
        for ids, side in zip(columns, sides, strict=False):
            _tell_of_new(ids, side, own)
    return columns[0], columns[1] if columns[1:] else None


def _tell_of_new(ids: Column, side: Side, ledger: Ledger) -> None:
    """New ids are allowed, but a known one in disguise would be given what it has had already."""
    new = ids[id_codes(ids, side.known) < 0].distinct()
    for given, own in respelled(new, side.known).items():
        raise InputError(
            f"It has the {side.role} {quoted(given)}, where the fit has {quoted(own)}. Write ids "
            "as the labels do, and have a spreadsheet keep them as text. If this one is really "
            "new, give it an id that differs more."
        )
    if new:
        ledger.note(f"The fit has not seen {counted(len(new), side.role)} ({listed(new, 3)}).")


def read_blocked(verdicts: Any, overall: str) -> list[str]:
    """The workers whom a table of verdicts blocks: for several questions, in its `overall` rows."""

    def read(table: Table) -> list[str]:
        worker, verdict, question = map(table.find, ("worker", "verdict", "question"))
        if worker is None or verdict is None:
            raise InputError("It needs the columns worker and verdict. Run `decide` again.")
        rows = table[verdict].matches("block")
        if question is not None:
            rows &= table[question].matches(re.escape(overall))
        return table[worker][rows].distinct()

    with titled("Verdicts", Ledger()) as own:
        return [worker for found in read_each(verdicts, read, Options(), own) for worker in found]
