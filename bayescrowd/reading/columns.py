"""A column of text held as codes into its distinct values, so that no row is a Python object."""

import datetime
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayescrowd.arrays import Mask as Mask

TEXT = pa.large_string()

# Every kind of space, and the invisible marks that pasting and fixed-width exports leave behind.
SPACES = (
    "\0\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\u200b\u2060\ufeff"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
)
TIME = re.compile(r"\d{1,4}(\D{1,2}\d{1,4}){2}\D{1,8}\d\d?(:\d\d|\.\d\d\.\d\d).{0,30}")
_TIMES_SEEN = 50
_MERGE_AFTER_BYTES = 48 * 2**20


@dataclass(frozen=True, eq=False)
class Column:
    """Row r holds `values[codes[r]]`. Values are distinct and trimmed; a missing one is empty."""

    codes: NDArray[np.integer]
    values: pa.Array

    @staticmethod
    def of(cells: Iterable[Any]) -> "Column":
        return Column.from_arrow(text_array(cells))

    @staticmethod
    def from_arrow(array: pa.Array) -> "Column":
        builder = ColumnBuilder()
        builder.add(array)
        return builder.finish()

    @staticmethod
    def repeated(text: str, rows: int) -> "Column":
        return Column(np.zeros(rows, np.int8), Column.of([text]).values)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: NDArray[Any] | slice) -> "Column":
        return Column(self.codes[rows], self.values)

    def at(self, row: int | np.integer) -> str:
        return self.values[int(self.codes[row])].as_py()

    def tolist(self) -> list[str]:
        own = self.compact()
        values = own.values.to_pylist()
        return [values[code] for code in own.codes.tolist()]

    def counts(self) -> NDArray[np.int64]:
        """How many rows hold each value."""
        return np.bincount(self.codes, minlength=len(self.values))

    def compact(self) -> "Column":
        """The same rows, without the values that none of them holds."""
        used = np.zeros(len(self.values), bool)
        used[self.codes] = True
        if used.all():
            return self
        return Column(_narrow(np.cumsum(used) - 1)[self.codes], self.values.filter(pa.array(used)))

    def distinct(self) -> list[str]:
        """The values that occur, apart from the empty one."""
        return [value for value in self.compact().values.to_pylist() if value]

    def is_empty(self) -> Mask:
        offsets = np.frombuffer(self.values.buffers()[1], np.int64)[self.values.offset :]
        return self.where(np.diff(offsets[: len(self.values) + 1]) == 0)

    def matches(self, pattern: str) -> Mask:
        """The rows whose whole value matches a regular expression, in any letter case."""
        return self.where(pc.match_substring_regex(self.values, f"(?i)^(?:{pattern})$"))

    def holds_times(self) -> bool:
        """Whether the values are dates with a time of day, in any language's order."""
        texts = [text for text in self.values[:_TIMES_SEEN].to_pylist() if text]
        return 2 * sum(bool(TIME.fullmatch(text)) for text in texts) > len(texts)

    def counts_rows(self) -> bool:
        """Whether the rows hold 0, 1, 2 and so on, or 1, 2, 3."""
        if len(self.values) != len(self) or not len(self) or self.at(0) not in ("0", "1"):
            return False
        counting = pa.array(np.arange(len(self)) + int(self.at(0))).cast(TEXT)
        return self.values.take(self.codes).equals(counting)

    def where(self, per_value: pa.Array | Sequence[bool]) -> Mask:
        marks = np.asarray(per_value, dtype=bool)
        return marks[self.codes] if marks.any() else np.zeros(len(self), bool)

    def has_repeats(self) -> bool:
        """Whether two rows hold the same value, the empty one aside."""
        filled = self[~self.is_empty()]
        return len(filled) > len(self.values) or bool((filled.counts() > 1).any())

    def rows_by_value(self) -> dict[str, NDArray[np.intp]]:
        """The rows that hold each value, with the values in order of first appearance."""
        pieces = np.split(np.argsort(self.codes, kind="stable"), np.cumsum(self.counts())[:-1])
        return {self.at(rows[0]): rows for rows in sorted(filter(len, pieces), key=lambda r: r[0])}

    def varies_within(self, other: "Column") -> bool:
        """Whether two rows that are equal in `other` differ here."""
        one_value = np.zeros(len(other.values), self.codes.dtype)
        one_value[other.codes] = self.codes
        return bool((one_value[other.codes] != self.codes).any())

    def map(self, change: Callable[[str], Any]) -> "Column":
        return self.renamed(text_array(map(change, self.values.to_pylist())))

    def renamed(self, values: pa.Array) -> "Column":
        """The column with each value replaced by its counterpart. Equal ones merge."""
        return Column.from_arrow(values)[self.codes]


