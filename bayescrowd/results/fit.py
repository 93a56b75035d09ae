"""The result of every model and method. xarray is slow to import, so its users load when called."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats, expected_errors
from bayescrowd.data.rounding import leeway, within
from bayescrowd.errors import InputError
from bayescrowd.files import FilePath
from bayescrowd.models.ordinal.model import Ordinal
from bayescrowd.options import instance_of, whole_number
from bayescrowd.results import groups, kinds, systems, tables
from bayescrowd.results.classifiers import classifiers
from bayescrowd.results.notebook import summary_html
from bayescrowd.results.record import FormRecord, Record
from bayescrowd.results.scores import Scores

if TYPE_CHECKING:
    from arviz import InferenceData
    from xarray import DataTree


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Record):
    """A fitted model. Make one with `fit` or `load`.

    Its tables use your own ids, as text. An estimate is the posterior mean, or for a point fit (one
    made by EM) the mode. Intervals are equal-tailed credible intervals. They are empty for a point
    fit, unless random gold supplies them.

    `estimate`, `history`, `corrected`, `learned_prior`, `gap`, `gap_of_items`, `reported`,
    `checked`, `findings`, `is_measured`, `wrong_labels`, `scores`, `pair_draws`, `by_question`,
    `pieces` and `expectation` are internal.

    Attributes:
        labels: The `Labels` that were fitted.
        model: The model, with its priors.
        method: The method, with the settings that it ran with.
        seed: The random seed.
        seconds: The time that inference took, or None for a fit from `from_numpyro`.
        versions: The versions of Python, bayescrowd and the main libraries that made the fit.
    """

    def items(self, prob: float = 0.9) -> pd.DataFrame:
        """Each item's likeliest class, and the probability of every class.

        Args:
            prob: The probability that each interval on a score covers.

        Returns:
            The table of `items.csv`: `item`, `label`, `confidence` (the probability of that label),
            `n_labels` and a `p_<class>` for each class. The ordinal model adds the item's `score`
            on the scale, with `score_low` and `score_high`. Pairs add the systems that the label
            calls `first` and `second`.
        """
        return tables.items(
            self.labels, self.reported, self.scores.columns(prob) if self.scores else None
        )

    def answers(self) -> pd.DataFrame:
        """Every label that was given, with the probability that it is not the true class.

        Returns:
            The table of `answers.csv`: `item`, `worker`, `label` and `p_wrong`.
        """
        right = within(self.reported.item_probabilities, leeway_of(self))
        return self.labels.to_frame().assign(p_wrong=1 - right[self.labels.item, self.labels.label])

    def workers(self, prob: float = 0.9) -> pd.DataFrame:
        """Each worker's accuracy, with its interval.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `workers.csv`: `worker`, `n_labels` and `accuracy`. Two classes add
            `sensitivity` and `specificity`, and the ordinal model adds `bias`, `noise`,
            `within_one` and `slope`. Each measure has a `_low` and a `_high` column. A history adds
            `p_changed`, the probability that the worker no longer answers as before, and kinds of
            worker add `worker_kind`. Pairs add `position_bias`.
        """
        table = tables.workers(self.labels, self.reported, prob)
        for name in self.model.outcome.measures:
            table = table.assign(**tables.summarised(name, self.estimate.draws[name], prob))
        if self.labels.pairs:
            bias = systems.position_bias(self, self.pair_draws)
            table = table.assign(**tables.summarised("position_bias", bias, prob))
        if self.history is not None:
            p_changed = pd.Series(self.history.p_changed, self.history.worker_ids, dtype=float)
            table["p_changed"] = p_changed.reindex(self.labels.worker_ids).to_numpy()
        if partition := self.labels.kinds:
            table["worker_kind"] = partition.ids.take(partition.codes)
        return table

    def confusion(self, prob: float = 0.9) -> pd.DataFrame:
        """The probability that each worker gives each label to an item of each true class.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `confusion.csv`: `worker`, `true`, `given`, `estimate`, `low` and `high`.
        """
        return tables.confusion(self.labels, self.reported, prob)

    def classes(self, prob: float = 0.9) -> pd.DataFrame:
        """Each class's share of the items. The positive class's share is the prevalence.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `classes.csv`: `class`, `estimate`, `low` and `high`.
        """
        return tables.classes(self.labels, self.reported, prob)

    def prior(self) -> pd.DataFrame:
        """The concentrations β that the fit used, learned or fixed.

        Under Dawid-Skene they are the Dirichlet prior on each worker's confusion rows. The other
        models' equations show what each makes of them.

        Returns:
            A table of `worker`, `true`, `given` and `concentration`. Any history is not included.
        """
        if (
            self.model.why_not_generative
            or not self.model.has_confusion_rows
            or not self.method.uses_model_prior
        ):
            raise InputError(
                "This fit has no Dirichlet prior of bayescrowd's own on the confusion matrices. "
                "For one, fit a model such as dawid-skene with `fit`."
            )
        prior = self.model.bind(self.labels).with_learned(self.learned_prior)
        counts = np.broadcast_to(prior.confusion, self.estimate.confusion_mean.shape)
        return self.confusion()[["worker", "true", "given"]].assign(concentration=counts.ravel())

    def groups(self, prob: float = 0.9) -> pd.DataFrame:
        """Each class's share within each group of items. The fit needs `groups`.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `groups.csv`: `group`, `class`, `estimate`, `low` and `high`. `rank`,
            `rank_low` and `rank_high` place the group by that class's share, where 1 is the
            largest, and `p_best` is the probability that it is first.
        """
        return groups.shares(self, prob)

    def contrasts(self, prob: float = 0.9) -> pd.DataFrame:
        """A class's share in one group minus its share in another, among the 100 largest groups.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `contrasts.csv`: `group`, `other`, `class`, `difference`, `low`, `high` and
            `p_greater`, the probability that the difference is above 0.
        """
        return groups.contrasts(self, prob)

    def systems(self, prob: float = 0.9) -> pd.DataFrame:
        """The leaderboard, with the best system first. The fit needs `pairs`.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `systems.csv`: `system`, `strength`, `low`, `high`, `rank`, `rank_low`,
            `rank_high`, `p_best` and `n_items`. Strengths are Bradley-Terry's, in log odds, and
            average to zero. They have intervals under every method.
        """
        return systems.leaderboard(self, self.pair_draws, prob)

    def kinds(self, prob: float = 0.9) -> pd.DataFrame:
        """The mean accuracy of each kind of worker. The fit needs `worker_kinds`.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `kinds.csv`: `kind`, `n_workers`, `n_labels`, `accuracy`, `low` and `high`.
        """
        return kinds.kinds(self.labels, self.reported, prob)

    def kind_contrasts(self, prob: float = 0.9) -> pd.DataFrame:
        """Each worker's accuracy minus the mean accuracy of each other kind of worker.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `kind_contrasts.csv`: `worker`, `kind`, `other_kind`, `difference`, `low`,
            `high` and `p_as_good`, the probability that the difference is 0 or more.
        """
        return kinds.kind_contrasts(self.labels, self.reported, prob)

    def classifiers(self) -> pd.DataFrame:
        """How far the fit trusts each classifier. The fit needs `probabilities`.

        Returns:
            The table of `classifiers.csv`: `source`, `n_items`, `weight`, mean `confidence` and
            `accuracy`. The weight multiplies the classifier's log probabilities, so at 1 they are
            taken as given, and at 0 they are ignored.
        """
        return classifiers(self.labels, self.estimate.extras, self.reported.item_probabilities)

    def trace(self) -> pd.Series:
        """The progress of EM from its best start.

        Returns:
            The log posterior after each iteration. It is empty for a sampler.
        """
        values: Any = [] if self.estimate.trace is None else self.estimate.trace
        iteration = pd.RangeIndex(1, len(values) + 1, name="iteration")
        return pd.Series(values, iteration, dtype=float, name="log_posterior")

    def diagnostics(self) -> pd.DataFrame:
        """ArviZ's convergence diagnostics for every parameter.

        Returns:
            A table of `parameter`, `r_hat`, `ess_bulk`, `ess_tail` and `mcse_mean`. The figures are
            NaN if the fit ran no chain.
        """
        from bayescrowd.results.arviz_bridge import diagnostics_table

        return diagnostics_table(self)

    def to_arviz(self, draws: int | None = None) -> "DataTree | InferenceData":
        """Convert the fit for ArviZ.

        Args:
            draws: The most draws of each chain that any group keeps. By default all are kept,
                except that some groups of a large fit keep fewer.

        Returns:
            A `DataTree`, or `InferenceData` under ArviZ 0.23. It holds the draws, the labels, each
            item's log likelihood, the log prior, and prior and posterior predictive labels.
            If the fit was corrected for the gap to the truth, `posterior` holds the corrected
            draws, and `first_layer` the sampler's own, which the other groups are about.
        """
        from bayescrowd.results.arviz_bridge import from_groups
        from bayescrowd.results.workflow import workflow_groups

        if draws is not None:
            whole_number(draws, "draws", least=1)
        return from_groups(workflow_groups(self, draws))

    def save(self, path: FilePath) -> None:
        """Write the whole fit as one netCDF file, which `load` and ArviZ both open.

        Args:
            path: The file to write, such as "fit.nc".
        """
        from bayescrowd.results.storage import save

        save(self, path)

    @cached_property
    def scores(self) -> Scores | None:
        if self.model.outcome.ordered:
            return Scores(cast(Ordinal, self.model), self.labels, self.estimate)
        return None

    @cached_property
    def pair_draws(self) -> Floats:
        return systems.column_draws(self)

    @property
    def by_question(self) -> Mapping[Any, Self]:
        """One question is a form of one, which has no name."""
        return {None: self}

    def pieces(self, prob: float) -> dict[str, Iterable[pd.DataFrame]]:
        """Every table that this fit has. The large ones are made a piece at a time."""
        labels, scores = self.labels, self.scores.columns(prob) if self.scores else None
        found: dict[str, Iterable[pd.DataFrame]] = {
            "items": tables.item_pieces(labels, self.reported, scores),
            "workers": [self.workers(prob)],
            "confusion": tables.confusion_pieces(labels, self.reported, prob),
            "classes": [self.classes(prob)],
        }
        if labels.groups:
            found |= {"groups": [self.groups(prob)], "contrasts": [self.contrasts(prob)]}
        if labels.pairs:
            found["systems"] = [self.systems(prob)]
        if labels.kinds:
            found |= {"kinds": [self.kinds(prob)], "kind_contrasts": [self.kind_contrasts(prob)]}
        return found | ({"classifiers": [self.classifiers()]} if labels.probabilities else {})

    def expectation(self, prob: float) -> str:
        """Completes "The model expects ..."."""
        if self.scores:
            return f"scores within about {self.scores.margin(prob):.2g}"
        return f"about {expected_errors(self.reported.item_probabilities):,.0f} wrong"

    def __repr__(self) -> str:
        state = "converged" if self.converged else "not converged"
        return f"Fit({self.model.name} by {self.method.name}, {state}, {self.labels!r})"

    def _repr_html_(self) -> str:
        return summary_html(self)


def leeway_of(fit: Fit) -> int:
    return leeway(list(fit.labels.classes)) if fit.scores else 0


def need_fit(fit: object, caller: str) -> None:
    if isinstance(fit, FormRecord):
        raise InputError(f'{caller} takes one question at a time. Give it one, as fits["tone"].')
    instance_of(fit, Fit, caller, "bayescrowd.fit or bayescrowd.load")


def same_labels(one: Fit, other: Fit) -> bool:
    return all(
        np.array_equal(getattr(one.labels, name), getattr(other.labels, name))
        for name in ("item", "worker", "label", "item_ids", "worker_ids", "classes")
    )
