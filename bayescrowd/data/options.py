"""What the user said about how to read the labels."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from bayescrowd.data.columns import SPACES, text_of
from bayescrowd.errors import InputError
from bayescrowd.text import quoted


@dataclass(frozen=True)
class Options:
    item: str | None = None
    worker: str | None = None
    label: str | None = None
    group: str | None = None
    classes: tuple[str, ...] | None = None
    missing: tuple[str, ...] = ()
    layout: str | None = None
    repeats: str = "all"
    exact_labels: bool = False
    ordered: bool = False
    sheets: tuple[str, ...] = ()
    encoding: str | None = None
    several: str = "refuse"
    by_question: bool = False  # each answer is to carry the name of its question
    questions: tuple[str, ...] | None = None  # empty for all of them
    question_column: str | None = None
    pick_all: tuple[str, ...] = ()  # questions known to be so, which count even with no tick

    @property
    def has_question_columns(self) -> bool:
        """Whether each row answers several questions."""
        return self.questions is not None and self.question_column is None

    @property
    def named_columns(self) -> list[str]:
        return [name for name in (self.item, self.worker, self.label) if name is not None]


def as_texts(values: Any) -> tuple[str, ...]:
    """None, one value or several, as text."""
    if values is None:
        return ()
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        values = [values]
    return tuple(text_of(value).strip(SPACES) for value in values)


def as_list(values: Any) -> tuple[str, ...]:
    """Several values, or one text that lists them as `a,b,c`."""
    return split_commas(values) if isinstance(values, str) else as_texts(values)


def split_commas(text: str) -> tuple[str, ...]:
    """`a,b,c` as its parts. A part in double quotes may hold commas."""
    try:
        return as_texts(next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), []))
    except csv.Error:
        raise InputError(
            f"{quoted(text)} has a name of more than {csv.field_size_limit():,} characters, which "
            "is the limit. Separate the names with commas."
        ) from None
