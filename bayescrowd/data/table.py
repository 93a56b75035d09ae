"""A table of text, whatever it came from. Only the columns that a layout asks for are read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayescrowd.data.columns import SPACES, TEXT, Column, ColumnBuilder, joined
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.limits import MAX_COLUMNS, check_cells
from bayescrowd.data.names import plain
from bayescrowd.data.options import split_commas
from bayescrowd.data.writing import unguard
from bayescrowd.errors import InputError
from bayescrowd.text import listed, quoted

# Given column positions, yields those columns a batch of rows at a time.
Batches = Callable[[list[int]], Iterable[Sequence[pa.Array]]]


@dataclass
class Table:
    names: list[str]
    batches: Batches
    ledger: Ledger = field(default_factory=Ledger)
    has_header: bool = True
    in_memory: bool = False  # an array or a frame, whose rows count from 0
    guarded: bool = False  # CSV, where an apostrophe may guard a formula
    made_long: bool = False  # the container has already turned a wide shape into rows
    stem: str = ""  # the file's or sheet's name, which may be the worker's
    among_others: bool = False
    group: Column | None = None  # each row's group, if --groups names a column
    question: Column | None = None  # each row's question, if --question-column names a column
    is_survey: bool = False  # a row for each response, and a column for whatever was asked
    import_ids: dict[str, str] = field(default_factory=dict)  # Qualtrics' own id for each column
    _loaded: dict[int, Column] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_width(len(self.names))
        self.names = [name.strip(SPACES) for name in self.names]

    @staticmethod
    def of(names: list[str], columns: list[Column], ledger: Ledger) -> "Table":
        return Table(names, _no_batches, ledger, _loaded=dict(enumerate(columns)))

    def load(self, *positions: int | None) -> None:
        """Read these columns in one pass."""
        wanted = sorted({p for p in positions if p is not None and p not in self._loaded})
        if not wanted:
            return
        builders = [ColumnBuilder() for _ in wanted]
        n_rows = 0
        for batch in self.batches(wanted):
            n_rows += len(batch[0])
            check_cells(n_rows * len(wanted))
            for builder, array in zip(builders, batch, strict=True):
                builder.add(array)
        for position in wanted:
            column = builders.pop(0).finish()
            self._loaded[position] = self._unguarded(column) if self.guarded else column

    def __getitem__(self, position: int) -> Column:
        self.load(position)
        return self._loaded[position]

    def everything(self) -> list[Column]:
        self.load(*range(len(self.names)))
        return [self[position] for position in range(len(self.names))]

    def arrays(self, positions: list[int]) -> list[pa.ChunkedArray]:
        """These columns as they are stored: numbers stay numbers, and text is not trimmed."""
        if self.batches is _no_batches:
            columns = (self[position] for position in positions)
            return [pa.chunked_array([column.values.take(column.codes)]) for column in columns]
        pieces: list[list[pa.Array]] = [[] for _ in positions]
        n_rows = 0
        for batch in self.batches(positions):
            n_rows += len(batch[0])
            check_cells(n_rows * len(positions))
            for own, array in zip(pieces, batch, strict=True):
                own += array.chunks if isinstance(array, pa.ChunkedArray) else [array]
        return [pa.chunked_array(own, None if own else TEXT) for own in pieces]

    def without(self, *positions: int) -> "Table":
        kept = sorted(set(range(len(self.names))).difference(positions))
        return replace(
            self,
            names=[self.names[p] for p in kept],
            batches=lambda wanted: self.batches([kept[p] for p in wanted]),
            _loaded={new: self._loaded[old] for new, old in enumerate(kept) if old in self._loaded},
        )

    def with_column(self, position: int, name: str, column: Column) -> "Table":
        """The table with one column replaced, or added after the last."""
        names = [*self.names[:position], name, *self.names[position + 1 :]]
        return replace(self, names=names, _loaded=self._loaded | {position: column})

    def rows(self, rows: NDArray[Any] | slice) -> "Table":
        return replace(
            self,
            batches=_no_batches,
            group=None if self.group is None else self.group[rows],
            question=None if self.question is None else self.question[rows],
            _loaded={p: column[rows].compact() for p, column in enumerate(self.everything())},
        )

    def grouping(self, item: Column) -> tuple[Column, Column] | None:
        """Each row's item beside its group, if there are groups."""
        return None if self.group is None else (item, self.group)

    def find(self, *names: str) -> int | None:
        """The position of the first of `names` that is here, spelled exactly or loosely."""
        for name in names:
            if name in self.names:
                return self.names.index(name)
            for position, own in enumerate(self.names):
                if plain(own) == plain(name) != "":
                    return position
        return None

    def has(self, *names: str) -> bool:
        return all(self.find(name) is not None for name in names)

    def starting(self, prefix: str) -> list[int]:
        return [p for p, name in enumerate(self.names) if name.lower().startswith(prefix.lower())]

    def require(self, role: str, *names: str) -> int:
        position = self.find(*names)
        if position is None:
            raise InputError(
                f"There is no column {quoted(names[0])} for the {role.removesuffix('-column')}. "
                f"The columns are {self.listing()}. Name the right one with --{role}."
            )
        if self.names.count(self.names[position]) > 1:
            raise InputError(f"Two columns are named {quoted(self.names[position])}. Rename one.")
        return position

    def require_all(self, role: str, given: str) -> list[int]:
        """One column, or several as `a,b`."""
        parts = split_commas(given)
        whole = given in self.names or len(parts) < 2
        return [self.require(role, name) for name in ([given] if whole else parts)]

    def ids(self, positions: Sequence[int]) -> Column:
        self.load(*positions)
        return joined([self[position] for position in positions])

    def has_repeats(self, positions: Sequence[int]) -> bool:
        """Whether two rows on one question have the same id in these columns."""
        ids = self.ids(positions)
        if self.question is None:
            return ids.has_repeats()
        return joined([ids, self.question])[~ids.is_empty()].has_repeats()

    def listing(self, positions: Iterable[int] | None = None) -> str:
        names = self.names if positions is None else [self.names[p] for p in positions]
        return listed(names, 20)

    def _unguarded(self, column: Column) -> Column:
        values = unguard(column.values)
        if values is column.values or pc.all(pc.equal(values, column.values)).as_py():
            return column
        self.ledger.note("The apostrophe that guards text such as '=A1 in CSV was removed.")
        return column.renamed(values)


def _no_batches(positions: list[int]) -> list[list[pa.Array]]:
    return []


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"The table has more than {MAX_COLUMNS:,} columns, which is the limit. "
            "Give it in the long layout: one row for each item, worker and label."
        )
