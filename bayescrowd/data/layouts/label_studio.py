"""Label Studio's full JSON export, with a record for each task."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayescrowd.data.answers import EACH_FILE, Answers, Export
from bayescrowd.data.choices import is_region
from bayescrowd.data.columns import Column, joined
from bayescrowd.data.layouts import exports, label_studio_flat, label_studio_installs
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.nested import first_value, lists, objects, parsed
from bayescrowd.data.options import Options
from bayescrowd.data.question_names import matching
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed, quoted

_ANNOTATIONS = ("annotations", "completions")
_KINDS = ("choices", "rating", "taxonomy", "number", "selected")

Annotation = dict[str, Any]
Results = list[tuple[str, int | None, dict[str, Any]]]  # question, item_index, value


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
    row_of, responses, results, stamps = [], [], [], []
    for row, (item, cell) in enumerate(
        zip(tasks.tolist(), lists(table[position], name), strict=True)
    ):
        for annotation in _submitted(objects(cell, name), ledger):
            worker = label_studio_flat.person(annotation.get(options.worker or "completed_by"))
            is_gold = exports.is_true(annotation.get("ground_truth"))
            responses.append(exports.Response(item, worker, {}, annotation.get("id"), is_gold))
            row_of.append(row)
            results.append(_results(annotation))
            stamps.append([annotation.get(key) for key in ("id", "created_at", "updated_at")])
    for other, reason in (("predictions", "model prediction"), ("drafts", "draft")):
        ledger.leave_out(reason, sum(map(len, lists(exports.optional(table, other), other))))
    if responses and options.worker != EACH_FILE and all(r.worker is None for r in responses):
        raise InputError(
            f"No annotation has {quoted(options.worker or 'completed_by')}. Worker ids are needed: "
            "export the project again as JSON, or name their key with --worker."
        )
    results = _without_regions(results, options, ledger)
    answered = list(_answered(responses, results, ledger))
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
        if any(exports.is_true(annotation.get(key)) for key in ("was_cancelled", "skipped")):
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


def _export(table: Table, tasks: Column, stamps: list[list[Any]]) -> Export:
    names = enumerate(label_studio_installs.STAMPS)
    columns = {name: Column.of(row[number] for row in stamps) for number, name in names}
    return label_studio_installs.export(columns, tasks, _data(table) if table.among_others else {})


def _results(annotation: Annotation) -> Results:
    found: Results = []
    for result in objects(annotation.get("result"), "result"):
        value, index = result.get("value"), str(result.get("item_index"))
        if isinstance(value, dict) and any(kind in value for kind in _KINDS):
            question = unicodedata.normalize("NFC", str(result.get("from_name", "label")))
            found.append((question.strip(), int(index) if index.isdecimal() else None, value))
    return found


def _without_regions(results: list[Results], options: Options, ledger: Ledger) -> list[Results]:
    """Each annotator draws their own regions, so no two of them label the same one."""
    names = {name for own in results for name, _, _ in own}
    on_regions = {name for own in results for name, _, value in own if is_region(value)}
    if not on_regions:
        return results
    cause = f"The choices under {listed(sorted(on_regions))} are about regions, and not the task"
    wanted = [matching(names, text) for text in (options.label, *(options.questions or ())) if text]
    if names == on_regions or any(found and on_regions.issuperset(found) for found in wanted):
        others = sorted(names - on_regions)
        remedy = f"Choose among {listed(others)}" if others else "Ask a question about the task"
        raise InputError(f"{cause}, so annotators do not share an item. {remedy}.")
    ledger.note(f"{cause}, so they are not read.")
    return [[result for result in own if result[0] not in on_regions] for own in results]


def _answered(
    responses: list[exports.Response], results: list[Results], ledger: Ledger
) -> Iterator[tuple[int, exports.Response]]:
    """Each annotation's number and answers. A perItem question makes an item of each image."""
    names = {name for own in results for name, _, _ in own}
    indexed = {(name, index) for own in results for name, index, _ in own if index is not None}
    per_item = {name for name, _ in indexed} if any(index for _, index in indexed) else set()
    if per_item:
        ledger.note(
            f"{listed(sorted(per_item))} is asked about each image of a task, so its items are "
            "named TASK | item_index."
        )
    whole = names - per_item
    images: dict[str, set[int]] = defaultdict(set)
    for response, own in zip(responses, results, strict=True) if per_item else ():
        images[response.item].update(index or 0 for name, index, _ in own if name in per_item)
    ids = _image_ids({task: indexes or {0} for task, indexes in images.items()})
    for number, (response, own) in enumerate(zip(responses, results, strict=True)):
        by_image: dict[int | None, dict[str, Any]] = defaultdict(lambda: defaultdict(list))
        for name, index, value in own:
            by_image[(index or 0) if name in per_item else None][name].append(value)
        yield number, replace(response, by_question=by_image[None], not_about=per_item)
        for index, item in ids.get(response.item, {}).items():
            yield number, replace(response, item=item, by_question=by_image[index], not_about=whole)


def _image_ids(images: dict[str, set[int]]) -> dict[str, dict[int, str]]:
    pairs = [(task, index) for task, indexes in images.items() for index in sorted(indexes)]
    ids: dict[str, dict[int, str]] = defaultdict(dict)
    if pairs:
        texts = joined([Column.of(side) for side in zip(*pairs, strict=True)]).tolist()
        for (task, index), text in zip(pairs, texts, strict=True):
            ids[task][index] = text if task else ""
    return ids
