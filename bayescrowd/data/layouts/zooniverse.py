"""The classifications CSV of Zooniverse."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bayescrowd.data.answers import Answers
from bayescrowd.data.layouts import exports
from bayescrowd.data.nested import lists, objects
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.text import listed

_OPTIONAL = ("classification_id", "workflow_id", "workflow_version", "gold_standard")


def recognises(table: Table) -> bool:
    return table.has("subject_ids", "annotations")


def read(table: Table, options: Options) -> Answers:
    exports.preload(table, "subject_ids", "user_name", "annotations", *_OPTIONAL)
    key, workflow, version, gold = (exports.optional(table, name) for name in _OPTIONAL)
    # T0 of one workflow has nothing to do with T0 of another.
    several = len(workflow.distinct()) > 1
    if not several and len(versions := version.distinct()) > 1:
        table.ledger.note(
            f"Versions {listed(sorted(versions))} of the workflow are read together. "
            "Check that the question is the same in all of them."
        )
    subjects = exports.item_ids(table, options, "subject_ids")
    rows = zip(
        subjects.tolist(),
        exports.worker_ids(table, options, "user_name", "user_id").tolist(),
        lists(table[table.require("label", "annotations")], "annotations"),
        workflow.tolist(),
        key.tolist(),
        gold.matches(exports.TRUE).tolist(),
        strict=True,
    )
    responses, wanted = [], (options.label, *(options.questions or ()))
    for item, worker, cell, flow, number, is_gold in rows:
        tasks = dict(_tasks(cell, f"{flow}/" if several else "", wanted))
        responses.append(exports.Response(item, worker, tasks, number, is_gold))
    answers = exports.from_responses(responses, table, options, all_asked=False)
    return replace(answers, grouping=table.grouping(subjects))


def _tasks(
    annotations: Any, prefix: str, wanted: tuple[str | None, ...]
) -> Iterator[tuple[str, Any]]:
    """Each task's name and value. The user may give a task's wording in place of its name."""
    for annotation in objects(annotations, "annotations"):
        value = annotation.get("value")
        if isinstance(value, list) and value and isinstance(value[0], dict) and "task" in value[0]:
            yield from _tasks(value, prefix, wanted)  # a combo task
        elif (wording := annotation.get("task_label")) is not None and wording in wanted:
            yield prefix + wording, value
        else:
            yield f"{prefix}{annotation.get('task', 'T')}", value
