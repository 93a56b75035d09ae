"""One row for each item and one column for each worker, or the other way round."""

from collections import Counter
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa

from bayescrowd.data.answers import NOTHING_TICKED, Answers
from bayescrowd.data.classes import GAP_MARKS, Key, folded
from bayescrowd.data.columns import TEXT, Column, concatenated
from bayescrowd.data.layouts import wide_checks
from bayescrowd.data.layouts.long import groups_hint, note_unused, note_unused_gold
from bayescrowd.data.layouts.roles import Taken, candidates
from bayescrowd.data.limits import MAX_CLASSES, MAX_SPELLINGS
from bayescrowd.data.names import is_bookkeeping, is_unnamed, plain, rank, shape
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed

_SHORT_SCALE = 11


def read(table: Table, options: Options) -> Answers:
    return _read(table, "item", options.item, options)


def read_by_worker(table: Table, options: Options) -> Answers:
    if table.group is not None:
        raise InputError(
            "Each row is a worker, so no column can sort the items. Give --groups a file of "
            "item,group, or give the workers' kinds with --worker-kinds."
        )
    transposed = _read(table, "worker", options.worker, options)
    return Answers(
        transposed.worker, transposed.item, transposed.label, question=transposed.question
    )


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


def _holds_ids(table: Table, position: int, others: list[int]) -> bool:
    """Under any name, ids differ from row to row and are mostly not among the classes."""
    column = table[position]
    if column.has_repeats() or _is_other_kind(table.names[position]):
        return False
    if len(column.values) > MAX_CLASSES:
        return True
    if column.is_empty().mean() > 0.2 and position > others[0]:
        return False
    if table.has_header and are_siblings(table, [position, others[0]]) and len(column) < 10:
        return False
    own = vocabulary(column)
    unshared = own.difference(*(vocabulary(table[other]) for other in others))
    stands_out = len(others) > 1 and table.has_header and are_siblings(table, others)
    stands_out |= len(others) > 1 and unshared == own and not column.is_empty().any()
    return len(unshared) * 2 >= len(own) > 2 or (stands_out and position < others[0])


def label_columns(
    table: Table, taken: Taken, options: Options, *, sure: bool
) -> tuple[list[int], list[int]]:
    """The columns that hold labels, and the others that hold anything.

    A column is set aside for its name, or because the other columns hardly ever give its values.
    If the layout is `sure`, it takes more than a few rows to show that.
    """
    columns = table.everything()
    filled = [p for p, c in enumerate(columns) if p not in taken and not c.is_empty().all()]
    kept = [p for p in filled if not _is_other_kind(table.names[p])]
    kept = [p for p in kept if not wide_checks.describes(table.names[p])] or kept
    if sum(rank(table.names[p], "item") is None for p in kept) > 1:
        kept = [p for p in kept if rank(table.names[p], "item") is None]
    words = {position: vocabulary(columns[position]) for position in kept}
    n_columns_with = Counter(word for own in words.values() for word in own)
    any_shared = max(n_columns_with.values(), default=0) > 1
    shapes = Counter(shape(table.names[position]) for position in kept)

    def belongs(position: int) -> bool:
        name, own = table.names[position], words[position]
        if shapes[shape(name)] > 1 or len(kept) == 1:
            return True
        if len(columns[position].values) > MAX_SPELLINGS:
            return False
        shared = sum(n_columns_with[word] > 1 for word in own)
        if shared == 0 and own:
            few = int((~columns[position].is_empty()).sum()) < 4
            return (few or not any_shared) if sure else (few and len(kept) > 2)
        return len(own) - shared <= max(3, shared)

    raters = _on_one_long_scale(table, words) if options.ordered else []
    kept = [position for position in kept if position in raters or belongs(position)]
    return kept, sorted(set(filled).difference(kept))


def _on_one_long_scale(table: Table, words: dict[int, set[Key]]) -> list[int]:
    """Raters on a scale such as 0 to 100 share their range, but few of their values."""
    numbers = {
        position: sorted(float(word) for word in own)
        for position, own in words.items()
        if own and all(isinstance(word, Decimal) for word in own)
        if not counts_rows(table[position])
    }
    if len(numbers) < 2:
        return []
    low, high = np.median([(own[0], own[-1]) for own in numbers.values()], axis=0)
    reach = (high - low) / 2
    near = [p for p, own in numbers.items() if low - reach <= own[0] and own[-1] <= high + reach]
    near = [p for p in near if numbers[p][-1] - numbers[p][0] > reach / 2]
    return near if len(set().union(*(numbers[p] for p in near))) > _SHORT_SCALE else []


def vocabulary(column: Column) -> set[Key]:
    values = column.values[: 2 * MAX_CLASSES].to_pylist()
    return {folded(value) for value in values if value} - GAP_MARKS


def are_siblings(table: Table, positions: list[int]) -> bool:
    """Whether the columns are named alike, as rater1 and rater2 are."""
    names = [table.names[position] for position in positions]
    stems = {plain(name)[:-1] for name in names}
    return len(set(map(shape, names))) == 1 or (len(stems) == 1 and stems != {""})


