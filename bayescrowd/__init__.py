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
    "Auto": "models.auto",
    "BayescrowdError": "errors",
    "BayescrowdWarning": "errors",
    "Calibration": "checks.calibration",
    "Check": "checks.check",
    "ClassConditional": "models.class_conditional",
    "Comparison": "results.comparison",
    "DawidSkene": "models.dawid_skene",
    "Decisions": "decisions.deciding",
    "Difficulty": "models.difficulty",
    "EM": "inference.em",
    "Fit": "results.fit",
    "Gibbs": "inference.gibbs",
    "InputError": "errors",
    "Labels": "data.labels",
    "NUTS": "inference.nuts",
    "OneCoin": "models.one_coin",
    "Plan": "decisions.planning",
    "Pooled": "models.pooled",
    "Simulation": "models.simulation",
    "Spammer": "models.spammer",
    "Subtypes": "models.subtypes",
    "calibrate": "checks.calibration",
    "check": "checks.check",
    "compare": "results.comparison",
    "compare_models": "checks.ranking",
    "decide": "decisions.deciding",
    "fit": "api",
    "load": "results.storage",
    "numpyro_model": "models.program",
    "plan": "decisions.planning",
    "predict": "decisions.prediction",
    "prior_predictive": "checks.prior",
    "read_labels": "data.reading",
    "simulate": "models.simulation",
    "write_report": "report.page.writing",
}
_MODULES = ("datasets", "plots")
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"bayescrowd.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'bayescrowd' has no attribute {name!r}")
    return getattr(import_module(f"bayescrowd.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_MODULES, "__version__"]
