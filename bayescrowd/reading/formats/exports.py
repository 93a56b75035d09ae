"""What the readers of tools' exports share."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import NOTHING_TICKED, Answers, Found, Part
from bayescrowd.reading.choices import choices
from bayescrowd.reading.columns import Column, joined
from bayescrowd.reading.options import Options, split_commas
from bayescrowd.reading.question_names import matching, named
from bayescrowd.reading.table import Table
from bayescrowd.text import listed

TRUE = r"true|1|1\.0|yes|t"


class NoAnswer(NamedTuple):
    """In place of an answer. Unlike an empty one, it never means that no tag applies."""

    reason: str


ON_REGIONS = NoAnswer("choice on a region")


class Response(NamedTuple):
    """One worker's answers to the questions about one item."""

    row: int
    item: Any
    worker: Any
    by_question: dict[str, Any]
    key: Any = None
    is_gold: bool = False
    unused: str = ""  # why none of it counts
    not_about: Collection[str] = ()  # questions that are asked of another kind of item


def ids(table: Table, options: Options, role: str, *usual: str) -> Column:
    """From the fields that the user named, or else from the tool's own column."""
    if (given := getattr(options, role)) is None:
        return table[table.require(role, *usual)]
    names = [given] if given in table.names else split_commas(given)
    found = ((table.field(name), name) for name in names)
    return joined([table[table.require(role, name)] if own is None else own for own, name in found])


def optional(table: Table, *names: str) -> Column:
    """A column that some versions of a tool leave out: empty if it is absent."""
    position = table.find(*names)
    return Column.repeated("", len(table[0])) if position is None else table[position]


def is_true(value: Any) -> bool:
    return str(value).strip().lower() in ("true", "1", "1.0")


def question_name(value: Any) -> str:
    return unicodedata.normalize("NFC", str(value)).strip()


def answered(fields: Mapping[str, Column]) -> list[str]:
    return [name for name, column in fields.items() if not column.is_empty().all()]


def from_responses(
    responses: list[Response], table: Table, options: Options, *, all_asked: bool
) -> Found:
    """One answer for each response and question. Drawings and the like are not questions.

    Unless every question is `all_asked`, a response that lacks one says nothing about it.
    """
    has_choices: dict[str, bool] = {}
    for response in (response for response in responses if not response.unused):
        for name, value in response.by_question.items():
            is_choice = not isinstance(value, NoAnswer) and bool(choices(value))
            has_choices[name] = has_choices.get(name) or is_choice
    for name in _on_regions(responses, has_choices, options, table.ledger):
        del has_choices[name]
    for name in options.pick_all if all_asked else ():  # With no tick, it leaves no trace.
        if (not has_choices or name in (options.questions or ())) and not named(has_choices, name):
            has_choices[name] = False

    def answers(question: str) -> Answers:
        own = [response for response in responses if question not in response.not_about]
        is_plain = all_asked or (options.is_one_question and options.several != "split")
        absent = None if is_plain else NoAnswer("question not asked")
        values = [response.by_question.get(question, absent) for response in own]
        reasons = [value.reason if isinstance(value, NoAnswer) else "" for value in values]
        unused = Column.of(r.unused or reason for r, reason in zip(own, reasons, strict=True))
        values = [None if isinstance(value, NoAnswer) else value for value in values]
        item, worker, key = (
            Column.of(getattr(r, n) for r in own) for n in ("item", "worker", "key")
        )
        gold = None
        if any(response.is_gold for response in own):  # An empty one says that no tag applies.
            marked = zip(own, Column.of(values).tolist(), strict=True)
            gold = Column.of((text or NOTHING_TICKED) * r.is_gold for r, text in marked)
        label = Column.of([value] if isinstance(value, bool) else value for value in values)
        row = np.array([response.row for response in own], int)
        return Answers(item, worker, label, key, gold, unused=unused, row=row)

    return Found([name for name in has_choices if has_choices[name]], answers, list(has_choices))


def _on_regions(
    responses: list[Response], has_choices: dict[str, bool], options: Options, ledger: Ledger
) -> list[str]:
    """Each annotator draws their own regions, so no two of them label the same one."""
    marked = {n for r in responses for n, value in r.by_question.items() if value is ON_REGIONS}
    if not (names := sorted(marked.intersection(has_choices))):
        return []
    cause = f"The choices under {listed(names)} are about regions or marks, and not the whole item"
    others = sorted(name for name in has_choices if has_choices[name] and name not in names)
    wanted = [matching(has_choices, name) for name in options.asked]
    if not others or any(found and marked.issuperset(found) for found in wanted):
        remedy = f"Choose among {listed(others)}" if others else "Make each region an item"
        raise InputError(f"{cause}, so workers do not share an item. {remedy}.")
    ledger.note(f"{cause}, so they are not read.")
    return names


def one_for_each_file(parts: Sequence[Part], cause: str, ledger: Ledger) -> list[Part]:
    """The files, with each as one person's, whatever its rows call them."""
    if parts:
        ledger.warn(
            f"{cause} So each file is read as one worker: {listed(part.stem for part in parts)}. "
            "If one person has several files, give only the newest, or join them."
        )
    return [part.named_after_file() for part in parts]
