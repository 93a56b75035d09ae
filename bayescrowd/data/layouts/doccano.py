"""doccano's export: a file for each member of the project, named after the member."""

import json
from dataclasses import replace

from bayescrowd.data.answers import Answers, stacked
from bayescrowd.data.columns import Column
from bayescrowd.data.layouts.exports import item_ids
from bayescrowd.data.names import with_role
from bayescrowd.data.nested import first_value
from bayescrowd.data.options import Options
from bayescrowd.data.question_names import by_name
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError

_LABEL = ("label", "cats")


def recognises(table: Table) -> bool:
    position = table.find(*_LABEL)
    if position is None or not table.has("id") or with_role(table.names, "worker"):
        return False
    if "Comments" in table.names and table.find("text", "data", "filename") is not None:
        return True
    value = first_value(table[position])
    if isinstance(value, list):
        return not (value and isinstance(value[0], dict))
    return table[position].distinct() == ["[]"]


def read(table: Table, options: Options) -> Answers:
    item = item_ids(table, options, "id")
    if options.has_question_columns and options.questions:
        chosen = by_name(table.names, options.questions, table.ledger)
    else:
        position = table.require("label", *([options.label] if options.label else _LABEL))
        chosen = {table.names[position]: table.names[position]}
    worker = _workers(table, len(item), options)

    def answers(name: str) -> Answers:
        label = table[table.require("label", name)]
        if table.guarded:  # the CSV export joins several labels with #
            label = label.map(_split_at_hashes)
        found = Answers(item, worker, label, question=table.question)
        return _without_idle(found, table) if options.several == "split" else found

    found = stacked({name: answers(own) for name, own in chosen.items()}, options)
    return replace(found, grouping=table.grouping(item), worker_is_file=options.worker is None)


def _without_idle(answers: Answers, table: Table) -> Answers:
    """Every member's file lists every document, whether or not they opened it."""
    empty = answers.label.matches(r"(\[\])?")
    if empty.all():
        return answers.without(empty, "member who labelled nothing", table.ledger)
    if empty.any():
        table.ledger.warn(
            "An empty list ticks nothing, but doccano also writes one for a document that the "
            "member never opened. If work is unfinished, export only the approved documents."
        )
    return answers


def _workers(table: Table, n_rows: int, options: Options) -> Column:
    if options.worker is not None:
        return table[table.require("worker", options.worker)]
    if table.stem == "all" or not table.stem or not (table.among_others or options.layout):
        raise InputError(
            "One doccano file does not say who gave each label, and worker ids are needed. Export "
            'a project that does not have "Share annotations across all users" on, and give the '
            "whole zip, or all the members' files, without all.jsonl."
        )
    return Column.repeated(table.stem, n_rows)


def _split_at_hashes(text: str) -> str:
    parts = text.split("#")
    return json.dumps(parts) if len(parts) > 1 and all(parts) else text
