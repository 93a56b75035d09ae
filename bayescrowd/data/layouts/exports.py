"""What the readers of tools' exports share."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from bayescrowd.data.answers import Answers
from bayescrowd.data.choices import choices
from bayescrowd.data.columns import Column
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.names import plain, words
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed, quoted

TRUE = r"true|1|1\.0|yes|t"
_REMARKS = frozenset(["comment", "comments", "feedback", "note", "notes", "remarks", "reason"])


@dataclass(frozen=True, slots=True)
class Response:
    """One worker's answers to the questions about one item."""

    item: Any
    worker: Any
    by_question: dict[str, Any]
    key: Any = None
    is_gold: bool = False


def item_ids(table: Table, options: Options, *usual: str) -> Column:
    if options.item is not None:
        return table.ids(table.require_all("item", options.item))
    return table[table.require("item", *usual)]


def worker_ids(table: Table, options: Options, *usual: str) -> Column:
    names = usual if options.worker is None else (options.worker,)
    return table[table.require("worker", *names)]


def optional(table: Table, *names: str) -> Column:
    """A column that some versions of a tool leave out: empty if it is absent."""
    position = table.find(*names)
    return Column.repeated("", len(table[0])) if position is None else table[position]


def preload(table: Table, *names: str | None, positions: Iterable[int] = ()) -> None:
    table.load(0, *positions, *(table.find(name) for name in names if name))


def is_true(value: Any) -> bool:
    return str(value).strip().lower() in ("true", "1", "1.0")


def choose_question(questions: Collection[str], wanted: str | None, ledger: Ledger) -> str:
    """The question that --label names, in full or in part, or else the only one."""
    if not questions:
        raise InputError(
            "There are no labels: no question with a choice of classes has been answered. "
            "Check the export, or name another --layout."
        )
    if wanted is None:
        found = [name for name in questions if not _is_remark(name)] or list(questions)
    else:
        found = (
            [name for name in questions if name == wanted]
            or [name for name in questions if plain(name) == plain(wanted)]
            or [name for name in questions if _has_part(name, wanted)]
        )
    if not found:
        raise InputError(
            f"There is no question {quoted(wanted)}. "
            f"Give --label one of {listed(sorted(questions), 20)}."
        )
    if len(found) > 1:
        raise InputError(
            f"There are several questions: {listed(sorted(found), 20)}. Choose one with --label."
        )
    if wanted is None and len(questions) > 1:
        ledger.note(f"The label is {quoted(found[0])}. Use --label to read another question.")
    return found[0]


def from_responses(responses: list[Response], options: Options, ledger: Ledger) -> Answers:
    """One answer for each response. Drawings and the like are not offered as the question."""
    if not responses:
        return Answers(Column.of([]), Column.of([]), Column.of([]))
    questions: set[str] = set()
    for response in responses:
        for name, value in response.by_question.items():
            if name not in questions and choices(value):
                questions.add(name)
    question = choose_question(questions, options.label, ledger)
    values = [response.by_question.get(question) for response in responses]
    is_gold = [response.is_gold for response in responses]
    label = Column.of([value] if isinstance(value, bool) else value for value in values)
    gold = Column.of(v if g else None for v, g in zip(values, is_gold, strict=True))
    return Answers(
        Column.of(response.item for response in responses),
        Column.of(response.worker for response in responses),
        label,
        key=Column.of(response.key for response in responses),
        gold=gold if any(is_gold) else None,
    )


def _is_remark(question: str) -> bool:
    return not _REMARKS.isdisjoint(words(question)[-1:])


def _has_part(question: str, wanted: str) -> bool:
    """Whether `wanted` is a run of the parts of a name such as Answer.pet.label."""
    parts = [plain(part) for part in re.split(r"[.:/]", question)]
    runs = {"".join(parts[a:b]) for a in range(len(parts)) for b in range(a + 1, len(parts) + 1)}
    return plain(wanted) in runs - {""}
