"""One tag of a pick-all question, whose workers are known from the other tags."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import logit

from bayescrowd.arrays import Floats
from bayescrowd.data.labels import Labels
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.variates import open_uniforms, subkey
from bayescrowd.models import pooling
from bayescrowd.models.conjugate import normalise
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.generative import Parameters
from bayescrowd.models.priors import Prior
from bayescrowd.population.dirichlet import log_marginal

# A Beta(a, b) has log odds of about log((a - ½) / (b - ½)), with variance 1/(a - ½) + 1/(b - ½).
HALF = 0.5
OVERRELAXATION = 1.7
_LENGTHS = 2.0 ** np.arange(1, -14, -1)
SEARCH_STEPS = np.r_[0, _LENGTHS, -_LENGTHS]


@dataclass(frozen=True, kw_only=True)
class Tag(DawidSkene):
    """Dawid-Skene, where the tag may be easier or harder than the others for all workers at once.

    ease[class] ~ Normal(0, ease_scale[class])
    confusion[worker, class] ~ the worker's prior, with ease[class] added to its log odds

    `fit_questions` makes this model, with `worker_priors` from the other tags. As in `Pooled`, the
    point fit integrates the confusion matrices out variationally.
    """

    ease_scale: tuple[float, ...] = (1.0, 1.0)
    corrected: bool = False  # for the gap to the truth, as auto is

    name: ClassVar = "dawid-skene-tag"
    in_log_odds: ClassVar = True
    has_row_prior: ClassVar = True
    dims: ClassVar = {"ease": ("class",)}

    @property
    def has_gap(self) -> bool:
        return self.corrected

    def structure(self) -> Self:
        return replace(super().structure(), ease_scale=(), corrected=False)

    def bind(self, labels: Labels, history: Floats | None = None) -> Prior:
        return replace(super().bind(labels, history), own=np.array(self.ease_scale))

    def summarise(self, parameters: Parameters) -> Parameters:
        return super().summarise(parameters | {"confusion": normalise(parameters["confusion"])})

    def prior_centre(self, prior: Prior) -> Parameters:
        return super().prior_centre(prior) | {"ease": jnp.zeros(2)}

    def sample_parameters(self, prior: Prior) -> Parameters:
        from bayescrowd.models import sites

        ease = sites.normal("ease", prior.own)
        return super().sample_parameters(_given(ease, prior)) | {"ease": ease}

    def m_step(
        self, counts: Tables, parameters: Parameters, prior: Prior
    ) -> tuple[Parameters, Array]:
        answers, tried = counts.answer[:, :, 0], parameters["ease"] + SEARCH_STEPS[:, None]
        ease = tried[_log_density(answers, prior, tried).argmax(0), np.arange(2)]
        confusion, divergence = pooling.mean_field_rows(answers, _eased(ease, prior))
        shares, log_prior = self.share_mode(counts, prior)
        log_prior -= divergence + ((ease / prior.own) ** 2).sum() / 2
        return shares | {"confusion": confusion, "ease": ease}, log_prior

    def row_prior(self, parameters: Parameters, prior: Prior) -> Array:
        return _eased(parameters["ease"], prior)

    def gibbs_step(
        self, key: Array, counts: Tables, parameters: Parameters, prior: Prior
    ) -> Parameters:
        ease = _moved(subkey(key, 2), counts.answer[:, :, 0], prior, parameters["ease"])
        return super().gibbs_step(key, counts, parameters, _given(ease, prior)) | {"ease": ease}


def _moved(key: Array, answers: Array, prior: Prior, ease: Array) -> Array:
    """A Metropolis step on the ease, with the rows integrated out: a noisy Newton step.

    Long steps make up for the drawn classes, which hold the ease in place, and short ones get
    through where those fail. Under normal noise, a step from far out would never be accepted.
    """
    size, chance, threshold = open_uniforms(key, (3, 2))
    share = OVERRELAXATION * jnp.minimum(3 * size, 1)

    def with_slope(ease: Array) -> tuple[Array, Array]:
        return jax.jvp(partial(_log_density, answers, prior), (ease,), (jnp.ones(2),))

    def propose(ease: Array, _: None) -> tuple[Array, tuple[Array, ...]]:
        (density, slope), (_, curvature) = jax.jvp(with_slope, (ease,), (jnp.ones(2),))
        information = jnp.maximum(-curvature, prior.own**-2)
        mean = ease + jnp.clip(share * slope / information, -1, 1)
        scale = jnp.sqrt(share * (2 - share) / (3 * information))
        return mean + scale * logit(chance), (ease, density, mean, scale)

    # There and back. As a loop, it is compiled once.
    _, (ends, density, mean, scale) = lax.scan(propose, ease, length=2)
    noise = (ends[::-1] - mean) / scale
    here, there = density - jnp.log(scale) - 2 * jnp.logaddexp(noise / 2, -noise / 2)
    return jnp.where(jnp.log(threshold) < there - here, ends[1], ease)


def _eased(ease: Array, prior: Prior) -> Array:
    """The workers' counts as [..., worker, class, label], at the same variance in log odds."""
    counts = jnp.maximum(prior.per_worker - HALF, 1e-3)
    precision = counts.prod(2, keepdims=True) / counts.sum(2, keepdims=True)
    factor = lax.optimization_barrier(jnp.exp(ease[..., None, :, None] * (2 * np.eye(2) - 1)))
    return HALF + precision * (1 + counts / counts[..., ::-1] * factor)


def _log_density(answers: Array, prior: Prior, ease: Array) -> Array:
    """Of values as [..., class], each class by itself."""
    before = _eased(ease, prior)
    return log_marginal(answers, before, _log_gamma).sum(-2) - (ease / prior.own) ** 2 / 2


def _log_gamma(values: Array) -> Array:
    """By Stirling's series, to 1e-5 and up to a constant. JAX's would take most of a sweep."""
    x = lax.optimization_barrier(values.ravel()) + 2  # Flat loops vectorise.
    logs = lax.optimization_barrier((jnp.log(x), jnp.log((x - 1) * (x - 2))))
    series = (x - 0.5) * logs[0] - x + 1 / (12 * x) - 1 / (360 * x**3)
    return lax.optimization_barrier(series - logs[1]).reshape(values.shape)


def _given(ease: Array, prior: Prior) -> Prior:
    return replace(prior, confusion=_eased(ease, prior))
