"""Several columns of a wide table under one heading."""

from collections import Counter
from dataclasses import replace

from bayescrowd.data.layouts.wide_columns import label_columns
from bayescrowd.data.names import plain, rank, words
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.text import listed, quoted


def under_one_heading(table: Table, given: str | None = None) -> list[int]:
    """Columns such as `score,score,score`, whose heading is not the name of one worker."""
    names = [name.casefold() for name in table.names]
    for name, count in Counter(names).most_common():
        if count < 2 or not name or (given is not None and plain(given) != plain(name)):
            continue
        positions = [position for position, own in enumerate(names) if own == name]
        is_role = rank(name, "label") is not None or rank(name, "worker") is not None
        if given is not None or is_role or _hold_all_labels(table, positions):
            return positions
    return []


def told_apart(table: Table, positions: list[int]) -> Table:
    """The table with those columns numbered."""
    names = list(table.names)
    for number, position in enumerate(positions, 1):
        names[position] = f"{table.names[position]} {number}"
    return replace(table, names=names)


def warn_of_one_heading(table: Table, positions: list[int]) -> None:
    table.ledger.warn(
        f"{len(positions)} columns have the heading {quoted(table.names[positions[0]])}. Each is "
        "read as one worker, numbered from 1, and no other column is. If that is wrong, give each "
        "a name of its own, and list the workers' columns as --worker a,b,c."
    )


def warn_of_repeated(table: Table, positions: list[int], role: str) -> None:
    counts = Counter(table.names[position] for position in positions)
    if repeated := [name for name, count in counts.items() if count > 1]:
        table.ledger.warn(
            f"Several columns have the heading {listed(repeated)}, and are read as repeat ratings. "
            f"If they are different {role}s, give each a name of its own and list them as --{role} "
            "a,b,c."
        )


def _hold_all_labels(table: Table, positions: list[int]) -> bool:
    """Unlike `Ann,Ann,Bob`, the columns `mark,mark,true mark` name no worker."""
    kept, _ = label_columns(table, (), Options(), sure=False)
    heading = plain(table.names[positions[0]])
    names = [table.names[position] for position in kept]
    return positions[0] in kept and all(heading in (plain(n), *words(n)) for n in names)
