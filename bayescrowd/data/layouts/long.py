"""One row for each label."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from bayescrowd.data.answers import Answers, combined, stacked
from bayescrowd.data.columns import Column
from bayescrowd.data.containers.json_text import table_from_records
from bayescrowd.data.layouts.roles import find_item, find_role, spare_columns, undecided
from bayescrowd.data.names import ROLES, is_bookkeeping, is_unnamed, plain, rank, with_role, words
from bayescrowd.data.nested import first_value, lists, objects
from bayescrowd.data.options import Options
from bayescrowd.data.question_names import by_name, is_remark, note_set_aside
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import counted, listed, quoted

_MOST_FIELDS = 50
_UNFINISHED = "rejected|discarded|draft|cancell?ed|skipped|expired"
_ABOUT_THE_WORK = re.compile("(uu)?id|url|email|ip|time(stamp)?|date|duration|seconds|secs|ms|at")
_QUESTION_NAMES = ("question", "task", "criterion", "aspect", "dimension", "attribute", "variable")


def no_workers(cause: str) -> InputError:
    return InputError(
        f"{cause} Worker ids are needed, since the model learns how reliable each worker is. "
        "Name their column with --worker, export the labels again with the annotator's id, or "
        "give one file for each worker. If each column is a worker, use --layout wide."
    )


def read(table: Table, options: Options) -> Answers:
    worker = find_role(table, "worker", options.worker, _named(table, options))
    if worker is None:
        if not options.has_question_columns and (pairs := numbered_pairs(table)):
            return _from_pairs(table, pairs, options)
        if (position := nested_answers(table)) is not None:
            item_of_row = _item_of_row(table, [position], options)
            answers = read(_unnested(table, position, item_of_row, options), options)
            if table.question is not None:  # it names whole rows, which are gone
                answers = replace(answers, question=None)
            return replace(answers, grouping=table.grouping(item_of_row))
    if options.has_question_columns:
        return _from_questions(table, worker, options)
    item, worker, label = _columns(table, worker, options)
    table.load(*item, worker, label)
    ids = table.ids(item)
    who = Column.repeated(table.stem, len(ids)) if worker is None else table[worker]
    if worker is not None:
        _note_columns(table, item, worker, label, options)
    elif table.has_repeats(item):
        raise no_workers("There is no worker column, and some items have several rows.")
    else:
        note_unused(table, [*item, label])
    answers = Answers(ids, who, table[label], question=table.question)
    answers = replace(answers, grouping=table.grouping(ids), worker_is_file=worker is None)
    return stacked({table.names[label]: answers}, options)


def _from_questions(table: Table, worker: int | None, options: Options) -> Answers:
    """One row for each item and worker, and a column for each question."""
    given = [table.find(name) for name in options.questions or ()]
    if worker is None and not (table.among_others and table.stem):
        raise no_workers(f"None of the columns {table.listing()} names the worker.")
    item = find_item(table, options.item, [worker, *given])
    if not item:
        index = [p for p, name in enumerate(table.names) if is_unnamed(name)][:1]
        item = [_only(table, "item", spare_columns(table, [worker, *given]) or index)]
    if worker in item or any(p is not None and p in (worker, *item) for p in given):
        raise InputError("--item, --worker and --questions must name different columns.")
    others = [p for p in range(len(table.names)) if p not in (worker, *item)]
    _refuse_question_column(table, others, [*item, *([] if worker is None else [worker])])
    names = [table.names[position] for position in others]
    if options.questions:
        chosen = by_name(names, options.questions, table.ledger, table.among_others)
    else:
        chosen = {name: name for name in names if _may_be_question(name)}
        note_set_aside([n for n in names if n not in chosen and not is_unnamed(n)], table.ledger)
    if not chosen:
        raise InputError(
            f"None of the columns {table.listing()} holds answers. List the questions' columns "
            "as --questions a,b,c."
        )
    positions = {name: table.require("questions", column) for name, column in chosen.items()}
    table.load(*item, worker, *positions.values())
    ids = table.ids(item)
    if worker is None and ids.has_repeats():
        raise no_workers("There is no worker column, and some items have several rows.")
    if options.questions:
        note_unused(table, [p for p in (*item, worker, *positions.values()) if p is not None])
    if options.item is None and plain(table.names[item[0]]) != "item":
        table.ledger.note(f"The item is {table.listing(item)}. Use --item to change that.")
    for position in others:
        if plain(table.names[position]) == "status" and position not in positions.values():
            _warn_of_unfinished(table, position)
    who = Column.repeated(table.stem, len(ids)) if worker is None else table[worker]
    rows = Answers(ids, who, ids, grouping=table.grouping(ids), worker_is_file=worker is None)
    return stacked({name: replace(rows, label=table[p]) for name, p in positions.items()}, options)


def _may_be_question(name: str) -> bool:
    """By its name alone. The values are looked at once all the files are read."""
    parts = words(name)
    is_gold = rank(name, "gold") is not None or not {"gold", "truth"}.isdisjoint(parts)
    is_aside = is_unnamed(name) or is_bookkeeping(name) or is_remark(name)
    return not (is_gold or is_aside or _ABOUT_THE_WORK.fullmatch("".join(parts[-1:])))


def _refuse_question_column(table: Table, others: list[int], ids: list[int]) -> None:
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


def _warn_of_unfinished(table: Table, position: int) -> None:
    if (rows := table[position].matches(_UNFINISHED)).any():
        table.ledger.warn(
            f"Used {counted(int(rows.sum()), 'row')} whose {quoted(table.names[position])} is "
            f"{listed(sorted(table[position][rows].distinct()))}. Remove them if that work "
            "should not count."
        )


def numbered_pairs(table: Table) -> list[tuple[int, int]]:
    """Columns such as worker_1, label_1, worker_2, label_2."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for position, name in enumerate(table.names):
        if match := re.fullmatch(r"(\D+)(\d+)(\D*)", plain(name)):
            for role in ("worker", "label"):
                if rank(match[1] + match[3], role) is not None or (
                    role == "label" and rank(match[3], role) is not None
                ):
                    found[match[2]][role] = position
    pairs = [(roles["worker"], roles["label"]) for roles in found.values() if len(roles) == 2]
    return pairs if len(pairs) == len(found) > 1 else []


