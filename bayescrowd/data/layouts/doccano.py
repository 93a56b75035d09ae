"""doccano's export: a file for each member of the project, named after the member."""

import json

from bayescrowd.data.answers import Answers
from bayescrowd.data.columns import Column
from bayescrowd.data.layouts.exports import item_ids
from bayescrowd.data.names import with_role
from bayescrowd.data.nested import first_value
from bayescrowd.data.options import Options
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
    label = table[table.require("label", *([options.label] if options.label else _LABEL))]
    if table.guarded:  # the CSV export joins several labels with #
        label = label.map(_split_at_hashes)
    grouping = table.grouping(item)
    if options.worker is not None:
        worker = table[table.require("worker", options.worker)]
        return Answers(item, worker, label, grouping=grouping)
    if table.stem == "all" or not table.stem or not (table.among_others or options.layout):
        raise InputError(
            "One doccano file does not say who gave each label, and worker ids are needed. Export "
            'a project that does not have "Share annotations across all users" on, and give the '
            "whole zip, or all the members' files, without all.jsonl."
        )
    worker = Column.repeated(table.stem, len(item))
    return Answers(item, worker, label, grouping=grouping, worker_is_file=True)


def _split_at_hashes(text: str) -> str:
    parts = text.split("#")
    return json.dumps(parts) if len(parts) > 1 and all(parts) else text
