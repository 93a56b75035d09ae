"""Residual correlations: how far two workers' labels correlate beyond what the fit implies."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayescrowd.arrays import Floats, Integers, normalise
from bayescrowd.checks.item_shares import reweighted, share_ratios
from bayescrowd.checks.pairs import LEAST_COMMON
from bayescrowd.data.sample import sample_items
from bayescrowd.results.fit import Fit
from bayescrowd.results.raters import busiest

MOST_LABELS, MOST_CELLS, MOST_TABLE_CELLS = 1_000_000, 10_000_000, 200_000_000
LEAST_DRAWS, LEAST_REPLICATES, MOST_REPLICATES = 4, 200, 20_000
LEAST_LEFT = 0.05  # of the sampling variance. Below this, the difference is Monte Carlo error.
# A weak prior credits a pair of flawless workers with about three disagreements, and each
# lowers the implied correlation by about 2 / n. A smaller residual says nothing.
PRIOR_PULL = 6.0


def residual_correlations(fit: Fit, prob: float) -> pd.DataFrame:
    """`low` and `high` bound the residual that chance alone would leave, by a normal law.

    The fit has followed the labels. So the variance of a residual is the sampling variance of the
    correlation, less the posterior variance of the implied one. That needs a plain posterior.
    """
    labels, size, rng = fit.labels, fit.labels.n_classes, np.random.default_rng(fit.seed)
    first, second, counts, ratios = _pair_tables(fit, rng)
    common = counts.sum((1, 2)).astype(int)
    replicates = int(np.clip(MOST_CELLS // max(counts.size, 1), LEAST_DRAWS, MOST_REPLICATES))
    n_draws = max(MOST_TABLE_CELLS // (fit.estimate.confusion_mean.size * size), LEAST_DRAWS)
    n_draws = min(n_draws, replicates, fit.estimate.kept_draws)

    implied, noise = [], []
    for state, answer in fit.model.table_draws(fit.estimate, n_draws):
        weighted = answer[first] * reweighted(state, ratios)[..., None]
        joint = np.einsum("pkga,pkgb->pab", weighted, answer[second])
        flat, shape = normalise(joint.reshape(-1, size**2)), (replicates // n_draws, len(joint))
        drawn = rng.multinomial(common, flat, shape).reshape(*shape, size, size)
        implied.append(correlation(joint))
        noise.append(((correlation(drawn) - implied[-1]) ** 2).mean(0))
    observed, expected, sampling = correlation(counts), np.mean(implied, 0), np.mean(noise, 0)
    bound = np.sqrt(np.maximum(sampling - np.var(implied, 0), LEAST_LEFT * sampling))
    bound = np.maximum(bound * ndtri((1 + prob) / 2), PRIOR_PULL / common)
    if not fit.has_draws or fit.model.why_not_generative:
        bound[:] = np.nan
    columns = {
        "worker_a": labels.worker_ids.take(first),
        "worker_b": labels.worker_ids.take(second),
        "n_common": common,
        "observed": observed,
        "expected": expected,
        "residual": observed - expected,
        "low": -bound,
        "high": bound,
    }
    return pd.DataFrame(columns)


def correlation(tables: np.ndarray) -> Floats:
    """Of [..., label, label]: Gorodkin's R_K, which is Pearson's for two classes.

    It is 0 where a worker gives only one answer.
    """
    joint = tables / tables.sum((-2, -1), keepdims=True)
    one, other = joint.sum(-1), joint.sum(-2)
    covariance = np.trace(joint, axis1=-2, axis2=-1) - (one * other).sum(-1)
    variance = (1 - (one**2).sum(-1)) * (1 - (other**2).sum(-1))
    return np.where(variance > 1e-12, covariance / np.sqrt(np.maximum(variance, 1e-12)), 0)


def _pair_tables(
    fit: Fit, rng: np.random.Generator
) -> tuple[Integers, Integers, Floats, Floats | None]:
    """The two workers of each pair with enough items in common, their counts of answers, and the
    sum of those items' `share_ratios`.
    """
    size, ratios = fit.labels.n_classes, share_ratios(fit)
    sample = sample_items(fit.labels, rng, MOST_LABELS).one_for_each_worker(rng)
    workers = busiest(fit.labels, most=int(np.sqrt(2 * MOST_CELLS / (LEAST_REPLICATES * size**2))))
    given = np.full((len(workers), sample.n_items), -1)
    for row, worker in enumerate(workers):
        own = sample.worker == worker
        given[row, sample.item[own]] = sample.label[own]
    pairs = np.column_stack(np.triu_indices(len(workers), 1))
    counts, sums = np.zeros((len(pairs), size, size)), np.zeros((len(pairs), size))
    for pair, (one, other) in enumerate(pairs):
        both = (given[one] >= 0) & (given[other] >= 0)
        np.add.at(counts[pair], (given[one, both], given[other, both]), 1)
        if ratios is not None:
            sums[pair] = ratios[sample.codes[both]].sum(0)
    kept = counts.sum((1, 2)) >= LEAST_COMMON
    first, second = workers[pairs[kept]].T
    return first, second, counts[kept], None if ratios is None else sums[kept]
