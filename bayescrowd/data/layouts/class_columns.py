"""A column for each class, with a tick in it or none, as one column of labels."""

import json
import re
from collections import defaultdict

import numpy as np

from bayescrowd.data.columns import Column, Mask
from bayescrowd.data.layouts.roles import Taken, candidates, spare_columns
from bayescrowd.data.names import plain, rank
from bayescrowd.data.nested import parsed
from bayescrowd.data.options import Options, split_commas
from bayescrowd.data.question_names import choose_questions
from bayescrowd.data.table import Table

Classes = dict[int, str]  # the class that each column stands for

_MOST_VALUES = 40
_POTATO = ":::"
_POTATO_RECORD = "label_annotations"  # {question: {class: tick}}
_QUESTION_AND_CLASS = re.compile(r"(.+?)\s*(?::+|[._/=\[-])\s*(.+?)\]?")
_UNTICKED = r"|0(\.0)?|false|no|off|nan?"
_TICKED = r"1(\.0)?|true|yes|on|x"


def is_potato(table: Table) -> bool:
    return any(name == _POTATO_RECORD or _POTATO in name for name in table.names)


def with_class_columns(table: Table, taken: Taken, options: Options) -> Table | None:
    """The table with each question's columns of ticks as one column, if it has any."""
    named = options.questions if options.has_question_columns else [options.label or ""]
    wanted = [name for name in named or () if name]
    if wanted and all(table.has(name) for name in wanted):
        return None
    table = _potato_flattened(table)
    questions = _potato_questions(table) or _named_questions(table, taken, wanted)
    if not questions and not wanted and not options.has_question_columns:
        questions = _only_question(table, taken, options)
    if not questions:
        return None
    if not options.has_question_columns:
        (name,) = choose_questions(questions, options, table.ledger).values()
        questions = {options.label or "label": questions[name]}
    for name, classes in questions.items():
        table.ledger.note(f"Each of the columns {table.listing(classes)} is read as one class.")
        table = table.with_column(min(classes), name, _ticked(table, classes))
    return table.without(*(p for classes in questions.values() for p in sorted(classes)[1:]))


def _potato_flattened(table: Table) -> Table:
    """Potato's JSON Lines, with the columns that its CSV has."""
    if _POTATO_RECORD not in table.names:
        return table
    position = table.names.index(_POTATO_RECORD)
    table.everything()
    records = [parsed(text) for text in table[position].values.to_pylist()]
    cells = [
        {
            f"{question}{_POTATO}{name}": tick
            for question, ticks in (record.items() if isinstance(record, dict) else ())
            for name, tick in (ticks.items() if isinstance(ticks, dict) else ())
        }
        for record in records
    ]
    for name in dict.fromkeys(name for own in cells for name in own):
        column = Column.of(own.get(name) for own in cells)[table[position].codes]
        table = table.with_column(len(table.names), name, column)
    return table.without(position)


def _potato_questions(table: Table) -> dict[str, Classes]:
    """A tick is any one mark, such as the class's key. Text boxes and sliders have many values."""
    questions: dict[str, Classes] = defaultdict(dict)
    for position, name in enumerate(table.names):
        if _POTATO in name:
            question, _, own_class = name.partition(_POTATO)
            questions[question][position] = own_class
    if questions:
        table.everything()
    return {
        question: classes
        for question, classes in questions.items()
        if all(len(table[p][_ticks(table[p])].distinct()) < 2 for p in classes)
        if any(_ticks(table[p]).any() for p in classes)
        if len(classes) > 1 or table[min(classes)].matches(f"{_TICKED}|{_UNTICKED}").all()
    }


def _named_questions(table: Table, taken: Taken, wanted: list[str]) -> dict[str, Classes]:
    """The columns of each wanted question: those that begin with its name, or that it lists."""
    found = {}
    for name in (name for name in wanted if not table.has(name)):
        prefix = re.compile(rf"{re.escape(name)}[\W_]+(.+?)\]?", re.IGNORECASE)
        matches = {p: prefix.fullmatch(own) for p, own in enumerate(table.names) if p not in taken}
        classes = {position: match[1] for position, match in matches.items() if match}
        if not classes and table.has(*split_commas(name)):
            classes = _without_prefix(table, table.require_all("label", name))
        classes = {position: classes[position] for position in _of_ticks(table, list(classes))}
        if len(classes) > 1:
            found[name] = classes
    return found


