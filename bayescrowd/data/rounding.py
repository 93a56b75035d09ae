"""Sliders and free numbers, rounded to levels that are as fine as the workers can tell apart.

The ordinal model takes a label for a range of perceptions, so rounding costs no validity. A step of
half the noise adds 2% to its variance, and a fit's cost then follows no number of decimals.
"""

import math
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.classes import folded
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.text import counted, listed, quoted

MOST_EXACT = 32  # different numbers that stay as they are
FEWEST_STEPS, MOST_STEPS = 16, 100
ROUND_STEPS = Decimal(1), Decimal("2.5"), Decimal(5)  # With 2, every odd rating would be a tie.
MEDIAN_DEVIATION = 0.6745  # of a standard normal


def rounded(
    texts: Sequence[str],
    label: Integers,
    item: Integers,
    levels: Sequence[str] | None,
    ledger: Ledger,
) -> tuple[NDArray[np.int32], list[str]] | None:
    """Each text's level, and the levels; or None if these ratings need no rounding.

    `label` has each rating's place in `texts`. `levels` are those that were listed, if any.
    """
    if not (len(texts) > MOST_EXACT if levels is None else is_fine_scale(levels)):
        return None
    numbers = _numbers(texts)
    if (is_word := np.isnan(numbers)).any():
        if levels is None and 2 * is_word.sum() < len(texts):
            raise not_numbers([texts[place] for place in np.flatnonzero(is_word).tolist()])
        return None
    if levels is None and (levels := _levels(numbers[label], item, ledger)) is None:
        return None
    grid = _numbers(levels)
    exact = (numbers - grid[0]) / (grid[-1] - grid[0]) * (len(grid) - 1)
    places = np.round(exact.round(9)).clip(0, len(grid) - 1)
    distance = np.abs(exact - places)
    if distance.max() < 1e-9:
        return None
    for side in (exact < 0, exact > len(grid) - 1):
        if np.diff(np.sort(distance[side]), prepend=0).max(initial=0) > len(grid) / 3:
            raise _far(texts[(distance * side).argmax()])
    ledger.note(
        f"Rounded {counted(int(np.sum(distance[label] > 1e-9)), 'rating')} to the nearest of "
        f"{len(grid)} levels ({listed(levels, 3)}, up to {quoted(levels[-1])}). To choose the "
        "levels, list them with --classes."
    )
    if distance.max() > 1:
        past = counted(int(np.sum(distance[label] > 1)), "rating")
        ledger.warn(
            f"The ends of the scale stand for {past} past them, such as "
            f"{quoted(texts[distance.argmax()])}, so those items' scores are too moderate. List "
            "the whole scale with --classes, from the first fit on."
        )
    return places.astype(np.int32), list(levels)


def is_fine_scale(levels: Sequence[str]) -> bool:
    """Whether these are many numbers that ascend in equal steps."""
    steps = np.diff(_numbers(levels))
    return len(steps) >= FEWEST_STEPS and steps[0] > 0 and np.allclose(steps, steps[0], atol=0)


def leeway(levels: Sequence[str]) -> int:
    """How many levels off a rating may be and still be right: a tenth of a fine scale."""
    return (len(levels) - 1) // 10 if is_fine_scale(levels) else 0


def within(probabilities: Floats, reach: int) -> Floats:
    """From [..., level] to the probability of being at most `reach` levels from each."""
    if not reach:
        return probabilities
    places = np.arange(probabilities.shape[-1])
    return np.minimum(probabilities @ (np.abs(places[:, None] - places) <= reach), 1)


def not_numbers(words: Sequence[str]) -> InputError:
    return InputError(
        f"The labels are numbers apart from {listed(words)}, which has no place on the scale. "
        f"If it means no answer, leave it out with --missing {quoted(words[0])}. Otherwise "
        "list all the levels from lowest to highest with --classes."
    )


def spelled(number: Decimal) -> str:
    return f"{number.normalize() + 0:f}"


def _numbers(texts: Sequence[str]) -> Floats:
    """NaN stands for any other text."""
    found = np.array([each if isinstance(each, Decimal) else np.nan for each in map(folded, texts)])
    return np.where(np.abs(numbers := found.astype(float)) < 1e30, numbers, np.nan)


def _levels(ratings: Floats, item: Integers, ledger: Ledger) -> list[str] | None:
    """The longest round step that is at most half the workers' disagreement, within limits."""
    distinct = np.unique(ratings)
    if len(distinct) <= MOST_EXACT:
        return None
    _refuse_far_ends(distinct)
    low, high = (Decimal(str(end)) for end in distinct[[0, -1]])
    power = math.floor(math.log10(high - low))
    steps = [each.scaleb(power - less) for less in (2, 1) for each in ROUND_STEPS]
    steps = [
        step
        for step in steps
        if FEWEST_STEPS <= round(high / step) - round(low / step) <= MOST_STEPS
    ]
    noise = _disagreement(ratings, item)
    step = max((step for step in steps if step <= noise / 2), default=steps[0])
    if step <= np.diff(distinct).min() * (1 + 1e-9):  # Their own steps are no finer.
        return None
    if step > noise:
        ledger.warn(
            f"The workers mostly agree to within {noise:.2g}, but a scale of this length needs "
            f"steps of {spelled(step)}, so the scores are less precise than the ratings. If a few "
            "ratings are far larger than the rest, fit their logarithms."
        )
    return [spelled(place * step) for place in range(round(low / step), round(high / step) + 1)]


def _disagreement(ratings: Floats, item: Integers) -> float:
    """A robust standard deviation of one item's ratings."""
    sizes, sums = np.bincount(item)[item], np.bincount(item, ratings)[item]
    if not (shared := sizes > 1).any():
        return np.inf
    deviations = (ratings - sums / sizes)[shared] / np.sqrt(1 - 1 / sizes[shared])
    return float(np.median(np.abs(deviations)) / MEDIAN_DEVIATION)


def _refuse_far_ends(distinct: Floats) -> None:
    """A code such as 999 beside 0 to 100 would take up most of the levels."""
    gaps = np.diff(distinct)
    place = int(gaps.argmax())
    side = min(distinct[: place + 1], distinct[place + 1 :], key=len)
    if 2 * gaps[place] > gaps.sum() and 10 * len(side) < len(distinct):
        raise _far(spelled(Decimal(str(side[0]))))


def _far(rating: str) -> InputError:
    return InputError(
        f"{quoted(rating)} lies far from the other ratings, or from the ends of the scale. If it "
        f"means no answer, leave it out with --missing={rating}. If it is a rating, list the whole "
        "scale with --classes from the first fit on, or fit the ratings' logarithms."
    )
