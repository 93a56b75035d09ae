"""The Dawid-Skene model and its EM algorithm, as a lecture would write them.

Items are numbered i, workers a, true classes k and given labels c. The class prior is θ, and
π[a, k, c] is the probability that worker a answers c on an item of class k. EM is this loop:

    q = labels.votes() / labels.per_item()[:, None]
    for _ in range(100):
        class_prior, confusion = m_step(labels, q)
        q = e_step(labels, class_prior, confusion)

These are plain JAX functions, so they use single precision unless 64-bit floats are turned on.
They do not guard against flipped classes. `bayescrowd.fit` does, computes the same things much
faster, and is tested against them. The functions share these arguments.

Args:
    labels: The result of `read_labels`.
    class_prior: θ, as [class].
    confusion: π, as [worker, true class, given label].
    q: Each item's class probabilities, as [item, class].
    alpha: α, the Dirichlet prior on θ, as one number or as [class].
    beta: β, the Dirichlet prior on the rows of π, as one number or as [true class, given label].
    key: A JAX random key.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from bayescrowd.data.labels import NO_GOLD, Labels

__all__ = ["e_step", "expected_counts", "log_joint", "m_step", "model", "sample"]


def sample(
    key: Array, labels: Labels, alpha: ArrayLike = 1.0, beta: ArrayLike = 1.0
) -> tuple[Array, Array, Array, Array]:
    """Draw from the generative model.

        θ       ~ Dirichlet(α)
        π[a, k] ~ Dirichlet(β[k])
        z[i]    ~ Categorical(θ)
        y       ~ Categorical(π[a, z[i]])    when worker a labels item i

    Returns:
        θ, π, each item's class z, and a new answer y for each row of `labels`.
    """
    keys, size = jax.random.split(key, 4), labels.n_classes
    class_prior = jax.random.dirichlet(keys[0], jnp.full(size, alpha, float))
    confusion = jax.random.dirichlet(keys[1], jnp.full((labels.n_workers, size, size), beta, float))
    z = jax.random.categorical(keys[2], jnp.log(class_prior), shape=(labels.n_items,))
    y = jax.random.categorical(keys[3], jnp.log(confusion[labels.worker, z[labels.item]]))
    return class_prior, confusion, z, y


def log_joint(labels: Labels, class_prior: ArrayLike, confusion: ArrayLike) -> Array:
    """The log probability of an item's labels together with each class that it may have.

        log p(labels of i, z[i] = k) = log θ[k] + Σ log π[a, k, c]    over the labels (a, c) of i

    Gold rules out an item's other classes. `class_prior` may have a row for each item.

    Returns:
        The log probabilities, as [item, class].
    """
    by_label = jnp.log(jnp.asarray(confusion)[labels.worker, :, labels.label])
    joint = jnp.log(class_prior) + jax.ops.segment_sum(by_label, labels.item, labels.n_items)
    gold = labels.gold[:, None]
    return jnp.where((gold == NO_GOLD) | (gold == jnp.arange(labels.n_classes)), joint, -jnp.inf)


def e_step(labels: Labels, class_prior: ArrayLike, confusion: ArrayLike) -> Array:
    """Each item's class probabilities given the parameters, by Bayes' rule.

        q[i, k] ∝ θ[k] Π π[a, k, c]    over the labels (a, c) of item i, normalised over k

    Returns:
        q, as [item, class].
    """
    return jax.nn.softmax(log_joint(labels, class_prior, confusion), axis=1)


def expected_counts(labels: Labels, q: ArrayLike) -> Array:
    """How often each worker is expected to have given each label to an item of each class.

        N[a, k, c] = Σ q[i, k]    over the items i to which worker a gave the label c

    Returns:
        N, as [worker, true class, given label].
    """
    counts = jnp.zeros((labels.n_workers, labels.n_classes, labels.n_classes))
    return counts.at[labels.worker, :, labels.label].add(jnp.asarray(q)[labels.item])


def m_step(
    labels: Labels, q: ArrayLike, alpha: ArrayLike = 1.0, beta: ArrayLike = 1.0
) -> tuple[Array, Array]:
    """The most probable θ and π given the items' class probabilities.

        θ[k]       ∝ Σ q[i, k] + α[k] − 1         over all items, normalised over k
        π[a, k, c] ∝ N[a, k, c] + β[k, c] − 1     normalised over c

    The default priors are flat, which gives maximum likelihood. `beta` may have a matrix for each
    worker. Adding 1 to both priors gives the posterior mean, which is the mode in log odds.

    Returns:
        θ and π.
    """
    class_prior = _dirichlet_mode(jnp.sum(q, axis=0), alpha)
    confusion = _dirichlet_mode(expected_counts(labels, q), beta)
    return class_prior, confusion


def model(labels: Labels, alpha: ArrayLike = 1.0, beta: ArrayLike = 1.0) -> None:
    """The posterior as a NumPyro model, for NUTS.

        p(θ, π | labels) ∝ Dirichlet(θ | α) Π Dirichlet(π[a, k] | β[k]) Π p(labels of i)

    The true classes are summed out: p(labels of i) = Σ_k p(labels of i, z[i] = k).
    """
    import numpyro  # It is slow to import, and EM does not need it.
    from numpyro.distributions import Dirichlet

    size = labels.n_classes
    class_prior = numpyro.sample("class_prior", Dirichlet(jnp.full(size, alpha, float)))
    rows = Dirichlet(jnp.full((labels.n_workers, size, size), beta, float))
    confusion = numpyro.sample("confusion", rows.to_event(2))
    numpyro.factor("labels", jax.nn.logsumexp(log_joint(labels, class_prior, confusion), 1).sum())


def _dirichlet_mode(counts: Array, concentration: ArrayLike) -> Array:
    """A negative weight puts the mode at 0. A row with no weight has no mode, and is uniform."""
    weights = jnp.maximum(counts + (jnp.asarray(concentration) - 1), 0)
    total = weights.sum(axis=-1, keepdims=True)
    return jnp.where(total > 0, weights / total, 1 / weights.shape[-1])
