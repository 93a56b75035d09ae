"""True classes and worker quality from noisy labels, with uncertainty that can be trusted.

The names in `__all__` are the public interface. They load on first use, so that importing the
package does not import JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayescrowd._version import __version__ as __version__

if TYPE_CHECKING:
    from bayescrowd._public import *  # noqa: F403

_HOMES = {
    "BayescrowdError": "errors",
    "BayescrowdWarning": "errors",
    "InputError": "errors",
    "Labels": "data.labels",
    "read_labels": "data.reading",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("bayescrowd.datasets")
    if name not in _HOMES:
        raise AttributeError(f"module 'bayescrowd' has no attribute {name!r}")
    return getattr(import_module(f"bayescrowd.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__", "datasets"]
