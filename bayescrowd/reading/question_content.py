"""What the values of a column say: that they could be classes, or what they are instead."""

import re
from decimal import Decimal

import numpy as np

from bayescrowd.data.classes import folded, looks_missing
from bayescrowd.data.limits import MAX_CLASSES
from bayescrowd.data.scales import are_numbers, fit_a_scale
from bayescrowd.reading.columns import Column

PROBABILITIES_REMEDY = (
    "Give a classifier's or a judge's probabilities with --probabilities, as item and then a "
    "p_<class> column for each class, beside a file of labels."
)
_FEW_CLASSES, _MANY_CLASSES = 4, 21  # such as ratings from 0 to 1 in steps of 0.05
_SENTENCE = 4  # words
_TIME = re.compile(r"\d{4}-\d\d-\d\d\b.*|\d\d?[./]\d\d?[./]\d{2,4}\b.*|\d\d?:\d\d:\d\d\b.*")


def is_free_text(label: Column) -> bool:
    """Whether the values hardly ever recur, and are not ratings."""
    filled = label[~label.is_empty()].compact()
    if len(filled.values) > MAX_CLASSES:
        return True
    counts = dict(zip(filled.values.to_pylist(), filled.counts().tolist(), strict=True))
    texts = [text for text in counts if not looks_missing(text)]
    if len(texts) <= _FEW_CLASSES or fit_a_scale(texts):
        return False
    if len(texts) >= _MANY_CLASSES and 2 * len(texts) > sum(counts[text] for text in texts):
        return True
    # Remarks stay remarks, however many workers wrote "ok".
    once = [len(text.split()) for text in texts if counts[text] == 1]
    return 4 * len(once) > 3 * len(texts) and bool(np.mean(once) >= _SENTENCE)


def other_content(column: Column) -> str | None:
    """What the column holds, if no question could be answered so."""
    texts = [text for text in column.compact().values[: 2 * MAX_CLASSES].to_pylist() if text]
    if not texts:
        return "empty"
    if all(map(_TIME.fullmatch, texts)):
        return "times"
    if len(texts) >= _MANY_CLASSES and are_numbers(texts) and not fit_a_scale(texts):
        return "measurements"
    return "row numbers" if len(column) > 10 and column.compact().counts_rows() else None


def holds_classes(column: Column) -> bool:
    return not other_content(column) and not is_free_text(column)


def are_probabilities(column: Column) -> bool:
    """Whether the values are mostly numbers from 0 to 1, and too many for a scale."""
    if len(column.values) <= _MANY_CLASSES:
        return False
    values = [folded(text[:50]) for text in column.compact().values[:500].to_pylist()]
    shares = [value for value in values if isinstance(value, Decimal) and 0 <= value <= 1]
    return len(set(shares)) > _MANY_CLASSES and len(shares) >= 0.8 * len(values)


def are_mostly_numbers(column: Column) -> bool:
    values = [folded(text[:50]) for text in column.compact().values[:500].to_pylist()]
    return 2 * sum(isinstance(value, Decimal) for value in values) > len(values)
