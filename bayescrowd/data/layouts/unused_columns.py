"""The columns that no role takes: a note names them, unless they put the reading in doubt."""

import numpy as np

from bayescrowd.data.layouts.roles import (
    spare_columns,
    warn_of_times,
)
from bayescrowd.data.layouts.wide_columns import label_columns
from bayescrowd.data.names import ROLES, is_unnamed, plain, rank
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import counted, listed, quoted

_UNFINISHED = "rejected|discarded|draft|cancell?ed|skipped|expired"
_QUESTION_NAMES = ("question", "task", "criterion", "aspect", "dimension", "attribute", "variable")


def note_columns(table: Table, item: list[int], worker: int, label: int, options: Options) -> None:
    used = [*item, worker, label]
    if table.has_header and tuple(plain(table.names[p]) for p in used) != ROLES:
        table.ledger.note(
            f"The item is {table.listing(item)}, the worker {table.listing([worker])} and the "
            f"label {table.listing([label])}. Use --item, --worker and --label to change that."
        )
    note_unused(table, used)
    for role, position in (("item", item[0]), ("worker", worker)):
        if getattr(options, role) is None:
            warn_of_times(table, position, role)
    for position, name in enumerate(table.names):
        if position in used:
            continue
        if rank(name, "gold") is not None:
            note_unused_gold(table, position)
        elif options.label is None and (
            rank(name, "label") == 1 or (rank(name, "label") and rank(table.names[label], "label"))
        ):
            table.ledger.note(f"{quoted(name)} could be the label too: choose it with --label.")
        elif plain(name) == "status":
            warn_of_unfinished(table, position)
        elif len(item) == 1 and (_is_question(name) or _may_name_items(name)):
            _check_item_column(table, position, item[0], worker, options)


def note_unused(table: Table, used: list[int]) -> None:
    unused = [
        position
        for position, name in enumerate(table.names)
        if position not in used and not is_unnamed(name) and rank(name, "gold") is None
    ]
    if unused:
        table.ledger.note(
            f"Not used: the {'column' if len(unused) == 1 else 'columns'} "
            f"{table.listing(unused)}.{groups_hint(table)}"
        )


def groups_hint(table: Table) -> str:
    if table.group is not None:
        return ""
    return " To compare groups of items, name their column with --groups."


def note_unused_gold(table: Table, position: int) -> None:
    # It may be there to score the result, which using it would spoil.
    table.ledger.note(
        f"The column {table.listing([position])} is not read as labels. It counts as known "
        "classes only if this table is also given as --gold."
    )


def refuse_unused_workers(
    table: Table, item: list[int], worker: int, label: int, options: Options
) -> None:
    """A wide table may have columns such as `user` and `category` that describe its items."""
    spare = spare_columns(table, [*item, worker, label])
    is_vague = rank(table.names[worker], "worker") == 2 or rank(table.names[label], "label") == 2
    is_told = options.layout or options.worker or options.label or table.among_others
    if is_told or not is_vague or len(spare) < 2 or table.has_repeats(item):
        return
    if len(kept := label_columns(table, [*item, worker, label], options, sure=False)[0]) > 1:
        raise one_row_each(table, kept)


def one_row_each(table: Table, alike: list[int]) -> InputError:
    return InputError(
        f"Each item has one row, and the columns {table.listing(alike)} share their values. If "
        "each is a worker, list them as --worker a,b,c. If each row is one worker's, name its "
        "label with --label, or its questions with --questions."
    )


def refuse_question_column(table: Table, others: list[int], ids: list[int]) -> None:
    """A column that names the question would be read as answers, and the rest as repeats."""
    for position in others:
        name = table.names[position]
        if _is_question(name) and table.has_repeats(ids):
            n_pairs, n_triples = (len(table.ids(p).values) for p in (ids, [*ids, position]))
            if n_triples > n_pairs and 10 * n_triples >= 9 * len(table[position]):
                raise InputError(
                    f"Workers answer an item once for each {quoted(name)}. If that column names "
                    f"the question, use --question-column {quoted(name)}; if it is part of the "
                    "item, add it to --item."
                )


def warn_of_unfinished(table: Table, position: int) -> None:
    if (rows := table[position].matches(_UNFINISHED)).any():
        table.ledger.warn(
            f"Used {counted(int(rows.sum()), 'row')} whose {quoted(table.names[position])} is "
            f"{listed(sorted(table[position][rows].distinct()))}. Remove them if that work "
            "should not count."
        )


def _is_question(name: str) -> bool:
    return plain(name).removesuffix("id") in _QUESTION_NAMES


def _may_name_items(name: str) -> bool:
    return rank(name, "item") is not None or plain(name).removesuffix("id") in ("query", "topic")


def _check_item_column(table: Table, other: int, item: int, worker: int, options: Options) -> None:
    """Warn or refuse if the column `other` tells apart what would count as repeat ratings."""

    def n_distinct(*positions: int) -> int:
        key = np.zeros(len(table[item]), np.int64)
        key += 0 if table.question is None else table.question.codes
        for position in positions:
            key = key * len(table[position].values) + table[position].codes
        return len(np.unique(key))

    n_pairs = n_distinct(item, worker)
    if n_pairs == len(table[item]) or not table[other].has_repeats():  # It may number the rows.
        return
    n_triples = n_distinct(item, worker, other)
    if n_triples == n_pairs:
        return
    both = quoted(f"{table.names[item]},{table.names[other]}")
    is_guess = options.item is None and rank(table.names[item], "item") != 0
    if is_guess and n_triples >= 2 * n_pairs and not _is_question(table.names[other]):
        raise InputError(
            f"With {table.listing([item])} as the item most rows would be repeat ratings, which "
            f"{table.listing([other])} tells apart. Name the item: --item "
            f"{quoted(table.names[other])}, --item {both}, or --item {quoted(table.names[item])} "
            "if they are repeats."
        )
    table.ledger.warn(
        f"Workers label an item once for each {table.listing([other])}, and those count as repeat "
        f"ratings. If they are separate questions, use --question-column "
        f"{quoted(table.names[other])}; if separate items, --item {both}."
    )
