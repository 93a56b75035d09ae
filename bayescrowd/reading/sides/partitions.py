"""Groups of items and kinds of worker."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayescrowd.data.classes import GAP_MARKS, folded
from bayescrowd.data.labels import Partition, text_index
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import Column, concatenated, id_codes, text_of
from bayescrowd.reading.draft import Draft
from bayescrowd.reading.ordering import in_natural_order
from bayescrowd.reading.sides.tables import Side, is_columns, titled
from bayescrowd.reading.table import Table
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


def add_groups(draft: Draft, source: Any) -> None:
    side, options = Side("item", draft.ids("item"), draft.options), draft.options
    with titled("Groups (--groups)", draft.ledger) as own:
        remedy = "Keep one group for each item."
        if draft.grouping:
            remedy = (
                "If those are different items, name both columns as the item: "
                f"--item {quoted((options.item or 'ITEM') + f',{options.group}')}. "
                "If the column sorts workers and not items, use --worker-kinds."
            )
        group = _one_each(
            side, *(draft.grouping or _read(side, source, "group", own)), "group", remedy
        )
        if (none := group.is_empty()).any():
            raise InputError(
                f"No group is given for {counted(int(none.sum()), 'item')} "
                f"({listed(side.known[none], 3)}). Every item needs one, also an item that has "
                "only probabilities: add them, if need be under a group such as 'other'."
            )
        _share_out(draft, side, group, "group", own)


def add_kinds(draft: Draft, source: Any) -> None:
    side = Side("worker", draft.ids("worker"), draft.options)
    with titled("Worker kinds (--worker-kinds)", draft.ledger) as own:
        is_by_id = isinstance(source, Mapping) and not is_columns(source, "worker")
        if is_by_id and any(map(np.ndim, source.values())):
            raise InputError("It must map each worker to a kind, as in {'ann': 'person'}.")
        kind = _one_each(side, *_read(side, source, "kind", own), "kind", "Keep one kind for each.")
        if (unlisted := kind.is_empty()).any():
            own.warn(
                f"No kind is given for {counted(int(unlisted.sum()), 'worker')} "
                f"({listed(side.known[unlisted], 3)}), so their kind is {quoted(OTHER_KIND)}. "
                "List them if they are not all alike."
            )
        _share_out(draft, side, kind.map(lambda text: text or OTHER_KIND), "kind", own)


def _read(side: Side, source: Any, noun: str, ledger: Ledger) -> tuple[Column, Column]:
    def read(table: Table) -> tuple[Column, Column]:
        return side.pairs(
            table, table.find(noun, f"{noun}s", f"{side.role} {noun}", f"{noun} id"), noun
        )

    ids, values = map(concatenated, zip(*side.read(source, noun, read, ledger), strict=True))
    if values.is_empty().all():
        raise InputError(f"It gives no {side.role} a {noun}. Fill it in, or leave it out.")
    side.codes(ids, ledger.note)  # A list may well cover more than this batch.
    return ids, values


def _one_each(side: Side, ids: Column, values: Column, noun: str, remedy: str) -> Column:
    """The value of each known id, which is empty where there is none."""
    codes = id_codes(ids, side.known)
    keep = (codes >= 0) & ~values.is_empty()
    codes, values = codes[keep], values[keep]
    row = np.full(len(side.known), len(values))
    row[codes] = np.arange(len(values))
    if len(several := np.unique(codes[values.codes[row[codes]] != values.codes])):
        raise InputError(
            f"{side.role.title()} {quoted(side.known[several[0]])} has more than one {noun}: "
            f"{listed(sorted(values[codes == several[0]].distinct()))} "
            f"({counted(len(several), f'such {side.role}')} in all). {remedy}"
        )
    return concatenated([values, Column.of([""])])[row]


def _share_out(draft: Draft, side: Side, column: Column, noun: str, ledger: Ledger) -> None:
    """Each question gets the groups or kinds of its own items or workers."""
    first: dict[object, str] = {}
    for name in column.distinct()[:1000]:
        if folded(name) in GAP_MARKS:
            ledger.note(f"Kept {quoted(name)} as the name of a {noun}.")
        if (other := first.setdefault(folded(name), name)) != name:
            ledger.warn(
                f"Names are kept as typed, so {quoted(other)} and {quoted(name)} are different "
                f"{noun}s. If they are one, correct the spelling."
            )
            break
    for key, labels in draft.labels.items():
        ids = getattr(labels, f"{side.role}_ids")
        codes, names = in_natural_order(
            column if ids is side.known else column[side.known.get_indexer(ids)]
        )
        part: dict[str, Any] = {f"{noun}s": Partition(codes, text_index(names))}
        draft.labels[key] = replace(labels, **part)
