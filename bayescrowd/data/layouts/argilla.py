"""Argilla's records, flattened or with their responses nested."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from bayescrowd.data.answers import Answers, stacked
from bayescrowd.data.columns import Column, text_of
from bayescrowd.data.layouts.exports import chosen_questions, item_ids, optional
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.names import plain
from bayescrowd.data.nested import first_value, lists, objects, parsed
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import quoted

_SUFFIX = ".responses"

Row = tuple[str, Any, Any, Any]  # item, worker, label, status
Responses = Callable[[str], Iterator[list[Row]]]  # those to one question, record by record


def recognises(table: Table) -> bool:
    if any(name.lower().endswith(_SUFFIX + ".users") for name in table.names):
        return True
    return table.has("responses", "fields") and isinstance(
        first_value(optional(table, "responses")), dict
    )


def read(table: Table, options: Options) -> Answers:
    records = item_ids(table, options, "id")
    is_flat = any(name.lower().endswith(_SUFFIX) for name in table.names)
    questions, responses_to = (_flat if is_flat else _nested)(table, records.tolist())
    wanted = options.label and options.label.removesuffix(_SUFFIX)
    chosen = chosen_questions(questions, table, replace(options, label=wanted))
    # Argilla stores nothing for a question on which a user who submitted ticked nothing.
    submitted = [
        (item, worker)
        for question in (questions if options.several == "split" else ())
        for record in responses_to(question)
        for item, worker, _, status in record
        if _status(status) == "submitted"
    ]

    def answers(question: str) -> Answers:
        table.ledger.leave_out("model suggestion", _n_suggestions(table, question))
        rows = _rows(list(responses_to(question)), records.tolist(), submitted, table.ledger)
        ids, workers, labels = (Column.of(row[part] for row in rows) for part in range(3))
        return Answers(ids, workers, labels)

    found = stacked({name: answers(question) for name, question in chosen.items()}, options)
    return replace(found, grouping=table.grouping(records))


def _n_suggestions(table: Table, question: str) -> int:
    nested = optional(table, "suggestions").map(
        lambda text: isinstance(found := parsed(text), dict) and bool(found.get(question))
    )
    flat = optional(table, question + ".suggestion")
    return int((nested.matches("true") | ~flat.is_empty()).sum())


def _rows(
    records: list[list[Row]], items: list[str], submitted: list[tuple[str, Any]], ledger: Ledger
) -> list[Row]:
    """The submitted responses, and an empty one from those who submitted only other questions."""
    rows = []
    for row in (row for record in records for row in record):
        if (status := _status(row[3])) == "submitted":
            rows.append(row)
        else:
            ledger.leave_out(f"not submitted ({status[:20]})")
    if rows and not any(row[3] for record in records for row in record):
        ledger.warn(
            "The responses have no status, so drafts and discarded ones may count as labels. "
            "Argilla's to_json and to_disk leave it out: export with "
            "dataset.records.to_list(flatten=True), which keeps it."
        )
    silent = dict.fromkeys((item, text_of(worker)) for item, worker in submitted)
    for item, worker, _, _ in (row for record in records for row in record) if silent else ():
        silent.pop((item, text_of(worker)), None)
    seen = {item for item, _ in silent}
    unseen = (not record and item not in seen for item, record in zip(items, records, strict=True))
    ledger.leave_out("record with no response", sum(unseen))
    return rows + [(item, worker, None, None) for item, worker in silent]


def _status(value: Any) -> str:
    return plain(str(value or "submitted"))


def _flat(table: Table, items: list[str]) -> tuple[list[str], Responses]:
    def responses_to(question: str) -> Iterator[list[Row]]:
        names = [question + _SUFFIX + part for part in ("", ".users", ".status")]
        table.require("worker", names[1])
        cells = [lists(optional(table, name), name) for name in names]
        for item, labels, users, statuses in zip(items, *cells, strict=True):
            statuses = statuses or [None] * len(labels)
            if not len(labels) == len(users) == len(statuses):
                raise InputError(
                    f"Record {quoted(item)} has {len(labels)} responses, {len(users)} users and "
                    f"{len(statuses)} statuses, which cannot be paired. Export it again."
                )
            yield list(zip([item] * len(labels), users, labels, statuses, strict=True))

    questions = [name[: -len(_SUFFIX)] for name in table.names if name.lower().endswith(_SUFFIX)]
    return [q for q in questions if first_value(optional(table, q + _SUFFIX)) != ""], responses_to


def _nested(table: Table, items: list[str]) -> tuple[list[str], Responses]:
    cells = [parsed(text) for text in table[table.require("label", "responses")].tolist()]
    records = [cell if isinstance(cell, dict) else {} for cell in cells]

    def responses_to(question: str) -> Iterator[list[Row]]:
        for item, record in zip(items, records, strict=True):
            found = objects(record.get(question), "responses")
            yield [(item, r.get("user_id"), r.get("value"), r.get("status")) for r in found]

    return list(dict.fromkeys(str(name) for record in records for name in record)), responses_to
