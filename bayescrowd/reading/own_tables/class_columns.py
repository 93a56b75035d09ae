"""A column for each class, with a tick in it or none, as one column of labels."""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from bayescrowd.reading import rules
from bayescrowd.reading.choices import ticked_classes
from bayescrowd.reading.columns import Column
from bayescrowd.reading.names import means, plain
from bayescrowd.reading.options import Options
from bayescrowd.reading.own_tables import roles
from bayescrowd.reading.own_tables.keys import Keys
from bayescrowd.reading.question_content import holds_classes
from bayescrowd.reading.table import Table

Classes = Mapping[int, str]  # the class that each column stands for
UNTICKED = r"|0(\.0)?|false|no|off|nan?"
_TICKED = r"1(\.0)?|true|yes|on|x"
_QUESTION_AND_CLASS = re.compile(r"(.+?)\s*(?::+|[._/=\[-])\s*(.+?)\]?")


def with_class_columns(table: Table, keys: Keys, options: Options) -> Table:
    """The table with a further column for each question that is asked in that way."""
    free = roles.free(table, options, [*keys.item, keys.worker])
    wanted = [name for name in options.asked if len(table.positions(name)) != 1]
    questions = {name: _named(table, free, name) for name in wanted}
    if not options.asked and not options.has_question_columns:
        questions = _found(table, keys, free, options)
    for name, classes in questions.items():
        if len(classes) > 1:
            table.ledger.note(f"Each of the columns {table.listing(classes)} is read as one class.")
            table = table.with_columns(
                {name: ticked_classes(classes.values(), _ticks(table, classes))}
            )
            table.aside |= {table.names[position] for position in classes}
    return table


def _named(table: Table, free: list[int], name: str) -> Classes:
    """The columns that begin with the question's name, or that it lists."""
    prefix = re.compile(rf"{re.escape(name)}[\W_]+(.+?)\]?", re.IGNORECASE)
    classes = {p: match[1] for p in free if (match := prefix.fullmatch(table.names[p]))}
    found = classes or _without_prefix(table, table.positions(name))
    return {position: found[position] for position in _of_ticks(table, list(found))}


def _found(table: Table, keys: Keys, free: list[int], options: Options) -> dict[str, Classes]:
    """With no column of labels, columns in which a row nearly always has one tick, seldom more."""
    spare = [p for p in roles.spare(table, free) if not means(table.names[p], "item")]
    if len(spare) < 2 or len(roles.named(table, "label", free)) == 1:
        return {}
    ticked, item = _of_ticks(table, spare), table.ids(keys.item)
    others = (table[position] for position in spare if position not in ticked)
    if any(holds_classes(own) and _is_by_answer(own, item, table, keys) for own in others):
        return {}
    groups: dict[tuple[str, bool], list[int]] = defaultdict(list)
    for position in ticked:
        if match := _QUESTION_AND_CLASS.fullmatch(table.names[position]):
            groups[match[1], True].append(position)
        # Classes that are marked 0 or 1 may have a flag of True or False beside them.
        groups["", bool(table[position].matches(r"[\d.]*").all())].append(position)
    fitting = {key: own for key, own in groups.items() if _are_classes(table, own, options)}
    named = {name: _without_prefix(table, own) for (name, _), own in fitting.items() if name}
    is_single = any(_ticks(table, own).sum(0).max() == 1 for own in named.values())
    if options.several == "split" and ("", True) in fitting and len(named) < 2:
        named = {}
    elif is_single or named:
        return named if len(named) > 1 else {"label": next(iter(named.values()))}
    bare = max((own for (name, _), own in fitting.items() if not name), key=len, default=[])
    return {"label": _without_prefix(table, bare)}


def _is_by_answer(column: Column, item: Column, table: Table, keys: Keys) -> bool:
    """Whether it describes neither the item nor the worker."""
    by_worker = keys.worker is None or rules.varies(column, table[keys.worker])
    return bool(rules.varies(column, item) and by_worker)


def _are_classes(table: Table, positions: list[int], options: Options) -> bool:
    n_ticks = _ticks(table, dict.fromkeys(positions, "")).sum(0)
    is_one_each = bool((n_ticks == 1).mean() > 0.6 and (n_ticks > 0).mean() > 1 - rules.RARE)
    return len(positions) > 1 and (is_one_each or options.several == "split")


def _of_ticks(table: Table, positions: list[int]) -> list[int]:
    table.load(*positions)
    return [p for p in positions if table[p].matches(f"{_TICKED}|{UNTICKED}").all()]


def _ticks(table: Table, classes: Classes) -> np.ndarray:
    return np.array([~table[position].matches(UNTICKED) for position in classes])


def _without_prefix(table: Table, positions: list[int]) -> Classes:
    matches = {p: _QUESTION_AND_CLASS.fullmatch(table.names[p]) for p in positions}
    parts = {position: match for position, match in matches.items() if match}
    if len(parts) == len(positions) and len({plain(match[1]) for match in parts.values()}) == 1:
        return {position: match[2] for position, match in parts.items()}
    return {position: table.names[position] for position in positions}
