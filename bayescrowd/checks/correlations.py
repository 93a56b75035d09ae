"""Residual correlations: how far two workers' labels correlate beyond what the fit implies."""

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats, normalise
from bayescrowd.checks.pairs import LEAST_COMMON
from bayescrowd.checks.sample import sample_items
from bayescrowd.results.fit import Fit
from bayescrowd.results.raters import busiest
from bayescrowd.results.tables import interval

MOST_LABELS, MOST_CELLS, DRAWS = 1_000_000, 20_000_000, 400


def residual_correlations(fit: Fit, prob: float) -> pd.DataFrame:
    """`low` and `high` bound the residual that chance alone would leave."""
    labels, size, rng = fit.labels, fit.labels.n_classes, np.random.default_rng(fit.seed)
    sample = sample_items(labels, rng, MOST_LABELS).one_for_each_worker(rng)
    workers = busiest(labels, most=int(np.sqrt(2 * MOST_CELLS / (DRAWS * size**2))))
    given = np.full((len(workers), sample.n_items), -1)
    for row, worker in enumerate(workers):
        own = sample.worker == worker
        given[row, sample.item[own]] = sample.label[own]
    pairs = np.column_stack(np.triu_indices(len(workers), 1))
    counts = np.zeros((len(pairs), size, size))
    for table, (one, other) in zip(counts, pairs, strict=True):
        both = (given[one] >= 0) & (given[other] >= 0)
        np.add.at(table, (given[one, both], given[other, both]), 1)
    common = counts.sum((1, 2)).astype(int)
    kept = common >= LEAST_COMMON
    (first, second), common = workers[pairs[kept]].T, common[kept]

    implied, chance = [], []
    n_draws = int(np.clip(MOST_CELLS * 10 // fit.estimate.confusion_mean.size, 4, DRAWS))
    n_draws = min(n_draws, fit.estimate.kept_draws)
    for state, answer in fit.model.table_draws(fit.estimate, n_draws):
        joint = np.einsum("pkga,pkgb->pab", answer[first] * state[..., None], answer[second])
        implied.append(correlation(joint))
        flat = normalise(joint.reshape(len(joint), size**2))
        for _ in range(-(-DRAWS // n_draws)):
            chance.append(correlation(rng.multinomial(common, flat).reshape(joint.shape)))
    observed, expected = correlation(counts[kept]), np.mean(implied, axis=0)
    low, high = interval(np.array(chance)[None] - expected, prob)
    columns = {
        "worker_a": labels.worker_ids.take(first),
        "worker_b": labels.worker_ids.take(second),
        "n_common": common,
        "observed": observed,
        "expected": expected,
        "residual": observed - expected,
        "low": low,
        "high": high,
    }
    return pd.DataFrame(columns)


def correlation(tables: np.ndarray) -> Floats:
    """Of [pair, label, label]: Gorodkin's R_K, which is Pearson's for two classes.

    It is 0 where a worker gives only one answer.
    """
    joint = tables / tables.sum((1, 2), keepdims=True)
    one, other = joint.sum(2), joint.sum(1)
    covariance = np.trace(joint, axis1=1, axis2=2) - (one * other).sum(1)
    variance = (1 - (one**2).sum(1)) * (1 - (other**2).sum(1))
    return np.where(variance > 1e-12, covariance / np.sqrt(np.maximum(variance, 1e-12)), 0)
