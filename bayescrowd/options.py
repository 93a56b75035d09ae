"""Checks on the options that users pass."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import TypeVar

from bayescrowd.errors import InputError

Choice = TypeVar("Choice")


def whole_number(value: object, name: str, *, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, but is {value!r}.")


def probability(value: object, name: str, *, example: float = 0.9) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be between 0 and 1, such as {example}, but is {value!r}.")


def one_of(name: object, choices: Mapping[str, Choice], what: str) -> Choice:
    if isinstance(name, type) and name in choices.values():
        raise InputError(f"The {what} must be an object, not its class: write {name.__name__}().")
    key = name.strip().lower().replace("_", "-") if isinstance(name, str) else None
    if key is None or key not in choices:
        raise InputError(f"There is no {what} {name!r}. Choose from: {', '.join(choices)}.")
    return choices[key]
