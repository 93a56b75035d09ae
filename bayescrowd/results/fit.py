"""The result of every model and method."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayescrowd.data.labels import Labels
from bayescrowd.files import FilePath
from bayescrowd.inference.method import Estimate, Method
from bayescrowd.models.base import Model
from bayescrowd.results import tables
from bayescrowd.results.history import History


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model. Make one with `fit` or `load`.

    Its tables use the user's own ids. Intervals are equal-tailed with mass `prob`, and are empty
    for a point fit. `estimate` and `history` are internal.
    """

    labels: Labels
    model: Model
    method: Method
    seed: int
    seconds: float
    versions: Mapping[str, str]
    estimate: Estimate
    history: History | None = None

    @property
    def has_draws(self) -> bool:
        """Whether this is a posterior, with intervals, rather than a point fit."""
        return self.estimate.draws["accuracy"].shape[1] > 1

    @property
    def converged(self) -> bool:
        return bool(self.estimate.facts["converged"])

    @property
    def warnings(self) -> list[str]:
        return list(self.estimate.warnings)

    def items(self) -> pd.DataFrame:
        """Each item's likeliest class, its probability, and the probability of every class."""
        return tables.items(self.labels, self.estimate)

    def workers(self, prob: float = 0.9) -> pd.DataFrame:
        """Each worker's accuracy; with two classes, sensitivity and specificity too."""
        return tables.workers(self.labels, self.estimate, prob)

    def confusion(self, prob: float = 0.9) -> pd.DataFrame:
        """The probability of each given label, for each worker and true class."""
        return tables.confusion(self.labels, self.estimate, prob)

    def classes(self, prob: float = 0.9) -> pd.DataFrame:
        """Each class's share of the items. The positive class's share is the prevalence."""
        return tables.classes(self.labels, self.estimate, prob)

    def trace(self) -> pd.Series:
        """EM's log posterior after each iteration of the best start; empty for a sampler."""
        values: Any = [] if self.estimate.trace is None else self.estimate.trace
        iteration = pd.RangeIndex(1, len(values) + 1, name="iteration")
        return pd.Series(values, iteration, dtype=float, name="log_posterior")

    def diagnostics(self) -> pd.DataFrame:
        """ArviZ's R-hat, bulk and tail ESS and MCSE for each quantity; NaN for a point fit."""
        from bayescrowd.results.arviz_bridge import diagnostics_table

        return diagnostics_table(self)

    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        labels = self.labels
        summary = {
            "model": self.model.name,
            "method": self.method.name,
            **self.estimate.facts,
            "warnings": self.warnings,
            "seconds": self.seconds,
            "seed": self.seed,
            "n_labels": labels.n_labels,
            "n_items": labels.n_items,
            "n_workers": labels.n_workers,
            "n_classes": labels.n_classes,
            "n_gold": int((labels.gold >= 0).sum()),
            "layout": labels.account.layout,
            "left_out": dict(labels.account.left_out),
            "notes": list(labels.account.notes),
            "versions": dict(self.versions),
        }
        if labels.n_classes == 2:
            summary["positive_class"] = labels.classes[tables.positive_class(labels.classes)]
        return deepcopy(summary)

    def to_arviz(self) -> Any:
        """The draws as the installed ArviZ takes them: `DataTree`, or 0.23's `InferenceData`."""
        from bayescrowd.results.arviz_bridge import to_arviz

        return to_arviz(self)

    def save(self, path: FilePath) -> None:
        """Write the whole fit as one netCDF file, which `load` and ArviZ both open."""
        from bayescrowd.results.storage import save

        save(self, path)

    def __repr__(self) -> str:
        state = "converged" if self.converged else "not converged"
        return f"Fit({self.model.name} by {self.method.name}, {state}, {self.labels!r})"

    def _repr_html_(self) -> str:
        from bayescrowd.results.notebook import summary_html

        return summary_html(self)
