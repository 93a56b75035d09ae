"""What a layout finds in a table: one row of text for each answer, not yet cleaned."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayescrowd.data.columns import Column, Mask, concatenated
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.options import Options

NOTHING_TICKED = "[]"  # an answer, where an empty cell may be none
EACH_FILE = "each-file"  # in place of a column, for --worker
_COLUMNS = ("item", "worker", "label", "key", "gold", "file", "question")


@dataclass(frozen=True)
class Export:
    """What a tool's file shows beside its answers, for what only all the files together decide."""

    # Given the answers of each of the tool's files, makes their ids agree.
    reconcile: "Callable[[list[Answers], Options, Ledger], list[Answers]] | None" = None
    facts: Mapping[str, Column] = field(default_factory=dict)  # not row by row with the answers
    stem: str = ""  # the name of the file, which `gathered` fills in


@dataclass(frozen=True)
class Answers:
    item: Column
    worker: Column
    label: Column
    key: Column | None = None  # the tool's id for the answer, which shows one exported twice
    gold: Column | None = None  # the item's known class, on the rows that carry it
    file: Column | None = None  # the number of its file, if there are several
    question: Column | None = None  # the name of its question, if several are read
    # Items beside their groups, for each row of the table. An item with no answer is here too.
    grouping: tuple[Column, Column] | None = None
    items_are_numbered: bool = False
    worker_is_file: bool = False
    export: Export = field(default_factory=Export)

    def __len__(self) -> int:
        return len(self.item)

    def rows(self, rows: NDArray[np.bool_ | np.integer]) -> "Answers":
        columns = {name: getattr(self, name) for name in _COLUMNS}
        return replace(self, **{name: c[rows] for name, c in columns.items() if c is not None})

    def without(self, rows: Mask, reason: str, ledger: Ledger) -> "Answers":
        """The other rows. This is how rows leave, so that each is counted once."""
        ledger.leave_out(reason, int(rows.sum()))
        return self.rows(~rows) if rows.any() else self

    def without_each(self, reasons: Mapping[str, Mask], ledger: Ledger) -> "Answers":
        """The same for several reasons. A row counts under the first that fits it."""
        gone = np.zeros(len(self), bool)
        for reason, rows in reasons.items():
            ledger.leave_out(reason, int((rows & ~gone).sum()))
            gone |= rows
        return self.rows(~gone) if gone.any() else self

    def by_worker(self, name: str) -> "Answers":
        return replace(self, worker=Column.repeated(name, len(self)))

    def with_items(self, change: Callable[[Column], Column]) -> "Answers":
        grouping = self.grouping and (change(self.grouping[0]), self.grouping[1])
        return replace(self, item=change(self.item), grouping=grouping)


def combined(parts: Sequence[Answers]) -> Answers:
    def whole(name: str) -> Column:
        pieces = [(getattr(part, name), len(part)) for part in parts]
        return concatenated([Column.repeated("", n) if c is None else c for c, n in pieces])

    present = [name for name in _COLUMNS if any(getattr(p, name) is not None for p in parts)]
    columns: dict[str, Any] = {name: whole(name) for name in present}
    if groupings := [part.grouping for part in parts if part.grouping is not None]:
        columns["grouping"] = tuple(concatenated(side) for side in zip(*groupings, strict=True))
    return replace(parts[0], **columns)


def stacked(by_question: Mapping[str, Answers], options: Options) -> Answers:
    """The answers to each question of one table, one question after another."""
    first = next(iter(by_question.values()))
    if not options.by_question or first.question is not None:
        return first
    parts = [
        replace(part, question=Column.repeated(name, len(part)), grouping=None)
        for name, part in by_question.items()
    ]
    return replace(combined(parts), grouping=first.grouping)
