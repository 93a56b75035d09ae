"""What a format finds in a table: one row of text for each answer, not yet cleaned."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayescrowd.data.ledger import Ledger
from bayescrowd.reading.columns import Column, Mask, concatenated
from bayescrowd.reading.options import Options
from bayescrowd.reading.table import Table

NOTHING_TICKED = "[]"  # an answer, where an empty cell may be none


class Answers(NamedTuple):
    item: Column
    worker: Column
    label: Column
    key: Column | None = None  # the tool's id for the answer, which shows one exported twice
    gold: Column | None = None  # the item's known class, on the rows that carry it
    question: Column | None = None  # `read_table` fills this in
    unused: Column | None = None  # why the format says to leave the row out
    row: NDArray[np.integer] | None = None  # in the table, unless there is one answer a row
    first: Column | None = None  # the systems of a pair, as they were shown
    second: Column | None = None
    prompt: Column | None = None  # under --paired

    @property
    def size(self) -> int:
        return len(self.item)

    def rows(self, rows: NDArray[np.bool_ | np.integer]) -> "Answers":
        parts: list[Any] = [None if part is None else part[rows] for part in self]
        return Answers(*parts)

    def marking(self, reasons: Mapping[str, Mask]) -> "Answers":
        """With these rows to be left out, each under the first reason that fits it."""
        codes = np.select(list(reasons.values()), range(1, len(reasons) + 1))
        return self._replace(unused=Column.of(["", *reasons])[codes])

    def without(self, reasons: Mapping[str, Mask], ledger: Ledger) -> "Answers":
        """The other rows. This is how rows leave, so that each is counted once."""
        gone = np.zeros(self.size, bool)
        for reason, rows in reasons.items():
            ledger.leave_out(reason, int((rows & ~gone).sum()))
            gone |= rows
        return self.rows(~gone) if gone.any() else self


def combined(parts: Sequence[Answers]) -> Answers:
    def whole(pieces: Sequence[Any]) -> Any:
        if all(piece is None for piece in pieces):
            return None
        pairs = zip(pieces, parts, strict=True)
        return concatenated([Column.repeated("", p.size) if c is None else c for c, p in pairs])

    return Answers(*map(whole, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Found:
    """The questions of one table. Only those that are chosen are worked out."""

    questions: Collection[str]
    answers: Callable[[str], Answers]
    by_name: Collection[str] = ()  # further ones, which are read only if the user names them
    is_chosen: bool = False  # The format has used --label itself.
    item_name: str = ""  # the item's columns, as --item would name them
    items_are_numbered: bool = False
    worker_is_file: bool = False
    others: Callable[[], Mapping[str, Column]] | None = None  # what could be the label instead
    table: Table | None = None  # if `row` refers to one that the format has reshaped
    facts: Mapping[str, Column] = field(default_factory=dict)  # for the format's `reconcile`

    @staticmethod
    def only(name: str, answers: Answers, **more: Any) -> "Found":
        return Found([name], lambda _: answers, is_chosen=True, **more)


@dataclass(frozen=True)
class Part:
    """The answers to the chosen questions in one file, sheet or frame."""

    format: "Format"
    stem: str
    answers: Answers
    grouping: tuple[Column, Column] | None  # items beside their groups, even with no answer
    item_name: str
    items_are_numbered: bool
    worker_is_file: bool
    others: Mapping[str, Column]  # the item, the label and its rivals, if it never varies here
    facts: Mapping[str, Column]

    def with_items(self, change: Callable[[Column], Column]) -> "Part":
        grouping = self.grouping and (change(self.grouping[0]), self.grouping[1])
        answers = self.answers._replace(item=change(self.answers.item))
        return replace(self, answers=answers, grouping=grouping)

    def with_workers(self, change: Callable[[str], str]) -> "Part":
        return replace(self, answers=self.answers._replace(worker=self.answers.worker.map(change)))

    def named_after_file(self) -> "Part":
        return replace(self.with_workers(lambda _: self.stem), worker_is_file=True)


@dataclass(frozen=True)
class Format:
    """A kind of table, and all that other code needs to know of it."""

    title: str
    read: Callable[[Table, Options], Found]
    recognises: Callable[[Table], bool] = lambda table: False
    # Given all its files, settles what no one of them can, such as who is who.
    reconcile: Callable[[list[Part], Options, Ledger], list[Part]] = lambda parts, *_: parts
    short: Callable[[str], str] = str  # a question's name without the tool's prefix
    nameless: str | None = None  # a question whose tags stand under their own names
    members: str | None = None  # in an archive or folder, only the files on such a path are read
    file_for_everyone: bool = False  # even for a member who labelled nothing, or nothing shared
    is_own: bool = (
        False  # The user laid it out, so it has no ids for answers, and may have any column.
    )
