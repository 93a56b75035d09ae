"""Long tables, which the page holds as data: to show a few rows, search all and hand them on."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd

from bayescrowd.text import for_terminal
from bayescrowd.writing import csv_cells

View: TypeAlias = dict[str, Any]
Shown: TypeAlias = Mapping[str, Iterable[Any]]  # by column

MOST_ROWS = 500_000  # about 40 MB
ROWS_WITHOUT_SCRIPT, FEWEST_WITHOUT_SCRIPT = 500, 15


@dataclass(frozen=True)
class Listing:
    """`lists.js` reads `data`. It copies the first of `rows` as the pattern for every other row."""

    total: int
    rows: list[dict[str, Any]]
    data: View

    @classmethod
    def of(
        cls, file: str, table: pd.DataFrame, show: Callable[[pd.DataFrame], Shown], share: int = 1
    ) -> "Listing":
        """`table` is what is copied or downloaded. `show` gives what the page shows of its rows.

        The limits are shared among `share` such lists, one for each question.
        """
        held = table.head(MOST_ROWS // share)
        cells, fields = csv_cells(held), {}
        for name, column in show(held).items():
            fields[name] = [
                for_terminal(each) if isinstance(each, str) else each for each in column
            ]
        n_plain = max(ROWS_WITHOUT_SCRIPT // share, FEWEST_WITHOUT_SCRIPT)
        head = zip(*(column[:n_plain] for column in fields.values()), strict=True)
        rows = [dict(zip(fields, row, strict=True)) for row in head]
        # Most ids are shown just as they are written, and need not be stored twice.
        differing = {name: column for name, column in fields.items() if column != cells.get(name)}
        return cls(len(table), rows, {"file": file, "cells": cells, "shown": differing})

    @property
    def size(self) -> int:
        return len(next(iter(self.data["cells"].values())))
