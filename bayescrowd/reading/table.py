"""A table of text, whatever it came from. Only the columns that are asked for are read."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import SPACES, TEXT, Column, ColumnBuilder, joined
from bayescrowd.reading.limits import check_cells, check_width
from bayescrowd.reading.names import plain
from bayescrowd.reading.nested import first_value, parsed, search
from bayescrowd.reading.options import Options, split_commas
from bayescrowd.text import listed, quoted
from bayescrowd.writing import unguard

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
    path: str = ""  # with its folders, in an archive too
    name: str = ""  # the stem, or else its number among the user's tables
    among_others: bool = False
    is_survey: bool = False  # a row for each response, and a column for whatever was asked
    aside: frozenset[str] = frozenset()  # columns that play no role unless the user names them
    depths: dict[str, int] = field(default_factory=dict)  # how many lists each column lay within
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

    def with_columns(self, columns: Mapping[str, Column]) -> "Table":
        """Each replaces the column of its name, or is added after the last."""
        names = [*self.names, *(name for name in columns if name not in self.names)]
        loaded = self._loaded | {names.index(name): own for name, own in columns.items()}
        return replace(self, names=names, _loaded=loaded)

    def numbered(self, n_rows: int) -> Column:
        numbers = pa.array(np.arange(n_rows) + (not self.in_memory))
        return Column(np.arange(n_rows, dtype=np.int32), numbers.cast(TEXT))

    @property
    def is_nested(self) -> bool:
        return any(self.depths.values())

    def is_innermost(self, position: int) -> bool:
        return self.depths.get(self.names[position], 0) == max([0, *self.depths.values()])

    def rows(self, rows: NDArray[Any] | slice) -> "Table":
        return replace(
            self,
            batches=_no_batches,
            _loaded={p: column[rows].compact() for p, column in enumerate(self.everything())},
        )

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

    def positions(self, given: str | None) -> list[int]:
        """The columns that an option names, as `a` or `a,b`, or none if one of them is absent."""
        names = [] if given is None else [given] if given in self.names else split_commas(given)
        found = [self._locate(name) for name in names]
        return [] if None in found else [position for position in found if position is not None]

    def asked(self, options: Options) -> list[int]:
        return [position for name in options.asked for position in self.positions(name)]

    def _locate(self, name: str) -> int | None:
        """By its name or the end of its path. A row index is called #."""
        found = self.find(name, *[""] * (name == "#"))
        if found is None and len(inner := ending_in(self.names, name)) == 1:
            return self.names.index(inner[0])
        return found

    def field(self, name: str | None) -> Column | None:
        """The column of this name or, failing that, this key of a column of objects."""
        if name is None or (position := self._locate(name)) is not None:
            return None if name is None else self[position or 0]
        for own, column in zip(self.names, self.everything(), strict=True):
            if isinstance(first_value(column), dict):
                path = name.removeprefix(own + ".")
                found = column.map(lambda text, path=path: search(parsed(text), path))  # type: ignore[misc]
                if not found.is_empty().all():
                    return found
        return None

    def require(self, role: str, *names: str) -> int:
        position = next((p for p in map(self._locate, names) if p is not None), None)
        if position is None:
            inner = ending_in(self.names, names[0])
            raise InputError(
                f"{quoted(names[0])} could be any of {listed(inner)}. Give the whole path."
                if inner
                else f"There is no column {quoted(names[0])} for the {role}. "
                f"The columns are {self.listing()}. Name the right one with --{role}."
            )
        if self.names.count(self.names[position]) > 1:
            raise InputError(f"Two columns are named {quoted(self.names[position])}. Rename one.")
        return position

    def require_all(self, role: str, given: str) -> list[int]:
        """One column, or several as `a,b`."""
        names = [given] if given in self.names else split_commas(given) or [given]
        return [self.require(role, name) for name in names]

    def ids(self, positions: Sequence[int]) -> Column:
        self.load(*positions)
        return joined([self[position] for position in positions])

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


def ending_in(paths: Collection[str], name: str) -> list[str]:
    """The shortest of the dotted paths that end in `name`."""
    wanted = [plain(part) for part in name.split(".")]
    parts = {path: [plain(part) for part in re.split("[.:]", path)] for path in paths}
    found = [path for path in paths if any(wanted) and parts[path][-len(wanted) :] == wanted]
    return [path for path in found if len(parts[path]) == min(len(parts[own]) for own in found)]
