"""Classes as the levels of a rating scale: their order, their values, and those nobody used."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.classes import (
    GAP_MARKS,
    folded,
    looks_missing,
    match_classes,
    merged_classes,
    with_classes,
)
from bayescrowd.data.labels import NO_GOLD, Codes, Labels, without_gold
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.rounding import is_fine_scale, not_numbers, rounded, spelled
from bayescrowd.errors import InputError
from bayescrowd.text import counted, listed, quoted

MAX_LEVELS = 101  # as from 0 to 100. Finer ratings are rounded.
_LEADING = re.compile(r"\(?([+-]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,30}(?:[.,]\d{1,30})?))", re.ASCII)
_FAR = 4  # steps from the other levels, at which a number may be a code for no answer


def as_scale(labels: Labels) -> Labels:
    """The labels with their classes in the order of a scale, or an `InputError` if they have none.

    Numbers ascend and, unless the classes were given, gain the levels that nobody used. Names that
    start with a number are ordered by it. Other names keep the order in which they were given.
    """
    ledger = Ledger()
    labels = scaled(labels, ledger)
    ledger.emit()
    return replace(labels, account=ledger.added_to(labels.account)) if ledger.notes else labels


def can_be_scale(labels: Labels) -> bool:
    """Whether the classes can be put in order, and are enough for the order to matter."""
    try:
        return 3 <= len(scale_classes(_rounded(labels, Ledger()))) <= MAX_LEVELS
    except InputError:
        return False


def levels(classes: pd.Index) -> tuple[float, ...]:
    """The value of each class of a scale: its number if those ascend, or else 1, 2, 3."""
    numbers = _numbers(classes)
    if numbers is None or not _ascend(numbers):
        return tuple(float(place) for place in range(1, len(classes) + 1))
    return tuple(map(float, numbers))


def scale_classes(labels: Labels) -> list[str]:
    """The classes that `as_scale` would give."""
    classes = list(labels.classes)
    numbers = _numbers(classes)
    if labels.account.classes_given:
        _refuse_gap_marks([name for name in classes if folded(name) in GAP_MARKS])
        return classes[::-1] if numbers and _runs_down(classes, numbers) else classes
    if numbers is None or len(set(numbers)) < len(numbers):
        raise _no_order(classes)
    name_of = dict(sorted(zip(numbers, classes, strict=True)))
    if not are_numbers(classes):
        return list(name_of.values())
    if _ascend(numbers) and len(_grid(numbers)) == len(numbers):
        return classes
    # Gold such as 4.5 is no reason for half steps that no worker had.
    own = [n for n, alone in zip(numbers, _only_in_gold(labels), strict=True) if not alone]
    grid = _widened(_grid(sorted(own if len(own) > 1 else numbers)), numbers)
    return [name_of.get(level) or spelled(level) for level in grid]


def scaled(labels: Labels, ledger: Ledger) -> Labels:
    """`as_scale`, with its notes in `ledger`."""
    labels = _rounded(labels, ledger)
    old, new = list(labels.classes), scale_classes(labels)
    _check_length(len(new), new)
    if new == old:
        return labels
    if added := [name for name in new if name not in old]:
        ledger.note(
            f"The scale runs from {new[0]} to {new[-1]}, with {counted(len(added), 'level')} that "
            f"nobody used ({listed(added, 5)}). To choose the levels, list them with --classes."
        )
        _warn_of_far_ends(old, new, ledger)
    else:
        ledger.note(f"The scale runs from {quoted(new[0])} up to {quoted(new[-1])}.")
    if set(old) <= set(new):
        return with_classes(labels, new)
    gold, has = labels.gold.copy(), labels.gold != NO_GOLD
    counts = Counter(old[code] for code in gold[has])
    labels, level = on_levels(with_classes(without_gold(labels), new), counts, ledger)
    gold[has] = match_classes([level.get(name, name) for name in old], new)[gold[has]]
    return replace(labels, gold=gold)


def on_levels(
    labels: Labels, gold: Mapping[str, int], ledger: Ledger
) -> tuple[Labels, dict[str, str]]:
    """The scale, which may grow, and the nearest level to each number that `gold` counts."""
    classes, texts = list(labels.classes), list(gold)
    grid = _numbers(classes)
    if grid is None or len(grid) < 2 or not _ascend(grid):
        return labels, {}
    is_class = match_classes(texts, classes) >= 0
    loose = {
        text: number
        for text, known in zip(texts, is_class, strict=True)
        if not known and isinstance(number := folded(text), Decimal)
    }
    past = sorted(text for text in loose if not _reaches(grid, loose[text]))
    if 2 * sum(map(gold.__getitem__, past)) > sum(gold.values()):
        return labels, {}  # another scale altogether, which the caller refuses
    if past and are_numbers(classes) and not labels.account.classes_given:
        name_of = dict(zip(grid, classes, strict=True))
        grid = _widened(grid, list(loose.values()))
        classes = [name_of.get(level) or spelled(level) for level in grid]
        labels = with_classes(labels, classes)
        ledger.warn(
            f"No worker went as far as {listed(past, 3)}, so the "
            f"scale now runs from {classes[0]} to {classes[-1]}. If that is a slip, correct it."
        )
    nearest = {text: _nearest(grid, n) for text, n in loose.items() if _reaches(grid, n)}
    if moved := sorted(text for text in nearest if loose[text] != grid[nearest[text]]):
        (ledger.note if is_fine_scale(classes) else ledger.warn)(
            f"Moved {counted(sum(map(gold.__getitem__, moved)), 'gold value')} to the nearest "
            f"level of the scale, such as {quoted(moved[0])} to "
            f"{quoted(classes[nearest[moved[0]]])}."
        )
    return labels, {text: classes[place] for text, place in nearest.items()}


def are_numbers(texts: Sequence[str]) -> bool:
    return all(isinstance(folded(text), Decimal) for text in texts)


def fit_a_scale(texts: Sequence[str]) -> bool:
    """Whether these are numbers that lie on few enough equal steps to be ratings."""
    if not texts or not are_numbers(texts):
        return False
    try:
        return bool(_grid(sorted(set(_numbers(texts) or ()))))
    except InputError:
        return False


def bands(used: Floats | Integers, most: int) -> Codes:
    """Each level's band, when a scale is cut into parts that are about equally `used`."""
    middles = (used.cumsum() - used / 2) / (used.sum() + 1)
    return np.unique((middles * most).astype(int), return_inverse=True)[1].astype(np.int32)


