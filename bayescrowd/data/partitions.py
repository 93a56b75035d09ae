"""Groups of items and kinds of worker."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.data.classes import GAP_MARKS, folded
from bayescrowd.data.columns import Column, concatenated, text_index, text_of
from bayescrowd.data.labels import Labels, Partition
from bayescrowd.data.layouts.roles import find_role
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.names import is_unnamed
from bayescrowd.data.options import Options
from bayescrowd.data.ordering import in_natural_order
from bayescrowd.data.side_tables import (
    Pairs,
    find_pairs,
    id_codes,
    matched_codes,
    named_item,
    read_pairs,
    titled,
)
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import counted, listed, quoted

OTHER_KIND = "other"


def group_column(groups: Any) -> str | None:
    """The column of the labels that `groups` names, or None if it is a file or a table."""
    if not isinstance(groups, str | int) or groups == "-":
        return None
    try:
        path = Path(str(groups)).expanduser()
        is_file = isinstance(groups, str) and path.exists() and not path.is_dir()
    except (OSError, RuntimeError):  # not a possible path
        is_file = False
    return None if is_file else text_of(groups)


def add_groups(labels: Labels, source: Any, options: Options, ledger: Ledger) -> Labels:
    """Groups from a table of their own."""
    with titled("Groups (--groups)", ledger) as own:
        pairs = _pairs(source, ("item", "group"), labels.item_ids, options, own)
        remedy = "Keep one group for each item."
        return _grouped(labels, _matched(pairs, labels.item_ids, "item", own), remedy, own)


def add_column_groups(labels: Labels, pairs: Pairs, options: Options, ledger: Ledger) -> Labels:
    """Groups from a column of the labels, whose rows that were left out are already counted."""
    remedy = (
        "If those are different items, name both columns as the item: "
        f"--item {quoted((options.item or 'ITEM') + f',{options.group}')}. "
        "If the column sorts workers and not items, use --worker-kinds."
    )
    with titled("Groups (--groups)", ledger) as own:
        return _grouped(labels, pairs, remedy, own)


def add_kinds(labels: Labels, source: Any, options: Options, ledger: Ledger) -> Labels:
    workers = labels.worker_ids
    with titled("Worker kinds (--worker-kinds)", ledger) as own:
        if (
            isinstance(source, Mapping)
            and "kind" not in source
            and any(map(np.ndim, source.values()))
        ):
            raise InputError("It must map each worker to a kind, as in {'ann': 'person'}.")
        pairs = _pairs(source, ("worker", "kind"), workers, options, own)
        pairs = _matched(pairs, workers, "worker", own)
        kind = _one_each(pairs, workers, "Worker", "kind", "Keep one kind for each worker.")
        if (unlisted := kind.is_empty()).any():
            own.warn(
                f"No kind is given for {counted(int(unlisted.sum()), 'worker')} "
                f"({listed(workers[unlisted], 3)}), so their kind is {quoted(OTHER_KIND)}. "
                "List them if they are not all alike."
            )
            kind = kind.map(lambda text: text or OTHER_KIND)
        return replace(labels, kinds=_partition(kind, "kind", own))


def _grouped(labels: Labels, pairs: Pairs, remedy: str, ledger: Ledger) -> Labels:
    group = _one_each(pairs, labels.item_ids, "Item", "group", remedy)
    if (none := group.is_empty()).any():
        raise InputError(
            f"No group is given for {counted(int(none.sum()), 'item')} "
            f"({listed(labels.item_ids[none], 3)}). Every item needs one, also an item that has "
            "only probabilities: add them, if need be under a group such as 'other'."
        )
    return replace(labels, groups=_partition(group, "group", ledger))


def _pairs(
    source: Any, names: tuple[str, str], known: pd.Index, options: Options, ledger: Ledger
) -> Pairs:
    role, noun = names

    def read(table: Table) -> Pairs:
        value = table.find(noun, f"{noun}s", f"{role} {noun}", f"{noun} id")
        try:
            if role == "item":
                key = named_item(table, options, [value])
            else:
                given = options.worker if options.worker and table.has(options.worker) else None
                key = [p for p in [find_role(table, role, given, [value])] if p is not None]
        except InputError:
            key = []
        # Names that are never a label's, such as source or batch, may well be a group's.
        spare = [
            p
            for p, name in enumerate(table.names)
            if p not in (value, *key) and not is_unnamed(name)
        ]
        pairs = find_pairs(table, key, value, spare, known)
        if pairs is None:
            raise InputError(
                f"It needs one column of {role} ids and one of {noun}s, but has {table.listing()}. "
                f"Name those two {role} and {noun}."
            )
        return pairs

    pairs = read_pairs(source, names, read, options, ledger)
    if pairs.values.is_empty().all():
        raise InputError(f"It gives no {role} a {noun}. Fill it in, or leave it out.")
    return pairs


def _matched(pairs: Pairs, known: pd.Index, role: str, ledger: Ledger) -> Pairs:
    """A list may well cover more than this batch, so other ids are only noted."""
    codes = matched_codes(pairs.ids, known, "an item" if role == "item" else "a worker")
    if (codes < 0).any():
        absent = pairs.ids[codes < 0].compact().values
        ledger.note(
            f"Skipped {counted(len(absent), 'id')} that no {role} of the labels has "
            f"({listed(absent[:4].to_pylist(), 3)})."
        )
    return pairs


def _one_each(pairs: Pairs, known: pd.Index, role: str, noun: str, remedy: str) -> Column:
    """The value of each known id, which is empty where there is none."""
    codes = id_codes(pairs.ids, known)
    keep = (codes >= 0) & ~pairs.values.is_empty()
    codes, values = codes[keep], pairs.values[keep]
    row = np.full(len(known), len(values))
    row[codes] = np.arange(len(values))
    if len(several := np.unique(codes[values.codes[row[codes]] != values.codes])):
        raise InputError(
            f"{role} {quoted(known[several[0]])} has more than one {noun}: "
            f"{listed(sorted(values[codes == several[0]].distinct()))} "
            f"({counted(len(several), f'such {role.lower()}')} in all). {remedy}"
        )
    return concatenated([values, Column.of([""])])[row]


def _partition(column: Column, noun: str, ledger: Ledger) -> Partition:
    codes, ids = in_natural_order(column)
    first: dict[object, str] = {}
    for name in ids[:1000].to_pylist():
        if folded(name) in GAP_MARKS:
            ledger.note(f"Kept {quoted(name)} as the name of a {noun}.")
        if (other := first.setdefault(folded(name), name)) != name:
            ledger.warn(
                f"Names are kept as typed, so {quoted(other)} and {quoted(name)} are different "
                f"{noun}s. If they are one, correct the spelling."
            )
            break
    return Partition(codes, text_index(ids))
