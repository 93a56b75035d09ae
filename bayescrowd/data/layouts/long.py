"""One row for each label."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bayescrowd.data.answers import EACH_FILE, Answers, combined, stacked
from bayescrowd.data.assembly import no_labels
from bayescrowd.data.columns import Column
from bayescrowd.data.containers.json_text import table_from_records
from bayescrowd.data.layouts import listed_answers
from bayescrowd.data.layouts.class_columns import with_class_columns
from bayescrowd.data.layouts.grouping import named_positions
from bayescrowd.data.layouts.roles import (
    candidates,
    find_item,
    find_role,
    spare_columns,
    undecided,
)
from bayescrowd.data.layouts.row_keys import keys_hint, row_keys
from bayescrowd.data.layouts.unused_columns import (
    note_columns,
    note_unused,
    refuse_question_column,
    refuse_unused_workers,
    warn_of_unfinished,
)
from bayescrowd.data.layouts.wide_columns import id_columns, label_columns
from bayescrowd.data.names import is_bookkeeping, is_unnamed, plain, rank, words
from bayescrowd.data.options import Options
from bayescrowd.data.question_names import by_name, is_remark, note_set_aside
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError

_ABOUT_THE_WORK = re.compile("(uu)?id|url|email|ip|time(stamp)?|date|duration|seconds|secs|ms|at")


def no_workers(cause: str, hint: str = "") -> InputError:
    return InputError(
        f"{cause} Worker ids are needed, since the model learns how reliable each worker is. "
        "Name their column with --worker, export the labels again with the annotator's id, or "
        f"give one file for each worker.{hint}"
    )


def no_worker_column(table: Table, options: Options) -> InputError:
    """The wide layout is offered only where it could be right."""
    cause = f"None of the columns {table.listing()} names the worker."
    if keys := row_keys(table):
        return no_workers(cause, f" {keys_hint(table, keys)}")
    alike, _ = label_columns(table, id_columns(table, "item", options.item), options, sure=False)
    if len(alike) < 2:
        return no_workers(cause)
    flag = "--questions" if options.has_question_columns else options.label and "--label"
    first = f"leave out {flag} and " if flag else ""
    return no_workers(cause, f" If each column is a worker, {first}use --layout wide.")


def read(table: Table, options: Options) -> Answers:
    if options.worker == EACH_FILE and not table.has(EACH_FILE):
        stem = Column.repeated(table.stem, len(table[0]))
        table = table.with_column(len(table.names), EACH_FILE, stem)
    is_inner_key = options.worker is not None and not table.has(options.worker)
    if is_inner_key and (found := listed_answers.find(table, None, options)) is not None:
        return _from_listed(table, found, options)
    worker = find_role(table, "worker", options.worker, _named(table, options))
    if worker is None and not options.has_question_columns and (pairs := numbered_pairs(table)):
        return _from_pairs(table, pairs, options)
    _preload(table, worker, options)
    if (found := listed_answers.find(table, worker, options)) is not None:
        return _from_listed(table, found, options)
    taken = [worker, *named_positions(table, options.item)]
    if (joined := with_class_columns(table, taken, options)) is not None:
        table = joined
        worker = find_role(table, "worker", options.worker, _named(table, options))
    return _from_rows(table, worker, options)


def _preload(table: Table, worker: int | None, options: Options) -> None:
    """Read the likely columns at once, since each pass parses the whole file."""
    if worker is None:
        return
    item = named_positions(table, options.item) or candidates(table, "item")
    if options.has_question_columns:
        names = options.questions or filter(_may_be_question, table.names)
        label = [table.find(name) for name in names]
    else:
        label = named_positions(table, options.label) or [*candidates(table, "label")]
    table.load(worker, *item, *label, *(() if item and label else spare_columns(table, ())))


def _from_rows(table: Table, worker: int | None, options: Options) -> Answers:
    if options.has_question_columns:
        return _from_questions(table, worker, options)
    item, worker, label = _columns(table, worker, options)
    table.load(*item, worker, label)
    ids = table.ids(item)
    who = Column.repeated(table.stem, len(ids)) if worker is None else table[worker]
    if worker is not None:
        refuse_unused_workers(table, item, worker, label, options)
        note_columns(table, item, worker, label, options)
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
        raise no_worker_column(table, options)
    item = find_item(table, options.item, [worker, *given])
    if not item:
        index = [p for p, name in enumerate(table.names) if is_unnamed(name)][:1]
        item = [_only(table, "item", spare_columns(table, [worker, *given]) or index)]
    if worker in item or any(p is not None and p in (worker, *item) for p in given):
        raise InputError("--item, --worker and --questions must name different columns.")
    others = [p for p in range(len(table.names)) if p not in (worker, *item)]
    refuse_question_column(table, others, [*item, *([] if worker is None else [worker])])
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
            warn_of_unfinished(table, position)
    who = Column.repeated(table.stem, len(ids)) if worker is None else table[worker]
    rows = Answers(ids, who, ids, grouping=table.grouping(ids), worker_is_file=worker is None)
    return stacked({name: replace(rows, label=table[p]) for name, p in positions.items()}, options)


def _may_be_question(name: str) -> bool:
    """By its name alone. The values are looked at once all the files are read."""
    parts = words(name)
    is_gold = rank(name, "gold") is not None or not {"gold", "truth"}.isdisjoint(parts)
    is_aside = is_unnamed(name) or is_bookkeeping(name) or is_remark(name)
    return not (is_gold or is_aside or _ABOUT_THE_WORK.fullmatch("".join(parts[-1:])))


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
        raise no_worker_column(table, options)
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


def _from_listed(table: Table, found: listed_answers.Listed, options: Options) -> Answers:
    item_of_row = _record_ids(table, found.positions, options)

    def rows() -> Iterator[dict[str, Any]]:
        for item, entries in zip(item_of_row.tolist(), found.entries, strict=True):
            table.ledger.leave_out("item with no labels", not entries)
            yield from ({**entry, "item": item} for entry in entries)

    def inner(name: str | None) -> str | None:
        return None if name is None or table.find(name) in found.positions else name

    unnested = table_from_records(rows(), table.ledger)
    if not unnested.names:
        raise no_labels(table.ledger)
    told = replace(options, item="item", worker=inner(options.worker), label=inner(options.label))
    answers = _from_rows(unnested, find_role(unnested, "worker", told.worker), told)
    if table.question is not None:  # it names whole rows, which are gone
        answers = replace(answers, question=None)
    return replace(answers, grouping=table.grouping(item_of_row))


def _record_ids(table: Table, taken: list[int], options: Options) -> Column:
    """The key that a record is filed under is surer than a field such as its text."""
    keys = [p for p, name in enumerate(table.names) if not name and not table[p].has_repeats()]
    named = [p for p in candidates(table, "item", taken) if not table[p].has_repeats()]
    is_id = [
        rank(table.names[p], "item") != 2 or plain(table.names[p]).endswith("id") for p in named
    ]
    if options.item is None and keys and not any(is_id):
        note_unused(table, taken)
        return table[keys[0]]
    return _item_of_row(table, taken, options)
