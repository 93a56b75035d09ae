"""The model and the method of a saved fit, which may be classes of the user's own.

A class is looked for among those that this program has defined. A file never causes an import.
"""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import xarray as xr

import bayescrowd.catalogue  # These three define the built-in classes.
import bayescrowd.inference.external
import bayescrowd.models.tag  # noqa: F401
from bayescrowd.errors import InputError, warn
from bayescrowd.inference.method import Method
from bayescrowd.models.base import Model
from bayescrowd.results.tree import SAMPLE
from bayescrowd.text import quoted


@dataclass(frozen=True, kw_only=True)
class UndefinedModel(Model):
    """Stands in for a class that is not defined here, and works from the confusion matrices."""

    saved: dict[str, Any] = field(repr=False)
    name: str = ""  # type: ignore[misc]
    dims: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # type: ignore[misc]

    def described(self) -> dict[str, Any]:
        return self.saved


def saved_model(saved: dict[str, Any], posterior: xr.Dataset) -> Model:
    wanted = saved.get("class")  # Early files do not name it.
    for kind in sorted(_named(Model, saved["name"]), key=lambda kind: kind.__qualname__ != wanted):
        with contextlib.suppress(TypeError):  # Another class of this name, with other options.
            model = _made(kind, saved["options"])
            if wanted not in (None, kind.__qualname__):
                warn(
                    f"This fit's class {quoted(wanted)} is not defined, so {kind.__name__} is used."
                )
            return model
    warn(
        f"This fit's model, {quoted(saved['name'])}, is not defined in this program. Its tables "
        "are whole, but predictions and checks use only its confusion matrices, and nothing can "
        "be refitted. If the model is your own, import its class before loading."
    )
    own = {name: draws.dims[len(SAMPLE) :] for name, draws in posterior.items()}
    return UndefinedModel(saved=saved, name=saved["name"], dims=own)  # type: ignore[arg-type]


def saved_method(saved: dict[str, Any]) -> Method:
    for kind in _named(Method, saved["name"]):
        with contextlib.suppress(TypeError):
            return _made(kind, saved["options"])
    raise InputError(
        f"This fit was made by the method {quoted(saved['name'])}, which is not defined here. If "
        "it is your own, import its class first. Otherwise it is from a later release."
    )


def _made(kind: Any, options: dict[str, Any]) -> Any:
    tuples = [name for name in options if isinstance(getattr(kind, name, None), tuple)]
    return kind(**options | {name: tuple(options[name]) for name in tuples})  # JSON has only lists.


def _named(base: Any, name: str) -> Iterator[Any]:
    """Parents come before their subclasses, and a later definition before an earlier one."""
    for kind in reversed(base.__subclasses__()):
        if getattr(kind, "name", None) == name:
            yield kind
        yield from _named(kind, name)
