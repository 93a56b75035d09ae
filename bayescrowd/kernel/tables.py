"""The two tables through which every model reaches the likelihood.

An item is in one of K × G hidden states: a class, and one of G substates within it.

    log p(item) = log Σ_s state[s] Π answer[worker, s, label]    over the labels of the item
"""

from functools import reduce
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

IMPOSSIBLE = -1e30  # Finite, so that gradients and differences stay defined.
LOG_ZERO = -1e4  # Its exponential is exactly 0, yet gold still outweighs it.
MOST_UNROLLED = 16


class Tables(NamedTuple):
    """Probabilities, or counts. They are JAX arrays in compiled code, and NumPy's elsewhere."""

    state: Any  # [class, substate]; in a fit with groups, [group, class, substate]
    answer: Any  # [worker, class, substate, label]


def cell_rows(answer: Array) -> Array:
    """Log answer probabilities as [cell, state], with the gold and padding cells of `tiles`."""
    n_workers, n_classes, n_substates, _ = answer.shape
    rows = safe_log(answer).transpose(0, 3, 1, 2).reshape(n_workers * n_classes, -1)
    gold = jnp.where(jnp.eye(n_classes, dtype=bool), 0, IMPOSSIBLE).repeat(n_substates, axis=1)
    return jnp.concatenate([rows, gold, jnp.zeros_like(rows[:1])])


def safe_log(probability: Array) -> Array:
    floored = jnp.maximum(probability, jnp.finfo(probability.dtype).tiny)
    return jnp.where(probability == 0, LOG_ZERO, jnp.log(floored))


def across_last(combine: Any, values: Array) -> Array:
    """Reduce the last axis by a ufunc. A short one is unrolled, so that the others vectorise."""
    if values.shape[-1] > MOST_UNROLLED:
        return combine.reduce(values, axis=-1)
    return reduce(combine, jnp.unstack(values, axis=-1))
