"""The batch results CSV of Amazon Mechanical Turk."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bayescrowd.data.ledger import Ledger
from bayescrowd.reading.answers import Answers, Format, Found, Part
from bayescrowd.reading.choices import ticked_classes
from bayescrowd.reading.columns import Column, Mask, concatenated, joined
from bayescrowd.reading.formats.exports import answered, ids, optional
from bayescrowd.reading.names import with_role
from bayescrowd.reading.nested import lists, objects
from bayescrowd.reading.options import Options, Unclear, with_commas
from bayescrowd.reading.table import Table
from bayescrowd.text import counted, listed, quoted

_MOST_PUBLICATIONS = 3  # More HITs than this for a typical input, and it is a setting, not an item.
_ANSWER, _JSON = "Answer", "answer.taskanswers"


def recognises(table: Table) -> bool:
    has_answers = table.has("HITId", "AssignmentStatus") or bool(table.starting("Answer."))
    return table.has("WorkerId") and has_answers


def read(table: Table, options: Options) -> Found:
    positions = table.starting(_ANSWER) or with_role(table.names, "label")
    inputs = table.starting("Input.") if options.item is None else []
    inputs = [] if inputs == table.positions(options.group) else inputs
    own = map(table.find, ("HITId", "WorkerId", "AssignmentId", "AssignmentStatus"))
    table.load(0, *own, *positions, *inputs)
    item, worker = ids(table, options, "item", "HITId"), ids(table, options, "worker", "WorkerId")
    rejected = optional(table, "AssignmentStatus").matches("rejected")
    fields = _fields(table, positions)
    questions = _with_buttons_grouped(
        {name: fields[name] for name in answered(fields)}, ~rejected, options
    )
    fields |= {
        name: table[table.names.index(name)] for name in options.asked if name in table.names
    }
    if (options.label or "").lower() == _JSON and len(questions) == 1:
        (fields[options.label or ""],) = questions.values()

    def answers(name: str) -> Answers:
        label = (fields | questions)[name].map(_split_at_bars)
        found = Answers(item, worker, label, optional(table, "AssignmentId"))
        return found.marking({"rejected": rejected})

    facts = {"HITId": item} | {table.names[position]: table[position] for position in inputs}
    facts = {name: column[~rejected] for name, column in facts.items()}
    return Found(list(questions), answers, fields, item_name="HITId", facts=facts)


def _fields(table: Table, positions: list[int]) -> dict[str, Column]:
    fields: dict[str, Column] = {}
    for name, column in ((table.names[position], table[position]) for position in positions):
        if name.lower() != _JSON:
            fields[name] = column
            continue
        cells = (objects(cell, name) for cell in lists(column, name))
        rows = [dict(pair for form in cell for pair in _flat(form, _ANSWER)) for cell in cells]
        for key in dict.fromkeys(key for row in rows for key in row):
            fields[key] = Column.of(row.get(key) for row in rows)
    return fields


def _flat(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict):
        yield name, value
        return
    for key, inner in value.items():
        yield from _flat(inner, f"{name}.{key}")


def _with_buttons_grouped(
    fields: dict[str, Column], used: Mask, options: Options
) -> dict[str, Column]:
    """Each button is a true-or-false field, Answer.NAME.VALUE, and either part may hold dots."""
    ticks = {n: c.matches("true") for n, c in fields.items() if c.matches("true|false|").all()}
    ticks = {name: ticks[name] for name in sorted(ticks) if name.count(".") > 1}

    def n_ticked(buttons: Mapping[str, str]) -> np.ndarray:
        return np.sum([ticks[name][used] for name in buttons], axis=0)

    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in ticks:
        prefix, element, value = name.split(".", 2)
        groups[f"{prefix}.{element}"][name] = value
    for element, buttons in list(groups.items()):
        finer: dict[str, dict[str, str]] = defaultdict(dict)
        for name in buttons:
            finer[name.rpartition(".")[0]][name] = name.rpartition(".")[2]
        if n_ticked(buttons).max(initial=0) > 1 and min(map(len, finer.values())) > 1:
            del groups[element]
            groups |= finer
    # Buttons with a name each are one radio group if exactly one is on, and else checkboxes.
    lone = {name: name.split(".")[1] for own in groups.values() if len(own) == 1 for name in own}
    all_but_one = ({name: lone[name] for name in lone if name != other} for other in lone)
    for own in (lone, {n: lone[n] for n in lone if not n.endswith(".on")}, *all_but_one):
        if len(own) > 1 and (options.several == "split" or (n_ticked(own) == 1).all()):
            groups[_ANSWER] = own
            break
    for group, buttons in groups.items():
        if len(buttons) > 1:
            fields = {name: column for name, column in fields.items() if name not in buttons}
            fields[group] = ticked_classes(buttons.values(), np.array([ticks[n] for n in buttons]))
    return fields


def _split_at_bars(text: str) -> str:
    """Several ticked boxes come as cat|dog."""
    has_bar = "|" in text and " | " not in text and not text.startswith("[")
    return json.dumps(text.split("|")) if has_bar else text


def _check_republished(parts: list[Part], options: Options, ledger: Ledger) -> list[Part]:
    """A republished HIT gets a new id. Only the user knows if the inputs are all of an item."""
    batches = defaultdict(list)
    for part in parts:
        batches[tuple(sorted(part.facts.keys() - {"HITId"}))].append(part.facts)
    for names, alike in batches.items():
        hit, *inputs = (concatenated([own[name] for own in alike]) for name in ("HITId", *names))
        first = np.unique(hit.codes, return_index=True)[1]
        first = first[~hit[first].is_empty()]
        if not names or not len(first):
            continue
        shown = joined([column[first] for column in inputs])
        n_hits = shown[~shown.is_empty()].compact().counts()
        if n_hits.sum() > len(n_hits) and np.median(n_hits) <= _MOST_PUBLICATIONS:
            example = sorted(hit[first][shown.codes == shown.counts().argmax()].distinct())
            cause = (
                f"{counted(int(n_hits.sum()), 'HIT')} show {counted(len(n_hits), 'input')}: "
                f"{listed(example, 3)}, for one, have the same."
            )
            if np.median(n_hits) > 1:
                choices = [{"item": with_commas(names)}, {"item": "HITId"}]
                raise Unclear(f"{cause} The item may be the input or the HIT.", choices)
            ledger.warn(
                f"{cause} Each HIT is an item. To join those with the same inputs, use --item "
                f"{quoted(with_commas(names), 500)}."
            )
    return parts


def _short(name: str) -> str:
    return re.sub(r"(?i)^answer\.(.+?)(?:\.labels?|\.on)?$", r"\1", name)


FORMAT = Format("MTurk", read, recognises, _check_republished, _short, nameless=_ANSWER)
