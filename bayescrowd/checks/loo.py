"""PSIS-LOO: how well the model predicts an item's labels from all the other items.

The unit is the item, with its hidden state summed out.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.labels import Labels
from bayescrowd.data.sample import Sample, sample_items
from bayescrowd.models.generative import GenerativeModel
from bayescrowd.results import pointwise
from bayescrowd.results.arviz_bridge import psis_loo
from bayescrowd.results.fit import Fit

LEAST_DRAWS, MOST_VALUES, MOST_WORK = 100, 5_000_000, 400_000_000  # values are draws × items
MOST_ITEMS, MOST_CELLS, LEAST_LABELS = 5000, 200_000, 3000  # cells are labels × classes


@dataclass(frozen=True, eq=False)
class Loo:
    """`by_item` covers a random sample of the `n_items` labelled items; totals are scaled up."""

    by_item: pd.DataFrame  # item, n_labels, elpd, pareto_k
    n_items: int
    n_draws: int
    p_loo: float

    @property
    def good_k(self) -> float:
        """Above this, an item's estimate cannot be trusted. It is ArviZ's threshold."""
        return min(0.7, 1 - 1 / float(np.log10(self.n_draws)))

    def total(self, values: Floats) -> tuple[float, float]:
        """A sum over all items from its terms on the sample, and its standard error."""
        error = values.std() / np.sqrt(len(values))
        return float(self.n_items * values.mean()), float(self.n_items * error)

    def summary(self) -> dict[str, Any]:
        elpd, se = self.total(self.by_item["elpd"].to_numpy())
        return {
            "elpd": elpd,
            "se": se,
            "p_loo": self.p_loo,
            "n_items": len(self.by_item),
            "n_draws": self.n_draws,
            "good_k": self.good_k,
            "n_high_k": int((self.by_item["pareto_k"] > self.good_k).sum()),
        }


def why_no_loo(fit: Fit) -> str | None:
    if fit.model.why_not_generative:
        return fit.model.cannot("it has no plain posterior for PSIS-LOO")
    if not fit.has_draws:
        return "PSIS-LOO needs draws, and this is a point fit. Fit without --method em to get it."
    if fit.estimate.kept_draws < LEAST_DRAWS:
        return (
            f"PSIS-LOO needs {LEAST_DRAWS} draws of the confusion matrices, and this fit kept "
            f"{fit.estimate.kept_draws}. Raise --draws, or use a model with fewer parameters."
        )
    return None


def loo(fit: Fit) -> Loo:
    labels = fit.labels
    n_items = int(np.count_nonzero(labels.per_item()))
    sample = _sample(labels, n_items)
    log_likelihood, alike = pointwise_log_likelihood(fit, sample)
    elpd, pareto_k = (values[alike] for values in psis_loo(log_likelihood))
    in_sample = logsumexp(log_likelihood, axis=0)[alike] - np.log(len(log_likelihood))
    columns = {"item": sample.item_ids, "n_labels": sample.sizes, "elpd": elpd}
    by_item = pd.DataFrame(columns | {"pareto_k": pareto_k})
    return Loo(by_item, n_items, len(log_likelihood), float(n_items * (in_sample - elpd).mean()))


def pointwise_log_likelihood(fit: Fit, sample: Sample) -> tuple[Floats, Integers]:
    """As [draw, set of items that have the same labels], and each item's set."""
    assert isinstance(fit.model, GenerativeModel)
    kinds, alike = pointwise.distinct(sample, fit.estimate)
    cells = int(sample.sizes[kinds].sum()) * sample.n_classes * fit.model.n_substates
    n_draws = max(min(MOST_WORK // cells, MOST_VALUES // len(kinds)), LEAST_DRAWS)
    draws = fit.estimate.parameter_draws(n_draws)
    values = pointwise.log_likelihood(fit.model, draws, fit.labels, sample.codes[kinds])
    return values, alike


def _sample(labels: Labels, n_items: int) -> Sample:
    """It depends on the labels alone, so that all models are scored on the same items."""
    by_cells = max(MOST_CELLS // labels.n_classes, LEAST_LABELS)
    most = min(by_cells, MOST_ITEMS * labels.n_labels // n_items)
    return sample_items(labels, np.random.default_rng(0), most, least_per_item=1)
