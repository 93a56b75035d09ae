"""Limits on input, set above real use and checked before the memory is taken."""

from math import isqrt

from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError
from bayescrowd.text import listed

MAX_CLASSES = 1_024
MAX_SPELLINGS = 20 * MAX_CLASSES  # past this, a column is free text without a closer look
MAX_QUESTIONS = 1_024
MAX_CONFUSION_CELLS = 100_000_000  # workers × classes²: 0.8 GB for each copy in float64
MAX_ITEM_CELLS = 1_000_000_000  # items × classes
MAX_EXPANDED_LABELS = 50_000_000  # from answer patterns with counts
MAX_JSON_DEPTH = 100
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_PACKING_RATIO = 200  # unpacked bytes for each packed byte, once past the allowance
UNPACKED_ALLOWANCE = 256 * 2**20
MAX_COLUMNS = 100_000
MAX_TABLE_CELLS = 1_000_000_000  # rows × the columns that are read, empty cells included
MAX_LINE_CHARACTERS = 50_000_000
MAX_SHEET_CELLS = 50_000_000

FREE_TEXT_REMEDY = "If that is free text or an id, name the column of classes with --label."


def check_classes(n_classes: int, examples: list[str]) -> None:
    if n_classes > MAX_CLASSES:
        raise InputError(
            f"There are {n_classes:,} different labels, such as {listed(examples, 3)}, and the "
            f"limit is {MAX_CLASSES:,} classes. {FREE_TEXT_REMEDY} Otherwise merge rare classes."
        )


def check_size(labels: Labels) -> None:
    """Refuse labels whose model would not fit in memory, and say what would."""
    n_workers, n_classes = labels.n_workers, labels.n_classes
    check_classes(n_classes, list(labels.classes[:4]))
    if n_workers * n_classes**2 > MAX_CONFUSION_CELLS:
        raise InputError(
            f"{n_workers:,} workers and {n_classes:,} classes need {n_workers * n_classes**2:,} "
            f"confusion cells (workers × classes²), and the limit is {MAX_CONFUSION_CELLS:,}. "
            f"These workers would fit with {isqrt(MAX_CONFUSION_CELLS // n_workers):,} classes, "
            f"or these classes with {MAX_CONFUSION_CELLS // n_classes**2:,} workers. The labels "
            f"include {listed(labels.classes, 3)}. {FREE_TEXT_REMEDY}"
        )
    if labels.n_items * n_classes > MAX_ITEM_CELLS:
        raise InputError(
            f"{labels.n_items:,} items and {n_classes:,} classes are past the limit of "
            f"{MAX_ITEM_CELLS:,} for items × classes. Fit {MAX_ITEM_CELLS // n_classes:,} items "
            "or fewer, and label the rest with `predict`."
        )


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
