"""One row for each item and one column for each worker, or the other way round."""

from itertools import pairwise

import numpy as np

from bayescrowd.data.classes import GAP_MARKS, folded
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import NOTHING_TICKED, Answers, Format, Found, Part
from bayescrowd.reading.columns import Column, concatenated
from bayescrowd.reading.limits import MAX_SPELLINGS
from bayescrowd.reading.names import Rank, is_id, names_one, rank
from bayescrowd.reading.options import Options, Unclear, with_commas
from bayescrowd.reading.own_tables import long, roles, vocabulary
from bayescrowd.reading.own_tables.panel import Panel, find_panel, has_numbered_workers, row_ids
from bayescrowd.reading.own_tables.vocabulary import tally
from bayescrowd.reading.question_content import holds_classes
from bayescrowd.reading.rules import RARE
from bayescrowd.reading.table import Table
from bayescrowd.text import listed, quoted

_ADDRESS = r"([^@\s]+@[^@\s]+\.\w+)?"


def read(table: Table, options: Options) -> Found:
    if table.made_long:
        return long.read(table, Options())
    ids = row_ids(table, "item", options)
    panel = _panel(table, ids, "worker", options)
    if ids:
        others = roles.free(table, options, [*ids, *panel])
        roles.refuse_false_repeats(table, ids, None, others, options)
    is_open = options.worker is None and not options.layout
    is_open = is_open and not has_numbered_workers(table, list(panel))
    return Found.only(
        "label",
        melted(table, _rows(table, ids), panel, options),
        item_name=roles.flag(table, ids) if ids else "",
        items_are_numbered=not ids,
        facts={"columns": Column.of(panel.values())} if is_open and table.stem else {},
    )


def read_by_worker(table: Table, options: Options) -> Found:
    if table.made_long:
        return long.read(table, Options())
    if options.group is not None:
        raise InputError(
            "Each row is a worker, so no column can sort the items. Give --groups a file of "
            "item,group, or give the workers' kinds with --worker-kinds."
        )
    ids = _respondent(table, options) if table.is_survey and options.worker is None else []
    ids = ids or row_ids(table, "worker", options)
    found = melted(table, _rows(table, ids), _panel(table, ids, "item", options), options)
    return Found.only("label", found._replace(item=found.worker, worker=found.item))


def _respondent(table: Table, options: Options) -> list[int]:
    """A column named as the worker, or of addresses or ids, that names everyone who answered."""
    free = roles.filled(table, roles.free(table, options))
    addresses = [p for p in free if table[p].matches(_ADDRESS).all()]
    ids = [p for p, name in enumerate(table.names) if is_id(name) and not table[p].has_repeats()]
    found = [*roles.named(table, "worker", free), *addresses, *ids]
    asked = [~table[p].is_empty() for p in roles.spare(table, free) if p not in found]
    answered = np.any([own for own in asked if not own.all()] or asked, axis=0)
    return [p for p in found if not (table[p].is_empty() & answered).any()][:1]


def _rows(table: Table, ids: list[int]) -> Column:
    return table.ids(ids) if ids else table.numbered(len(table.everything()[0]))


def _panel(table: Table, ids: list[int], role: str, options: Options) -> Panel:
    """The columns of labels, with a note of how the table was understood."""
    if options.label is not None or options.has_question_columns:
        raise InputError(
            "--label and --questions do not apply to a wide table, whose columns are no questions. "
            "Leave them out, use --layout long, or name each row's question with --question-column."
        )
    panel, other = find_panel(table, ids, role, options), "item" if role == "worker" else "worker"
    if not ids and options.question_column is not None:
        raise InputError(f"With a row for each question, each needs its {other}. Use --{other}.")
    unused = roles.filled(table, roles.free(table, options, [*ids, *panel]))
    if getattr(options, role) is None:
        _refuse_misplaced_header(table, ids, panel, role)
        likely = [p for p in roles.spare(table, unused) if holds_classes(table[p])]
        if len(panel) == 1 and not ids and len(unused) > 1:
            raise InputError(
                f"Only {table.listing(panel)} holds labels, so the table does not look wide. Leave "
                "out --layout, and name the columns with --item, --worker and --label."
            )
        if likely:
            table.ledger.warn(
                f"Not read as labels: the {'column' if len(likely) == 1 else 'columns'} "
                f"{table.listing(likely)}. To choose the columns, list them as --{role} a,b,c."
            )
        unused = [position for position in unused if position not in likely]
    roles.note_unused(table, unused, options)
    if (
        not ids
        or rank(table.names[ids[0]], other) > Rank.USUAL
        or len(table.names) > len(panel) + 1
    ):
        source = f"numbered from {int(not table.in_memory)}"
        source = (
            f"named in {table.listing(ids) if table.names[ids[0]] else 'the first column'}"
            if ids
            else source
        )
        table.ledger.note(
            f"Each row is one {other}, {source}, and each column one {role}: "
            f"{listed(panel.values(), 20)}."
        )
    return panel


