"""Add all that the user knows besides the labels to a form. Each table is read once."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.errors import InputError
from bayescrowd.reading.draft import Draft
from bayescrowd.reading.question_classes import by_question
from bayescrowd.reading.sides.gold import add_gold, declare_random
from bayescrowd.reading.sides.partitions import add_groups, add_kinds
from bayescrowd.reading.sides.probabilities import with_probabilities
from bayescrowd.text import quoted


class Sides(NamedTuple):
    gold: Any
    random_gold: bool
    groups: Any
    worker_kinds: Any
    probabilities: Any

    @staticmethod
    def of(gold: Any, random_gold: Any, groups: Any, kinds: Any, probabilities: Any) -> "Sides":
        if not isinstance(random_gold, bool | np.bool_):
            raise InputError("random_gold takes True or False. Give the known classes as `gold`.")
        is_none = isinstance(probabilities, list | tuple | Mapping) and not probabilities
        return Sides(gold, bool(random_gold), groups, kinds, None if is_none else probabilities)

    @property
    def is_empty(self) -> bool:
        return all(own is None or own is False for own in self)


def add_sides(draft: Draft, sides: Sides, source: Any) -> None:
    for keyword in ("gold", "groups", "worker_kinds"):
        _refuse_column_of(source, draft, getattr(sides, keyword), keyword)
    if any(own.pairs for own in draft.labels.values()) and not (
        sides.groups is sides.probabilities is None
    ):
        raise InputError(
            "With --pairs, the systems' strengths are all that is known of an item beforehand. "
            "Drop --groups and --probabilities. To rank within each group, fit its rows apart."
        )
    if sides.groups is not None:
        draft.labels = {key: replace(own, groups=None) for key, own in draft.labels.items()}
    # Probabilities come first, since they can add items that gold and groups then name.
    if sides.probabilities is not None:
        _add_probabilities(draft, sides.probabilities)
    if sides.gold is not None:
        add_gold(draft, sides.gold, sides.random_gold)
    if sides.random_gold:
        declare_random(draft)
    if sides.groups is not None:
        add_groups(draft, sides.groups)
    if sides.worker_kinds is not None:
        add_kinds(draft, sides.worker_kinds)


def _add_probabilities(draft: Draft, source: Any) -> None:
    if draft.is_form and not isinstance(source, Mapping):
        raise InputError(
            "With several questions, probabilities must be a mapping from each question to its "
            "table, which only `bayescrowd.fit_questions` takes."
        )
    given = dict.fromkeys(draft.labels, source)
    if draft.is_form:
        given = by_question(source, [*draft.labels, *draft.failed], "`probabilities`")
    for key in given.keys() & draft.labels.keys():
        try:
            draft.labels[key] = with_probabilities(
                draft.labels[key], given[key], *draft.readings[key]
            )
        except InputError as error:
            raise InputError(f"Question {quoted(key)}: " * draft.is_form + str(error)) from None


def _refuse_column_of(frame: Any, draft: Draft, given: Any, keyword: str) -> None:
    """A column of the labels is indexed by row, and row numbers can pass for ids."""
    if not (isinstance(frame, pd.DataFrame) and isinstance(given, pd.Series)):
        return
    role = "worker" if "worker" in keyword else "item"
    by_row = given.index.equals(frame.index) and not any(given.index.names)
    if by_row and draft.layout == "long" and len(given) > len(draft.ids(role)):
        raise InputError(
            f"`{keyword}` has a value for each row of the labels, but a Series is looked up by "
            f"{role} id. Index it by those ids, as in frame.set_index({role!r})[{given.name!r}]."
        )
