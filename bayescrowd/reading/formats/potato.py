"""Potato, which writes a column question:::class for each class, or an object of such ticks."""

from collections import defaultdict

import numpy as np

from bayescrowd.reading.choices import ticked_classes
from bayescrowd.reading.columns import Column
from bayescrowd.reading.nested import at_path, parsed
from bayescrowd.reading.own_tables.class_columns import UNTICKED
from bayescrowd.reading.table import Table

_MARK, _RECORD = ":::", "label_annotations"


def made_plain(table: Table) -> Table:
    """With one column for each question. Text boxes and sliders, which have many values, go."""
    positions = [p for p, name in enumerate(table.names) if _MARK in name or name == _RECORD]
    if not positions:
        return table
    table.everything()
    questions: dict[str, dict[str, Column]] = defaultdict(dict)
    for name, column in ((table.names[position], table[position]) for position in positions):
        if name != _RECORD:
            questions[name.partition(_MARK)[0]][name.partition(_MARK)[2]] = column
            continue
        records = [own if isinstance(own, dict) else {} for own in map(parsed, column.tolist())]
        asked = ((q, own) for r in records for q in r if isinstance(r[q], dict) for own in r[q])
        for question, own in dict.fromkeys(asked):
            questions[question][own] = Column.of(at_path(r.get(question), own) for r in records)
    columns = {}
    for question, classes in questions.items():
        ticks = np.array([~column.matches(UNTICKED) for column in classes.values()])
        marks = (own[rows].distinct() for own, rows in zip(classes.values(), ticks, strict=True))
        if ticks.any() and max(map(len, marks)) == 1:
            columns[question] = ticked_classes(classes, ticks)
    return table.without(*positions).with_columns(columns)
