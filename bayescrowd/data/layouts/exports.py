"""What the readers of tools' exports share."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescrowd.data.answers import EACH_FILE, NOTHING_TICKED, Answers, stacked
from bayescrowd.data.choices import choices
from bayescrowd.data.columns import Column, Mask
from bayescrowd.data.options import Options
from bayescrowd.data.question_names import choose_questions, named
from bayescrowd.data.table import Table

TRUE = r"true|1|1\.0|yes|t"


@dataclass(frozen=True, slots=True)
class NoAnswer:
    """In place of an answer. Unlike an empty one, it never means that no tag applies."""

    reason: str


@dataclass(frozen=True, slots=True)
class Response:
    """One worker's answers to the questions about one item."""

    item: Any
    worker: Any
    by_question: dict[str, Any]
    key: Any = None
    is_gold: bool = False
    not_about: Collection[str] = ()  # questions that are asked of another kind of item


def item_ids(table: Table, options: Options, *usual: str) -> Column:
    if options.item is not None:
        return table.ids(table.require_all("item", options.item))
    return table[table.require("item", *usual)]


def worker_ids(table: Table, options: Options, *usual: str) -> Column:
    if options.worker == EACH_FILE:
        return Column.repeated(table.stem, len(table[0]))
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


def chosen_columns(fields: Mapping[str, Column], table: Table, options: Options) -> dict[str, str]:
    """The questions to read, where each has a column."""
    empty = [name for name, column in fields.items() if column.is_empty().all()]
    return chosen_questions([name for name in fields if name not in empty], table, options, empty)


def chosen_questions(
    questions: Collection[str], table: Table, options: Options, unanswered: Collection[str] = ()
) -> dict[str, str]:
    known = {named(unanswered, name) for name in options.pick_all}
    questions = [*questions, *(name for name in unanswered if name in known)]
    unanswered = [name for name in unanswered if name not in known]
    return choose_questions(
        questions, options, table.ledger, unanswered=unanswered, may_lack=table.among_others
    )


def from_responses(
    responses: list[Response], table: Table, options: Options, *, all_asked: bool
) -> Answers:
    """One answer for each response and question. Drawings and the like are not questions.

    Unless every question is `all_asked`, a response that lacks one says nothing about it.
    """
    if not responses:
        return Answers(Column.of([]), Column.of([]), Column.of([]))
    answered: dict[str, bool] = {}
    for response in responses:
        for name, value in response.by_question.items():
            answered[name] = answered.get(name) or _is_choice(value)
    for name in options.pick_all if all_asked else ():  # With no tick, it leaves no trace.
        if (not answered or name in (options.questions or ())) and not named(answered, name):
            answered[name] = False
    questions = [name for name in answered if answered[name]]
    chosen = chosen_questions(questions, table, options, [n for n in answered if not answered[n]])
    item, worker, key = (
        Column.of(getattr(response, part) for response in responses)
        for part in ("item", "worker", "key")
    )
    is_gold = [response.is_gold for response in responses]

    def answers(question: str) -> Answers:
        values = [response.by_question.get(question) for response in responses]
        left_out: dict[str, Mask] = defaultdict(lambda: np.zeros(len(responses), bool))
        for row, value in enumerate(values):
            if isinstance(value, NoAnswer):
                left_out[value.reason][row], values[row] = True, None
        label = Column.of([value] if isinstance(value, bool) else value for value in values)
        gold = marked_gold(Column.of(values), np.array(is_gold))
        if options.by_question and not all_asked:
            absent = [question not in response.by_question for response in responses]
            left_out["question not asked"] = np.array(absent)
        asked = np.array([question not in response.not_about for response in responses])
        found = Answers(item, worker, label, key=key, gold=gold).rows(asked)
        return found.without_each({why: r[asked] for why, r in left_out.items()}, table.ledger)

    return stacked({name: answers(question) for name, question in chosen.items()}, options)


def _is_choice(value: Any) -> bool:
    return not isinstance(value, NoAnswer) and bool(choices(value))


def marked_gold(label: Column, is_gold: Mask) -> Column | None:
    """The answers that the tool marks as gold. An empty one says that no tag applies."""
    if not is_gold.any():
        return None
    texts = np.array(label.map(lambda text: text or NOTHING_TICKED).tolist(), object)
    return Column.of(np.where(is_gold, texts, ""))
