"""Tables written a piece at a time: CSV that spreadsheets open safely, and Parquet."""

import csv
import io
from collections.abc import Iterable
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.arrays import Floats

SIGNIFICANT_DIGITS = 8
_CHUNK_CELLS = 1_000_000

# Text that already starts with apostrophes gets one more, so that `unguard` is an exact inverse.
_FORMULA = r"'*(\s*[=+\-@＝＋－＠]|[\t\r])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_TEXT = pa.large_string()


def write_csv(
    frames: pd.DataFrame | Iterable[pd.DataFrame], target: str | PathLike[str] | IO[bytes]
) -> None:
    """Write a table, or its consecutive pieces, as UTF-8 without the index.

    Missing values are empty, and text that a spreadsheet would run gets a leading apostrophe.
    """
    if isinstance(target, str | PathLike):
        with Path(target).open("wb") as stream:
            write_csv(frames, stream)
        return
    for position, frame in enumerate([frames] if isinstance(frames, pd.DataFrame) else frames):
        if position == 0:
            target.write(_header(frame.columns))
        step = max(1, _CHUNK_CELLS // max(1, frame.shape[1]))
        for start in range(0, len(frame), step):
            target.write(_lines(frame.iloc[start : start + step]))


def csv_cells(frame: pd.DataFrame) -> dict[str, list[str]]:
    """Each column's cells, guarded and quoted as `write_csv` writes them."""
    return {name: pc.fill_null(_cells(column), "").to_pylist() for name, column in frame.items()}


def write_parquet(pieces: Iterable[pd.DataFrame], path: Path) -> None:
    """One row group for each piece. Ids stay exact, and numbers keep every digit."""
    import pyarrow.parquet as pq

    tables = (pa.Table.from_pandas(piece, preserve_index=False) for piece in pieces)
    first = next(tables)
    with path.open("wb") as stream, pq.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def guard(text: pa.Array) -> pa.Array:
    """Put an apostrophe before whatever a spreadsheet would take for a formula."""
    risky = pc.match_substring_regex(text, f"^{_FORMULA}")
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def unguard(text: pa.Array) -> pa.Array:
    """Undo `guard`, so that our own files read back as they were meant."""
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    guarded = pc.match_substring_regex(text, f"^'{_FORMULA}")
    return pc.if_else(guarded, pc.utf8_slice_codeunits(text, 1), text)


def _header(names: pd.Index) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(guard(pa.array([str(name) for name in names], _TEXT)).to_pylist())
    return line.getvalue().removesuffix("\r\n").encode() + b"\n"


def _lines(frame: pd.DataFrame) -> pa.Buffer:
    # PyArrow's own writer quotes every text cell or none, so the lines are joined here.
    cells = [pc.fill_null(_cells(column), "") for _, column in frame.items()]
    cells[-1] = _joined([cells[-1], pa.scalar("\n", _TEXT)], "")
    lines = _joined(cells, ",")
    _, offsets, characters = lines.buffers()
    return characters.slice(0, np.frombuffer(offsets, np.int64)[len(lines)])


def _joined(parts: list[pa.Array | pa.Scalar], separator: str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, pa.scalar(separator, _TEXT))


def _cells(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, categories = column.array.codes, column.array.categories
        if len(categories) <= len(codes):
            return _cells(pd.Series(categories)).take(pa.array(codes, mask=codes < 0))
        column = pd.Series(categories.take(np.maximum(codes, 0))).mask(codes < 0)
    if column.dtype.kind == "f":
        values = column.to_numpy(np.float64, na_value=np.nan)
        return pa.array(_rounded(values), from_pandas=True).cast(_TEXT)
    if column.dtype.kind not in "iub":
        column = column.astype("string")
    array = pa.array(column, from_pandas=True).cast(_TEXT)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    return array if column.dtype.kind in "iub" else _quoted(guard(array))


def _quoted(text: pa.Array) -> pa.Array:
    # Semicolons and tabs too: a spreadsheet that splits on them would start a new cell there.
    special = pc.match_substring_regex(text, '[",;\t\r\n]')
    if not pc.any(special).as_py():
        return text
    mark = pa.scalar('"', _TEXT)
    enclosed = _joined([mark, pc.replace_substring(text, '"', '""'), mark], "")
    return pc.if_else(special, enclosed, text)


def _rounded(values: Floats) -> Floats:
    with np.errstate(all="ignore"):
        decimals = SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(values)))
        scale = 10.0 ** np.maximum(decimals, 0)
        rounded = np.round(values * scale) / scale
    return np.where(np.isfinite(rounded), rounded, values)
