"""Class probabilities from a ridge multinomial logistic regression of the gold on the features.

It is cross-fitted: no item is predicted by a fit that saw its gold, so the gold items' residuals
are a fair sample of everyone's.
"""

import numpy as np

from bayescrowd.arrays import CELLS_AT_ONCE, Floats, Integers, log, softmax
from bayescrowd.auxiliary.random_gold.features import Features
from bayescrowd.data.labels import NO_GOLD

FOLDS = 10
FEWEST_TRAINED, MOST_CELLS = 200, 2**19  # Cells are gold items × classes × columns.
PRIOR_VARIANCE = np.array([1.0, 0.3, 0.03])  # of each block of weights, before the gold is seen
MOST_STEPS, SETTLED = 30, 0.01


def cross_fitted(features: Features, gold: Integers, rng: np.random.Generator) -> Floats:
    """As [item, class]."""
    order = rng.permutation(len(gold))
    order = order[np.argsort(gold[order] == NO_GOLD, kind="stable")]
    fold = np.empty(len(gold), int)
    fold[order] = np.arange(len(gold)) % FOLDS

    size, blocks = features.labels.n_classes, features.blocks
    most = max(FEWEST_TRAINED, MOST_CELLS // (size * len(blocks)))
    trained = np.sort(order[: min(most, (gold != NO_GOLD).sum())])
    design = features.design(trained).toarray().reshape(len(trained), size, -1)
    logits = features.offset.copy()
    for number in range(FOLDS):
        others, own = fold[trained] != number, np.flatnonzero(fold == number)
        seen = trained[others]
        weights = ridge_logistic(design[others], features.offset[seen], gold[seen], blocks)
        for items in np.array_split(own, 1 + len(own) * size // CELLS_AT_ONCE):
            logits[items] += (features.design(items) @ weights).reshape(-1, size)
    return softmax(logits)


def ridge_logistic(design: Floats, offset: Floats, true: Integers, blocks: Integers) -> Floats:
    """Newton's method on a design of [item, class, column].

    Each block's prior variance is learned on the way, by MacKay's update.
    """
    flat, rows = design.reshape(-1, len(blocks)), np.arange(len(true))
    observed = design[rows, true].sum(0)
    weights, precision = np.zeros(len(blocks)), 1 / PRIOR_VARIANCE[blocks]

    def predict(weights: Floats) -> Floats:
        return softmax(offset + (flat @ weights).reshape(offset.shape))

    def loss(weights: Floats) -> float:
        return precision @ weights**2 / 2 - log(predict(weights)[rows, true]).sum()

    for _ in range(MOST_STEPS):
        weighted = design * predict(weights)[..., None]
        expected = weighted.sum(1)
        information = flat.T @ weighted.reshape(flat.shape) - expected.T @ expected
        covariance = np.linalg.inv(information + np.diag(precision))
        slope = observed - expected.sum(0) - precision * weights
        step, before = covariance @ slope, loss(weights)
        if step @ slope < SETTLED:
            break
        while loss(weights + step) > before:
            step /= 2
        weights = weights + step
        determined = np.bincount(blocks, 1 - precision * covariance.diagonal())
        precision = ((determined + 1) / (np.bincount(blocks, weights**2) + PRIOR_VARIANCE))[blocks]
    return weights
