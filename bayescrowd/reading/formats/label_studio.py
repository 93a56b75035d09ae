"""Label Studio's full JSON export, with a record for each task."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Format, Found
from bayescrowd.reading.choices import is_region
from bayescrowd.reading.columns import Column
from bayescrowd.reading.formats import exports, label_studio_flat, label_studio_installs
from bayescrowd.reading.formats.exports import ON_REGIONS, Response, is_true
from bayescrowd.reading.nested import first_value, lists, objects, parsed
from bayescrowd.reading.options import EACH_FILE, Options
from bayescrowd.reading.table import Table
from bayescrowd.text import listed, quoted

_ANNOTATIONS = ("annotations", "completions")
_KINDS = frozenset(["choices", "rating", "taxonomy", "number", "selected"])
_INDEX = "item_index"  # which of a task's images
Annotation = dict[str, Any]


def recognises(table: Table) -> bool:
    position = table.find(*_ANNOTATIONS)
    if position is not None and not table.has("subject_ids"):
        value = first_value(table[position])
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return isinstance(value[0].get("result"), list) or "completed_by" in value[0]
        return not value and table.has("id", "data")
    return label_studio_flat.recognises(table)


def read(table: Table, options: Options) -> Found:
    position = table.find(*_ANNOTATIONS)
    if position is None or table.has("annotator"):
        return label_studio_flat.read(table, options)
    name, tasks = table.names[position], exports.ids(table, options, "item", "id")
    responses, stamps = [], []
    for row, (item, cell) in enumerate(
        zip(tasks.tolist(), lists(table[position], name), strict=True)
    ):
        if not cell:
            responses.append(Response(row, item, None, {}, unused="task with no annotation"))
        for own in objects(cell, name):
            worker = label_studio_flat.person(own.get(options.worker or "completed_by"))
            worker = table.stem if options.worker == EACH_FILE else worker
            unused, key = _why_unused(own), own.get("id")
            is_gold = is_true(own.get("ground_truth"))
            responses.append(Response(row, item, worker, _results(own), key, is_gold, unused))
            stamps += [(key, own.get("created_at"), own.get("updated_at"))] * table.among_others
    for other, reason in (("predictions", "model prediction"), ("drafts", "draft")):
        table.ledger.leave_out(reason, sum(map(len, lists(exports.optional(table, other), other))))
    if {response.worker is None for response in responses if not response.unused} == {True}:
        raise InputError(
            f"No annotation has {quoted(options.worker or 'completed_by')}. Worker ids are needed: "
            "export the project again as JSON, or name their key with --worker."
        )
    found = exports.from_responses(
        _by_image(responses, table.ledger), table, options, all_asked=True
    )
    columns = [Column.of(own[number] for own in stamps) for number in range(3)]
    facts = label_studio_installs.facts(columns, tasks, _data(table) if table.among_others else {})
    return replace(found, item_name="id", facts=facts)


def _why_unused(annotation: Annotation) -> str:
    if is_true(annotation.get("was_cancelled")) or is_true(annotation.get("skipped")):
        return label_studio_flat.SKIPPED
    return "rejected" if annotation.get("last_action") == "rejected" else ""


def _data(table: Table) -> dict[str, Column]:
    cells = [parsed(text) for text in exports.optional(table, "data").tolist()]
    records = [cell if isinstance(cell, dict) else {} for cell in cells]
    keys = dict.fromkeys(key for record in records for key in record)
    return {str(key): Column.of(record.get(key) for record in records) for key in keys}


def _results(annotation: Annotation) -> dict[str, Any]:
    by_question = defaultdict(list)
    for result in objects(annotation.get("result"), "result"):
        value, index = result.get("value"), str(result.get(_INDEX))
        if isinstance(value, dict) and not _KINDS.isdisjoint(value):
            question = exports.question_name(result.get("from_name", "label"))
            by_question[question].append(
                value | {_INDEX: int(index)} if index.isdecimal() else value
            )
    return {
        name: ON_REGIONS if any(map(is_region, own)) else own for name, own in by_question.items()
    }


def _by_image(responses: list[Response], ledger: Ledger) -> list[Response]:
    """Each response, followed by one for each image if a question is asked of each."""
    images: dict[str, set[int]] = defaultdict(lambda: {0})
    per_image = set()
    for response in responses:
        for name, values in response.by_question.items():
            for value in (value for value in values if isinstance(value, dict) and _INDEX in value):
                images[response.item].add(value[_INDEX])
                per_image.add(name)
    if all(own == {0} for own in images.values()):
        return responses
    ledger.note(
        f"{listed(sorted(per_image))} is asked about each image of a task, so its items are named "
        f"TASK | {_INDEX}."
    )
    found, whole = [], {name for own in responses for name in own.by_question} - per_image
    for response in responses:
        found.append(response._replace(not_about=per_image))
        for index in sorted(images[response.item]):
            answers = {
                name: [value for value in values if value.get(_INDEX, 0) == index]
                for name, values in response.by_question.items()
                if name in per_image and values is not ON_REGIONS
            }
            item = response.item and f"{response.item} | {index}"
            found.append(response._replace(item=item, by_question=answers, not_about=whole))
    return found


FORMAT = Format("Label Studio", read, recognises, label_studio_installs.reconciled)
