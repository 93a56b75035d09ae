"""Weights for the members, from how well they predict the labels of items they never saw."""

import numpy as np
from scipy.special import logsumexp

from bayescrowd.arrays import Floats, normalise, softmax
from bayescrowd.auto.crowd import Crowd
from bayescrowd.auto.members import Hierarchical, all_members

FOLDS = 5
ENOUGH_ITEMS = 4000  # No further fold is fitted once this many have been held out.
ITERATIONS = 500


def held_out_fit(crowd: Crowd, rng: np.random.Generator) -> Floats:
    """Log likelihoods as [held-out item, member]."""
    fold = rng.permutation(crowd.labels.n_items) % FOLDS
    parts: list[Floats] = []
    for number in range(fold.max() + 1):
        out = fold == number
        members = all_members(Hierarchical(crowd, np.where(out, 0.0, 1.0)))
        fits = [logsumexp(crowd.with_gold(member.log_joint)[out], axis=1) for member in members]
        parts.append(np.stack(fits, axis=1))
        if sum(map(len, parts)) >= ENOUGH_ITEMS:
            break
    return np.concatenate(parts)


def stacking_weights(log_likelihood: Floats) -> Floats:
    """The mixture that best predicts the items, with one count of prior on each member."""
    likelihood = softmax(log_likelihood)
    weights = normalise(np.ones(likelihood.shape[1]))
    for _ in range(ITERATIONS):
        weights = normalise(weights * (likelihood.T @ (1 / (likelihood @ weights))) + 1)
    return weights
