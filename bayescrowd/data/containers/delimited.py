"""CSV and its relatives.

The file is read in blocks. PyArrow parses a block in which each line is one full row. The csv
module takes the others, since it can pad short rows and say which line is broken.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.csv

from bayescrowd.data.columns import text_array
from bayescrowd.data.containers.encoding import decoded
from bayescrowd.data.containers.header import (
    REPEATED_HEADER,
    SAMPLE_ROWS,
    Header,
    Row,
    columns_of,
    find_header,
    is_header_again,
    known_names,
    trimmed,
)
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.limits import MAX_LINE_CHARACTERS
from bayescrowd.data.names import rank
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table, check_width
from bayescrowd.data.writing import unguard
from bayescrowd.errors import InputError
from bayescrowd.text import quoted

BLOCK_CHARACTERS = 2**21
_CHARACTERS_PER_COLUMN = 4096  # wide tables get larger blocks, as each column has a fixed cost
_SAMPLE_CHARACTERS = 2**18
_SEPARATORS = "\t;,| "  # the earlier wins a tie: commas are the likeliest inside values
_NOT_ROWS: tuple[Row, ...] = ([], ["```"], ["\x1a"])  # blank, a code fence, DOS's end of file


def read_delimited(stream: IO[bytes], encoding: str, options: Options, ledger: Ledger) -> Table:
    with decoded(stream, encoding) as text, _long_fields():
        lines = _split(_block(text, _SAMPLE_CHARACTERS))
        declared = re.fullmatch(r'"?sep=([^\w"\r\n])"?\1*\s*', lines[0]) if lines else None
        if declared:
            lines[0] = "\n"
        separator = declared[1] if declared else _best_separator(lines, options)
        sample = list(islice(_records(lines, text, separator, 0), SAMPLE_ROWS))
    rows = [row for _, row in sample]
    header = find_header(rows, options, ledger)
    body = [row for row in rows[header.first_data_row :] if len(row) > 1]
    starts = [line for line, _ in sample]
    is_like_r = separator in " \t" or lines[starts[header.row]].startswith('"')
    if header.present and is_like_r and _lacks_row_names(header.names, body):
        header = replace(header, names=["", *header.names])
        ledger.note("The header is one cell short, so the first column is read as row names.")
    n_above = starts[header.first_data_row] if header.first_data_row < len(rows) else len(lines)
    header_line = lines[starts[header.row]].strip() if header.present else None
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header.names)
    reader = _Body(stream, encoding, separator, header, header_line, n_above, width, ledger)
    names = unguard(text_array(header.names)).to_pylist()
    return Table(names, reader.batches, ledger, has_header=header.present, guarded=True)


@dataclass(frozen=True)
class _Body:
    stream: IO[bytes]
    encoding: str
    separator: str
    header: Header
    header_line: str | None
    n_lines_above: int
    usual_width: int
    ledger: Ledger

    def batches(self, positions: list[int]) -> Iterator[list[pa.Array]]:
        size = max(BLOCK_CHARACTERS, min(2**26, _CHARACTERS_PER_COLUMN * (self.usual_width - 64)))
        self.ledger.left_out.pop(REPEATED_HEADER, None)  # each pass counts them afresh
        with decoded(self.stream, self.encoding) as text:
            line = sum(1 for _ in islice(text, self.n_lines_above))
            while block := _block(text, size):
                if columns := self._regular(block, positions):
                    line += _count_lines(block)
                else:
                    lines = _split(block)
                    with _long_fields():
                        columns = columns_of(list(self._rows(lines, text, line)), positions)
                    line += len(lines)
                yield columns

    def _regular(self, block: str, positions: list[int]) -> list[pa.Array] | None:
        """The block's columns if it needs no care, or else None."""
        last_line = block[block.rfind("\n", 0, -1) + 1 :]
        spaced = "  " if self.separator == " " else f'{self.separator} "'
        if last_line.count('"') % 2 or spaced in block or not self.separator.isascii():
            return None
        if self.header_line and self.header_line in block:
            return None
        names = [str(position) for position in range(self.usual_width)]
        unnamed = names[len(self.header.names) :]
        wanted = [str(position) for position in positions] + unnamed
        data = block.encode()
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(wanted, pa.string()),
                    include_columns=wanted,
                    include_missing_columns=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if '"' in block and table.num_rows != _count_lines(block):
            return None  # a quote may have swallowed some rows
        if any(table[name].unique().to_pylist() != [""] for name in unnamed):
            return None
        return table.columns[: len(positions)]

    def _rows(self, lines: list[str], rest: IO[str], n_before: int) -> Iterator[Row]:
        width = len(self.header.names)
        for line, row in _records(lines, rest, self.separator, n_before):
            if len(row) <= 1 and trimmed(row) in _NOT_ROWS:
                continue
            if len(row) > width and len(trimmed(row)) > width:
                raise InputError(
                    f"Line {n_before + line + 1:,} has {len(trimmed(row))} cells, but the table "
                    f"has {width} columns: {quoted(lines[line].strip())}. Put a value that holds "
                    f"{quoted(self.separator)} in double quotes, or give every column a name."
                )
            if is_header_again(row, self.header):
                self.ledger.leave_out(REPEATED_HEADER)
            else:
                yield row


