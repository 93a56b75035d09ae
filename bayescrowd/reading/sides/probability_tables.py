"""One table of a classifier's probabilities: an item, and a `p_<class>` column for each class."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.arrays import Floats
from bayescrowd.data.classes import GAP_MARKS, match_classes
from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import SPACES, TEXT, Column, Mask, id_codes
from bayescrowd.reading.names import PROBABILITY_PREFIX
from bayescrowd.reading.options import Options
from bayescrowd.reading.sides.tables import Side
from bayescrowd.reading.table import Table
from bayescrowd.text import counted, listed, quoted

_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$"
_SLACK = 1e-6  # of single precision
_UNNOTICED = 1e-3


class Rows(NamedTuple):
    item: Column  # distinct ids
    values: Floats  # [row, class], summing to 1


def read_rows(table: Table, labels: Labels, options: Options) -> Rows:
    positions = table.starting(PROBABILITY_PREFIX)
    if not positions:
        raise InputError(
            f"It needs the item and a column for each class ({_columns(labels.classes)}), but has "
            f"{table.listing()}. Rename the columns."
        )
    classes = _classes(table, positions, labels.classes, options)
    cells = table.arrays(positions)
    item = _item(table, positions, len(cells[0]), labels, options)
    given = np.column_stack(
        [_numbers(own, table.names[p], item) for p, own in zip(positions, cells, strict=True)]
    )
    blank, no_id = np.isnan(given).all(1), item.is_empty()
    for what, rows in (("no probabilities", blank & ~no_id), ("no item id", no_id & ~blank)):
        if rows.any():
            table.ledger.warn(f"Skipped {counted(int(rows.sum()), 'row')} with {what}.")
    item, given = item[~blank & ~no_id], given[~blank & ~no_id]
    if len(item) == 0:
        raise InputError("It gives no item probabilities. Fill it in, or leave it out.")
    Side("item", labels.item_ids, options).codes(item)
    _check(given, item, is_whole=len(classes) == labels.n_classes)
    values = np.zeros((len(item), labels.n_classes))
    values[:, classes] = given.clip(0, 1)
    if len(classes) < labels.n_classes:
        values[:, 1 - classes[0]] = 1 - values[:, classes[0]]
    total = values.sum(1, keepdims=True)
    if n_rounded := int((np.abs(total - 1) > _UNNOTICED).sum()):
        table.ledger.note(f"Rescaled {counted(n_rounded, 'rounded row')} to add up to 1.")
    return _once_each(Rows(item, values / total), table)


def _columns(classes: pd.Index) -> str:
    return listed(PROBABILITY_PREFIX + name for name in classes)


def _classes(table: Table, positions: list[int], classes: pd.Index, options: Options) -> list[int]:
    """The class of each column."""
    names = [table.names[p][len(PROBABILITY_PREFIX) :].strip(SPACES) for p in positions]
    codes = match_classes(names, list(classes))
    if options.exact_labels:
        codes[[name not in classes for name in names]] = -1
    if unknown := [p for p, code in zip(positions, codes, strict=True) if code < 0]:
        raise InputError(
            f"It has {table.listing(unknown)}, but the classes are {listed(classes, 20)}. Spell "
            "the classes the same way in both or, if no worker used one, name all of them with "
            "--classes."
        )
    counts = np.bincount(codes, minlength=len(classes))
    if twice := [p for p, code in zip(positions, codes, strict=True) if counts[code] > 1]:
        raise InputError(f"The columns {table.listing(twice)} repeat a class. Keep one for each.")
    if len(classes) > 2 and not counts.all():
        raise InputError(
            f"It lacks {_columns(classes[counts == 0])}. Give a column for every class, with 0 "
            "for one that the classifier never gives."
        )
    return codes.tolist()


def _item(table: Table, taken: list[int], n_rows: int, labels: Labels, options: Options) -> Column:
    if key := Side("item", labels.item_ids, options).key(table, taken):
        return table.ids(key)
    if table.in_memory:
        # A frame's default index is believed only if it holds every item: it may be off by one.
        item = table.numbered(n_rows)
        if (id_codes(item, labels.item_ids) >= 0).sum() == labels.n_items:
            table.ledger.note("There is no item column, so the rows are items 0, 1, 2 and so on.")
            return item
    raise InputError(
        f"It is not clear which of the columns {table.listing()} holds the item ids. "
        "Name that column item, or add it."
    )


def _numbers(cells: pa.ChunkedArray, name: str, item: Column) -> Floats:
    """NaN where a cell is blank."""
    if not (pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)):
        is_text = pa.types.is_string(cells.type) or cells.type == TEXT
        if not is_text:
            column = Column.from_arrow(cells)
            cells = column.values.take(column.codes)
        text = pc.utf8_lower(pc.utf8_trim(pc.fill_null(cells, ""), SPACES))
        number = pc.replace_substring(text, ",", ".")
        is_number = pc.match_substring_regex(number, _NUMBER)
        is_gap = pc.is_in(text, pa.array(["", *GAP_MARKS], text.type))
        if (row := pc.index(pc.or_(is_number, is_gap), False).as_py()) >= 0:
            raise InputError(
                f"Item {quoted(item.at(row))} has {quoted(cells[row].as_py())} under "
                f"{quoted(name)}. Give each probability as a number from 0 to 1, such as 0.85"
                f"{', and not as a percentage' if '%' in cells[row].as_py() else ''}."
            )
        cells = pc.if_else(is_number, number, None)
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _check(given: Floats, item: Column, is_whole: bool) -> None:
    def refuse(rows: Mask, problem: str, remedy: str) -> None:
        if rows.any():
            row = rows.argmax()
            shown = ", ".join(f"{value:.4g}" for value in given[row, :8])
            raise InputError(
                f"Item {quoted(item.at(row))} has {problem}: {shown}"
                f"{', ...' if given.shape[1] > 8 else ''} "
                f"({counted(int(rows.sum()), 'such row')} in all). {remedy}"
            )

    refuse(np.isnan(given).any(1), "a blank among its values", "Fill it in, or remove the row.")
    scores = "If these are logits or log probabilities, apply a softmax (to one column, a sigmoid)."
    refuse((given < -_SLACK).any(1), "a negative value", f"Probabilities run from 0 to 1. {scores}")
    total, too_large = given.sum(1), (given > 1 + _SLACK).any(1)
    if (np.abs(total - 100) < 10).all() or (not is_whole and total.max() <= 100):
        scores = "If these are percentages, divide them by 100."
    refuse(too_large, "a value above 1", f"Probabilities run from 0 to 1. {scores}")
    if is_whole:
        rounding = np.clip(0.005 * given.shape[1], 0.02, 0.1)  # of every value, to two decimals
        refuse(
            np.abs(total - 1) > rounding + _SLACK,
            "values that do not add up to 1",
            "Give a probability for every class. If these are separate scores, divide each row "
            "by its sum.",
        )


def _once_each(rows: Rows, table: Table) -> Rows:
    item = rows.item.compact()
    if len(item.values) == len(item):
        return Rows(item, rows.values)
    _, first = np.unique(item.codes, return_index=True)
    differs = (np.abs(rows.values - rows.values[first[item.codes]]) > _SLACK).any(1)
    if differs.any():
        raise InputError(
            f"Item {quoted(item.at(differs.argmax()))} is listed twice with different "
            f"probabilities ({counted(len(np.unique(item.codes[differs])), 'such item')} in all). "
            "Keep one row for each item, and give each classifier its own --probabilities."
        )
    table.ledger.note(f"Skipped {counted(len(item) - len(first), 'row')} that repeated another.")
    return Rows(item[first], rows.values[first])
