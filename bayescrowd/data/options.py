"""What the user said about how to read the labels."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from bayescrowd.data.columns import SPACES, text_of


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


def split_commas(text: str) -> tuple[str, ...]:
    """`a,b,c` as its parts. A part in double quotes may hold commas."""
    return as_texts(next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), []))
