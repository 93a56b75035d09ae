"""Argilla's records, flattened or with their responses nested."""

from collections.abc import Iterator
from typing import Any

from bayescrowd.data.answers import Answers
from bayescrowd.data.columns import Column
from bayescrowd.data.layouts.exports import choose_question, item_ids, optional
from bayescrowd.data.names import plain
from bayescrowd.data.nested import first_value, lists, objects, parsed
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import quoted

_SUFFIX = ".responses"

Row = tuple[str, Any, Any, Any]  # item, worker, label, status


def recognises(table: Table) -> bool:
    if any(name.lower().endswith(_SUFFIX + ".users") for name in table.names):
        return True
    return table.has("responses", "fields") and isinstance(
        first_value(optional(table, "responses")), dict
    )


def read(table: Table, options: Options) -> Answers:
    records = item_ids(table, options, "id")
    items = records.tolist()
    is_flat = any(name.lower().endswith(_SUFFIX) for name in table.names)
    rows = []
    for item, worker, label, status in (_flat if is_flat else _nested)(table, items, options):
        status = plain(str(status or "submitted"))
        if status == "submitted":
            rows.append((item, worker, label))
        else:
            table.ledger.leave_out(f"not submitted ({status[:20]})")
    ids, workers, labels = (Column.of(row[part] for row in rows) for part in range(3))
    return Answers(ids, workers, labels, grouping=table.grouping(records))


def _flat(table: Table, items: list[str], options: Options) -> Iterator[Row]:
    questions = [name[: -len(_SUFFIX)] for name in table.names if name.lower().endswith(_SUFFIX)]
    questions = [q for q in questions if first_value(optional(table, q + _SUFFIX)) != ""]
    wanted = options.label and options.label.removesuffix(_SUFFIX)
    question = choose_question(questions, wanted, table.ledger)
    names = [question + _SUFFIX + part for part in ("", ".users", ".status")]
    table.require("worker", names[1])
    suggested = ~optional(table, question + ".suggestion").is_empty()
    table.ledger.leave_out("model suggestion", int(suggested.sum()))
    cells = [lists(optional(table, name), name) for name in names]
    for item, labels, users, statuses in zip(items, *cells, strict=True):
        statuses = statuses or [None] * len(labels)
        if not len(labels) == len(users) == len(statuses):
            raise InputError(
                f"Record {quoted(item)} has {len(labels)} responses, {len(users)} users and "
                f"{len(statuses)} statuses, which cannot be paired. Export it again."
            )
        if not labels:
            table.ledger.leave_out("record with no response")
        yield from zip([item] * len(labels), users, labels, statuses, strict=True)


def _nested(table: Table, items: list[str], options: Options) -> Iterator[Row]:
    cells = [parsed(text) for text in table[table.require("label", "responses")].tolist()]
    records = [cell if isinstance(cell, dict) else {} for cell in cells]
    questions = {str(name) for record in records for name in record}
    question = choose_question(questions, options.label, table.ledger)
    for item, record in zip(items, records, strict=True):
        responses = objects(record.get(question), "responses")
        if not responses:
            table.ledger.leave_out("record with no response")
        for response in responses:
            yield item, response.get("user_id"), response.get("value"), response.get("status")
