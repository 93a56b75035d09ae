"""doccano's export: a file for each member of the project, named after the member."""

import json
from dataclasses import replace

from bayescrowd.data.answers import Answers, Export, stacked
from bayescrowd.data.columns import Column, concatenated
from bayescrowd.data.layouts.exports import item_ids, optional, worker_ids
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.names import rank, with_role
from bayescrowd.data.nested import first_value
from bayescrowd.data.options import Options
from bayescrowd.data.question_names import by_name
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import quoted

_LABEL = ("label", "cats")


def recognises(table: Table) -> bool:
    position = table.find(*_LABEL)
    if position is None or not table.has("id"):
        return False
    has_text = table.find("text", "data", "filename") is not None
    has_comments, has_lists = has_text and table.has("Comments"), _has_lists(table[position])
    if not (people := with_role(table.names, "worker")):
        return has_lists or (has_comments and "Comments" in table.names)
    # What was imported with a text is merged into its row, and may be named like a worker.
    if not (has_comments or has_lists) or optional(table, "id").has_repeats():
        return False
    is_vague, is_sure = _is_vague(table.names[people[0]]), has_comments and has_lists
    if not table.among_others:
        return is_sure and is_vague
    person = table[people[0]]
    return is_sure or is_vague or not (person.has_repeats() and len(person.distinct()) == 1)


def _is_vague(name: str) -> bool:
    """Such as `user`, who may as well have written the text."""
    return rank(name, "worker") == 2


def _has_lists(label: Column) -> bool:
    value = first_value(label)
    if isinstance(value, list):
        return not (value and isinstance(value[0], dict))
    return label.distinct() == ["[]"]


def read(table: Table, options: Options) -> Answers:
    item = item_ids(table, options, "id")
    if options.has_question_columns and options.questions:
        chosen = by_name(table.names, options.questions, table.ledger)
    else:
        position = table.require("label", *([options.label] if options.label else _LABEL))
        chosen = {table.names[position]: table.names[position]}
    worker, facts = _workers(table, len(item), options), {}
    if options.worker is None and options.layout is None:
        for position in with_role(table.names, "worker")[:1]:  # until the other files are seen
            worker = table[position]
            facts = {"id": optional(table, "id"), table.names[position]: worker}

    def answers(name: str) -> Answers:
        label = table[table.require("label", name)]
        if table.guarded:  # the CSV export joins several labels with #
            label = label.map(_split_at_hashes)
        found = Answers(item, worker, label, question=table.question)
        return _without_idle(found, table) if options.several == "split" else found

    found = stacked({name: answers(own) for name, own in chosen.items()}, options)
    found = replace(found, grouping=table.grouping(item), export=Export(_reconciled, facts))
    return replace(found, worker_is_file=options.worker is None and not facts)


def _reconciled(parts: list[Answers], options: Options, ledger: Ledger) -> list[Answers]:
    """Metadata is the same in every member's file. A column that is not names the worker."""
    facts = [part.export.facts for part in parts if part.export.facts]
    if not facts:
        return parts
    ids, person = (concatenated(side) for side in zip(*(f.values() for f in facts), strict=True))
    _, name = facts[0]
    if person.varies_within(ids):
        return parts
    if not ids.has_repeats():
        if not _is_vague(name):
            return parts
        raise InputError(
            f"No document is in two files, so it is not clear whether {quoted(name)} is the "
            "annotator or was imported with the texts. Use --layout doccano if each file is one "
            f"member's, or --worker {quoted(name)} if that column is the annotator."
        )
    ledger.note(f"{quoted(name)} is the same in every member's file, so it is not the worker.")
    return [replace(part.by_worker(part.export.stem), worker_is_file=True) for part in parts]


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
        return worker_ids(table, options)
    if table.stem == "all" or not table.stem or not (table.among_others or options.layout):
        raise InputError(
            "One doccano file does not say who gave each label, and worker ids are needed. Export "
            'a project that does not have "Share annotations across all users" on, and give the '
            "whole zip, or all the members' files, without all.jsonl. If a column does name the "
            "annotator, and was not imported with the texts, give it as --worker."
        )
    return Column.repeated(table.stem, n_rows)


def _split_at_hashes(text: str) -> str:
    parts = text.split("#")
    return json.dumps(parts) if len(parts) > 1 and all(parts) else text