def _rounded(labels: Labels, ledger: Ledger) -> Labels:
    if labels.account.classes_given:
        return labels
    found = rounded(list(labels.classes), labels.label, labels.item, None, ledger)
    if found is None:
        return labels
    labels = merged_classes(labels, found[1], found[0])
    return replace(labels, account=replace(labels.account, classes_given=True))


def _numbers(classes: Sequence[str]) -> list[Decimal] | None:
    """The number that each class is or starts with, if all have one."""
    numbers = []
    for name in classes:
        number = folded(name)
        if not isinstance(number, Decimal):
            text = unicodedata.normalize("NFKC", name).replace("−", "-")
            if not (match := _LEADING.match(text)):
                return None
            number = Decimal(re.sub(r",(?=\d{3})", "", match[1]).replace(",", "."))
        numbers.append(number)
    return numbers


def _ascend(numbers: Sequence[Decimal]) -> bool:
    return all(low < high for low, high in pairwise(map(float, numbers)))


def _runs_down(classes: list[str], numbers: list[Decimal]) -> bool:
    """Names must count down evenly, since 30 minutes, 2 hours, 1 day is already in order."""
    is_even = len({a - b for a, b in pairwise(numbers)}) == 1
    return _ascend(numbers[::-1]) and (are_numbers(classes) or is_even)


