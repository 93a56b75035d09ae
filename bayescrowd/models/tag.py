"""One tag of a pick-all question, whose workers are known from the other tags."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bayescrowd.arrays import Floats
from bayescrowd.data.labels import Labels
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.variates import normals, open_uniforms, random_bits
from bayescrowd.models import pooling
from bayescrowd.models.conjugate import normalise
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.generative import Parameters
from bayescrowd.models.priors import Prior
from bayescrowd.population.dirichlet import log_marginal

# A Beta(a, b) has log odds of about log((a - ½) / (b - ½)), with variance 1/(a - ½) + 1/(b - ½).
HALF = 0.5
OVERRELAXATION = 1.7
MOST_DRIFT = 4.0  # in standard deviations. From far out, a longer step would never be accepted.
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

    def gibbs_step(
        self, key: Array, counts: Tables, parameters: Parameters, prior: Prior
    ) -> Parameters:
        """A Langevin step on the ease, with the rows integrated out; then the rows."""
        step_key, choice_key, rest_key = random_bits(key, (3,))
        answers, (size, threshold) = counts.answer[:, :, 0], open_uniforms(choice_key, (2, 2))
        # The share of a Newton step. Long ones make up for the drawn classes, which hold the ease
        # in place, and short ones get through where those fail.
        share = OVERRELAXATION * jnp.minimum(3 * size, 1)

        def proposal(ease: Array) -> tuple[Array, Array, Array]:
            """The log density here, and the mean and the spread of a move from here."""
            density, slope = jax.jvp(partial(_log_density, answers, prior), (ease,), (jnp.ones(2),))
            information = _information(answers, prior, ease)
            spread = jnp.sqrt(share * (2 - share) / information)
            reach = MOST_DRIFT / jnp.sqrt(information)
            return density, ease + jnp.clip(share * slope / information, -reach, reach), spread

        ease, chance = parameters["ease"], normals(step_key, (2,))
        density, mean, spread = proposal(ease)
        tried = mean + spread * chance
        tried_density, back_mean, back_spread = proposal(tried)
        back = (chance**2 - ((ease - back_mean) / back_spread) ** 2) / 2
        log_ratio = tried_density - density + back + jnp.log(spread / back_spread)
        ease = jnp.where(jnp.log(threshold) < log_ratio, tried, ease)
        rows = super().gibbs_step(rest_key, counts, parameters, _given(ease, prior))
        return rows | {"ease": ease}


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


def _information(answers: Array, prior: Prior, ease: Array) -> Array:
    """Roughly the curvature of `_log_density`."""
    counts = _eased(ease, prior)
    of_answers = answers.sum(2) * normalise(counts).prod(2)
    return (of_answers / (1 + of_answers * (1 / counts).sum(2))).sum(0) + prior.own**-2


def _log_gamma(values: Array) -> Array:
    """By Stirling's series, to 1e-5 and up to a constant. JAX's would take most of a sweep."""
    x = lax.optimization_barrier(values.ravel()) + 2  # Flat loops vectorise.
    logs = lax.optimization_barrier((jnp.log(x), jnp.log((x - 1) * (x - 2))))
    series = (x - 0.5) * logs[0] - x + 1 / (12 * x) - 1 / (360 * x**3)
    return lax.optimization_barrier(series - logs[1]).reshape(values.shape)


def _given(ease: Array, prior: Prior) -> Prior:
    return replace(prior, confusion=_eased(ease, prior))
