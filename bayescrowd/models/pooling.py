"""Probability vectors that share a Dirichlet prior, which is learned from all of them.

    pool[..., outcome] ~ Gamma(shape, rate)
    row[member, ...] ~ Dirichlet(pool[...])

The members are workers or groups. Counts are [member, ..., outcome].
"""

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import digamma, gammaln

from bayescrowd.kernel.variates import log_gamma, normals, open_uniforms, random_bits
from bayescrowd.population.dirichlet import log_marginal, log_rising


def improved_pool(counts: Array, pool: Array, shape: Array, rate: float) -> Array:
    """Minka's fixed point, which raises the Dirichlet-multinomial likelihood of the counts."""
    total = pool.sum(-1, keepdims=True)
    gain = (digamma(counts + pool) - digamma(pool)).sum(0)
    cost = (digamma(counts.sum(-1, keepdims=True) + total) - digamma(total)).sum(0)
    return (pool * gain + shape) / (cost + rate)


def variational_rows(counts: Array, pool: Array, shape: Array, rate: float) -> tuple[Array, Array]:
    """The rows' geometric means, and the prior's part of the lower bound.

    The joint mode would make all members alike, so a point fit integrates the rows out.
    """
    rows, divergence = mean_field_rows(counts, pool)
    return rows, (shape * jnp.log(pool) - rate * pool).sum() - divergence


def mean_field_rows(counts: Array, prior: Array) -> tuple[Array, Array]:
    """The geometric means of the rows' posteriors, and their divergence from the prior."""
    rows = counts + prior
    log_rows = digamma(rows) - digamma(rows.sum(-1, keepdims=True))
    return jnp.exp(log_rows), (counts * log_rows).sum() - log_marginal(counts, prior, gammaln).sum()


def resample_pool(key: Array, counts: Array, pool: Array, shape: Array, rate: float) -> Array:
    """A Metropolis step on every entry at once, with the rows integrated out.

    Given a Beta(pool total, row total) variable for each row, the entries are independent.
    """
    beta_key, step_key, accept_key = random_bits(key, (3,))
    seen = counts.sum(-1)
    shapes = jnp.stack([jnp.broadcast_to(pool.sum(-1), seen.shape), jnp.where(seen > 0, seen, 1)])
    log_beta = jax.nn.log_softmax(log_gamma(beta_key, shapes), axis=0)[0]
    rates = rate - jnp.where(seen > 0, log_beta, 0).sum(0)[..., None]

    def log_density(value: Array) -> Array:
        likelihood = log_rising(value, counts, gammaln).sum(0)
        return likelihood + shape * jnp.log(value) - rates * value

    step = 2 / jnp.sqrt(shape + jnp.log1p(counts).sum(0))
    proposal = pool * jnp.exp(step * normals(step_key, pool.shape))
    threshold = jnp.log(open_uniforms(accept_key, pool.shape))
    return jnp.where(threshold < log_density(proposal) - log_density(pool), proposal, pool)


def rescale_pool(key: Array, counts: Array, pool: Array, shape: Array, rate: float) -> Array:
    """A Metropolis step on the pool's total, which `resample_pool` moves slowly on short rows."""
    size_key, step_key, accept_key = random_bits(key, (3,))

    def log_density(value: Array) -> Array:
        likelihood = log_marginal(counts, value, gammaln).sum()
        return likelihood + (shape * jnp.log(value) - rate * value).sum()

    step = 2 * open_uniforms(size_key, ()) ** 2  # The best length is not known, so it varies.
    proposal = pool * jnp.exp(step * normals(step_key, ()))
    threshold = jnp.log(open_uniforms(accept_key, ()))
    return jnp.where(threshold < log_density(proposal) - log_density(pool), proposal, pool)
