"""Which columns of a table of the user's own hold the item, the worker and the label."""

import re
from collections.abc import Collection

import numpy as np

from bayescrowd.data.columns import Column
from bayescrowd.data.names import is_bookkeeping, is_unnamed, plain, rank, with_role, words
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError

Taken = Collection[int | None]

_NOT_A_WORKERS = re.compile(
    r"\b(true|gold(en)?|truth|correct|expected|pred\w*|model|majority|final|consensus|original)\b"
)


def find_role(table: Table, role: str, given: str | None, taken: Taken = ()) -> int | None:
    """The column that the user named, or else the one whose name means `role`, or else None."""
    if given is not None:
        return table.require(role, given)
    found = candidates(table, role, taken)
    if len(found) > 1 and role in ("item", "worker"):
        found = _real_ids(table, found)
    if len(found) > 1:
        raise undecided(table, role, found)
    return found[0] if found else None


def find_item(table: Table, given: str | None, taken: Taken = ()) -> list[int]:
    """The columns that together are the item, or none."""
    if given is not None:
        return table.require_all("item", given)
    found = find_role(table, "item", None, taken)
    return [] if found is None else [found]


def candidates(table: Table, role: str, taken: Taken = ()) -> list[int]:
    names = ["" if position in taken else name for position, name in enumerate(table.names)]
    if role == "label" and not with_role(names, role):
        # Such as sentiment_label or workerAnswer.
        parts = [words(name) for name in names]
        names = [p[-1] if p and not _NOT_A_WORKERS.search(" ".join(p)) else "" for p in parts]
        return [p for p in with_role(names, role) if rank(names[p], role) != 2]
    return with_role(names, role)


def spare_columns(table: Table, taken: Taken) -> list[int]:
    """The columns that could still hold a role."""
    return [
        position
        for position, name in enumerate(table.names)
        if position not in taken
        and not is_unnamed(name)
        and not is_bookkeeping(name)
        and rank(name, "gold") is None
    ]


def undecided(table: Table, role: str, positions: list[int]) -> InputError:
    return InputError(
        f"The {role} could be in any of the columns {table.listing(positions)}. "
        f"Name the right one with --{role}."
        + (" If they are separate questions, use --questions." if role == "label" else "")
    )


def warn_of_times(table: Table, position: int, role: str) -> None:
    """A column that was only taken for ids may say when each row was written."""
    if rank(table.names[position], role) is None and table[position].holds_times():
        table.ledger.warn(
            f"The {role}s are read from {table.listing([position])}, which holds times. If those "
            f"are not ids, name the right column with --{role}; if they are, name this one."
        )


def _real_ids(table: Table, positions: list[int]) -> list[int]:
    """Set aside row ids and empty columns, and take one of several names for the same things."""
    table.load(*positions)
    positions = [p for p in positions if not table[p].is_empty().all()] or positions
    positions = [p for p in positions if table[p].has_repeats()] or positions
    positions.sort(key=lambda p: not plain(table.names[p]).endswith("id"))
    first = table[positions[0]]
    return positions[:1] if all(_one_to_one(first, table[p]) for p in positions[1:]) else positions


def _one_to_one(first: Column, second: Column) -> bool:
    pairs = first.codes.astype(np.int64) * len(second.values) + second.codes
    return len(np.unique(pairs)) == len(first.values) == len(second.values)
