"""Gold in any of its forms, as rows of item, truth, question and whether each is random."""

from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.data.classes import match_classes
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import Column, Mask, text_of
from bayescrowd.reading.draft import Draft
from bayescrowd.reading.limits import MAX_QUESTIONS
from bayescrowd.reading.names import is_unnamed, with_role, words
from bayescrowd.reading.own_tables import roles
from bayescrowd.reading.pairs import VERDICT_COLUMNS
from bayescrowd.reading.question_names import named
from bayescrowd.reading.sides.pair_gold import pair_gold
from bayescrowd.reading.sides.tables import Side, is_columns
from bayescrowd.reading.table import Table
from bayescrowd.text import listed, quoted

_GOLD_WORDS = frozenset(["gold", "golden", "truth", "true"])
_YES, _NO = r"true|yes|y|t|x|1(\.0)?", r"|false|no|n|f|0(\.0)?"


class GoldRows(NamedTuple):
    question: str | None  # as the gold names it, if it does
    item: Column
    truth: Column
    is_random: Mask | None  # if the table has such a column


def gold_rows(source: Any, draft: Draft, side: Side, ledger: Ledger) -> Iterator[GoldRows]:
    by_question: dict[str | None, Any] = {None: source}
    if draft.is_form and isinstance(source, Mapping) and _is_by_question(source, draft, side):
        by_question = {text_of(name): own for name, own in source.items()}
    for name, own in by_question.items():
        for found in side.read(own, "truth", lambda table: _from_table(table, draft, side), ledger):
            yield from (rows._replace(question=name or rows.question) for rows in found)


def target(name: str | None, draft: Draft) -> str | None:
    """The question, or the key of the tag, that the gold means by this name."""
    questions = draft.questions
    if name is None:
        if len(questions) > 1 and len(draft.tags) != 1:
            raise InputError(
                "It does not say which question each class is for. Give it the columns item, "
                f"question and truth, or item and a column for each of {listed(questions, 20)}."
            )
        return next(iter(draft.tags or questions))
    if name in draft.labels or name in questions:
        return name
    tags = []
    for question, keys in draft.tags.items():
        column, _, rest = name.partition("/")
        for spelling in [name, *([rest] if named([question], column) else [])]:
            if (place := match_classes([spelling], list(keys))[0]) >= 0:
                tags.append(list(keys.values())[place])
    return named(questions, name) or (tags[0] if len(tags) == 1 else None)


def _is_by_question(source: Mapping[Any, Any], draft: Draft, side: Side) -> bool:
    if is_columns(source, "item"):
        return False
    if any(isinstance(v, Mapping | pd.Series | pd.DataFrame | PathLike) for v in source.values()):
        return True
    names = [text_of(name) for name in list(source)[:MAX_QUESTIONS]]
    return any(name not in side.known and target(name, draft) for name in names)


def _from_table(table: Table, draft: Draft, side: Side) -> list[GoldRows]:
    marks = table.find("random") if len(table.names) > 2 else None
    asking = table.find(*filter(None, [draft.options.question_column]), "question")
    n_others = sum(p != marks and not is_unnamed(name) for p, name in enumerate(table.names))
    if n_others < 3 or asking in table.positions(draft.options.item):
        asking = None  # It is the item.
    taken = [position for position in (marks, asking) if position is not None]
    truth = next(iter(with_role(table.names, "gold")), None)
    if (only := next(iter(draft.labels.values()))).pairs:
        value = table.find(*VERDICT_COLUMNS) if truth is None else truth
        found_pairs = pair_gold(table, only, side, value, taken)
        return [_filled(GoldRows(None, *found_pairs, _marks(table, marks)))]
    columns = {} if asking is not None else _question_columns(table, draft)
    if columns and (truth is None or len(draft.questions) > 1):
        taken += [p for p in range(len(table.names)) if _asks(table, p, draft)]
        found = {name: side.pairs(table, p, "truth", taken) for name, p in columns.items()}
        unused = roles.spare(
            table, roles.free(table, draft.options, [*taken, *side.key(table, taken)])
        )
        if unused and draft.is_form:
            table.ledger.warn(
                f"Skipped {table.listing(unused)}, which names no question that was read."
            )
        is_random = _marks(table, marks)
        return [_filled(GoldRows(name, *pairs, is_random)) for name, pairs in found.items()]
    labels = roles.named(table, "label", [p for p in range(len(table.names)) if p not in taken])
    value = truth if truth is not None else labels[0] if len(labels) == 1 else None
    if asking is not None and not side.key(table, [*taken, value]):
        asking, taken = None, taken[:-1]
    item, classes = side.pairs(table, value, "truth", taken)
    rows = GoldRows(None, item, classes, _marks(table, marks))
    if asking is None or len(item) != len(table[asking]):
        return [_filled(rows)]
    question = table[asking]
    names = question.distinct()[: MAX_QUESTIONS + 1]
    if not draft.is_form and not any(target(name, draft) for name in names):
        if question.varies_within(item):
            raise InputError(
                f"It has rows for several questions ({listed(sorted(names))}), and one is being "
                "read. Keep only that question's rows, name it with --label, or read them all "
                "with --questions, --question-column or --several split."
            )
        if draft.options.label and question.has_repeats():
            table.ledger.warn(
                f"Every row is used, though its question ({listed(sorted(names), 3)}) is never "
                f"{quoted(draft.options.label)}. Remove any rows that belong to another question."
            )
        return [_filled(rows)]  # The column holds each item's wording.
    return [
        _filled(rows._replace(question=name), own) for name, own in question.rows_by_value().items()
    ]


def _filled(found: GoldRows, rows: np.ndarray | None = None) -> GoldRows:
    rows = np.arange(len(found.item)) if rows is None else rows
    rows = rows[~(found.item[rows].is_empty() & found.truth[rows].is_empty())]
    is_random = None if found.is_random is None else found.is_random[rows]
    return GoldRows(found.question, found.item[rows], found.truth[rows], is_random)


def _marks(table: Table, position: int | None) -> Mask | None:
    if position is None:
        return None
    if odd := table[position][~table[position].matches(f"{_YES}|{_NO}")].distinct():
        raise InputError(
            f"Its column random has {listed(sorted(odd), 3)}. Write true on the rows that were "
            "drawn at random, and false on the others."
        )
    return table[position].matches(_YES)


def _question_columns(table: Table, draft: Draft) -> dict[str, int]:
    """The column of each question. Beside the answers in `tone`, the gold is in `tone_gold`."""
    positions = sorted(range(len(table.names)), key=lambda p: _is_marked(table.names[p]))
    return {name: p for p in positions if (name := _asks(table, p, draft))}


def _asks(table: Table, position: int, draft: Draft) -> str | None:
    name = table.names[position]
    if not table.has_header or not name:
        return None
    bare = " ".join(word for word in words(name) if word not in _GOLD_WORDS)
    return target(name, draft) or (target(bare, draft) if bare and _is_marked(name) else None)


def _is_marked(name: str) -> bool:
    return not _GOLD_WORDS.isdisjoint(words(name))
