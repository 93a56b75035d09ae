"""Limits on files, set above real use and checked before the memory is taken."""

from bayescrowd.data.limits import MAX_CLASSES
from bayescrowd.errors import InputError

MAX_SPELLINGS = 20 * MAX_CLASSES  # past this, a column is free text without a closer look
MAX_QUESTIONS = 1_024
MAX_EXPANDED_LABELS = 50_000_000  # from answer patterns with counts
MAX_JSON_DEPTH = 100
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_PACKING_RATIO = 200  # unpacked bytes for each packed byte, once past the allowance
UNPACKED_ALLOWANCE = 256 * 2**20
MAX_COLUMNS = 100_000
MAX_TABLE_CELLS = 1_000_000_000  # rows × the columns that are read, empty cells included
MAX_LINE_CHARACTERS = 50_000_000
MAX_SHEET_CELLS = 50_000_000


def check_cells(n_cells: int) -> None:
    if n_cells > MAX_TABLE_CELLS:
        raise InputError(
            f"The table has more than {MAX_TABLE_CELLS:,} cells, which is the limit. "
            "Give it in the long layout: one row for each item, worker and label."
        )


def check_unpacked(unpacked_bytes: int, packed_bytes: int) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(UNPACKED_ALLOWANCE, MAX_PACKING_RATIO * packed_bytes))
    if unpacked_bytes > limit:
        raise InputError(
            f"It unpacks to more than {limit / 2**20:,.0f} MB, the limit for a compressed file of "
            "its size. If it really holds labels, unpack it or save it as CSV, and give that file."
        )


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"The table has more than {MAX_COLUMNS:,} columns, which is the limit. "
            "Give it in the long layout: one row for each item, worker and label."
        )