class ColumnBuilder:
    """Gathers a column piece by piece. Memory follows the distinct values, not the text read."""

    def __init__(self) -> None:
        self._known = pa.array([], TEXT)
        self._codes: list[NDArray[np.integer]] = []
        self._pending: list[tuple[NDArray[np.integer], pa.Array]] = []
        self._pending_bytes = 0

    def add(self, array: pa.Array | pa.ChunkedArray) -> None:
        for piece in array.chunks if isinstance(array, pa.ChunkedArray) else [array]:
            self.add_coded(*_encoded(piece))

    def add_coded(self, codes: NDArray[np.integer], values: pa.Array) -> None:
        if len(codes) == 0:
            return
        self._pending.append((codes, values))
        self._pending_bytes += values.nbytes
        if self._pending_bytes > max(_MERGE_AFTER_BYTES, 2 * self._known.nbytes):
            self._merge()

    def finish(self) -> Column:
        self._merge()
        return Column(np.concatenate(self._codes or [np.zeros(0, np.int8)]), self._known)

    def _merge(self) -> None:
        if not self._pending:
            return
        # The known values come first, so the codes given out before stay right.
        pieces = [values for _, values in self._pending]
        merged = pa.chunked_array([self._known, *pieces], TEXT).dictionary_encode()
        new_codes = _narrow(np.concatenate([piece.indices.to_numpy() for piece in merged.chunks]))
        start = len(self._known)
        for codes, values in self._pending:
            self._codes.append(new_codes[start : start + len(values)][codes])
            start += len(values)
        self._known = merged.chunks[-1].dictionary
        self._pending, self._pending_bytes = [], 0


def concatenated(columns: Sequence[Column]) -> Column:
    if len(columns) == 1:
        return columns[0]
    builder = ColumnBuilder()
    for column in columns:
        builder.add_coded(column.codes, column.values)
    return builder.finish()


def joined(columns: Sequence[Column]) -> Column:
    """One id from several columns, as `a | b`. Different parts never give the same id."""
    if len(columns) == 1:
        return columns[0]
    parts = [
        pc.replace_substring_regex(column.values, r"([|\\])", r"\\\1").take(column.codes)
        for column in columns
    ]
    text = pc.binary_join_element_wise(*parts, pa.scalar(" | ", TEXT))
    empty = np.logical_and.reduce([column.is_empty() for column in columns])
    return Column.from_arrow(pc.if_else(pa.array(empty), pa.scalar("", TEXT), text))


def id_codes(ids: Column, known: pd.Index) -> NDArray[np.int32]:
    """Each row's place among the known ids, or -1."""
    found = pc.index_in(ids.values, value_set=pa.array(known).cast(TEXT))
    return pc.fill_null(found, -1).to_numpy()[ids.codes]


def text_of(value: Any) -> str:
    """A typed cell as text. Whole numbers have no point, and lists and mappings become JSON."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return ""
        size = abs(float(value))
        return str(int(value)) if size.is_integer() and size < 1e21 else str(value)
    if isinstance(value, set | frozenset):
        value = sorted(map(text_of, value))
    if isinstance(value, list | tuple | Mapping | np.ndarray):
        try:
            return json.dumps(value, ensure_ascii=False, default=_plain)
        except TypeError:  # keys that JSON cannot hold
            return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def text_array(cells: Iterable[Any]) -> pa.Array:
    texts = [cell if type(cell) is str else text_of(cell) for cell in cells]
    try:
        return pa.array(texts, TEXT)
    except UnicodeError:  # half of a surrogate pair, which JSON can spell
        return pa.array([text.encode(errors="backslashreplace").decode() for text in texts], TEXT)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else text_of(value)


def _encoded(array: pa.Array) -> tuple[NDArray[np.integer], pa.Array]:
    """Codes and trimmed text values, which need not be distinct yet."""
    if pa.types.is_dictionary(array.type) and len(array.dictionary) > len(array):
        array = array.dictionary.cast(_concrete(array.dictionary.type)).take(array.indices)
    if not pa.types.is_dictionary(array.type):
        try:
            array = array.cast(_concrete(array.type)).dictionary_encode()
        except pa.ArrowNotImplementedError:  # lists, structs and the like
            array = text_array(array.to_pylist()).dictionary_encode()
    values, codes = _as_text(array.dictionary), array.indices
    if codes.null_count:
        codes = pc.fill_null(codes.cast(pa.int32()), len(values))
        values = pa.concat_arrays([values, pa.array([""], TEXT)])
    return _narrow(codes.to_numpy()), pc.utf8_trim(pc.fill_null(values, ""), SPACES)


def _concrete(kind: pa.DataType) -> pa.DataType:
    return TEXT if pa.types.is_string_view(kind) else kind


def _as_text(values: pa.Array) -> pa.Array:
    kind = values.type
    if kind in (pa.string(), TEXT, pa.string_view()):
        values.validate(full=True)  # a damaged file can hold anything
        return values.cast(TEXT)
    if pa.types.is_integer(kind):
        return values.cast(TEXT)
    if pa.types.is_floating(kind):  # as NumPy scalars, so that float32 0.1 stays 0.1
        return text_array(values.to_numpy(zero_copy_only=False))
    return text_array(values.to_pylist())


def _narrow(codes: NDArray[np.integer]) -> NDArray[np.integer]:
    """Codes in the smallest type that holds them: most columns have few values."""
    largest = int(codes.max(initial=0))
    kind = np.int8 if largest < 2**7 else np.int16 if largest < 2**15 else np.int32
    return codes.astype(kind)
