"""The user's own columns about items, which the page holds once for all its questions."""

from collections.abc import Iterable

import pandas as pd

from bayescrowd.reading.inputs import SideTable
from bayescrowd.reading.sides.item_columns import read_item_columns
from bayescrowd.report.page.contents import Contents
from bayescrowd.report.page.lists import View
from bayescrowd.results.fit import Fit
from bayescrowd.text import for_terminal
from bayescrowd.writing import csv_cells

MOST_CHARACTERS = 10_000_000
QUEUE_COLUMNS = ["item", "gain", "ask", "label", "confidence", "n_labels", "score"]


def read(source: SideTable, fits: Iterable[Fit]) -> pd.DataFrame:
    """By item id."""
    first, *others = (fit.labels for fit in fits)
    ids = first.item_ids.append([each.item_ids for each in others]).unique()
    taken = QUEUE_COLUMNS + ["first", "second"] * bool(first.pairs)
    return read_item_columns(source, ids, taken).set_axis(ids)


def view(table: pd.DataFrame, contents: Iterable[Contents]) -> View:
    """Past the limit, it keeps the items that come first in any queue."""
    places = pd.concat(pd.Series(each.queue_places, each.fit.labels.item_ids) for each in contents)
    table = table.loc[places.sort_values(kind="stable").index.unique()]
    text = table.astype("string").fillna("")
    is_held = text.map(len).sum(axis=1).cumsum() <= MOST_CHARACTERS
    headings = csv_cells(pd.DataFrame({"name": table.columns}))["name"]
    columns = []
    for heading, (name, cells) in zip(headings, csv_cells(table[is_held]).items(), strict=True):
        lines = (each.splitlines() for each in text[name][is_held])
        shown = ("\n".join(map(for_terminal, own)) for own in lines)
        # Most cells are shown just as they are written, and need not be stored twice.
        differing = [None if a == b else a for a, b in zip(shown, cells, strict=True)]
        columns.append(
            {"name": for_terminal(name), "heading": heading, "cells": cells, "shown": differing}
        )
    ids = list(map(for_terminal, table.index[is_held]))
    return {"ids": ids, "columns": columns, "total": len(table)}
