"""One row for each item and one column for each worker, or the other way round."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from bayescrowd.data.answers import NOTHING_TICKED, Answers
from bayescrowd.data.classes import GAP_MARKS, folded
from bayescrowd.data.columns import TEXT, Column, concatenated
from bayescrowd.data.layouts import headings, strays, summaries, surveys, wide_checks
from bayescrowd.data.layouts.roles import warn_of_times
from bayescrowd.data.layouts.unused_columns import groups_hint, note_unused, note_unused_gold
from bayescrowd.data.layouts.wide_columns import id_columns, label_columns
from bayescrowd.data.layouts.wide_values import counts_rows, tally
from bayescrowd.data.limits import MAX_SPELLINGS
from bayescrowd.data.names import plain, rank
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed


def read(table: Table, options: Options) -> Answers:
    _refuse_label(options)
    if same := headings.under_one_heading(table, options.worker):
        if options.worker is None:
            headings.warn_of_one_heading(table, same)
        table, positions = headings.told_apart(table, same), same
        ids = id_columns(table, "item", options.item)
        note_unused(table, [*ids, *positions])
    else:
        ids = id_columns(table, "item", options.item)
        positions = chosen_columns(table, ids, "worker", options)
        if options.worker is None:
            _refuse_lone_column(table, ids, positions)
            strays.check_workers(table, positions, options)
            wide_checks.warn_of_header(table, positions, has_ids=bool(ids))
    return _read(table, "item", ids, positions, options)


def read_by_worker(table: Table, options: Options) -> Answers:
    _refuse_label(options)
    if table.group is not None:
        raise InputError(
            "Each row is a worker, so no column can sort the items. Give --groups a file of "
            "item,group, or give the workers' kinds with --worker-kinds."
        )
    if surveys.has_times(table):
        table, ids = surveys.responses(table, options.worker, options.item)
    else:
        ids = id_columns(table, "worker", options.worker)
    transposed = _read(table, "worker", ids, chosen_columns(table, ids, "item", options), options)
    return Answers(
        transposed.worker, transposed.item, transposed.label, question=transposed.question
    )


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
        has_gaps = 10 * len(row) < 9 * len(rows) * len(positions)
        wide_checks.warn_of_gap_code(table, tally(label), len(positions), has_gaps)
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
    alike, others = label_columns(table, taken, options, sure=True)
    if not alike:
        raise InputError(
            f"There are no labels in the columns {table.listing()}. In a wide table each {role} "
            f"has a column: list them as --{role} a,b,c, or name another --layout."
        )
    # Items may well differ in their classes, but a survey's questions may not be items at all.
    is_one_set = role == "worker" or table.is_survey
    kept = strays.with_one_set(table, alike, role, options) if is_one_set else alike
    others = sorted({*others, *alike}.difference(kept))
    for position in [p for p in others if rank(table.names[p], "gold") is not None]:
        note_unused_gold(table, position)
        others.remove(position)
    if others := [p for p in others if table.names[p] or not counts_rows(table[p])]:
        table.ledger.warn(
            f"Not read as labels: the {'column' if len(others) == 1 else 'columns'} "
            f"{table.listing(others)}. To choose the columns, list them as --{role} a,b,c."
            + (groups_hint(table) if role == "worker" else "")
        )
    headings.warn_of_repeated(table, kept, role)
    if role == "worker":
        wide_checks.warn_of_odd_workers(table, kept)
        summaries.warn_of_summary(table, kept)
    else:
        wide_checks.warn_of_constant_items(table, kept)
    return kept


def _refuse_lone_column(table: Table, ids: list[int], positions: list[int]) -> None:
    if len(positions) == 1 and not ids and len(table.names) > 2:
        raise InputError(
            f"Only {table.listing(positions)} holds labels, so the table does not look wide. Leave "
            "out --layout, and name the columns with --item, --worker and --label."
        )


def _refuse_label(options: Options) -> None:
    if options.label is not None:
        raise InputError(
            "--label does not apply to a wide table. Leave it out, or use --layout long."
        )


def _read(
    table: Table, role: str, ids: list[int], positions: list[int], options: Options
) -> Answers:
    """`role` is what each row is."""
    ids = [position for position in ids if position not in positions]
    if not ids and table.question is not None:
        raise InputError(f"With a row for each question, each needs its {role}. Use --{role}.")
    rows = table.ids(ids) if ids else numbered(len(table.everything()[0]), table)
    if getattr(options, role) is None:
        _note_rows(table, role, ids, positions)
    return replace(melted(table, rows, positions, options), items_are_numbered=not ids)


def _note_rows(table: Table, role: str, ids: list[int], positions: list[int]) -> None:
    """Say what was taken for the rows' ids, unless their heading says so."""
    if ids:
        warn_of_times(table, ids[0], role)
    if ids and role == "item" and plain(table.names[ids[0]]) != "item":
        _check_repeated_ids(table, ids[0], positions)
    if ids and rank(table.names[ids[0]], role) in (0, 1):
        return
    source = (
        f"named in column {ids[0] + 1}" if ids else f"numbered from {0 if table.in_memory else 1}"
    )
    other, transposed = ("worker", "wide-by-worker") if role == "item" else ("item", "wide")
    if table.is_survey:
        source = f"named in {table.listing(ids)}" if ids else source
        remedy = "If a column names the workers, give it as --worker."
    else:
        remedy = f"If it is the other way round, use --layout {transposed}."
    table.ledger.note(
        f"Each row is one {role}, {source}, and each column one {other}: "
        f"{listed((table.names[p] for p in positions), 5)}. {remedy}"
    )


def _check_repeated_ids(table: Table, position: int, labels: list[int]) -> None:
    """A heading such as `task` or `document` may stand above a group of items."""
    column = table[position]
    if 2 * len(column.values) > len(column) or not table.has_repeats([position]):
        return
    name = table.listing([position])
    others = [p for p, own in enumerate(table.everything()) if len(own.values) == len(column)]
    if others := [p for p in others if p not in labels and table.names[p]]:
        raise InputError(
            f"With {name} as the item most rows would be repeat ratings. Name the item: one of "
            f"{table.listing(others)} with --item, or --item {name} if they are repeats."
        )
    table.ledger.warn(
        f"Most rows share their {name} with another, and count as repeat ratings. If each row is "
        f"an item, add a column of ids and name it with --item; if not, use --item {name}."
    )
