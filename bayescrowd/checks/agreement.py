"""How much each item's labels agree, beside crowds that the model draws on the same design."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats
from bayescrowd.checks.item_shares import reweighted
from bayescrowd.data.labels import Labels
from bayescrowd.data.sample import Sample, sample_items
from bayescrowd.kernel.tables import Tables
from bayescrowd.results.pointwise import replicate
from bayescrowd.results.tables import interval

REPLICATES = 200
MOST_CELLS, LEAST_LABELS = 120_000, 3000  # labels × classes in one replicate
# Upper edges for the share of an item's labels that go to its commonest class.
EDGES = np.array([0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1 - 1e-9, 1])
BANDS = ("0-40%", "40-50%", "50-60%", "60-70%", "70-80%", "80-90%", "90-99%", "all")
STATISTICS = ("mean", "spread", "unanimous", "no_majority")
NO_PAIRS = "No item has two labels, so there is no agreement to check."


@dataclass(frozen=True, eq=False, repr=False)
class Agreement:
    """An item's agreement is the share of its pairs of labels that are the same."""

    observed: Floats  # [statistic, then band]
    replicated: Floats  # [replicate, statistic, then band]
    by_item: pd.DataFrame

    def statistics(self, prob: float) -> pd.DataFrame:
        return self._table("statistic", STATISTICS, slice(len(STATISTICS)), prob)

    def bands(self, prob: float) -> pd.DataFrame:
        table = self._table("majority", BANDS, slice(len(STATISTICS), None), prob)
        return table[(table["observed"] > 0) | (table["expected"] > 0)].reset_index(drop=True)

    def excess(self, statistic: str) -> tuple[float, float]:
        """How far a statistic exceeds that of replicates with the same mean, and its z-score."""
        both = [0, STATISTICS.index(statistic)]
        centre = self.replicated[:, both].mean(0)
        mean, other = (self.replicated[:, both] - centre).T
        slope = mean @ other / max(mean @ mean, 1e-12)
        excess = float((self.observed[both] - centre) @ [-slope, 1])
        return excess, excess / max((other - slope * mean).std(), 0.5 / len(self.by_item))

    def _table(self, key: str, names: Iterable[str], part: slice, prob: float) -> pd.DataFrame:
        observed, replicated = self.observed[part], self.replicated[:, part]
        low, high = interval(replicated[None], prob)
        expected = replicated.mean(0)
        spread = np.maximum(replicated.std(0), 0.5 / len(self.by_item))
        columns = {
            key: names,
            "observed": observed,
            "expected": expected,
            "low": low,
            "high": high,
            "z": (observed - expected) / spread,
            "p": (replicated > observed).mean(0) + (replicated == observed).mean(0) / 2,
        }
        return pd.DataFrame(columns)


def replicate_agreement(
    labels: Labels,
    draws: Iterable[Tables],
    n_draws: int,
    rng: np.random.Generator,
    ratios: Floats | None = None,
) -> Agreement | None:
    """None when no item has two labels. Few draws are each used several times.

    `ratios` are the items' `share_ratios`.
    """
    most = max(MOST_CELLS // labels.n_classes, LEAST_LABELS)
    sample = sample_items(labels, rng, most, most_per_item=most // 10)
    if not sample.n_items:
        return None
    seen, observed = _measure(sample, sample.label)
    rows, total, below = [], np.zeros(sample.n_items), np.zeros(sample.n_items)
    ratios = None if ratios is None else ratios[sample.codes]
    for state, answer in draws:
        tables = Tables(reweighted(state, ratios), answer)
        for _ in range(-(-REPLICATES // n_draws)):
            agreement, row = _measure(sample, replicate(sample, tables, rng))
            rows.append(row)
            total += agreement
            below += agreement <= seen
    columns = {
        "item": sample.item_ids,
        "n_labels": sample.sizes,
        "agreement": seen,
        "expected": total / len(rows),
        "p": (below + 1) / (len(rows) + 1),
    }
    by_item = pd.DataFrame(columns)
    by_item = by_item.sort_values(["p", "agreement"], kind="stable", ignore_index=True)
    return Agreement(observed, np.array(rows), by_item)


def _measure(sample: Sample, label: Any) -> tuple[Floats, Floats]:
    votes, size = replace(sample, label=label).votes(), sample.sizes
    agreement = (votes * (votes - 1)).sum(1) / (size * (size - 1))
    majority = votes.max(1) / size
    bands = np.bincount(np.searchsorted(EDGES, majority), minlength=len(EDGES)) / sample.n_items
    figures = agreement.mean(), agreement.std(), (majority == 1).mean(), (majority <= 0.5).mean()
    return agreement, np.concatenate([figures, bands])
