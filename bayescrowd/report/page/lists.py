"""Long tables, which the page holds as data: to show a few rows, search all and hand them on."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd

from bayescrowd.results.questions import stacked
from bayescrowd.text import for_terminal
from bayescrowd.writing import csv_cells

View: TypeAlias = dict[str, Any]
Shown: TypeAlias = Mapping[str, Iterable[Any]]  # by column

MOST_ROWS = 500_000  # about 40 MB
ROWS_WITHOUT_SCRIPT = 500


@dataclass(frozen=True)
class Listing:
    """`lists.js` reads `data`. It copies the first of `rows` as the pattern for every other row."""

    total: int
    rows: list[dict[str, Any]]
    data: View

    @classmethod
    def of(cls, file: str, table: pd.DataFrame, show: Callable[[pd.DataFrame], Shown]) -> "Listing":
        """`table` is what is copied or downloaded. `show` gives what the page shows of its rows."""
        return cls.by_question(file, {None: table}, lambda _, rows: show(rows))

    @classmethod
    def by_question(
        cls,
        file: str,
        tables: Mapping[Any, pd.DataFrame],
        show: Callable[[Any, pd.DataFrame], Shown],
    ) -> "Listing":
        """The questions share the rows equally. `show` takes a question and some of its rows."""
        cut = {name: table.head(MOST_ROWS // len(tables)) for name, table in tables.items()}
        cells = csv_cells(stacked(cut))
        fields: dict[str, list[Any]] = defaultdict(list)
        for question, table in cut.items():
            named = {} if question is None else {"question": [question] * len(table)}
            for name, column in {**named, **show(question, table)}.items():
                fields[name] += (
                    for_terminal(each) if isinstance(each, str) else each for each in column
                )
        head = zip(*(column[:ROWS_WITHOUT_SCRIPT] for column in fields.values()), strict=True)
        rows = [dict(zip(fields, row, strict=True)) for row in head]
        # Most ids are shown just as they are written, and need not be stored twice.
        differing = {name: column for name, column in fields.items() if column != cells.get(name)}
        total = sum(map(len, tables.values()))
        return cls(total, rows, {"file": file, "cells": cells, "shown": differing})

    @property
    def size(self) -> int:
        return len(next(iter(self.data["cells"].values())))