def _refuse_misplaced_header(table: Table, ids: list[int], panel: Panel, role: str) -> None:
    """A header that is a row of labels, or a first row that is a header."""
    some, names = list(panel)[:200], set(map(folded, panel.values()))
    if not table.has_header or table.in_memory or len(table[some[0]]) < 4:
        return
    below = set().union(*(tally(table[position][1:]) for position in some))
    first = [value for position in some for value in tally(table[position][:1])]
    is_counting = len(names) > 3 and vocabulary.are_numbers(names)
    if not ids and not is_counting and names <= below:
        raise Unclear(
            f"The first row, {listed(panel.values(), 5)}, looks like labels. If it is, add a "
            f"header above it. But it may name the {role}s.",
            [{role: with_commas(panel.values())}],
        )
    if len(first) > 1 and vocabulary.are_numbers(below) and all(isinstance(v, str) for v in first):
        raise Unclear(
            f"The row under the header has text, such as {quoted(first[0])}, where all the others "
            "have numbers. If it is part of the header, remove it. But it may hold labels.",
            [{role: with_commas(panel.values())}],
        )


def melted(table: Table, rows: Column, panel: Panel, options: Options) -> Answers:
    """An answer for each filled cell, and a mark for each row that has none."""
    cells = [np.flatnonzero(~table[position].is_empty()).astype(np.int32) for position in panel]
    n_cells, n_possible = sum(map(len, cells)), len(rows) * len(panel)
    empty = np.flatnonzero(np.bincount(np.concatenate(cells), minlength=len(rows)) == 0)
    row = np.concatenate([*cells, empty.astype(np.int32)])
    columns = [table[position][own] for position, own in zip(panel, cells, strict=True)]
    label = concatenated([*columns, Column.repeated("", len(empty))])
    column = np.repeat(np.arange(len(panel) + 1, dtype=np.int32), [*map(len, cells), len(empty)])
    if options.several == "split" and n_cells < n_possible:
        table.ledger.warn(
            "In a wide table an empty cell means that the worker did not see the item. Write "
            f"{NOTHING_TICKED} where a worker saw it and ticked nothing."
        )
    reasons = {"row with no labels": column == len(panel)}
    if len(label.values) <= MAX_SPELLINGS:
        reasons["cell that marks a gap"] = _gaps(table, label, options)
        is_full = n_cells >= (1 - RARE) * n_possible or not table.has_header
        if is_full and options.classes is None and not options.missing:
            _refuse_gap_code(table, label, len(panel))
    worker = Column.of([*panel.values(), ""])[column]
    return Answers(rows[row], worker, label, row=row).marking(reasons)


def _gaps(table: Table, label: Column, options: Options) -> np.ndarray:
    values = label.values.to_pylist()
    gaps = GAP_MARKS if any("+" in value for value in values) else GAP_MARKS | {"-", "--", "—"}
    gaps -= set(map(folded, options.classes or ()))
    if marks := [value for value in values if folded(value) in gaps]:
        table.ledger.note(
            f"In a wide table {listed(sorted(marks))} marks a gap. "
            "To keep it as a class, use --classes."
        )
    return label.where([value in marks for value in values])


def _refuse_gap_code(table: Table, label: Column, n_columns: int) -> None:
    counts = tally(label)
    if (code := vocabulary.gap_code(counts, n_columns, not table.has_header)) is not None:
        spelled = {folded(text): text for text in label.distinct()}
        classes = sorted(counts, key=float if vocabulary.are_numbers(counts) else str)
        raise Unclear(
            f"{code} fills {counts[code] / counts.total():.0%} of the cells, and lies apart from "
            "the other labels. It may mean no answer, or be a class.",
            [
                {"missing": str(code)},
                {"classes": with_commas(spelled.get(c, str(c)) for c in classes)},
            ],
        )


def _refuse_copies_of_a_form(parts: list[Part], options: Options, ledger: Ledger) -> list[Part]:
    """Batches differ in their items, and teams in their workers. Copies of one form do neither."""
    for first, second in pairwise(part for part in parts if part.facts):
        items, others = (set(part.answers.item.distinct()) for part in (first, second))
        columns, also = (part.facts["columns"].distinct() for part in (first, second))
        is_shared = 2 * len(items & others) > min(len(items), len(others))
        is_shared = items == others if first.items_are_numbered else is_shared
        if names_one(first.stem, "worker") or (
            is_shared and 2 * len({*columns} & {*also}) > len(columns)
        ):
            choices = [{"label": columns[0]}, {"questions": with_commas(columns)}]
            raise Unclear(
                f"The files have the same items and columns, {listed(columns)}. Each file may be "
                "one worker's and each column a question, or each column may be a worker.",
                [*choices * (not first.items_are_numbered), {"layout": "wide"}],
            )
    return parts


WIDE = Format("wide", read, reconcile=_refuse_copies_of_a_form, is_own=True)
BY_WORKER = Format("wide-by-worker", read_by_worker, is_own=True)
