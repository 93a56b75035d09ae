"""The `random` column of a gold table, which says which rows are a random sample of the items."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from bayescrowd.data.columns import Column, concatenated
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.data.options import Options
from bayescrowd.data.side_tables import id_codes, named_item
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed

Found = TypeVar("Found")
YES, NO = ("true", "yes", "y", "t", "x", "1", "1.0"), ("false", "no", "n", "f", "", "0", "0.0")


@dataclass
class RandomMarks:
    options: Options
    marked: list[Column] = field(default_factory=list)  # the items of each table with the column

    def taking(self, read: Callable[[Table], Found]) -> Callable[[Table], Found]:
        """`read`, for the rest of each table."""

        def without_marks(table: Table) -> Found:
            if (position := table.find("random")) is None or len(table.names) < 3:
                return read(table)
            if not (item := named_item(table, self.options, [position])):
                raise InputError("Beside a column named random, name the column of item ids item.")
            table.load(*item, position)
            marks = table[position].map(str.lower)
            if odd := sorted(set(marks.distinct()) - {*YES, *NO}):
                raise InputError(
                    f"Its column random has {listed(odd, 3)}. Write true on the rows that were "
                    "drawn at random, and false on the others."
                )
            is_random = marks.where([each in YES for each in marks.values.to_pylist()])
            self.marked.append(table.ids(item)[is_random])
            return read(table.without(position))

        return without_marks

    def on(self, labels: Labels) -> Labels:
        """Where a table has the column, any gold that it does not mark counts as picked."""
        if not self.marked:
            return labels
        is_random = np.isin(
            np.arange(labels.n_items), id_codes(concatenated(self.marked), labels.item_ids)
        )
        known = labels.gold != NO_GOLD
        return replace(
            labels, random_gold=bool((known & is_random).any()), picked=known & ~is_random
        )
