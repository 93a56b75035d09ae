"""Known classes for several questions, read once and shared out among them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.data.classes import match_classes
from bayescrowd.data.columns import Column, concatenated, text_of
from bayescrowd.data.form import Form
from bayescrowd.data.gold import gold_pairs
from bayescrowd.data.layouts.roles import spare_columns
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.limits import MAX_QUESTIONS
from bayescrowd.data.names import rank, words
from bayescrowd.data.options import Options
from bayescrowd.data.pick_all import tag_gold
from bayescrowd.data.question_names import named
from bayescrowd.data.random_marks import RandomMarks
from bayescrowd.data.side_tables import (
    Pairs,
    id_codes,
    matched_codes,
    named_item,
    question_position,
    read_pairs,
    row_index,
    titled,
)
from bayescrowd.data.sources import read_each
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import counted, listed

Found = list[tuple[str | None, Pairs]]  # by the question's name as the gold has it, if it does

_GOLD_WORDS = frozenset(["gold", "golden", "truth", "true"])
_TICKS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def gold_by_question(
    source: Any, form: Form, items: pd.Index, marks: RandomMarks, ledger: Ledger
) -> dict[str, Pairs]:
    """The gold of each question and tag that has any, for its own items alone."""
    shared: dict[str, list[Pairs]] = defaultdict(list)
    with titled("Gold", ledger) as own:
        found = _read(source, form, items, marks, own)
        unknown = []
        for name, pairs in found:
            if (question := _target(name, form)) is None:
                unknown.append(name)
            elif question in form.tags:
                keys = form.tags[question]
                for tag, truth in tag_gold(*pairs, list(keys), ledger).items():
                    shared[keys[tag]].append(Pairs(pairs.ids, truth))
            elif question in form.labels:
                shared[question].append(pairs)
        if unknown:
            own.warn(
                f"skipped the rows of {listed(unknown)}, which is not exactly one of the questions "
                f"that were read ({listed(form.labels, 20)})."
            )
        gold = {
            key: Pairs(*map(concatenated, zip(*parts, strict=True)))
            for key, parts in shared.items()
        }
        return _matched(gold, form, items, own)


def is_about(key: str, form: Form, name: str) -> bool:
    """Whether gold rows that name this question give the classes of `key`."""
    question = _target(name, form)
    return question == key or (question in form.tags and key in form.tags[question].values())


def _matched(
    gold: dict[str, Pairs], form: Form, items: pd.Index, ledger: Ledger
) -> dict[str, Pairs]:
    if not gold:
        return {}
    ids = concatenated([pairs.ids for pairs in gold.values()])
    if len(absent := ids[matched_codes(ids, items) < 0].compact().values):
        ledger.warn(
            f"skipped {counted(len(absent), 'id')} that no labelled item has "
            f"({listed(absent[:4].to_pylist(), 3)})."
        )
    tags = {key for keys in form.tags.values() for key in keys.values()}
    kept, n_unasked, n_empty = {}, 0, 0
    for key, (ids, truth) in gold.items():
        is_own, is_empty = id_codes(ids, form.labels[key].item_ids) >= 0, truth.is_empty()
        n_unasked += int((~is_own & ~is_empty & (id_codes(ids, items) >= 0)).sum())
        n_empty += int(is_empty.sum())
        if key in tags:
            truth = truth.map(lambda text: _TICKS.get(text.lower(), text))
        if (rows := is_own & ~is_empty).any():
            kept[key] = Pairs(ids[rows], truth[rows])
    if n_unasked:
        ledger.warn(
            f"skipped {counted(n_unasked, 'class', 'classes')} of items on which nobody answered "
            "that question."
        )
    if n_empty:
        ledger.note(f"skipped {counted(n_empty, 'empty cell')}.")
    return kept


def _target(name: str | None, form: Form) -> str | None:
    """The question, or the key of the tag, that the gold means by this name."""
    questions = [*form.asked(), *form.failed]
    if name is None:
        if len(questions) > 1 and len(form.tags) != 1:
            raise InputError(
                "It does not say which question each class is for. Give it the columns item, "
                f"question and truth, or item and a column for each of {listed(questions, 20)}."
            )
        return next(iter(form.tags or questions))
    if name in form.labels or name in questions:
        return name
    tags = []
    for question, keys in form.tags.items():
        column, _, rest = name.partition("/")
        for spelling in [name, *([rest] if named([question], column) else [])]:
            if (place := match_classes([spelling], list(keys))[0]) >= 0:
                tags.append(list(keys.values())[place])
    return named(questions, name) or (tags[0] if len(tags) == 1 else None)


def _read(source: Any, form: Form, items: pd.Index, marks: RandomMarks, ledger: Ledger) -> Found:
    options = marks.options

    def pairs(one: Any) -> Pairs:
        read = marks.taking(partial(gold_pairs, items=items, options=options))
        if isinstance(one, Mapping) and not _is_columns(one):  # its values may be lists of tags
            return Pairs(Column.of(one), Column.of(map(_listed_set, one.values())))
        return read_pairs(one, ("item", "truth"), read, options, ledger)

    if isinstance(source, Mapping) and not _is_columns(source):
        if _is_by_question(source, form, items):
            return [(text_of(name), pairs(one)) for name, one in source.items()]
        return [(None, pairs(source))]
    if isinstance(source, pd.Series | tuple):
        return [(None, pairs(source))]
    tables = read_each(
        source,
        marks.taking(lambda table: list(_from_table(table, form, items, options))),
        Options(encoding=options.encoding),
        ledger,
    )
    return [entry for found in tables for entry in found]


def _listed_set(value: Any) -> Any:
    return sorted(map(text_of, value)) if isinstance(value, set | frozenset) else value


def _is_columns(source: Mapping[Any, Any]) -> bool:
    has_items = any(rank(text_of(name), "item") == 0 for name in source)
    return has_items and all(isinstance(v, list | np.ndarray | pd.Series) for v in source.values())


def _is_by_question(source: Mapping[Any, Any], form: Form, items: pd.Index) -> bool:
    if any(isinstance(v, Mapping | pd.Series | pd.DataFrame | PathLike) for v in source.values()):
        return True
    names = [text_of(name) for name in list(source)[:MAX_QUESTIONS]]
    return any(name not in items and _target(name, form) for name in names)


def _from_table(
    table: Table, form: Form, items: pd.Index, options: Options
) -> Iterator[tuple[str | None, Pairs]]:
    if (position := question_position(table, options)) is not None:
        ids, truth = gold_pairs(table.without(position), items, options)
        question = table[position]
        filled = ~(ids.is_empty() & truth.is_empty() & question.is_empty())
        for name, rows in question[filled].rows_by_value().items():
            yield name, Pairs(ids[filled][rows], truth[filled][rows])
        return
    columns = _question_columns(table, form)
    taken = [position for position in range(len(table.names)) if _asks(table, position, form)]
    item = named_item(table, options, taken) if columns else []
    spare = spare_columns(table, [*taken, *item])
    item = item or (spare if len(spare) == 1 else row_index(table))
    if not columns or not item:
        ids, truth = gold_pairs(table, items, options)
        filled = ~(ids.is_empty() & truth.is_empty())
        yield None, Pairs(ids[filled], truth[filled])
        return
    table.load(*item, *columns.values())
    if others := [position for position in spare if position not in item]:
        table.ledger.warn(
            f"skipped {table.listing(others)}, which names no question that was read."
        )
    ids = table.ids(item)
    filled = ~np.logical_and.reduce([c.is_empty() for c in (ids, *map(table.__getitem__, taken))])
    for name, position in columns.items():
        yield name, Pairs(ids[filled], table[position][filled])


def _question_columns(table: Table, form: Form) -> dict[str, int]:
    """The column of each question. Beside the answers in `tone`, the gold is in `tone_gold`."""
    positions = sorted(range(len(table.names)), key=lambda p: _is_marked(table.names[p]))
    columns = {name: p for p in positions if (name := _asks(table, p, form))}
    is_truth = [rank(name, "gold") is not None for name in table.names]
    return {} if len(form.asked()) == 1 and any(is_truth) else columns


def _asks(table: Table, position: int, form: Form) -> str | None:
    name = table.names[position]
    if not table.has_header or not name:
        return None
    bare = " ".join(word for word in words(name) if word not in _GOLD_WORDS)
    return _target(name, form) or (_target(bare, form) if bare and _is_marked(name) else None)


def _is_marked(name: str) -> bool:
    return not _GOLD_WORDS.isdisjoint(words(name))
