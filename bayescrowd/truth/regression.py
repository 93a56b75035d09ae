"""A multinomial logistic regression under a normal prior, by Laplace's approximation."""

from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, Integers, log_sum_exp, softmax
from bayescrowd.kernel.sparse import Sparse, incidence

MOST_COLUMNS, MOST_STEPS, SETTLED = 300, 50, 1e-3


class Posterior(NamedTuple):
    mode: Floats  # [column]
    root: Floats  # [column, column]: root @ root.T is the covariance
    log_evidence: float


def informative_columns(rows: Sparse, scales: Floats) -> Integers:
    """Those that the rows say most about, beside their prior `scales`. The rest keep the prior."""
    worth = rows.power(2).sum(0) * scales**2
    return np.sort(np.argsort(-worth, kind="stable")[: min(MOST_COLUMNS, np.count_nonzero(worth))])


def regress(
    rows: Sparse,
    base: Floats,
    counts: Floats,
    mean: Floats,
    spread: Floats,
    start: Floats | None = None,
) -> Posterior:
    """`rows` has a row for each cell of `base` and of `counts`, which are [item, class].

    The prior has this `mean` and `spread` in each column. A spread may be 0.
    """
    from scipy.linalg import cho_solve, solve_triangular

    by_item = incidence(np.arange(base.size) // base.shape[1], len(base))
    observed, totals = counts.ravel() @ rows, counts.sum(1, keepdims=True)

    def at(position: Floats) -> tuple[float, Floats]:
        logits = base + (rows @ (mean + spread * position)).reshape(base.shape)
        fit = np.vdot(counts, logits) - totals[:, 0] @ log_sum_exp(logits)
        return fit - position @ position / 2, logits

    position = np.zeros(len(mean))
    if start is not None:
        np.divide(start - mean, spread, out=position, where=spread > 0)
    value, logits = at(position)
    for _ in range(MOST_STEPS):
        weighted = rows.multiply((totals * softmax(logits)).reshape(-1, 1)).tocsr()
        expected = by_item @ weighted
        information = (rows.T @ weighted - expected.T @ expected.multiply(1 / totals)).toarray()
        lower = np.linalg.cholesky(spread[:, None] * information * spread + np.eye(len(mean)))
        slope = spread * (observed - expected.sum(0)) - position
        step = cho_solve((lower, True), slope)
        if step @ slope < SETTLED:
            break
        while (found := at(position + step))[0] < value:
            step /= 2
        position, (value, logits) = position + step, found
    root = solve_triangular(lower, np.diag(spread), lower=True).T
    return Posterior(mean + spread * position, root, value - np.log(lower.diagonal()).sum())
