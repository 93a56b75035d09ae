"""CSV and its relatives, parsed by PyArrow a block at a time."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import SPACES, Mask, text_array
from bayescrowd.reading.containers import csv_blocks
from bayescrowd.reading.containers.encoding import decoded
from bayescrowd.reading.containers.header import (
    REPEATED_HEADER,
    SAMPLE_ROWS,
    Header,
    Row,
    find_header,
    is_header_again,
    known_names,
)
from bayescrowd.reading.limits import check_cells, check_width
from bayescrowd.reading.names import ROLES, means
from bayescrowd.reading.options import Options
from bayescrowd.reading.table import Table
from bayescrowd.text import quoted
from bayescrowd.writing import unguard

BLOCK_CHARACTERS = 2**21
_CHARACTERS_PER_COLUMN = 4096  # Wide tables get larger blocks, as each column has a fixed cost.
_SAMPLE_CHARACTERS = 2**18
_TRIAL_CHARACTERS = 2**16  # a wrong separator can cut one long cell into very many columns
_SEPARATORS = "\t;,| "  # the earlier wins a tie: commas are the likeliest inside values
_NOT_ROWS = ["", "```", "\x1a"]  # blank, a code fence, DOS's end of file


def read_delimited(stream: IO[bytes], encoding: str, options: Options, ledger: Ledger) -> Table:
    with decoded(stream, encoding) as text:
        start = csv_blocks.read_lines(text, _SAMPLE_CHARACTERS)
        declared = re.match(r'"?sep=([^\w"\r\n\0])"?\1*\s*?[\r\n]', start)
        separator = declared[1] if declared else _best_separator(start, options)
        if not separator.isascii():
            raise InputError(f"The separator {quoted(separator)} is not read. Use commas or tabs.")
        text.seek(0)
        _, sample = next(csv_blocks.blocks(text, separator, _SAMPLE_CHARACTERS), (1, ""))
    texts = csv_blocks.row_texts(sample, separator)[:SAMPLE_ROWS]
    if declared:
        texts[0] = "\n"
    parsed = iter(_rows("".join(texts), separator))
    rows = [next(parsed) if text.strip("\r\n") else [] for text in texts]
    header = find_header(rows, options, ledger)
    body = [row for row in rows[header.first_data_row :] if len(row) > 1]
    is_like_r = separator in " \t" or texts[header.row].startswith('"')
    if header.present and is_like_r and _lacks_row_names(header.names, body):
        header = replace(header, names=["", *header.names])
        ledger.note("The header is one cell short, so the first column is read as row names.")
    n_above = sum(map(csv_blocks.count_lines, texts[: header.first_data_row]))
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header.names)
    size = max(BLOCK_CHARACTERS, min(2**26, _CHARACTERS_PER_COLUMN * (width - 64)))

    def batches(positions: list[int]) -> Iterator[list[pa.Array]]:
        ledger.left_out.pop(REPEATED_HEADER, None)  # each pass counts them afresh
        with decoded(stream, encoding) as text:
            for line, block in csv_blocks.blocks(text, separator, size, n_above):
                tables, order = [], []
                for numbers, table in _parse(block, separator, width):
                    if len(too_long := numbers[_has_extra_cells(table, header)]):
                        raise _too_many_cells(block, separator, line, too_long[0], header)
                    is_data = _is_data(table, header, ledger)
                    tables.append(_selected(table, positions, is_data))
                    order.append(numbers[is_data])
                table = pa.concat_tables(tables)
                if len(tables) > 1:  # back into the order of the file
                    table = table.take(np.argsort(np.concatenate(order)))
                yield table.columns

    names = unguard(text_array(header.names)).to_pylist()
    return Table(names, batches, ledger, header.present, guarded=True)


def _best_separator(start: str, options: Options) -> str:
    def score(separator: str) -> tuple[float, ...]:
        check_width(lines[0].count(separator) if separator != " " else 0)
        try:
            rows = _rows(csv_blocks.without_leading_spaces(sample, separator), separator)
        except InputError:  # too many columns
            return ()
        widths = Counter(len(row) for row in rows if len(row) > 1)
        # In `a, b, c` the spaces only pad the real separators.
        padded = sum(any(cell != cell.strip(",;|") for cell in row) for row in rows)
        if not widths or (separator == " " and padded * 2 > len(rows)):
            return ()
        regular = widths.most_common(1)[0][1] / len(rows)
        top = rows[:1] if separator == " " else rows[:40]  # a sentence may hold any word
        names = max((known_names(row, options) for row in top if len(row) > 1), default=0)
        is_usual = separator != " " and widths.total() * 2 > len(rows)
        is_named = names > 1 and (separator != " " or regular > 0.9)
        quotes_left = sum(cell.count('"') for row in rows for cell in row)
        is_exact = not set(ROLES).isdisjoint(rows[0][:-1]) and separator != " "
        return is_exact, names if is_named else 0, is_usual, regular, -quotes_left, names

    lines = io.StringIO(start, newline="").readlines()[:SAMPLE_ROWS]
    sample = "".join(lines)[:_TRIAL_CHARACTERS]
    present = [mark for mark in _SEPARATORS if mark in sample]
    return max(present, key=score) if len(present) > 1 else (present or [","])[0]


def _lacks_row_names(names: Row, body: list[Row]) -> bool:
    """R's write.table gives the row names no cell in the header."""
    return (
        len(body) > 1
        and all(len(row) == len(names) + 1 for row in body)
        and sum(bool(row[-1].strip()) for row in body) * 4 > len(body)
        and len({row[0] for row in body}) == len(body)
        and (not means(names[0], "item") or known_names(names, Options()) == 3)
    )


