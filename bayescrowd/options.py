"""The options that users pass, and checks on them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, ClassVar, TypeVar

from bayescrowd.errors import InputError

Choice = TypeVar("Choice")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A model or a method: a name, and options as fields."""

    name: ClassVar[str]

    def options(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def described(self) -> dict[str, Any]:
        """What a saved fit or another process needs to make this object again, as JSON values."""
        options = json.loads(json.dumps(self.options(), default=as_json))
        return {"name": self.name, "class": type(self).__qualname__, "options": options}


def as_json(value: Any) -> Any:
    """For `json.dumps`: a mapping or a NumPy value, in Python's own types."""
    import numpy as np  # `--help` imports this file, and should be quick.

    return dict(value) if isinstance(value, Mapping) else np.asarray(value).tolist()


def whole_number(value: object, name: str, *, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, but is {value!r}.")


def probability(value: object, name: str, *, example: float = 0.9) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be between 0 and 1, such as {example}, but is {value!r}.")


def instance_of(value: object, kind: type, caller: str, maker: str) -> None:
    if not isinstance(value, kind):
        got = type(value).__name__
        raise InputError(
            f"{caller} needs a {kind.__name__}, the result of {maker}, but got a {got}."
        )


def one_of(name: object, choices: Mapping[str, Choice], what: str) -> Choice:
    if isinstance(name, type) and name in choices.values():
        raise InputError(f"The {what} must be an object, not its class: write {name.__name__}().")
    key = name.strip().lower().replace("_", "-") if isinstance(name, str) else None
    if key is None or key not in choices:
        raise InputError(f"There is no {what} {name!r}. Choose from: {', '.join(choices)}.")
    return choices[key]
