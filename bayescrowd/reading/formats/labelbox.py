"""Labelbox's export, with a record for each data row."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bayescrowd.reading.answers import Format, Found
from bayescrowd.reading.formats import exports
from bayescrowd.reading.nested import at_path, objects, parsed
from bayescrowd.reading.options import Options
from bayescrowd.reading.table import Table


def read(table: Table, options: Options) -> Found:
    items = exports.ids(table, replace(options, item=options.item or "data_row.id"), "item")
    cells = map(parsed, table[table.require("label", "projects")].tolist())
    responses = []
    for row, (item, projects) in enumerate(zip(items.tolist(), cells, strict=True)):
        own = projects.values() if isinstance(projects, dict) else ()
        labels = [label for one in own for label in objects(at_path(one, "labels"), "labels")]
        if not labels:
            responses.append(exports.Response(row, item, None, {}, unused="data row with no label"))
        for label in labels:
            answers = dict(_answers(at_path(label, "annotations.classifications")))
            worker = at_path(label, options.worker or "label_details.created_by")
            unused = _why_unused(label)
            responses.append(
                exports.Response(row, item, worker, answers, label.get("id"), False, unused)
            )
    found = exports.from_responses(responses, table, options, all_asked=True)
    return replace(found, item_name="data_row.id")


def _why_unused(label: dict[str, Any]) -> str:
    if exports.is_true(at_path(label, "performance_details.skipped")):
        return "skipped"
    reviews = objects(at_path(label, "label_details.reviews"), "reviews")
    last = max(reviews[::-1], key=lambda review: str(review.get("reviewed_at")), default={})
    return "rejected" * (str(last.get("review_action")).lower() == "reject")


def _answers(classifications: Any) -> Iterator[tuple[str, list[Any]]]:
    """Radio buttons and checklists, and the questions nested under their answers."""
    for question in objects(classifications, "classifications"):
        radio = question.get("radio_answer")
        chosen = objects([radio] if radio else question.get("checklist_answers"), "answers")
        yield exports.question_name(question.get("name")), [answer.get("name") for answer in chosen]
        for answer in chosen:
            yield from _answers(answer.get("classifications"))


FORMAT = Format("Labelbox", read, lambda table: table.has("data_row", "projects"))
