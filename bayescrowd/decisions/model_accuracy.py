"""The accuracy that a fitted model expects of itself, when nothing checks it."""

import numpy as np

from bayescrowd.arrays import TINY, Floats, pick
from bayescrowd.results.fit import Fit

ITEMS, MOST_DRAWS = 8000, 8


def model_accuracy(fit: Fit, most: int, rng: np.random.Generator) -> Floats:
    """With 1 to `most` labels on items simulated from the model, and its parameters known."""
    n_items = ITEMS // min(MOST_DRAWS, fit.estimate.kept_draws)
    curves = []
    for weight, answer in fit.model.table_draws(fit.estimate, MOST_DRAWS):
        by_state = np.asarray(answer).reshape(len(answer), weight.size, -1)
        belief = np.tile(np.ravel(weight), (n_items, 1))
        state, accuracy = pick(belief, rng), []
        for _ in range(most):
            worker = rng.choice(fit.labels.worker, n_items)
            belief *= by_state[worker, :, pick(by_state[worker, state], rng)] + TINY
            belief /= belief.sum(1, keepdims=True)
            accuracy.append(belief.reshape(n_items, *weight.shape).sum(2).max(1).mean())
        curves.append(accuracy)
    return np.maximum.accumulate(np.mean(curves, axis=0))
