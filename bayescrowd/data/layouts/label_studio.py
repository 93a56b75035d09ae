"""Label Studio: the full JSON export, and the flat CSV and JSON-MIN exports."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from typing import Any

from bayescrowd.data.answers import Answers, stacked
from bayescrowd.data.columns import Column, Mask
from bayescrowd.data.layouts import exports
from bayescrowd.data.names import is_unnamed, plain, rank
from bayescrowd.data.nested import first_value, lists, objects, parsed
from bayescrowd.data.options import Options
from bayescrowd.data.question_names import note_set_aside
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed, quoted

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
    answers = exports.from_responses(responses, table, options, all_asked=True)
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
        if not _OWN_COLUMNS.fullmatch(plain(name)) and not is_unnamed(name)
    }
    if options.label is None and not (options.has_question_columns and options.questions):
        likely = _likely_questions(fields, item, ~skipped, options)
        if options.has_question_columns:
            note_set_aside([name for name in fields if name not in likely], table.ledger)
        fields = likely
    chosen = exports.chosen_columns(fields, table, options)
    if options.label is None and not options.has_question_columns:
        table.ledger.note(
            f"The label is {listed(chosen.values())}. Use --label to read another question."
        )
    is_gold = exports.optional(table, "ground_truth").matches(exports.TRUE) & ~skipped
    key = exports.optional(table, "annotation_id")

    def answers(label: Column) -> Answers:
        gold = exports.marked_gold(label, is_gold)
        found = Answers(item, worker, label, key=key, gold=gold, question=table.question)
        return found.without(skipped, "skipped (was_cancelled)", table.ledger)

    found = stacked({name: answers(fields[own]) for name, own in chosen.items()}, options)
    return replace(found, grouping=table.grouping(item))


def _likely_questions(
    fields: dict[str, Column], item: Column, done: Mask, options: Options
) -> dict[str, Column]:
    """The task's own data is the same in all its rows; answers differ between annotators."""

    def is_likely(name: str, column: Column) -> bool:
        rows = done if options.several == "split" else ~column.is_empty()
        return rank(name, "label") is not None or column[rows].varies_within(item[rows])

    filled = {name: column for name, column in fields.items() if not column.is_empty().all()}
    return {name: column for name, column in filled.items() if is_likely(name, column)} or filled
