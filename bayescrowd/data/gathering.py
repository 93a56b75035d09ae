"""The answers of all the files and frames that the user gave, as one set of rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.data.answers import EACH_FILE, Answers, Export, combined
from bayescrowd.data.columns import Column, joined
from bayescrowd.data.layouts import read_table
from bayescrowd.data.layouts.long import no_workers
from bayescrowd.data.layouts.own_files import named_after_files
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.options import Options
from bayescrowd.data.sources import read_each
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed, quoted

Part = tuple[str, str, Answers]  # a file's stem, its layout, and its answers


def gathered(source: Any, options: Options, ledger: Ledger) -> tuple[str, list[str], Answers]:
    """The layout, a name for each file, and the answers of all of them."""

    def read(table: Table) -> Part:
        layout, answers = read_table(table, options)
        return table.stem, layout, replace(answers, export=replace(answers.export, stem=table.stem))

    found = read_each(source, read, options, ledger, lambda each: each[1] == "doccano")
    stems, layouts, parts = map(list, zip(*found, strict=True))
    found = list(zip(stems, layouts, _reconciled(parts, options, ledger), strict=True))
    stems, layouts, parts = map(list, zip(*_without_copies(found, ledger), strict=True))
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
    return " and ".join(sorted(set(layouts))), names, replace(combined(parts), export=Export())


def _without_copies(found: list[Part], ledger: Ledger) -> list[Part]:
    """Files that hold the same answers count once. A tool's own ids find its repeats later."""
    if len(found) == 1:
        return found
    kept: dict[object, Part] = {}
    for number, (stem, layout, answers) in enumerate(found):
        is_own = answers.worker_is_file or answers.key or not answers
        groups = answers.grouping and frozenset(answers.grouping[1].distinct())
        content = number if is_own else (len(answers), groups, _digest(answers))
        if content in kept:
            names = f" ({listed([kept[content][0], stem])})" if stem else ""
            ledger.warn(f"Two tables hold the same answers{names}, which count once.")
            ledger.leave_out("in a copy of another table", len(answers))
        kept.setdefault(content, (stem, layout, answers))
    return list(kept.values())


def _digest(answers: Answers) -> int:
    """The same for the same rows in any order."""
    columns = filter(None, (answers.item, answers.worker, answers.label, answers.question))
    hashes = [pd.util.hash_array(np.array(c.values.to_pylist(), object))[c.codes] for c in columns]
    return int(pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(hashes))), index=False).sum())


def _reconciled(parts: list[Answers], options: Options, ledger: Ledger) -> list[Answers]:
    """Each tool's files, with the ids that it takes all of them to settle."""
    settled = dict(enumerate(parts))
    for reconcile in dict.fromkeys(part.export.reconcile for part in parts):
        if reconcile is not None:
            own = {n: part for n, part in settled.items() if part.export.reconcile is reconcile}
            settled.update(zip(own, reconcile(list(own.values()), options, ledger), strict=True))
    parts = list(settled.values())
    return named_after_files(parts, "", ledger) if options.worker == EACH_FILE else parts


def _prefixed(part: Answers, prefix: str) -> Answers:
    return part.with_items(lambda item: joined([Column.repeated(prefix, len(item)), item]))


def _check_one_file_per_worker(named: list[Part], n_parts: int) -> None:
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
