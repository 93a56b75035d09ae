"""The classifications CSV of Zooniverse."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from bayescrowd.data.answers import Answers, Export
from bayescrowd.data.choices import choices
from bayescrowd.data.layouts import exports
from bayescrowd.data.layouts.zooniverse_users import with_one_name_each
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.nested import lists, objects
from bayescrowd.data.options import Options
from bayescrowd.data.question_names import matching
from bayescrowd.data.table import Table
from bayescrowd.text import counted, listed, quoted

_OPTIONAL = ("classification_id", "workflow_id", "workflow_version", "gold_standard")
_UNKNOWN = "unknown answer label"  # Panoptes writes it where it cannot look an answer up
_DROPDOWN = frozenset(["select_label", "option", "selection"])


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
    _take_shortcuts([response.by_question for response in responses], wanted, table.ledger)
    answers = exports.from_responses(responses, table, options, all_asked=False)
    return replace(answers, grouping=table.grouping(subjects), export=Export(with_one_name_each))


def _tasks(
    annotations: Any, prefix: str, wanted: tuple[str | None, ...]
) -> Iterator[tuple[str, Any]]:
    """Each task's name and value. The user may give a task's wording in place of its name."""
    for annotation in objects(annotations, "annotations"):
        value = annotation.get("value")
        if isinstance(value, list) and value and isinstance(value[0], dict) and "task" in value[0]:
            yield from _tasks(value, prefix, wanted)  # a combo task
            continue
        wording = annotation.get("task_label")
        is_wanted = wording is not None and wording in wanted
        name = f"{prefix}{wording if is_wanted else annotation.get('task', 'T')}"
        entries: list[Any] = value if isinstance(value, list) else [value]
        if _UNKNOWN in [entry.lower() for entry in entries if isinstance(entry, str)]:
            yield name, exports.NoAnswer(_UNKNOWN)
        elif entries and all(map(_is_select, entries)):
            for number, select in enumerate(entries, 1):
                title = f".{select.get('select_label') or number}" if len(entries) > 1 else ""
                yield name + title, _selected(select)
        else:
            yield name, value


def _is_select(entry: Any) -> bool:
    return isinstance(entry, dict) and not _DROPDOWN.isdisjoint(entry)


def _selected(select: dict[str, Any]) -> Any:
    found = (select.get(key) for key in ("label", "value", "selection"))
    return next((v for v in found if v not in (None, "")), exports.NoAnswer("unanswered dropdown"))


def _take_shortcuts(
    classifications: list[dict[str, Any]], wanted: Collection[str | None], ledger: Ledger
) -> None:
    """A shortcut such as "Nothing here" is a task of its own, which leaves the survey empty."""
    surveys = {name for tasks in classifications for name in tasks if _is_survey(tasks[name])}
    for survey in sorted(surveys):
        asked = [tasks for tasks in classifications if survey in tasks]
        for name in _shortcuts(survey, asked):
            is_wanted = any(matching([name], text) for text in wanted if text)
            values = [tasks.get(name) if is_wanted else tasks.pop(name, None) for tasks in asked]
            ticked = [(t, v) for t, v in zip(asked, values, strict=True) if _is_ticked(v)]
            alone = [(tasks, value) for tasks, value in ticked if not _is_survey(tasks[survey])]
            for tasks, value in alone:
                tasks[survey] = [*(tasks[survey] or []), value]
            n_both = len(ticked) - len(alone)
            ledger.note(
                f"{quoted(name)} is a shortcut beside the survey {quoted(survey)}, and gives the "
                f"answer in {counted(len(alone), 'classification')} with an empty survey."
                + (f" In {n_both:,} with both, the survey's choice is kept." if n_both else "")
            )


def _shortcuts(survey: str, classifications: list[dict[str, Any]]) -> Iterator[str]:
    empty = [tasks for tasks in classifications if not tasks[survey]]
    filled = [tasks for tasks in classifications if tasks[survey]]
    for name in dict.fromkeys(name for tasks in empty for name in tasks):
        alone = [tasks[name] for tasks in empty if _is_ticked(tasks.get(name))]
        # A question that follows the survey is also answered when something was seen.
        is_rare = 4 * sum(_is_ticked(t.get(name)) for t in filled) <= min(len(alone), len(filled))
        is_remark = not any(isinstance(v, list) for v in alone) and 2 * len(alone) < len(empty)
        if alone and is_rare and not is_remark:
            yield name


def _is_survey(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(e, dict) and "choice" in e for e in value)


def _is_ticked(value: Any) -> bool:
    is_names = isinstance(value, list) and all(isinstance(entry, str) for entry in value)
    return (is_names or isinstance(value, str)) and bool(choices(value))