def melted(table: Table, rows: Column, positions: list[int], options: Options) -> Answers:
    """An answer for each filled cell, row by row."""
    filled = [np.flatnonzero(~table[p].is_empty()).astype(np.int32) for p in positions]
    label = concatenated([table[p][cells] for p, cells in zip(positions, filled, strict=True)])
    row = np.concatenate(filled)
    column = np.repeat(np.arange(len(positions), dtype=np.int32), [len(cells) for cells in filled])
    worker = Column.of(table.names[position] for position in positions)[column]
    n_empty = int((np.bincount(row, minlength=len(rows)) == 0).sum())
    table.ledger.leave_out("row with no labels", n_empty)
    question = None if table.question is None else table.question[row]
    answers = Answers(rows[row], worker, label, question=question, grouping=table.grouping(rows))
    if options.several == "split" and len(row) < len(rows) * len(positions):
        table.ledger.warn(
            "In a wide table an empty cell means that the worker did not see the item. Write "
            f"{NOTHING_TICKED} where a worker saw it and ticked nothing."
        )
    if len(label.values) > MAX_SPELLINGS:
        return answers
    values = label.values.to_pylist()
    if options.classes is None and not options.missing:
        wide_checks.warn_of_minus_one(table, values)
    gaps = GAP_MARKS if any("+" in value for value in values) else GAP_MARKS | {"-", "--", "—"}
    gaps -= set(map(folded, options.classes or ()))
    is_gap = [folded(value) in gaps for value in values]
    if marks := [value for value, gap in zip(values, is_gap, strict=True) if gap]:
        table.ledger.note(
            f"In a wide table {listed(sorted(marks))} marks a gap. "
            "To keep it as a class, use --classes."
        )
    return answers.without(label.where(is_gap), "cell that marks a gap", table.ledger)


def numbered(n_rows: int, table: Table) -> Column:
    first = 0 if table.in_memory else 1
    return Column(np.arange(n_rows, dtype=np.int32), pa.array(np.arange(n_rows) + first).cast(TEXT))


def chosen_columns(table: Table, taken: list[int], role: str, options: Options) -> list[int]:
    """The columns of labels, with a note of any that were set aside."""
    given = options.worker if role == "worker" else options.item
    if given is not None:
        kept = table.require_all(role, given)
        if role == "worker":
            note_unused(table, [*taken, *kept])
        return kept
    kept, others = label_columns(table, taken, options, sure=True)
    declared = set(map(folded, options.classes or ()))
    for position in [p for p in others if declared and not _is_other_kind(table.names[p])]:
        if vocabulary(table[position]) <= declared and not wide_checks.describes(
            table.names[position]
        ):
            others.remove(position)
            kept.append(position)
    for position in [p for p in others if rank(table.names[p], "gold") is not None]:
        note_unused_gold(table, position)
        others.remove(position)
    if others := [p for p in others if table.names[p] or not counts_rows(table[p])]:
        table.ledger.warn(
            f"Not read as labels: the {'column' if len(others) == 1 else 'columns'} "
            f"{table.listing(others)}. To choose the columns, list them as --{role} a,b,c."
            + (groups_hint(table) if role == "worker" else "")
        )
    if not kept:
        raise InputError(
            f"There are no labels in the columns {table.listing()}. In a wide table each {role} "
            f"has a column: list them as --{role} a,b,c, or name another --layout."
        )
    if role == "worker":
        wide_checks.warn_of_odd_workers(table, kept)
    return kept


def _read(table: Table, role: str, given_ids: str | None, options: Options) -> Answers:
    if options.label is not None:
        raise InputError(
            "--label does not apply to a wide table. Leave it out, or use --layout long."
        )
    other = "worker" if role == "item" else "item"
    n_rows = len(table.everything()[0])
    ids = id_columns(table, role, given_ids)
    positions = chosen_columns(table, ids, other, options)
    ids = [position for position in ids if position not in positions]
    if not ids and table.question is not None:
        raise InputError(f"With a row for each question, each needs its {role}. Use --{role}.")
    rows = table.ids(ids) if ids else numbered(n_rows, table)
    is_plain = bool(ids) and rank(table.names[ids[0]], role) in (0, 1)
    if given_ids is None and not is_plain:
        source = (
            f"named in column {ids[0] + 1}"
            if ids
            else f"numbered from {0 if table.in_memory else 1}"
        )
        table.ledger.note(
            f"Each row is one {role}, {source}, and each column one {other}: "
            f"{listed((table.names[p] for p in positions), 5)}. If it is the other way round, "
            f"use --layout {'wide-by-worker' if role == 'item' else 'wide'}."
        )
    return replace(melted(table, rows, positions, options), items_are_numbered=not ids)


def _is_other_kind(name: str) -> bool:
    return (
        is_unnamed(name)
        or is_bookkeeping(name)
        or plain(name) in ("label", "text")
        or rank(name, "gold") is not None
    )


def counts_rows(column: Column) -> bool:
    if len(column.values) != len(column):
        return False
    first = column.at(0) if len(column) else ""
    if first not in ("0", "1"):
        return False
    counting = pa.array(np.arange(len(column)) + int(first)).cast(TEXT)
    return column.values.take(column.codes).equals(counting)
