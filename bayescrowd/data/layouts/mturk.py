"""The batch results CSV of Amazon Mechanical Turk."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayescrowd.data.answers import Answers, Export, stacked
from bayescrowd.data.columns import Column, concatenated, joined
from bayescrowd.data.layouts.exports import chosen_columns, item_ids, optional, preload, worker_ids
from bayescrowd.data.layouts.roles import candidates
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.nested import lists, objects
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.text import counted, listed, quoted

_MOST_PUBLICATIONS = 3  # More HITs than this for a typical input, and it is a setting, not an item.


def recognises(table: Table) -> bool:
    return table.has("WorkerId") and (
        table.has("HITId", "AssignmentStatus") or bool(table.starting("Answer."))
    )


def read(table: Table, options: Options) -> Answers:
    positions = table.starting("Answer") or candidates(table, "label")
    inputs = table.starting("Input.") if options.item is None else []
    own_columns = ("HITId", "WorkerId", "AssignmentId", "AssignmentStatus")
    preload(table, *own_columns, positions=positions + inputs)
    questions = _questions(table, positions)
    for name in (options.label, *(options.questions or ())):
        if name in table.names and not _is_json(name):
            questions[name] = table[table.names.index(name)]
    told = replace(options, label=None) if _is_json(options.label) else options
    item, worker = item_ids(table, options, "HITId"), worker_ids(table, options, "WorkerId")
    key = optional(table, "AssignmentId")
    rejected = optional(table, "AssignmentStatus").matches("rejected")

    def answers(label: Column) -> Answers:
        found = Answers(item, worker, _split_at_bars(label), key=key, question=table.question)
        return found.without(rejected, "rejected", table.ledger)

    chosen = chosen_columns(questions, table, told)
    found = stacked({name: answers(questions[own]) for name, own in chosen.items()}, options)
    facts = {table.names[position]: table[position] for position in inputs}
    if facts and table.group is not None and options.group:  # It has left the table.
        facts["Input." + options.group.removeprefix("Input.")] = table.group
    facts = {name: column[~rejected] for name, column in (facts | {"HITId": item}).items()}
    return replace(found, grouping=table.grouping(item), export=Export(_warn_of_republished, facts))


def _warn_of_republished(parts: list[Answers], options: Options, ledger: Ledger) -> list[Answers]:
    """Only the user knows whether the inputs are all there is to an item, so the ids stay."""
    batches = defaultdict(list)
    for facts in (part.export.facts for part in parts):
        if names := tuple(sorted(facts.keys() - {"HITId"})):
            batches[names].append(facts)
    for names, alike in batches.items():
        hit, *inputs = (concatenated([own[name] for own in alike]) for name in ("HITId", *names))
        first = np.unique(hit.codes, return_index=True)[1]
        hit, shown = hit[first], joined([column[first] for column in inputs])
        is_filled = ~hit.is_empty() & ~shown.is_empty()
        hit, shown = hit[is_filled], shown[is_filled].compact()
        n_hits = shown.counts()
        if len(hit) > len(n_hits) and np.median(n_hits) <= _MOST_PUBLICATIONS:
            example = sorted(hit[shown.codes == n_hits.argmax()].distinct())
            columns = ",".join(f'"{name}"' if "," in name else name for name in names)
            ledger.warn(
                f"HITs with the same inputs, such as {listed(example, 3)}, are read as different "
                f"items: {counted(len(hit), 'HIT')} show {counted(len(n_hits), 'input')}. A "
                "republished HIT gets a new id. If the inputs say what was labelled, use --item "
                f"{quoted(columns, len(columns))}."
            )
    return parts


def _is_json(name: str | None) -> bool:
    return name is not None and name.lower() == "answer.taskanswers"


def _questions(table: Table, positions: list[int]) -> dict[str, Column]:
    fields: dict[str, Column] = {}
    for position in positions:
        name = table.names[position]
        if _is_json(name):
            cells = lists(table[position], name)
            rows = [dict(_flat(objects(cell, name), "Answer")) for cell in cells]
            for key in dict.fromkeys(key for row in rows for key in row):
                fields[key] = Column.of(row.get(key) for row in rows)
        else:
            fields[name] = table[position]
    empty = {name: column for name, column in fields.items() if column.is_empty().all()}
    return empty | _with_buttons_grouped({k: c for k, c in fields.items() if k not in empty})


def _flat(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flat(inner, f"{name}.{key}")
    elif isinstance(value, list) and name == "Answer":
        for inner in value:
            yield from _flat(inner, name)
    else:
        yield name, value


def _with_buttons_grouped(fields: dict[str, Column]) -> dict[str, Column]:
    """Radio buttons come as a true-or-false field each: Answer.pet.cat, or Answer.cat.on."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name, column in sorted(fields.items()):
        if name.count(".") > 1 and column.matches("true|false|").all():
            group, _, button = name.removesuffix(".on").rpartition(".")
            groups[group][name] = button
    for group, buttons in groups.items():
        if len(buttons) > 1:
            ticked = np.column_stack([fields[name].matches("true") for name in buttons])
            names = np.array(list(buttons.values()), object)
            fields = {name: column for name, column in fields.items() if name not in buttons}
            fields[group] = Column.of(names[row].tolist() for row in ticked)
    return fields


def _split_at_bars(label: Column) -> Column:
    """Several ticked boxes come as cat|dog."""
    return label.map(lambda text: json.dumps(text.split("|")) if _has_bar(text) else text)


def _has_bar(text: str) -> bool:
    return "|" in text and " | " not in text and not text.startswith("[")
