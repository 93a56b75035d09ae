"""Argilla's records: flattened, with their responses nested, or as version 1 wrote them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Format, Found
from bayescrowd.reading.columns import text_of
from bayescrowd.reading.formats import exports
from bayescrowd.reading.formats.exports import NoAnswer, Response, optional
from bayescrowd.reading.names import plain
from bayescrowd.reading.nested import first_value, lists, objects, parsed
from bayescrowd.reading.options import Options
from bayescrowd.reading.table import Table
from bayescrowd.text import quoted

_SUFFIX = ".responses"
Entry = tuple[int, str, Any, Any, Any]  # the record's row, question, worker, label and status


def recognises(table: Table) -> bool:
    if any(name.lower().endswith(_SUFFIX + ".users") for name in table.names) or _of_version_1(
        table
    ):
        return True
    return table.has("responses", "fields") and isinstance(
        first_value(optional(table, "responses")), dict
    )


def _of_version_1(table: Table) -> list[str]:
    return [name for name in table.names if f"{name}-suggestion" in table.names]


def read(table: Table, options: Options) -> Found:
    usual = [name for name in ("id", "external_id") if not optional(table, name).is_empty().all()]
    is_numbered = not usual and options.item is None
    records = (
        table.numbered(len(table[0]))
        if is_numbered
        else exports.ids(table, options, "item", *usual)
    )
    items, entries = records.tolist(), list(_entries(table))
    answers: dict[tuple[int, str], dict[str, Any]] = {}
    submitted = set()
    for row, question, worker, label, status in entries:
        state = plain(str(status or "submitted"))
        value = label if state == "submitted" else NoAnswer(f"not submitted ({state[:20]})")
        answers.setdefault((row, text_of(worker)), {})[question] = value
        submitted |= {(row, text_of(worker))} if state == "submitted" else set()
    if entries and not any(status for *_, status in entries):
        table.ledger.warn(
            "The responses have no status, so drafts and discarded ones may count as labels. "
            "Argilla's to_json and to_disk leave it out: export with "
            "dataset.records.to_list(flatten=True), which keeps it."
        )
    questions, responses = {question for _, question, *_ in entries}, []
    for (row, worker), own in answers.items():
        # Nothing is stored for a question on which a user who submitted ticked nothing.
        is_silent = options.several == "split" and (row, worker) in submitted
        unasked = () if is_silent else questions.difference(own)
        # A user has one response to a record, so one id serves for all.
        responses.append(Response(row, items[row], worker, own, "response", not_about=unasked))
    for row in sorted(set(range(len(items))).difference(row for row, _ in answers)):
        responses.append(Response(row, items[row], None, {}, unused="record with no response"))
    found = exports.from_responses(responses, table, options, all_asked=True)

    def with_suggestions(name: str) -> Any:
        question = name.removesuffix(_SUFFIX)
        table.ledger.leave_out("model suggestion", _n_suggestions(table, question))
        return found.answers(question)

    names = [*found.by_name, *(name for name in options.asked if name.endswith(_SUFFIX))]
    return replace(found, answers=with_suggestions, by_name=names, items_are_numbered=is_numbered)


def _n_suggestions(table: Table, question: str) -> int:
    nested = optional(table, "suggestions").map(
        lambda text: isinstance(found := parsed(text), dict) and bool(found.get(question))
    )
    flat = optional(table, question + ".suggestion")
    return int((nested.matches("true") | ~flat.is_empty()).sum())


def _entries(table: Table) -> Iterator[Entry]:
    flat = [name[: -len(_SUFFIX)] for name in table.names if name.lower().endswith(_SUFFIX)]
    for question in flat:
        names = [question + _SUFFIX + part for part in ("", ".users", ".status")]
        table.require("worker", names[1])
        cells = zip(*(lists(optional(table, name), name) for name in names), strict=True)
        for row, (labels, users, statuses) in enumerate(cells):
            statuses = statuses or [None] * len(labels)
            if not len(labels) == len(users) == len(statuses):
                raise InputError(
                    f"Record {row + 1:,} has {len(labels)} responses to {quoted(question)}, "
                    f"{len(users)} users and {len(statuses)} statuses, which cannot be paired. "
                    "Export it again."
                )
            yield from ((row, question, *own) for own in zip(users, labels, statuses, strict=True))
    if flat:
        return
    if names := _of_version_1(table):
        cells = zip(*(lists(optional(table, name), name) for name in names), strict=True)
        records: Any = (dict(zip(names, own, strict=True)) for own in cells)
    else:
        records = map(parsed, table[table.require("label", "responses")].tolist())
    for row, record in enumerate(records):
        for question in record if isinstance(record, dict) else ():
            for own in objects(record[question], "responses"):
                yield row, question, own.get("user_id"), own.get("value"), own.get("status")


FORMAT = Format("Argilla", read, recognises)
