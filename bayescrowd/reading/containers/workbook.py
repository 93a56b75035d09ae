"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from typing import IO, Any

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import text_of
from bayescrowd.reading.containers.header import Row, trimmed
from bayescrowd.reading.limits import MAX_SHEET_CELLS
from bayescrowd.text import counted, listed, quoted

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):\1(\d{1,7})"')
# A formula with no stored result. One whose result is empty text has the type "str".
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_OVERLAP = 2**14  # bytes: more than the longest formula

Sheet = tuple[list[Row], Ledger]


def read_sheets(stream: IO[bytes], wanted: tuple[str, ...]) -> dict[str, Sheet]:
    """The rows of the wanted sheets or, if none is named, of each visible sheet that has any."""
    import openpyxl

    try:
        # openpyxl warns of styles and extensions that it skips, none of which holds labels.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            sheets = {sheet.title: _read(sheet) for sheet in _chosen(book.worksheets, wanted)}
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged part
        raise InputError(
            f"The workbook is damaged ({quoted(error)}). Save it again, as xlsx or CSV."
        ) from None
    if wanted:
        return sheets
    return {name: sheet for name, sheet in sheets.items() if any(sheet[0])} or {"": ([], Ledger())}


def _chosen(sheets: list[Any], wanted: tuple[str, ...]) -> Iterator[Any]:
    if not wanted:
        yield from (sheet for sheet in sheets if sheet.sheet_state == "visible")
    by_name = {sheet.title.strip().casefold(): sheet for sheet in sheets}
    for name in wanted:
        if name.casefold() not in by_name:
            raise InputError(
                f"There is no sheet {quoted(name)}. Give --sheet one of "
                f"{listed((sheet.title for sheet in sheets), 20)}."
            )
        yield by_name[name.casefold()]


def _read(sheet: Any) -> Sheet:
    sheet.reset_dimensions()  # some writers state a wrong size, which would cut the sheet short
    rows, n_cells = [], 0
    for cells in sheet.iter_rows():
        n_cells += len(cells) + 1
        if n_cells > MAX_SHEET_CELLS:
            raise InputError(
                f"The sheet {quoted(sheet.title)} has more than {MAX_SHEET_CELLS:,} cells, which "
                "is the limit. Save it as CSV."
            )
        rows.append(trimmed([_shown(cell) for cell in cells]))
    merged, uncalculated = _scan(sheet)
    _fill_merged(merged, rows)
    ledger = Ledger()
    if uncalculated:
        ledger.warn(
            f"Read {counted(len(uncalculated), 'formula')} with no stored result as empty, such as "
            f"{min(uncalculated).decode()} in the sheet {quoted(sheet.title)}. If those are "
            "labels, open the workbook in a spreadsheet program and save it."
        )
    first = next((number for number, row in enumerate(rows) if row), 0)
    return rows[first:], ledger


def _shown(cell: Any) -> str:
    value = cell.value
    if type(value) is int and re.fullmatch("0{2,40}", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # the id 007, stored as 7
    return text_of(value)


def _scan(sheet: Any) -> tuple[set[Any], set[bytes]]:
    """The merged ranges and the uncalculated cells, which a read-only sheet does not show."""
    merged, tail = set(), b""
    uncalculated: set[bytes] = set()
    with sheet._get_source() as source:
        while block := source.read(2**20):
            text, tail = tail + block, block[-_OVERLAP:]
            merged.update(_MERGED.findall(text))
            uncalculated.update(_UNCALCULATED.findall(text) if b"<f" in text else ())
    return merged, uncalculated


def _fill_merged(ranges: set[Any], rows: list[Row]) -> None:
    """Give every row of a cell merged downwards its value, as the sheet shows it."""
    from openpyxl.utils import column_index_from_string

    for letters, first, last in sorted(ranges):
        column, top = column_index_from_string(letters.decode()) - 1, int(first) - 1
        if top < len(rows) and column < len(rows[top]):
            for row in filter(None, rows[top + 1 : int(last)]):
                row.extend([""] * (column + 1 - len(row)))
                row[column] = rows[top][column]
