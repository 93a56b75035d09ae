"""Weights for the members, from how well they predict the labels of items they never saw."""

import numpy as np
from scipy.special import logsumexp

from bayescrowd.arrays import Floats, normalise, softmax
from bayescrowd.auto.members import Hierarchical, all_members
from bayescrowd.population.crowd import Crowd
from bayescrowd.runtime.threads import in_parallel

FOLDS = 5
ENOUGH_ITEMS = 4000  # No further fold is fitted once this many have been held out.
ITERATIONS = 500


def held_out_fit(crowd: Crowd, rng: np.random.Generator) -> Floats:
    """Log likelihoods as [held-out item, member]."""
    fold = rng.permutation(crowd.labels.n_items) % FOLDS

    def fit_without(number: int) -> Floats:
        out = fold == number
        members = all_members(Hierarchical(crowd, np.where(out, 0.0, 1.0)))
        fits = [logsumexp(crowd.with_gold(member.log_joint)[out], axis=1) for member in members]
        return np.stack(fits, axis=1)

    held_out = np.bincount(fold).cumsum()
    n_folds = min(int(held_out.searchsorted(ENOUGH_ITEMS)) + 1, len(held_out))
    return np.concatenate(in_parallel(fit_without, range(n_folds)))


def stacking_weights(log_likelihood: Floats) -> Floats:
    """The mixture that best predicts the items, with one count of prior on each member."""
    likelihood = softmax(log_likelihood)
    weights = normalise(np.ones(likelihood.shape[1]))
    for _ in range(ITERATIONS):
        weights = normalise(weights * (likelihood.T @ (1 / (likelihood @ weights))) + 1)
    return weights
