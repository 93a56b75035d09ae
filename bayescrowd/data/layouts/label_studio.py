"""Label Studio's full JSON export, with a record for each task."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayescrowd.data.answers import EACH_FILE, Answers, Export
from bayescrowd.data.columns import Column
from bayescrowd.data.layouts import exports, label_studio_flat, label_studio_installs
from bayescrowd.data.layouts.label_studio_parts import INDEX, by_image, without_regions
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.nested import first_value, lists, objects, parsed
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import quoted

_ANNOTATIONS = ("annotations", "completions")
_KINDS = frozenset(["choices", "rating", "taxonomy", "number", "selected"])

Annotation = dict[str, Any]


def recognises(table: Table) -> bool:
    position = table.find(*_ANNOTATIONS)
    if position is not None and not table.has("subject_ids"):
        value = first_value(table[position])
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "result" in value[0] or "completed_by" in value[0]
        return not value and table.has("id", "data")
    return label_studio_flat.recognises(table)


def read(table: Table, options: Options) -> Answers:
    position = table.find(*_ANNOTATIONS)
    if position is None or table.has("annotator"):
        return label_studio_flat.read(table, options)
    name, ledger = table.names[position], table.ledger
    tasks = _tasks(table, options)
    cells = zip(tasks.tolist(), lists(table[position], name), strict=True)
    row_of, responses, stamps = [], [], []
    for row, (item, cell) in enumerate(cells):
        for annotation in _submitted(objects(cell, name), ledger):
            worker = label_studio_flat.person(annotation.get(options.worker or "completed_by"))
            is_gold, key = exports.is_true(annotation.get("ground_truth")), annotation.get("id")
            responses.append(exports.Response(item, worker, _results(annotation), key, is_gold))
            row_of.append(row)
            if table.among_others:
                stamps.append((key, annotation.get("created_at"), annotation.get("updated_at")))
    for other, reason in (("predictions", "model prediction"), ("drafts", "draft")):
        ledger.leave_out(reason, sum(map(len, lists(exports.optional(table, other), other))))
    if responses and options.worker != EACH_FILE and all(r.worker is None for r in responses):
        raise InputError(
            f"No annotation has {quoted(options.worker or 'completed_by')}. Worker ids are needed: "
            "export the project again as JSON, or name their key with --worker."
        )
    answered = by_image(without_regions(responses, options, ledger), ledger)
    answers = exports.from_responses([r for _, r in answered], table, options, all_asked=True)
    grouping = None
    if table.group is not None:  # An image of a task is in the task's group.
        rows = np.array([*range(len(tasks)), *(row_of[number] for number, _ in answered)], int)
        grouping = Column.of([*tasks.tolist(), *(r.item for _, r in answered)]), table.group[rows]
    return replace(answers, grouping=grouping, export=_export(table, tasks, stamps))


def _submitted(annotations: list[Annotation], ledger: Ledger) -> Iterator[Annotation]:
    if not annotations:
        ledger.leave_out("task with no annotation")
    for annotation in annotations:
        if exports.is_true(annotation.get("was_cancelled")) or exports.is_true(
            annotation.get("skipped")
        ):
            ledger.leave_out("skipped (was_cancelled)")
        else:
            yield annotation


def _tasks(table: Table, options: Options) -> Column:
    """Task ids, or the field of `data` that --item names."""
    if options.item is not None and not table.has(options.item):
        found = _data(table).get(options.item.removeprefix("data."))
        if found is not None and not found.is_empty().all():
            return found
    return exports.item_ids(table, options, "id")


def _data(table: Table) -> dict[str, Column]:
    cells = [parsed(text) for text in exports.optional(table, "data").tolist()]
    records = [cell if isinstance(cell, dict) else {} for cell in cells]
    keys = dict.fromkeys(key for record in records for key in record)
    return {str(key): Column.of(record.get(key) for record in records) for key in keys}


def _export(table: Table, tasks: Column, stamps: list[tuple[Any, ...]]) -> Export:
    names = enumerate(label_studio_installs.STAMPS)
    columns = {name: Column.of(row[number] for row in stamps) for number, name in names}
    return label_studio_installs.export(columns, tasks, _data(table) if table.among_others else {})


def _results(annotation: Annotation) -> dict[str, Any]:
    by_question = defaultdict(list)
    for result in objects(annotation.get("result"), "result"):
        value = result.get("value")
        if isinstance(value, dict) and not _KINDS.isdisjoint(value):
            question = unicodedata.normalize("NFC", str(result.get("from_name", "label")))
            index = str(result.get(INDEX))
            indexed = value | {INDEX: int(index)} if index.isdecimal() else value
            by_question[question.strip()].append(indexed)
    return by_question
