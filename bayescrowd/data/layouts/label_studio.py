"""Label Studio: the full JSON export, and the flat CSV and JSON-MIN exports."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from bayescrowd.data.answers import Answers
from bayescrowd.data.columns import Column
from bayescrowd.data.layouts import exports
from bayescrowd.data.names import is_unnamed, plain, rank
from bayescrowd.data.nested import first_value, lists, objects, parsed
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import quoted

_ANNOTATIONS = ("annotations", "completions")
_KINDS = ("choices", "rating", "taxonomy", "number")
_OWN_COLUMNS = re.compile(
    "id|annotator|annotationid|createdat|updatedat|leadtime|wascancelled|groundtruth|agreement"
)


def recognises(table: Table) -> bool:
    position = table.find(*_ANNOTATIONS)
    if position is not None and not table.has("subject_ids"):
        value = first_value(table[position])
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "result" in value[0] or "completed_by" in value[0]
        return not value and table.has("id", "data")
    return table.has("id", "annotator") and (
        table.has("lead_time") or table.has("annotation_id") or table.has("was_cancelled")
    )


def read(table: Table, options: Options) -> Answers:
    position = table.find(*_ANNOTATIONS)
    if position is None or table.has("annotator"):
        return _read_flat(table, options)
    name, ledger = table.names[position], table.ledger
    responses, tasks = [], _tasks(table, options)
    for item, cell in zip(tasks, lists(table[position], name), strict=True):
        if not cell:
            ledger.leave_out("task with no annotation")
        for annotation in objects(cell, name):
            if exports.is_true(annotation.get("was_cancelled")) or exports.is_true(
                annotation.get("skipped")
            ):
                ledger.leave_out("skipped (was_cancelled)")
                continue
            worker = _person(annotation.get(options.worker or "completed_by"))
            is_gold = exports.is_true(annotation.get("ground_truth"))
            responses.append(
                exports.Response(item, worker, _results(annotation), annotation.get("id"), is_gold)
            )
    for other, reason in (("predictions", "model prediction"), ("drafts", "draft")):
        ledger.leave_out(reason, sum(map(len, lists(exports.optional(table, other), other))))
    if responses and all(response.worker is None for response in responses):
        raise InputError(
            f"No annotation has {quoted(options.worker or 'completed_by')}. Worker ids are needed: "
            "export the project again as JSON, or name their key with --worker."
        )
    answers = exports.from_responses(responses, options, ledger)
    return replace(answers, grouping=table.grouping(Column.of(tasks)))


def _tasks(table: Table, options: Options) -> list[Any]:
    """Task ids, or the field of `data` that --item names."""
    if options.item is not None and not table.has(options.item):
        field = options.item.removeprefix("data.")
        data = [parsed(text) for text in exports.optional(table, "data").tolist()]
        found = [entry.get(field) if isinstance(entry, dict) else None for entry in data]
        if any(value is not None for value in found):
            return found
    return exports.item_ids(table, options, "id").tolist()


def _person(value: Any) -> Any:
    return value.get("email") or value.get("id") if isinstance(value, dict) else value


def _results(annotation: dict[str, Any]) -> dict[str, Any]:
    by_question = defaultdict(list)
    for result in objects(annotation.get("result"), "result"):
        value = result.get("value")
        if isinstance(value, dict) and any(kind in value for kind in _KINDS):
            question = unicodedata.normalize("NFC", str(result.get("from_name", "label")))
            by_question[question.strip()].append(value)
    return by_question


def _read_flat(table: Table, options: Options) -> Answers:
    columns = table.everything()
    item = exports.item_ids(table, options, "id")
    worker = exports.worker_ids(table, options, "annotator").map(lambda text: _person(parsed(text)))
    skipped = exports.optional(table, "was_cancelled").matches(exports.TRUE)
    fields = {
        name: column
        for name, column in zip(table.names, columns, strict=True)
        if not _OWN_COLUMNS.fullmatch(plain(name))
        and not is_unnamed(name)
        and not column.is_empty().all()
    }
    if options.label is None:
        # The task's own data is the same in all its rows; answers differ between annotators.
        varying = {name: c for name, c in fields.items() if _varies_within(item, c)}
        named = {name: c for name, c in fields.items() if rank(name, "label") is not None}
        fields = varying | named or fields
    question = exports.choose_question(fields, options.label, table.ledger)
    if options.label is None:
        table.ledger.note(f"The label is {quoted(question)}. Use --label to read another question.")
    label = fields[question]
    is_gold = exports.optional(table, "ground_truth").matches(exports.TRUE) & ~skipped
    gold = (
        Column.of(np.where(is_gold, np.array(label.tolist(), object), ""))
        if is_gold.any()
        else None
    )
    answers = Answers(item, worker, label, key=exports.optional(table, "annotation_id"), gold=gold)
    answers = replace(answers, grouping=table.grouping(item))
    return answers.without(skipped, "skipped (was_cancelled)", table.ledger)


def _varies_within(item: Column, column: Column) -> bool:
    filled = ~column.is_empty()
    items, values = item.codes[filled], column.codes[filled]
    one_value = np.zeros(len(item.values), values.dtype)
    one_value[items] = values
    return bool((one_value[items] != values).any())
