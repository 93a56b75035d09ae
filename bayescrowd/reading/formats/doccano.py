"""doccano's export: a file for each member of the project, named after the member."""

import json

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Answers, Format, Found, Part
from bayescrowd.reading.columns import Column, concatenated
from bayescrowd.reading.formats.exports import ids, optional
from bayescrowd.reading.names import Rank, names_many, rank, with_role
from bayescrowd.reading.nested import first_value
from bayescrowd.reading.options import Options, Unclear
from bayescrowd.reading.table import Table
from bayescrowd.text import quoted

_LABEL = ("cats", "label")  # Beside cats, a label was imported with the text.


def recognises(table: Table) -> bool:
    position = table.find(*_LABEL)
    if position is None or not table.has("id") or any(names_many(n, "worker") for n in table.names):
        return False
    has_text = table.find("text", "data", "filename") is not None
    has_comments, has_lists = has_text and table.has("Comments"), _has_lists(table[position])
    if not (people := with_role(table.names, "worker")):
        return has_lists or (has_comments and "Comments" in table.names)
    # What was imported with a text is merged into its row, and may be named like a worker.
    if not (has_comments or has_lists) or optional(table, "id").has_repeats():
        return False
    is_vague = rank(table.names[people[0]], "worker") is Rank.VAGUE
    is_sure, person = has_comments and has_lists, table[people[0]]
    if not table.among_others:
        return is_sure and is_vague
    return is_sure or is_vague or not (person.has_repeats() and len(person.distinct()) == 1)


def _has_lists(label: Column) -> bool:
    value = first_value(label)
    if isinstance(value, list):
        return not (value and isinstance(value[0], dict))
    return label.distinct() == ["[]"]


def read(table: Table, options: Options) -> Found:
    item, worker, facts = ids(table, options, "item", "id"), _workers(table, options), {}
    if options.worker is None and options.layout is None:
        for position in with_role(table.names, "worker")[:1]:  # until the other files are seen
            worker = table[position]
            facts = {"id": optional(table, "id"), table.names[position]: worker}

    def answers(name: str) -> Answers:
        label = table[table.require("label", name)]
        if table.guarded:  # the CSV export joins several labels with #
            label = label.map(_split_at_hashes)
        empty = label.matches(r"(\[\])?") & (options.several == "split")
        if empty.any() and not empty.all():
            table.ledger.warn(
                "An empty list ticks nothing, but doccano also writes one for a document that the "
                "member never opened. If work is unfinished, export only the approved documents."
            )
        return Answers(item, worker, label).marking(
            {"member who labelled nothing": empty & empty.all()}
        )

    questions = [] if options.asked else [table.names[table.require("label", *_LABEL)]]
    is_file = options.worker is None and not facts
    return Found(
        questions, answers, table.names, item_name="id", worker_is_file=is_file, facts=facts
    )


def _reconciled(parts: list[Part], options: Options, ledger: Ledger) -> list[Part]:
    """Metadata is the same in every member's file. A column that is not names the worker."""
    facts = [part.facts for part in parts if part.facts]
    if not facts:
        return parts
    item, person = (concatenated(side) for side in zip(*(f.values() for f in facts), strict=True))
    _, name = facts[0]
    if person.varies_within(item) or (not item.has_repeats() and rank(name, "worker") < Rank.VAGUE):
        return parts
    if not item.has_repeats():
        raise Unclear(
            f"No document is in two files, so {quoted(name)} may have been imported with the "
            "texts, or be the annotator.",
            [{"layout": "doccano"}, {"worker": name}],
        )
    ledger.note(f"{quoted(name)} is the same in every member's file, so it is not the worker.")
    return [part.named_after_file() for part in parts]


def _workers(table: Table, options: Options) -> Column:
    if options.worker is not None:
        return ids(table, options, "worker")
    if table.stem == "all" or not table.stem or not (table.among_others or options.layout):
        raise InputError(
            "One doccano file does not say who gave each label, and worker ids are needed. Export "
            'a project that does not have "Share annotations across all users" on, and give the '
            "whole zip, or all the members' files, without all.jsonl. If a column does name the "
            "annotator, and was not imported with the texts, give it as --worker."
        )
    return Column.repeated(table.stem, len(table[0]))


def _split_at_hashes(text: str) -> str:
    parts = text.split("#")
    return json.dumps(parts) if len(parts) > 1 and all(parts) else text


FORMAT = Format("doccano", read, recognises, _reconciled, file_for_everyone=True)
