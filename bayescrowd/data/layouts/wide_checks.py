"""Signs that a wide table is not simply a row for each item and a column for each worker."""

import re
from collections import Counter
from decimal import Decimal

import numpy as np

from bayescrowd.data.columns import Column
from bayescrowd.data.layouts.wide_values import Tally, are_numbers, tally, vocabulary
from bayescrowd.data.names import shape
from bayescrowd.data.table import Table
from bayescrowd.text import listed, quoted

_FEWEST_EQUAL_TOTALS, _FEWEST_SIMILAR_TOTALS = 6, 15
_FEW_RESPONSES, _MANY_RESPONSES = 5, 20
_CROWD = 10  # workers
_LEAST_CODE = 9  # of those that lie above the classes, such as 99


def hold_vote_counts(table: Table, positions: list[int]) -> bool:
    """Workers' labels rise and fall together. Counts of votes have a nearly fixed sum."""
    total, separate_variance, largest = np.zeros(len(table[positions[0]]), np.int64), 0.0, 0
    if len(total) < _FEWEST_EQUAL_TOTALS:
        return False
    for position in positions:
        texts = table[position].values.to_pylist()
        if not all(text.isascii() and text.isdigit() and len(text) < 9 for text in texts):
            return False
        counts = np.array(texts, np.int64)[table[position].codes]
        total += counts
        separate_variance += counts.var()
        largest = max(largest, counts.max())
    is_similar = (
        len(total) >= _FEWEST_SIMILAR_TOTALS and largest > 1 and total.var() < separate_variance / 2
    )
    return bool(separate_variance > 0 and (is_similar or total.var() == 0))


def warn_of_odd_workers(table: Table, positions: list[int]) -> None:
    """Names that suggest several questions, or other columns among numbered workers."""
    names = [table.names[position] for position in positions]
    remedy = "If that is wrong, list the workers' columns as --worker a,b,c."
    if parts := _crossed(names):
        table.ledger.warn(
            f"The columns combine {listed(parts[0], 3)} with {listed(parts[1], 3)}, as if they "
            f"held several questions, but each is read as a worker on one question. {remedy}"
        )
        return
    shapes = Counter(map(shape, names))
    odd = [name for name in names if shapes[shape(name)] == 1]
    if odd and len(names) - len(odd) >= len(odd) and max(shapes.values()) > 1:
        table.ledger.warn(f"Read {listed(odd, 5)} as workers beside the numbered ones. {remedy}")


def warn_of_constant_items(table: Table, positions: list[int]) -> None:
    """A question such as consent has one answer. So may an easy item, so it takes a second sign."""
    tallies = {position: tally(table[position]) for position in positions}
    constant = [p for p, own in tallies.items() if len(own) == 1 and own.total() >= _FEW_RESPONSES]
    shapes = {position: shape(table.names[position]) for position in positions}
    usual, n_alike = Counter(shapes.values()).most_common(1)[0]
    if n_alike > 1 and 2 * n_alike > len(positions):
        odd = [position for position in constant if shapes[position] != usual]
    else:
        is_first = table.is_survey and len(positions) > 3 and constant == positions[:1]
        odd = constant if is_first and tallies[constant[0]].total() >= _MANY_RESPONSES else []
    if odd:
        table.ledger.warn(
            f"Read {table.listing(odd)} among the items, though every worker gives the same "
            "answer, as to a question about consent. If that is wrong, list the items' columns as "
            "--item a,b,c."
        )


def warn_of_header(table: Table, positions: list[int], *, has_ids: bool) -> None:
    """A header that may be a row of labels, or a first row that may be a second header."""
    positions = positions[:200]
    if not table.has_header or table.in_memory or len(table[positions[0]]) < 4:
        return
    names = [table.names[position] for position in positions]
    below = set().union(*(vocabulary(table[position][1:]) for position in positions))
    first = [value for position in positions for value in vocabulary(table[position][:1])]
    is_counting = names == sorted(names, key=lambda name: (len(name), name)) and len(names) > 3
    if not (has_ids or is_counting) and vocabulary(Column.of(names)) <= below:
        table.ledger.warn(
            f"The first row, {listed(names, 5)}, is read as names, but looks like labels. If it "
            "is labels, add a header above it."
        )
    if len(first) > 1 and are_numbers(below) and not any(isinstance(v, Decimal) for v in first):
        table.ledger.warn(
            f"The row under the header has text, such as {quoted(first[0])}, where all the others "
            "have numbers. It is read as labels: if it is part of the header, remove it."
        )


def warn_of_gap_code(table: Table, counts: Tally, n_columns: int, has_gaps: bool) -> None:
    """A number such as -1, 0 or 99 that may stand where a worker gave no label."""
    if len(counts) < 2 or not are_numbers(counts):
        return
    numbers = sorted(value for value in counts if isinstance(value, Decimal))
    for code, rest in ((numbers[0], numbers[1:]), (numbers[-1], numbers[:-1])):
        share = counts[code] / counts.total()
        is_bare = (code, rest[0]) == (-1, 0) and not table.has_header  # as libraries have it
        if is_bare or (not has_gaps and share > _usual_share(code, rest, n_columns)):
            table.ledger.warn(
                f"Kept {code} as a class, and it fills {share:.0%} of the cells. If it means no "
                f"answer, use --missing={code}; if not, --classes silences this."
            )
            return


def _usual_share(code: Decimal, rest: list[Decimal], n_columns: int) -> float:
    """The most cells that the lowest or highest number can fill and still pass for a class."""
    if len(rest) < 2:
        return 1
    span = rest[-1] - rest[0]
    if code < 0 <= rest[0]:
        return 0.4 if [code, *rest] == [-1, 0, 1] else 0.1
    if code >= _LEAST_CODE and code - rest[-1] >= max(span, 3 * span / (len(rest) - 1)):
        return 0.1
    return 0.6 if (code, rest[0]) == (0, 1) and n_columns >= _CROWD else 1


def _crossed(names: list[str]) -> tuple[list[str], list[str]] | None:
    """The two halves of names such as Ann_spam, if every combination of them occurs."""
    matches = [re.fullmatch(r"(.+)[_ .:-](\D+)", name) for name in names]
    pairs = {(match[1], match[2]) for match in matches if match}
    first, second = (sorted({pair[half] for pair in pairs}) for half in (0, 1))
    is_grid = min(len(first), len(second)) > 1 and len(first) * len(second) == len(pairs)
    return (first, second) if is_grid and len(pairs) == len(names) else None