def _parse(block: str, separator: str, width: int) -> Iterator[tuple[np.ndarray, pa.Table]]:
    """A table for each length of row, `width` first, with the rows' places among non-blank rows."""
    others = defaultdict(list)

    def set_aside(row: csv.InvalidRow) -> str:
        others[row.actual_columns].append((row.number - 1, row.text))
        return "skip"

    check_width(width)
    names = [str(position) for position in range(width)]
    data = b"\n" + block.encode()  # PyArrow refuses empty input
    table = csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(delimiter=separator, invalid_row_handler=set_aside),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    skipped = [number for rows in others.values() for number, _ in rows]
    yield np.delete(np.arange(len(table) + len(skipped)), skipped), table
    for other_width, rows in others.items():
        numbers, texts = zip(*rows, strict=True)
        _, table = next(_parse("\n".join(texts), separator, other_width))
        yield np.array(numbers), table


def _rows(block: str, separator: str) -> list[Row]:
    rows: dict[int, Row] = {}
    for numbers, table in _parse(block, separator, 1):
        rows.update(zip(numbers, _as_lists(table), strict=True))
    return [rows[number] for number in sorted(rows)]


def _as_lists(table: pa.Table) -> list[Row]:
    return [list(row) for row in zip(*table.to_pydict().values(), strict=True)]


def _is_data(table: pa.Table, header: Header, ledger: Ledger) -> Mask:
    """Which rows are neither blank nor the header again."""
    repeats = _equals(table[0], header.names[0])
    if repeats.any():
        repeats[repeats] = [is_header_again(r, header) for r in _as_lists(table.filter(repeats))]
        ledger.leave_out(REPEATED_HEADER, int(repeats.sum()))
    blanks = [_equals(table[0], text) for text in _NOT_ROWS if table.num_columns == 1]
    return ~np.any([repeats, *blanks], axis=0)


def _has_extra_cells(table: pa.Table, header: Header) -> Mask:
    extra = np.zeros(len(table), bool)
    for column in table.columns[len(header.names) :]:
        extra |= ~_equals(column, "")
    return extra


def _equals(column: pa.Array, text: str) -> Mask:
    return np.array(pc.equal(pc.utf8_trim(column, SPACES), text))


def _selected(table: pa.Table, positions: list[int], rows: Mask) -> pa.Table:
    """Some rows and columns, with empty cells where the rows are short."""
    table = table if rows.all() else table.filter(rows)
    check_cells(len(table) * len(positions))
    gap = pa.nulls(len(table), pa.string())
    return pa.table({str(p): table[p] if p < table.num_columns else gap for p in positions})


def _too_many_cells(block: str, separator: str, line: int, row: int, header: Header) -> InputError:
    texts = csv_blocks.row_texts(block, separator)
    at = [position for position, text in enumerate(texts) if text.strip("\r\n")][row]
    n_cells = len(_rows(texts[at], separator)[0])
    line += sum(map(csv_blocks.count_lines, texts[:at]))
    return InputError(
        f"Line {line:,} has {n_cells} cells, but the table "
        f"has {len(header.names)} columns: {quoted(texts[at].strip())}. Put a value that holds "
        f"{quoted(separator)} in double quotes, or give every column a name."
    )
