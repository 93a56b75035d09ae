"""Which columns of a wide table name its rows, and which hold labels."""

import re
from collections import Counter
from decimal import Decimal

import numpy as np

from bayescrowd.data.classes import Key, folded
from bayescrowd.data.layouts.roles import Taken, candidates
from bayescrowd.data.layouts.wide_values import (
    Tally,
    are_numbers,
    counts_rows,
    name_form,
    tally,
    vocabulary,
)
from bayescrowd.data.limits import MAX_CLASSES, MAX_SPELLINGS
from bayescrowd.data.names import is_bookkeeping, is_unnamed, names_one, plain, rank, shape, words
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table

_SHORT_SCALE = 11
_FEW_CELLS = 4  # Fewer say little about their column.
_ABOUT_THE_ROW = re.compile(
    r"(dis)?agree[sd]?|match(es)?|diff(erence)?|sex|gender|age|site|visit"
    r"|(resolved|adjudicated|adjudication|consensus|final)(label|answer|rating|class)?"
)
_ABOUT_A_LABEL = re.compile(r"conf(idence)?|comments?|notes?|reason|time(stamp)?|date|duration")


def id_columns(table: Table, role: str, given: str | None) -> list[int]:
    """The columns that name the rows, or none if the rows are only numbered."""
    if given is not None:
        return table.require_all(role, given)
    columns = table.everything()
    filled = [position for position, column in enumerate(columns) if not column.is_empty().all()]
    named = [p for p in candidates(table, role) if not columns[p].is_empty().all()]
    if named:
        return [min(named, key=lambda position: columns[position].has_repeats())]
    index = filled[:1] if filled and is_unnamed(table.names[filled[0]]) else []
    rest = [position for position in filled if position not in index]
    if index and not counts_rows(columns[index[0]]):
        return index
    for position in rest[:1] + rest[-1:] if len(rest) > 1 else []:
        if _holds_ids(table, position, [other for other in rest if other != position]):
            return [position]
    return index


def label_columns(
    table: Table, taken: Taken, options: Options, *, sure: bool
) -> tuple[list[int], list[int]]:
    """The columns that hold labels, and the others that hold anything.

    A column is set aside for its name, or because the other columns hardly ever give its values.
    If the layout is `sure`, it takes more than a few rows to show that.
    """
    columns = table.everything()
    filled = [p for p, c in enumerate(columns) if p not in taken and not c.is_empty().all()]
    named = _named_as_labels(table, filled)
    tallies = {position: tally(columns[position]) for position in named}
    kept = _sharing_values(table, tallies, sure)
    if options.ordered:
        kept.update(_on_one_long_scale(table, tallies))
    if declared := set(map(folded, options.classes or ())):
        may_be = [p for p in filled if not is_aside(table.names[p])]
        kept.update(p for p in may_be if vocabulary(columns[p]) <= declared)
    return sorted(kept), sorted(set(filled) - kept)


def is_aside(name: str) -> bool:
    return _is_other_kind(name) or describes(name)


def describes(name: str) -> bool:
    """Whether a column tells of the row (`sex`, `agree`) or of another column (`Ann_notes`)."""
    parts = words(name)
    is_remark = len(parts) > 1 and _ABOUT_A_LABEL.fullmatch(parts[-1])
    return bool(is_remark or _ABOUT_THE_ROW.fullmatch(plain(name)))


def are_siblings(table: Table, positions: list[int]) -> bool:
    """Whether the columns are named alike, as rater1 and rater2 are."""
    names = [table.names[position] for position in positions]
    stems = {plain(name)[:-1] for name in names}
    return len(set(map(shape, names))) == 1 or (len(stems) == 1 and stems != {""})


def has_numbered_workers(names: list[str]) -> bool:
    return sum(names_one(name, "worker") for name in names) > 1


