"""What the values of a wide table say of its columns, which share one vocabulary."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import Decimal
from statistics import median

import numpy as np

from bayescrowd.data.classes import GAP_MARKS, Key, folded
from bayescrowd.data.limits import MAX_CLASSES
from bayescrowd.reading.columns import Column, text_of
from bayescrowd.reading.joined_tags import parts
from bayescrowd.reading.nested import parsed
from bayescrowd.reading.rules import Agreement

Tally = Counter[Key]
_MOST_ROWS, _MOST_CELLS = 2_000, 1_000_000  # compared for agreement
_SHORT_SCALE = 11
_BAD_LUCK = 0.002


def tally(column: Column) -> Tally:
    """How many cells give each value, gaps aside. A list gives each of its entries."""
    found: Tally = Counter()
    values = column.values[: 2 * MAX_CLASSES].to_pylist()
    for text, count in zip(values, column.counts().tolist(), strict=False):
        entries = parsed(text) if text.startswith("[") else None
        tags = parts(text, ";|") if re.search(r"\w[;|]\w", text) else [text]
        for entry in map(text_of, entries) if isinstance(entries, list) else tags:
            if count and entry and folded(entry) not in GAP_MARKS:
                found[folded(entry)] += count
    return found


def are_numbers(values: Iterable[Key]) -> bool:
    return all(isinstance(value, Decimal) for value in values)


def coarse(columns: Mapping[int, Column]) -> dict[int, Column]:
    """Raters on a long scale share their range and not their values, so it is cut into fifths."""
    tallies = {position: tally(column) for position, column in columns.items()}
    numeric = [p for p, own in tallies.items() if own and are_numbers(own)]
    is_long = [len(tallies[p]) > min(_SHORT_SCALE, max(5, tallies[p].total() / 2)) for p in numeric]
    if len(numeric) < 2 or 2 * sum(is_long) <= len(numeric):
        return dict(columns)
    low, high = (median(end(map(float, tallies[p])) for p in numeric) for end in (min, max))

    def fifth(text: str) -> object:
        number = folded(text)
        if not isinstance(number, Decimal):
            return text
        place = (float(number) - low) / (high - low or 1)
        return f"part {int(np.clip(5 * place, 0, 4))}" if abs(place - 0.5) < 1 else text

    return {p: own.map(fifth) if p in numeric else own for p, own in columns.items()}


def heard(tallies: Mapping[int, Tally]) -> dict[int, float]:
    """For each column, the share of its cells whose value another column gives too."""
    n_columns = Counter(value for own in tallies.values() for value in own)
    return {
        position: sum(n for value, n in own.items() if n_columns[value] > 1) / max(own.total(), 1)
        for position, own in tallies.items()
    }


def linked(values: Mapping[int, set[Key]]) -> list[list[int]]:
    """The columns in groups that have no value in common, the largest first."""
    groups: list[tuple[set[Key], list[int]]] = []
    for position, own in values.items():
        near = [group for group in groups if not group[0].isdisjoint(own)]
        if not near:
            groups.append((set(own), [position]))
            continue
        (known, members), *others = near
        known.update(own, *(group[0] for group in others))
        members += [position, *(member for group in others for member in group[1])]
        groups = [group for group in groups if all(group is not other for other in others)]
    return sorted((sorted(members) for _, members in groups), key=len, reverse=True)


def coded(columns: list[Column]) -> np.ndarray:
    """Some rows as [column, row] of each value's place in order, from 1, with 0 for a gap."""
    n_rows = len(columns[0])
    step = max(1, n_rows // _MOST_ROWS, n_rows * len(columns) // _MOST_CELLS)
    columns = [column[::step].compact() for column in columns]
    keys = [list(map(folded, column.values.to_pylist())) for column in columns]
    values = {key for own in keys for key in own} - GAP_MARKS - {"", "-"}
    order = sorted(values, key=float if are_numbers(values) else str)
    place = {key: number for number, key in enumerate(order, 1)}
    pairs = zip(keys, columns, strict=True)
    return np.array([np.array([place.get(k, 0) for k in own], int)[c.codes] for own, c in pairs])


def agreements(label: np.ndarray) -> list[Agreement]:
    """Of each column with the others in the same row."""
    cell = label * label.shape[1] + np.arange(label.shape[1])
    _, pair, n_same = np.unique(cell, return_inverse=True, return_counts=True)
    n_others = (label > 0).sum(0) - 1
    matches = (n_same[pair].reshape(label.shape) - 1) / np.maximum(n_others, 1)
    everyone = np.bincount(label[label > 0], minlength=label.max() + 1)
    found = []
    for own, match in zip(label, matches, strict=True):
        rows = (own > 0) & (n_others > 0)
        others = everyone - np.bincount(own[own > 0], minlength=len(everyone))
        chance = others[own[rows]].mean() / others.sum() if rows.any() else 1.0
        if chance >= 1:
            found.append(Agreement(0.0, np.inf))
            continue
        spread = match[rows].std() / np.sqrt(rows.sum()) + 0.5 / rows.sum()
        found.append(Agreement((match[rows].mean() - chance) / (1 - chance), spread / (1 - chance)))
    return found


def sums_up_the_others(label: np.ndarray, column: int) -> bool:
    """Whether it equals their median or their vote, on more disputed rows than a worker could."""
    own, others = label[column], np.delete(label, column, 0)
    rows = (own > 0) & ((others > 0).sum(0) >= 3)
    own, others = own[rows], np.where(others > 0, others, np.nan)[:, rows]
    if not rows.any():
        return False
    votes = (others[:, None] == others[None]).sum(1)
    is_clear = (votes == votes.max(0)).sum(0) == votes.max(0)
    vote = np.where(is_clear, others[votes.argmax(0), np.arange(len(own))], np.nan)
    for summary in (vote, np.nanmedian(others, 0)):
        rows = (others == summary).any(0)  # not the ties
        matches, filled = (others == summary)[:, rows], ~np.isnan(others[:, rows])
        if rows.any() and (own == summary)[rows].all():
            n_disputed = (matches != filled).any(0).sum()
            if (matches.sum() / filled.sum()) ** n_disputed < _BAD_LUCK:
                return True
    return False


def are_vote_counts(columns: list[Column]) -> bool:
    """Workers' labels rise and fall together. Counts of votes have a nearly fixed sum."""
    if len(columns[0]) < 6 or not all(column.matches(r"\d{1,8}").all() for column in columns):
        return False
    counts = np.array([np.array(c.values.to_pylist(), int)[c.codes[:_MOST_ROWS]] for c in columns])
    total, separate = counts.sum(0).var(), counts.var(1).sum()
    is_similar = counts.shape[1] >= 15 and counts.max() > 1 and total < separate / 2
    return bool(separate > 0 and (is_similar or total == 0))


def gap_code(counts: Tally, n_columns: int, is_bare: bool) -> Decimal | None:
    """A number such as -1 or 99 that lies apart from the classes, and fills too many cells."""
    numbers = sorted(value for value in counts if isinstance(value, Decimal))
    if len(numbers) == 1 and len(counts) > 2 and re.fullmatch(r"-\d+|99+", str(numbers[0])):
        return numbers[0]  # among names
    if len(numbers) < max(3, len(counts)):
        return None
    for code, rest in ((numbers[0], numbers[1:]), (numbers[-1], numbers[:-1])):
        span, usual = rest[-1] - rest[0], 1.0
        if code < 0 <= rest[0]:
            usual = 0 if is_bare else 0.45 if numbers == [-1, 0, 1] else 0.1
        elif (
            code >= 9 and code % 10 > 6 and code - rest[-1] >= max(span, 3 * span / (len(rest) - 1))
        ):
            usual = 0.1
        elif (code, rest[0]) == (0, 1) and n_columns >= 10:
            usual = 0.6
        if counts[code] / counts.total() > usual:
            return code
    return None
