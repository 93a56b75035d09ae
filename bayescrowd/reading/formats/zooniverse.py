"""The classifications CSV of Zooniverse."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from bayescrowd.data.ledger import Ledger
from bayescrowd.reading.answers import Format, Found, Part, combined
from bayescrowd.reading.choices import choices, comparable
from bayescrowd.reading.columns import joined
from bayescrowd.reading.formats import exports
from bayescrowd.reading.nested import lists, objects
from bayescrowd.reading.options import EACH_FILE, Options
from bayescrowd.reading.question_names import matching
from bayescrowd.reading.table import Table
from bayescrowd.text import counted, listed, quoted

_OPTIONAL = ("classification_id", "workflow_id", "workflow_version", "gold_standard")
_UNKNOWN = "unknown answer label"  # Panoptes writes it where it cannot look an answer up
_DROPDOWN = frozenset(["select_label", "option", "selection"])


def recognises(table: Table) -> bool:
    return table.has("subject_ids", "annotations")


def read(table: Table, options: Options) -> Found:
    table.load(0, *map(table.find, ("subject_ids", "user_name", "annotations", *_OPTIONAL)))
    key, workflow, version, gold = (exports.optional(table, name) for name in _OPTIONAL)
    # T0 of one workflow has nothing to do with T0 of another.
    several = len(workflow.distinct()) > 1
    if not several and len(versions := version.distinct()) > 1:
        table.ledger.note(
            f"Versions {listed(sorted(versions))} of the workflow are read together. "
            "Check that the question is the same in all of them."
        )
    subjects = exports.ids(table, options, "item", "subject_ids")
    rows = zip(
        subjects.tolist(),
        exports.ids(table, options, "worker", "user_name", "user_id").tolist(),
        lists(table[table.require("label", "annotations")], "annotations"),
        workflow.tolist(),
        key.tolist(),
        gold.matches(exports.TRUE).tolist(),
        strict=True,
    )
    responses, wanted = [], (options.label, *(options.questions or ()))
    for row, (item, worker, cell, flow, number, is_gold) in enumerate(rows):
        tasks = dict(_tasks(cell, f"{flow}/" if several else "", wanted))
        responses.append(exports.Response(row, item, worker, tasks, number, is_gold))
    _take_shortcuts([response.by_question for response in responses], wanted, table.ledger)
    found = exports.from_responses(responses, table, options, all_asked=False)
    return replace(found, item_name="subject_ids")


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
        if "markIndex" in annotation:  # A drawing's subtask is repeated for each mark.
            yield name, exports.ON_REGIONS
        elif _UNKNOWN in [entry.lower() for entry in entries if isinstance(entry, str)]:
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


def _with_one_name_each(parts: list[Part], options: Options, ledger: Ledger) -> list[Part]:
    """A classification that is in two exports shows that its two names are one person."""
    every = combined([part.answers for part in parts])
    if options.worker == EACH_FILE or every.key is None or not every.key.has_repeats():
        return parts
    if not every.worker.varies_within(every.key):
        return parts
    rows = ~every.key.is_empty() & ~every.worker.is_empty()
    answer = joined([every.key, every.item, comparable(every.label)])[rows]
    names: dict[int, set[str]] = defaultdict(set)
    for code, name in zip(answer.codes.tolist(), every.worker[rows].tolist(), strict=True):
        names[code].add(name)
    aliases: dict[str, frozenset[str]] = {}
    for same in {frozenset(own) for own in names.values() if len(own) > 1}:
        everyone = same.union(*(aliases.get(name, ()) for name in same))
        aliases |= dict.fromkeys(everyone, everyone)
    if not aliases:
        return parts
    ledger.warn(
        f"Names such as {listed(sorted(aliases[min(aliases)]), 3)} made the same classifications, "
        "so they are read as one worker, under the first. Anonymous users get new names in each "
        "export."
    )
    first = {name: min(same) for name, same in aliases.items()}
    return [part.with_workers(lambda name: first.get(name, name)) for part in parts]


FORMAT = Format("Zooniverse", read, recognises, _with_one_name_each)