def _named_as_labels(table: Table, positions: list[int]) -> list[int]:
    kept = [p for p in positions if not _is_other_kind(table.names[p])]
    kept = [p for p in kept if not describes(table.names[p])] or kept
    not_ids = [p for p in kept if rank(table.names[p], "item") is None]
    return not_ids if len(not_ids) > 1 else kept


def _sharing_values(table: Table, tallies: dict[int, Tally], sure: bool) -> set[int]:
    if len(tallies) == 1:
        return set(tallies)
    n_columns_with = Counter(value for own in tallies.values() for value in own)
    shared = {value for value, n_columns in n_columns_with.items() if n_columns > 1}
    are_whole = not any(map(_is_fraction, shared))

    def shares(position: int) -> bool:
        own = tallies[position]
        n_shared = len(shared.intersection(own))
        if len(table[position].values) > MAX_SPELLINGS:
            return False
        if own and not n_shared:
            is_sparse = own.total() < min(_FEW_CELLS, max(len(table[position]), 3))
            return (is_sparse or not shared) if sure else (is_sparse and len(tallies) > 2)
        n_fractions = sum(count for value, count in own.items() if _is_fraction(value))
        is_statistic = are_whole and 3 * n_fractions > own.total() >= _FEW_CELLS
        return not is_statistic and len(own) - n_shared <= max(3, n_shared)

    kept = set(filter(shares, tallies))
    if table.is_survey:  # Q3 may ask anything
        return kept
    # One of a series, such as rater3, may have classes of its own.
    forms = {position: name_form(table.names[position]) for position in tallies}
    series = {form for form, count in Counter(forms.values()).items() if count > 1}
    series &= {forms[position] for position in kept or tallies}
    return kept | {p for p, own in tallies.items() if forms[p] in series and not _is_text(own)}


def _is_fraction(value: Key) -> bool:
    return isinstance(value, Decimal) and value != value.to_integral_value()


def _is_text(own: Tally) -> bool:
    n_letters = sum(len(value) for value in own if isinstance(value, str))
    return len(own) == own.total() > _FEW_CELLS and n_letters > 10 * _FEW_CELLS


def _on_one_long_scale(table: Table, tallies: dict[int, Tally]) -> list[int]:
    """Raters on a scale such as 0 to 100 share their range, but few of their values."""
    numbers = {
        position: sorted(map(float, own))
        for position, own in tallies.items()
        if are_numbers(own) and not counts_rows(table[position])
    }
    if len(numbers) < 2:
        return []
    low, high = np.median([(own[0], own[-1]) for own in numbers.values()], axis=0)
    reach = (high - low) / 2
    near = [p for p, own in numbers.items() if low - reach <= own[0] and own[-1] <= high + reach]
    near = [p for p in near if numbers[p][-1] - numbers[p][0] > reach / 2]
    return near if len(set().union(*(numbers[p] for p in near))) > _SHORT_SCALE else []


def _holds_ids(table: Table, position: int, others: list[int]) -> bool:
    """Under any name, ids differ from row to row and are mostly not among the classes."""
    column = table[position]
    if column.has_repeats() or _is_other_kind(table.names[position]):
        return False
    if len(column.values) > MAX_CLASSES:
        return True
    if column.is_empty().mean() > 0.2 and (position > others[0] or not table.has_header):
        return False
    if table.has_header and are_siblings(table, [position, others[0]]) and len(column) < 10:
        return False
    own = vocabulary(column)
    unshared = own.difference(*(vocabulary(table[other]) for other in others))
    stands_out = len(others) > 1 and table.has_header and are_siblings(table, others)
    stands_out |= len(others) > 1 and unshared == own and not column.is_empty().any()
    return len(unshared) * 2 >= len(own) > 2 or (stands_out and position < others[0])


def _is_other_kind(name: str) -> bool:
    return (
        is_unnamed(name)
        or is_bookkeeping(name)
        or plain(name) in ("label", "text")
        or rank(name, "gold") is not None
    )