def nested_answers(table: Table) -> int | None:
    """A column that lists each item's answers, as objects with a worker in them."""
    if len(table.names) > _MOST_FIELDS:
        return None
    for position, column in enumerate(table.everything()):
        value = first_value(column)
        entry = value[0] if isinstance(value, list) and value else None
        if isinstance(entry, dict) and with_role([str(key) for key in entry], "worker"):
            return position
    return None


def _named(table: Table, options: Options) -> list[int | None]:
    questions = options.questions if options.has_question_columns else None
    return [table.find(name) for name in (*options.named_columns, *(questions or ()))]


def _columns(
    table: Table, worker: int | None, options: Options
) -> tuple[list[int], int | None, int]:
    named = _named(table, options)
    label = find_role(table, "label", options.label, [worker, *named])
    item = find_item(table, options.item, [worker, label, *named])
    spare = spare_columns(table, [worker, label, *item])
    is_settled = options.layout == "long" or not table.has_header or len(options.named_columns) > 1
    n_unknown = [item or None, worker, label].count(None)
    if worker is None and is_settled and len(spare) == n_unknown:
        item = item or [spare.pop(0)]
        worker = spare.pop(0)
    if worker is None and not (table.among_others and table.stem):
        raise no_workers(f"None of the columns {table.listing()} names the worker.")
    if len(spare) > 1 and (label is None or not item):
        table.load(*spare)
        spare = [position for position in spare if not table[position].is_empty().all()]
    if not item:
        index = [p for p, name in enumerate(table.names) if is_unnamed(name)]
        if not spare and index and (worker is None or table[index[0]].has_repeats()):
            spare = index[:1]
        if label is None and len(spare) == 2 and options.layout == "long":
            label = spare.pop()
        item = [_only(table, "item", spare)]
        spare = []
    if label is None:
        label = _only(table, "label", [p for p in spare if rank(table.names[p], "item") is None])
    if len({worker, label, *item}) < len(item) + 2:
        raise InputError("--item, --worker and --label must name different columns.")
    is_vague = options.item is None and plain(table.names[item[0]]) in ("id", "uuid")
    if is_vague and worker is not None and spare and spare != [label]:
        table.load(*item, worker, label, *spare)
        shared = [p for p in spare if p != label and table[p].has_repeats()]
        if shared and not table[item[0]].has_repeats():  # it may number the rows
            raise undecided(table, "item", item + shared)
    return item, worker, label


def _only(table: Table, role: str, spare: list[int]) -> int:
    if len(spare) > 1:
        raise undecided(table, role, spare)
    if not spare:
        raise InputError(
            f"None of the columns {table.listing()} holds the {role}. Each row needs an item, "
            f"a worker and a label: add the column, or name it with --{role}."
        )
    return spare[0]


def _note_columns(table: Table, item: list[int], worker: int, label: int, options: Options) -> None:
    used = [*item, worker, label]
    if table.has_header and tuple(plain(table.names[p]) for p in used) != ROLES:
        table.ledger.note(
            f"The item is {table.listing(item)}, the worker {table.listing([worker])} and the "
            f"label {table.listing([label])}. Use --item, --worker and --label to change that."
        )
    note_unused(table, used)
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
            _warn_of_unfinished(table, position)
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


def _item_of_row(table: Table, taken: list[int], options: Options) -> Column:
    item = find_item(table, options.item, taken)
    item = item or [_only(table, "item", spare_columns(table, taken))]
    note_unused(table, [*item, *taken])
    return table.ids(item)


def _from_pairs(table: Table, pairs: list[tuple[int, int]], options: Options) -> Answers:
    taken = [position for pair in pairs for position in pair]
    table.load(*taken)
    item = _item_of_row(table, taken, options)
    answers = combined(
        [Answers(item, table[w], table[c], question=table.question) for w, c in pairs]
    )
    table.ledger.note(f"Each row holds {len(pairs)} pairs of worker and label.")
    answers = replace(answers, grouping=table.grouping(item))
    return answers.rows(~(answers.worker.is_empty() & answers.label.is_empty()))


def _unnested(table: Table, position: int, item_of_row: Column, options: Options) -> Table:
    name = table.names[position]
    items = item_of_row.tolist()
    cells = [objects(cell, name) for cell in lists(table[position], name)]
    table.ledger.leave_out("item with no labels", sum(not cell for cell in cells))
    key = options.item or "item"
    rows = ({**row, key: item} for item, cell in zip(items, cells, strict=True) for row in cell)
    return table_from_records(rows, table.ledger)
