"""The answers of all the files and frames that the user gave, as one set of rows."""

from dataclasses import replace
from typing import Any

from bayescrowd.data.answers import Answers, combined
from bayescrowd.data.columns import Column, joined
from bayescrowd.data.layouts import read_table
from bayescrowd.data.layouts.long import no_workers
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.options import Options
from bayescrowd.data.sources import read_each
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed, quoted


def gathered(source: Any, options: Options, ledger: Ledger) -> tuple[str, list[str], Answers]:
    """The layout, a name for each file, and the answers of all of them."""

    def read(table: Table) -> tuple[str, str, Answers]:
        return table.stem, *read_table(table, options)

    stems, layouts, parts = map(list, zip(*read_each(source, read, options, ledger), strict=True))
    if len(parts) > 1:
        for number, (stem, part) in enumerate(zip(stems, parts, strict=True)):
            if part.items_are_numbered:  # row 1 of one file is not row 1 of another
                prefix = stem if stem and stems.count(stem) == 1 else str(number + 1)
                parts[number] = _prefixed(part, prefix)
            parts[number] = replace(parts[number], file=Column.repeated(str(number), len(part)))
    named = [
        (s, kind, p) for s, kind, p in zip(stems, layouts, parts, strict=True) if p.worker_is_file
    ]
    if named:
        _check_one_file_per_worker(named, len(parts))
        ledger.note(f"Each file or sheet is one worker: {listed(stem for stem, _, _ in named)}.")
    names = [
        quoted(stem) if stem and stems.count(stem) == 1 else str(number)
        for number, stem in enumerate(stems, 1)
    ]
    return " and ".join(sorted(set(layouts))), names, combined(parts)


def _prefixed(part: Answers, prefix: str) -> Answers:
    def renamed(item: Column) -> Column:
        return joined([Column.repeated(prefix, len(item)), item])

    grouping = part.grouping and (renamed(part.grouping[0]), part.grouping[1])
    return replace(part, item=renamed(part.item), grouping=grouping)


def _check_one_file_per_worker(named: list[tuple[str, str, Answers]], n_parts: int) -> None:
    """Files with no worker column may as well be batches, a gold file, or a merged export."""
    stems, layouts, parts = zip(*named, strict=True)
    if len(named) < n_parts:
        raise InputError(
            f"{listed(stems)} has no worker column, though other files have one. Add it or, if "
            "that file holds known classes, give it with --gold."
        )
    if len(set(stems)) < len(stems):
        raise InputError(
            f"The files have no worker column, and their names do not tell workers apart: "
            f"{listed(stems)}. Add a worker column, or name each file after its worker."
        )
    if set(layouts) != {"doccano"} and not combined(parts).item.has_repeats():
        raise no_workers(f"{listed(stems)} have no worker column, and no item in common.")
