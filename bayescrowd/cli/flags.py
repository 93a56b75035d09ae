"""Declaring flags, and sharing them between commands."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer


def flag(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def switch(name: str, text: str) -> Any:
    """Naming it keeps Typer from adding a --no form."""
    return typer.Option(name, help=text)


Command = Callable[..., None]
Out = Annotated[Path, flag("DIR", "The folder to write into.")]
FitFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `fit` wrote.")]
Prob = Annotated[float, flag("P", "The probability that each interval covers.")]
Target = Annotated[float | None, flag("A", "Find the cheapest way to reach this accuracy.")]
MaxError = Annotated[float, flag("E", "The largest share of the released items that may be wrong.")]
Certainty = Annotated[float, flag("P", "The least probability that this bound holds.")]
Question = Annotated[str | None, flag("NAME", "Which question, if the fit has several.")]
MinSensitivity = Annotated[
    float | None, flag("S", "The share of positive items that a worker must find.")
]
MinSpecificity = Annotated[
    float | None, flag("S", "The share of other items that a worker must not call positive.")
]
MinReliability = Annotated[
    float | None,
    flag("R", "Ratings: the share of the scores' variance that a worker's ratings must explain."),
]
Positive = Annotated[
    str | None,
    flag("CLASS", "The class that sensitivity is about. It is needed with three classes or more."),
]


def with_flags(group: Any) -> Callable[[Command], Command]:
    """Show Typer the fields of `group` in place of the command's parameter of that type."""

    def decorate(command: Command) -> Command:
        hints = get_type_hints(command, include_extras=True)
        (name,) = (name for name, hint in hints.items() if hint is group)
        parameters: list[inspect.Parameter] = []
        for own in inspect.signature(command).parameters.values():
            in_group = inspect.signature(group).parameters.values()
            parameters += in_group if own.name == name else [own]
        parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters]

        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            values = group(**{field.name: arguments.pop(field.name) for field in fields(group)})
            command(**arguments, **{name: values})

        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapper

    return decorate