def _grid(numbers: list[Decimal]) -> list[Decimal]:
    """Ascending numbers, with the levels between them at their common step."""
    if len(numbers) < 2:
        return numbers
    offsets = [Fraction(number) - Fraction(numbers[0]) for number in numbers]
    unit = Fraction(1, math.lcm(*(offset.denominator for offset in offsets)))
    step = unit * math.gcd(*(int(offset / unit) for offset in offsets))
    # Thirds are typed as 1.33 and 1.67, which have no common step but the last digit.
    rough = offsets[-1] / round(offsets[-1] / min(b - a for a, b in pairwise(offsets)))
    slack = max(abs(offset - round(offset / rough) * rough) for offset in offsets)
    if unit <= Fraction(1, 100) and slack <= min(unit, rough / 20):
        step = rough
    _check_length(int(offsets[-1] / step) + 1, list(map(spelled, numbers)))
    known = {round(offset / step): n for offset, n in zip(offsets, numbers, strict=True)}
    exact = (round(place * step / unit) * unit for place in range(max(known) + 1))
    return [
        known.get(place, numbers[0] + Decimal(offset.numerator) / offset.denominator)
        for place, offset in enumerate(exact)
    ]


def _widened(grid: list[Decimal], numbers: list[Decimal]) -> list[Decimal]:
    """The levels, continued until each of `numbers` is within half a step of one."""
    if len(grid) < 2:
        return grid
    step, half = grid[1] - grid[0], Decimal("0.5")
    below = max(0, math.ceil((grid[0] - min(numbers)) / step - half))
    above = max(0, math.ceil((max(numbers) - grid[-1]) / step - half))
    _check_length(below + len(grid) + above, list(map(spelled, sorted({*grid, *numbers}))))
    lower = [grid[0] - step * n for n in range(below, 0, -1)]
    return [*lower, *grid, *(grid[-1] + step * n for n in range(1, above + 1))]


def _reaches(grid: list[Decimal], number: Decimal) -> bool:
    return grid[0] - (grid[1] - grid[0]) / 2 <= number <= grid[-1] + (grid[-1] - grid[-2]) / 2


def _nearest(grid: list[Decimal], number: Decimal) -> int:
    """Ties go to every other level, so that halves do not all move one way."""
    return min(range(len(grid)), key=lambda place: (abs(grid[place] - number), place % 2))


def _only_in_gold(labels: Labels) -> np.ndarray:
    alone = np.zeros(labels.n_classes, bool)
    alone[labels.gold[labels.gold != NO_GOLD]] = True
    if alone.any():
        alone[labels.label] = False
    return alone


def _check_length(n_levels: int, names: list[str]) -> None:
    if n_levels > MAX_LEVELS:
        raise InputError(
            f"A scale from {quoted(names[0])} to {quoted(names[-1])} that holds every label "
            f"({listed(names, 5)}) would have {min(n_levels, 10**9):,} levels"
            f"{' or more' if n_levels > 10**9 else ''}, and the limit is {MAX_LEVELS}. Leave out a "
            "code for no answer with --missing, or list the levels with --classes. Ratings are "
            "rounded to listed levels if those are many and evenly spaced."
        )


def _refuse_gap_marks(marks: list[str]) -> None:
    if marks:
        raise InputError(
            f"{listed(marks)} has no place on a scale. If it means no answer, leave it out with "
            f"--missing {quoted(marks[0])}, and do not list it in --classes."
        )


def _no_order(classes: list[str]) -> InputError:
    words = [name for name in classes if _numbers([name]) is None]
    if 0 < len(words) < len(classes) - len(words):
        return not_numbers(words)
    gaps = [name for name in classes if looks_missing(name)]
    return InputError(
        f"The classes {listed(classes)} have no order of their own. List them from lowest to "
        "highest, as in --classes low,mid,high."
        + (f" If {quoted(gaps[0])} means no answer, leave it out with --missing." if gaps else "")
    )


def _warn_of_far_ends(old: list[str], new: list[str], ledger: Ledger) -> None:
    """A code such as 99 beside 1 to 5 would stretch the scale."""
    used = [place for place, name in enumerate(new) if name in old]
    if len(used) < 4:
        return
    for end, near, far in ((used[0], used[1], used[-1]), (used[-1], used[-2], used[0])):
        if abs(end - near) >= max(_FAR, abs(near - far)):
            ledger.warn(
                f"{quoted(new[end])} lies far from the other ratings. If it means no answer, "
                f"leave it out with --missing={new[end]}."
            )
