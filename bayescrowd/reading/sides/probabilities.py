"""Join the probabilities of classifiers or judges to the labels."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.data.labels import NO_GOLD, Labels, Probabilities, text_index
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import Column, concatenated, id_codes, text_of
from bayescrowd.reading.containers.files import STANDARD_INPUT, STREAM, errors_naming, is_file
from bayescrowd.reading.containers.frames import is_frame
from bayescrowd.reading.containers.sources import each_source, read_each
from bayescrowd.reading.options import Options
from bayescrowd.reading.ordering import in_natural_order
from bayescrowd.reading.sides.probability_tables import Rows, read_rows
from bayescrowd.reading.sides.tables import titled
from bayescrowd.reading.table import Table
from bayescrowd.text import counted, listed, quoted

_UNNAMED = "classifier"
_MANY_LACKING = 0.1  # of the labelled items


def with_probabilities(labels: Labels, source: Any, options: Options, ledger: Ledger) -> Labels:
    """The labels with these sources added, and with any items that only they name."""
    with titled("Probabilities (--probabilities)", ledger) as own:
        sources: dict[str, Rows] = {}
        for name, rows in _read(source, labels, options, own):
            sources[_unused_name(name, sources)] = rows
        labels = _with_items(labels, concatenated([rows.item for rows in sources.values()]), own)
        earlier = labels.probabilities
        names = list(dict.fromkeys([*([] if earlier is None else earlier.sources), *sources]))
        values = np.full((labels.n_items, len(names), labels.n_classes), np.nan)
        if earlier is not None:
            values[:, : len(earlier.sources)] = earlier.values
        labelled = labels.per_item() > 0
        for name, rows in sources.items():
            if earlier is not None and name in earlier.sources:
                own.warn(f"Replaced the earlier probabilities of {quoted(name)}.")
            given = values[:, names.index(name)]
            given[:] = np.nan
            given[id_codes(rows.item, labels.item_ids)] = rows.values
            _note_lacking(name, labels.item_ids[labelled], np.isnan(given[labelled, 0]), own)
    probabilities = Probabilities(values, text_index(names))
    return replace(labels, probabilities=probabilities, evidence=None)


def _read(
    source: Any, labels: Labels, options: Options, ledger: Ledger
) -> Iterator[tuple[str, Rows]]:
    def read(table: Table) -> tuple[str, Rows]:
        stem = "" if table.stem in (STREAM, STANDARD_INPUT) else table.stem
        return stem, read_rows(table, labels, options)

    if isinstance(source, pd.Series):
        source = source.to_frame()
    if isinstance(source, Mapping) and all(is_file(v) or is_frame(v) for v in source.values()):
        named = [(text_of(name), one) for name, one in source.items()]
    else:
        named = [("", one) for one in each_source(source, ledger)]
    for number, (name, one) in enumerate(named, 1):
        needs_naming = len(named) > 1 and not is_file(one)
        with errors_naming(name or f"Table {number}" if needs_naming else ""):
            found = read_each(one, read, Options(encoding=options.encoding), ledger)
        yield from ((name or stem or _UNNAMED, rows) for stem, rows in found)


def _unused_name(name: str, used: Mapping[str, Rows]) -> str:
    names = (name, *(f"{name} {number + 2}" for number in range(len(used))))
    return next(each for each in names if each not in used)


def _with_items(labels: Labels, item: Column, ledger: Ledger) -> Labels:
    new = item[id_codes(item, labels.item_ids) < 0].compact().values
    if len(new) == 0:
        return labels
    added = f"{counted(len(new), 'item')} with no label ({listed(new[:4].to_pylist(), 3)})"
    if labels.groups is not None:
        raise InputError(
            f"It adds {added}, which the labels' groups do not cover. Give --groups again with it."
        )
    if labels.paired is not None:
        raise InputError(f"It adds {added}, which --paired cannot match. Leave those rows out.")
    ledger.note(f"Added {added}.")
    both = [Column.from_arrow(pa.array(labels.item_ids)), Column.from_arrow(new)]
    codes, ids = in_natural_order(concatenated(both))
    moved = codes[: labels.n_items]
    gold = np.full(len(ids), NO_GOLD, np.int32)
    gold[moved] = labels.gold
    picked = None if labels.picked is None else np.isin(np.arange(len(ids)), moved[labels.picked])
    if (given := labels.probabilities) is not None:
        values = np.full((len(ids), *given.values.shape[1:]), np.nan)
        values[moved] = given.values
        given = replace(given, values=values)
    # Labels that were not made by reading may have their ids in another order.
    order = np.argsort(moved[labels.item], kind="stable")
    return replace(
        labels,
        item=moved[labels.item[order]],
        worker=labels.worker[order],
        label=labels.label[order],
        item_ids=text_index(ids),
        gold=gold,
        picked=picked,
        probabilities=given,
    )


def _note_lacking(name: str, items: pd.Index, lacking: np.ndarray, ledger: Ledger) -> None:
    if not lacking.any():
        return
    text = (
        f"{quoted(name)} has no row for {lacking.sum():,} of the "
        f"{counted(len(items), 'labelled item')} ({listed(items[lacking], 3)})."
    )
    if lacking.mean() > _MANY_LACKING:
        ledger.warn(
            f"{text} Its weight is learned only from items that have both: add rows for them, or "
            "check that their ids are written the same way."
        )
    else:
        ledger.note(text)
