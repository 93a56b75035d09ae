"""The answers of all the files and frames that the user gave, as one set of rows."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading import rules
from bayescrowd.reading.answers import Answers, Format, Part, combined
from bayescrowd.reading.columns import Column, concatenated, joined
from bayescrowd.reading.containers.sources import read_each
from bayescrowd.reading.formats import FORMATS
from bayescrowd.reading.options import EACH_FILE, Options
from bayescrowd.reading.own_tables.roles import no_workers
from bayescrowd.reading.reused_ids import check_reused_ids
from bayescrowd.reading.table_reading import read_table
from bayescrowd.text import listed


class Gathered(NamedTuple):
    formats: list[Format]
    answers: Answers
    grouping: tuple[Column, Column] | None

    @property
    def title(self) -> str:
        return " and ".join(sorted(own.title for own in self.formats))


def gathered(source: Any, options: Options, ledger: Ledger) -> Gathered:
    members = "|".join(own.members for own in FORMATS.values() if own.members)
    read = partial(read_table, options=options)
    parts = read_each(source, read, options, ledger, lambda p: p.format.file_for_everyone, members)
    formats = list(dict.fromkeys(part.format for part in parts))
    for kind in formats:
        settled = iter(kind.reconcile([p for p in parts if p.format is kind], options, ledger))
        parts = [next(settled) if part.format is kind else part for part in parts]
    if options.worker == EACH_FILE:
        _check_stems(parts)
    parts = _without_copies(parts, ledger)
    _check_files_of_workers(parts, ledger)
    if len(parts) > 1:
        stems = [part.stem for part in parts]
        is_named = all(stems) and len(set(stems)) == len(stems)
        names = stems if is_named else [str(number + 1) for number in range(len(parts))]
        # Row 1 of one file is not row 1 of another.
        parts = [
            _prefixed(p, name) if p.items_are_numbered else p
            for p, name in zip(parts, names, strict=True)
        ]
        _check_label_varies(parts, options)
        check_reused_ids(parts, names, options, ledger)
    groupings = [part.grouping for part in parts if part.grouping]
    items, groups = map(concatenated, zip(*groupings, strict=True)) if groupings else (None, None)
    grouping = None if items is None or groups is None else (items, groups)
    return Gathered(formats, combined([part.answers for part in parts]), grouping)


def _without_copies(parts: list[Part], ledger: Ledger) -> list[Part]:
    """Files that hold the same answers count once. A tool's own ids find its repeats later."""
    kept: dict[object, Part] = {}
    for number, part in enumerate(parts):
        answers, groups = part.answers, part.grouping and frozenset(part.grouping[1].distinct())
        is_own = len(parts) == 1 or part.worker_is_file or answers.key or not answers.size
        content = number if is_own else (answers.size, groups, _digest(answers))
        if content in kept:
            names = f" ({listed([kept[content].stem, part.stem])})" if part.stem else ""
            ledger.warn(f"Two tables hold the same answers{names}, which count once.")
            ledger.leave_out("in a copy of another table", answers.size)
        kept.setdefault(content, part)
    return list(kept.values())


def _digest(answers: Answers) -> int:
    """The same for the same rows in any order."""
    is_form = answers.question is not None and len(answers.question.values) > 1
    columns = filter(None, (*answers[:3], answers.first, answers.question if is_form else None))
    hashes = [pd.util.hash_array(np.array(c.values.to_pylist(), object))[c.codes] for c in columns]
    return int(pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(hashes))), index=False).sum())


def _prefixed(part: Part, prefix: str) -> Part:
    part = replace(part, others={})
    return part.with_items(lambda item: joined([Column.repeated(prefix, len(item)), item]))


def _check_stems(parts: list[Part]) -> None:
    stems = [part.stem for part in parts]
    if not all(stems) or len(set(stems)) < len(stems):
        raise InputError(
            f"Each file is one worker's, but their names do not tell workers apart: "
            f"{listed(stems)}. Add a worker column, or give one file for each worker, named after "
            "them."
        )


def _check_files_of_workers(parts: list[Part], ledger: Ledger) -> None:
    """Files with no worker column may as well be batches, a gold file, or a merged export."""
    if not (named := [part for part in parts if part.worker_is_file]):
        return
    stems = listed(part.stem for part in named)
    if len(named) < len(parts) and any(part.format.is_own for part in named):
        raise InputError(
            f"{stems} has no worker column, though other files have one. Add it or, if that file "
            "holds known classes, give it with --gold."
        )
    _check_stems(named)
    is_shared = concatenated([part.answers.item for part in named]).has_repeats()
    if not is_shared and all(part.format.is_own for part in named):
        raise no_workers(f"{stems} have no worker column, and no item in common.")
    ledger.note(f"Each file or sheet is one worker: {stems}.")


def _check_label_varies(parts: list[Part], options: Options) -> None:
    """Rule 2 across files, as when each judge's log has the same answer key."""
    if all(part.others for part in parts):
        names = [name for name in parts[0].others if all(name in part.others for part in parts)]
        columns = {name: concatenated([part.others[name] for part in parts]) for name in names}
        if (name := list(parts[0].others)[1]) in columns:
            rules.refuse_constant(name, columns.pop(name), columns.pop(""), columns, options)
