"""The `random` column of a gold table, which says which rows are a random sample of the items."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from bayescrowd.data.columns import Column, concatenated
from bayescrowd.data.labels import FEWEST_RANDOM_GOLD, NO_GOLD, Labels
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.options import Options
from bayescrowd.data.side_tables import id_codes, named_item, question_position
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed

Found = TypeVar("Found")
YES, NO = ("true", "yes", "y", "t", "x", "1", "1.0"), ("false", "no", "n", "f", "", "0", "0.0")


@dataclass
class RandomMarks:
    options: Options
    # The items marked as random, by the question that their rows name, if any.
    marked: dict[str | None, list[Column]] = field(default_factory=dict)

    def taking(self, read: Callable[[Table], Found]) -> Callable[[Table], Found]:
        """`read`, for the rest of each table."""

        def without_marks(table: Table) -> Found:
            if (position := table.find("random")) is None or len(table.names) < 3:
                return read(table)
            rest = table.without(position)
            question = question_position(rest, self.options)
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
            ids = table.ids(item)
            rows = (
                {None: np.arange(len(ids))} if question is None else rest[question].rows_by_value()
            )
            for name, own in rows.items():
                self.marked.setdefault(name, []).append(ids[own][is_random[own]])
            return read(rest)

        return without_marks

    def on(self, labels: Labels, is_own: Callable[[str], bool], ledger: Ledger) -> Labels:
        """Where a table has the column, any gold that it does not mark counts as picked.

        `is_own` says whether the rows that name a question are about these labels.
        """
        own = [
            ids for name, some in self.marked.items() if not name or is_own(name) for ids in some
        ]
        if not own:
            return labels
        is_random = np.isin(np.arange(labels.n_items), id_codes(concatenated(own), labels.item_ids))
        known = labels.gold != NO_GOLD
        n_random = int((known & is_random).sum())
        if 0 < n_random < FEWEST_RANDOM_GOLD:
            ledger.warn(
                f"Gold: it takes {FEWEST_RANDOM_GOLD} random items to correct the others, and the "
                f"column random marks {n_random}. Add more items, drawn at random."
            )
        return replace(
            labels, random_gold=n_random >= FEWEST_RANDOM_GOLD, picked=known & ~is_random
        )
