"""The result of every model and method. xarray is slow to import, so its users load when called."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.arrays import Arrays, Floats, expected_errors
from bayescrowd.errors import InputError
from bayescrowd.files import FilePath
from bayescrowd.models.estimate import RATER_MEASURES
from bayescrowd.options import instance_of, whole_number
from bayescrowd.results import groups, kinds, scores, tables
from bayescrowd.results.classifiers import classifiers
from bayescrowd.results.notebook import summary_html
from bayescrowd.results.record import Record


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Record):
    """A fitted model. Make one with `fit` or `load`.

    Its tables use the user's own ids. Intervals are equal-tailed with mass `prob`, and are empty
    for a point fit. `estimate`, `history`, `corrected` and `reported` are internal.
    """

    def items(self, prob: float = 0.9) -> pd.DataFrame:
        """Each item's likeliest class, its probability, and the probability of every class.

        The ordinal model adds a `score` on the scale, with an interval.
        """
        return tables.items(self.labels, self.estimate, self._scores(prob))

    def workers(self, prob: float = 0.9) -> pd.DataFrame:
        """Each worker's accuracy; with two classes, sensitivity and specificity too.

        With a history, `p_changed` is the probability that the worker no longer answers as before.
        The ordinal model adds `bias`, `noise`, `within_one` and `slope`.
        """
        table = tables.workers(self.labels, self.reported, prob)
        for name in RATER_MEASURES if self.model.is_ordinal else ():
            table = table.assign(**tables.summarised(name, self.estimate.draws[name], prob))
        if self.history is not None:
            p_changed = pd.Series(self.history.p_changed, self.history.worker_ids, dtype=float)
            table["p_changed"] = p_changed.reindex(self.labels.worker_ids).to_numpy()
        if partition := self.labels.kinds:
            table["worker_kind"] = partition.ids.take(partition.codes)
        return table

    def confusion(self, prob: float = 0.9) -> pd.DataFrame:
        """The probability of each given label, for each worker and true class."""
        return tables.confusion(self.labels, self.reported, prob)

    def classes(self, prob: float = 0.9) -> pd.DataFrame:
        """Each class's share of the items. The positive class's share is the prevalence."""
        return tables.classes(self.labels, self.reported, prob)

    def groups(self, prob: float = 0.9) -> pd.DataFrame:
        """Each class's share within each group."""
        return groups.shares(self.labels, self.reported, prob)

    def contrasts(self, prob: float = 0.9) -> pd.DataFrame:
        """A class's share in one group less that in another, for pairs of the 100 largest groups.

        `p_greater` is the probability that the difference is above 0.
        """
        return groups.contrasts(self.labels, self.reported, prob)

    def kinds(self, prob: float = 0.9) -> pd.DataFrame:
        """The mean accuracy of each kind of worker."""
        return kinds.kinds(self.labels, self.reported, prob)

    def kind_contrasts(self, prob: float = 0.9) -> pd.DataFrame:
        """Each worker's accuracy less that of each other kind, with `p_as_good`."""
        return kinds.kind_contrasts(self.labels, self.reported, prob)

    def classifiers(self) -> pd.DataFrame:
        """For each source of probabilities: its weight, its mean confidence and its accuracy.

        The weight multiplies its log probabilities. At 1 they are taken as given, and at 0 ignored.
        """
        return classifiers(self.labels, self.estimate)

    def trace(self) -> pd.Series:
        """EM's log posterior after each iteration of the best start; empty for a sampler."""
        values: Any = [] if self.estimate.trace is None else self.estimate.trace
        iteration = pd.RangeIndex(1, len(values) + 1, name="iteration")
        return pd.Series(values, iteration, dtype=float, name="log_posterior")

    def diagnostics(self) -> pd.DataFrame:
        """ArviZ's R-hat, bulk and tail ESS and MCSE for every parameter; NaN without a chain."""
        from bayescrowd.results.arviz_bridge import diagnostics_table

        return diagnostics_table(self)

    def to_arviz(self, draws: int | None = None) -> Any:
        """The fit as the installed ArviZ takes it: `DataTree`, or 0.23's `InferenceData`.

        Beside the draws it holds the labels, each item's log likelihood, the log prior, and prior
        and posterior predictive labels. On a large fit some groups keep fewer draws. With `draws`,
        all keep at most that many of each chain.
        """
        from bayescrowd.results.arviz_bridge import from_groups
        from bayescrowd.results.workflow import workflow_groups

        if draws is not None:
            whole_number(draws, "draws", least=1)
        return from_groups(workflow_groups(self, draws))

    def save(self, path: FilePath) -> None:
        """Write the whole fit as one netCDF file, which `load` and ArviZ both open."""
        from bayescrowd.results.storage import save

        save(self, path)

    def _scores(self, prob: float) -> Arrays:
        if not self.model.is_ordinal:
            return {}
        return scores.score_columns(scores.scale_of_fit(self), self._grid_probabilities, prob)

    def _score_margin(self, prob: float) -> float:
        """Half the width of a usual item's interval."""
        columns = self._scores(prob)
        return float(np.median(columns["score_high"] - columns["score_low"]) / 2)

    def _precision_text(self, prob: float) -> str:
        """Completes "The model expects ..."."""
        if self.model.is_ordinal:
            return f"scores within about {self._score_margin(prob):.2g}"
        return f"about {expected_errors(self.estimate.item_probabilities):,.0f} wrong"

    @cached_property
    def _grid_probabilities(self) -> Floats:
        return scores.grid_probabilities(self)

    def __repr__(self) -> str:
        state = "converged" if self.converged else "not converged"
        return f"Fit({self.model.name} by {self.method.name}, {state}, {self.labels!r})"

    def _repr_html_(self) -> str:
        return summary_html(self)


def need_fit(fit: object, caller: str) -> None:
    if hasattr(fit, "_fits"):
        raise InputError(f'{caller} takes one question at a time. Give it one, as fits["tone"].')
    instance_of(fit, Fit, caller, "bayescrowd.fit or bayescrowd.load")


def same_labels(one: Fit, other: Fit) -> bool:
    return all(
        np.array_equal(getattr(one.labels, name), getattr(other.labels, name))
        for name in ("item", "worker", "label", "item_ids", "worker_ids", "classes")
    )
