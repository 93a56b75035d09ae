"""What the user said about how to read the labels, and how to ask for more."""

import csv
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from bayescrowd.errors import InputError
from bayescrowd.reading.columns import SPACES, text_of
from bayescrowd.text import for_terminal, quoted

EACH_FILE = "each-file"  # in place of a column, for --worker or in --item
Choice = Mapping[str, str]  # options, as they would be typed


@dataclass(frozen=True)
class Options:
    item: str | None = None
    worker: str | None = None
    label: str | None = None
    group: str | None = None
    pairs: tuple[str, ...] = ()
    paired: str | None = None
    classes: tuple[str, ...] | None = None
    missing: tuple[str, ...] = ()
    layout: str | None = None
    repeats: str | None = None  # None keeps all, unless a column shows that they are no repeats
    exact_labels: bool = False
    ordered: bool = False
    sheets: tuple[str, ...] = ()
    encoding: str | None = None
    several: str = "refuse"
    questions: tuple[str, ...] | None = None  # empty for all of them
    question_column: str | None = None
    pick_all: tuple[str, ...] = ()  # questions known to be so, which count even with no tick

    @property
    def has_question_columns(self) -> bool:
        """Whether each row answers several questions."""
        return self.questions is not None and self.question_column is None

    @property
    def is_one_question(self) -> bool:
        return self.questions is None and self.question_column is None

    @property
    def keeps_one(self) -> bool:
        return self.repeats in ("first", "last")

    @property
    def asked(self) -> list[str]:
        """The names given for columns of answers."""
        named = self.questions if self.has_question_columns else [self.label]
        return [name for name in named or () if name]

    @property
    def named_columns(self) -> list[str]:
        return [name for name in (self.item, self.worker, self.label) if name is not None]


class Unclear(InputError):
    """A doubt that could change the result, with the options that would each settle it."""

    def __init__(self, cause: str, choices: Iterable[Choice] = (), last: str = "") -> None:
        self.cause, self.choices = cause, list(choices)
        commands = [f"`{' '.join(map(_flag, each.items()))}`" for each in self.choices]
        lead = "Give one of these:" if len(commands) > 1 else "To read it so, give"
        remedy = f"{lead} {' or '.join(commands)}. {last}" if commands else ""
        super().__init__(f"{cause} {remedy}".strip())


def _flag(option: tuple[str, str]) -> str:
    name, value = option
    mark = "=" if value.startswith("-") else " "
    return f"--{name.replace('_', '-')}{mark}{for_terminal(shlex.quote(value))}"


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


def with_commas(names: Iterable[str]) -> str:
    """The inverse of `split_commas`."""
    return ",".join('"' + n.replace('"', '""') + '"' if {*',"'} & set(n) else n for n in names)