def _records(
    lines: list[str], rest: IO[str], separator: str, n_before: int
) -> Iterator[tuple[int, Row]]:
    """Each row with the index of its first line. A row that runs on adds lines from `rest`."""

    def lines_from(index: int) -> Iterator[str]:
        while True:
            if index == len(lines):
                if not (line := _block(rest, 0)):
                    return
                lines.append(line)
            yield lines[index]
            index += 1

    position = 0
    while position < len(lines):
        start = position
        reader = csv.reader(
            lines_from(start), delimiter=separator, skipinitialspace=True, strict=True
        )
        try:
            while position < len(lines):
                yield position, next(reader)
                position = start + reader.line_num
        except csv.Error:
            yield position, _with_stray_quote(lines[position], separator, n_before + position + 1)
            position += 1


def _with_stray_quote(line: str, separator: str, number: int) -> Row:
    if line.count('"') % 2 == 0:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    if separator == "\t":  # TSV is often written with no quoting at all
        return line.rstrip("\r\n").split("\t")
    raise InputError(
        f"Line {number:,} opens a quote that is never closed: {quoted(line.strip())}. Close or "
        "remove the quote. If the file was cut short, get it again."
    )


def _best_separator(lines: list[str], options: Options) -> str:
    def merit(separator: str) -> tuple[float, ...]:
        check_width(lines[0].count(separator) if separator != " " else 0)
        reader = csv.reader(lines[:SAMPLE_ROWS], delimiter=separator, skipinitialspace=True)
        try:
            rows = [row for row in reader if row]
        except csv.Error:
            return ()
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return ()
        regular = widths.most_common(1)[0][1] / len(rows)
        top = rows[:1] if separator == " " else rows[:40]  # a sentence may hold any word
        names = max((known_names(row, options) for row in top if len(row) > 1), default=0)
        is_usual = separator != " " and widths.total() * 2 > len(rows)
        is_named = names > 1 and (separator != " " or regular > 0.9)
        quotes_left = sum(cell.count('"') for row in rows for cell in row)
        return names * is_named, is_usual, regular, -quotes_left, names

    present = [mark for mark in _SEPARATORS if any(mark in line for line in lines[:SAMPLE_ROWS])]
    return max(present, key=merit) if len(present) > 1 else (present or [","])[0]


def _lacks_row_names(names: Row, body: list[Row]) -> bool:
    """R's write.table gives the row names no cell in the header."""
    return (
        len(body) > 1
        and all(len(row) == len(names) + 1 for row in body)
        and sum(bool(row[-1].strip()) for row in body) * 4 > len(body)
        and len({row[0] for row in body}) == len(body)
        and (rank(names[0], "item") is None or known_names(names, Options()) == 3)
    )


def _block(text: IO[str], size: int) -> str:
    """About `size` characters, up to the end of a line."""
    start, end = text.read(size), text.readline(MAX_LINE_CHARACTERS)
    if len(end) == MAX_LINE_CHARACTERS:
        raise InputError(
            f"It has a line of more than {MAX_LINE_CHARACTERS:,} characters, which is the limit. "
            "Check that this is the right file."
        )
    return start + end


def _count_lines(block: str) -> int:
    lone_returns = block.count("\r") - block.count("\r\n") if "\r" in block else 0
    return block.count("\n") + lone_returns + (block[-1] not in "\r\n")


def _split(block: str) -> list[str]:
    return io.StringIO(block, newline="").readlines()


@contextmanager
def _long_fields() -> Iterator[None]:
    """Exports hold JSON in cells far longer than the csv module takes by default."""
    before = csv.field_size_limit(MAX_LINE_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(before)