def _only_question(table: Table, taken: Taken, options: Options) -> dict[str, Classes]:
    """With no column of labels, columns in which a row nearly always has one tick, seldom more."""
    spare = [p for p in spare_columns(table, taken) if rank(table.names[p], "item") is None]
    if len(spare) < 2 or len(candidates(table, "label", taken)) == 1:
        return {}
    ticked = _of_ticks(table, spare)
    if _has_other_answers(table, sorted(set(spare).difference(ticked)), options):
        return {}
    groups: dict[tuple[str, bool], list[int]] = defaultdict(list)
    for position in ticked:
        match = _QUESTION_AND_CLASS.fullmatch(table.names[position])
        if match:
            groups[match[1], True].append(position)
        # GoEmotions has 0 or 1 for each class, and True or False in a flag beside them.
        groups["", bool(table[position].matches(r"[\d.]*").all())].append(position)
    fitting = {key: g for key, g in groups.items() if _are_classes(table, g, options)}
    named = {name: _without_prefix(table, g) for (name, _), g in fitting.items() if name}
    if options.several == "split" and ("", True) in fitting and len(named) < 2:
        named = {}
    elif any(_n_ticks(table, list(classes)).max() == 1 for classes in named.values()):
        return named
    bare = max((g for (name, _), g in fitting.items() if not name), key=len, default=None)
    return named or ({} if bare is None else {"label": _without_prefix(table, bare)})


def _has_other_answers(table: Table, positions: list[int], options: Options) -> bool:
    """Whether a column of a few values differs among an item's rows, and so may be the label."""
    item = table.require_all("item", options.item) if options.item else candidates(table, "item")
    few = [p for p in positions if 2 * len(table[p].values) <= min(len(table[p]), _MOST_VALUES)]
    ids = [table.ids(item), *(table[p] for p in candidates(table, "worker"))] if item else []
    return bool(ids) and any(all(map(table[p].varies_within, ids)) for p in few)


def _are_classes(table: Table, positions: list[int], options: Options) -> bool:
    if len(positions) < 2:
        return False
    n_ticks = _n_ticks(table, positions)
    is_one_each = bool((n_ticks == 1).mean() > 0.6 and (n_ticks > 0).mean() > 0.9)
    return is_one_each or options.several == "split"


def _n_ticks(table: Table, positions: list[int]) -> np.ndarray:
    return np.sum([_ticks(table[position]) for position in positions], axis=0)


def _of_ticks(table: Table, positions: list[int]) -> list[int]:
    table.load(*positions)
    return [p for p in positions if table[p].matches(f"{_TICKED}|{_UNTICKED}").all()]


def _ticks(column: Column) -> Mask:
    return ~column.matches(_UNTICKED)


def _without_prefix(table: Table, positions: list[int]) -> Classes:
    matches = {p: _QUESTION_AND_CLASS.fullmatch(table.names[p]) for p in positions}
    parts = {position: match for position, match in matches.items() if match}
    if len(parts) == len(positions) and len({plain(match[1]) for match in parts.values()}) == 1:
        return {position: match[2] for position, match in parts.items()}
    return {position: table.names[position] for position in positions}


def _ticked(table: Table, classes: Classes) -> Column:
    """Each row's classes as a list, which is how tools give an answer that may hold several."""
    ticks = np.packbits([_ticks(table[position]) for position in classes], axis=0)
    patterns, codes = np.unique(ticks, axis=1, return_inverse=True)
    names = np.array(list(classes.values()), object)
    rows = np.unpackbits(patterns, axis=0, count=len(names)).T.astype(bool)
    return Column.of(json.dumps(list(names[row])) for row in rows)[codes.ravel()]
