"""Limits on the size of a fit, which are checked before the memory is taken."""

from math import isqrt

from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError
from bayescrowd.text import listed

MAX_CLASSES = 1_024
MAX_CONFUSION_CELLS = 100_000_000  # workers × classes²: 0.8 GB for each copy in float64
MAX_ITEM_CELLS = 1_000_000_000  # items × classes

FREE_TEXT_REMEDY = (
    "If that is free text or an id, name the column of classes with --label. For ratings, use "
    "--model ordinal."
)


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
