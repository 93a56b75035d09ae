"""One tag of a pick-all question, whose workers are known from the other tags."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from bayescrowd.arrays import Floats
from bayescrowd.data.labels import Labels
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.variates import normals, open_uniforms, random_bits
from bayescrowd.models import pooling
from bayescrowd.models.conjugate import normalise
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.generative import Parameters
from bayescrowd.models.priors import Prior

# A Beta(a, b) has log odds of about log((a - ½) / (b - ½)), with variance 1/(a - ½) + 1/(b - ½).
HALF = 0.5
_LENGTHS = 2.0 ** np.arange(1, -16, -2)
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

    name: ClassVar = "dawid-skene-tag"
    dims: ClassVar = {"ease": ("class",)}

    @property
    def has_free_rows(self) -> bool:
        return False

    def structure(self) -> Self:
        return replace(super().structure(), ease_scale=())

    def bind(self, labels: Labels, history: Floats | None = None) -> Prior:
        prior = super().bind(labels, history)
        return replace(prior, mode_shift=np.float64(0), own=np.array(self.ease_scale))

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
        ease = tried[_log_density(tried, answers, prior).argmax(0), np.arange(2)]
        confusion, divergence = pooling.mean_field_rows(answers, _eased(ease, prior))
        shares, log_prior = self.share_mode(counts, prior)
        log_prior -= divergence + ((ease / prior.own) ** 2).sum() / 2
        return shares | {"confusion": confusion, "ease": ease}, log_prior

    def gibbs_step(
        self, key: Array, counts: Tables, parameters: Parameters, prior: Prior
    ) -> Parameters:
        """A Metropolis step on the ease, with the rows integrated out; then the rows."""
        step_key, choice_key, rest_key = random_bits(key, (3,))
        answers, (size, threshold) = counts.answer[:, :, 0], open_uniforms(choice_key, (2, 2))
        step = prior.own * 16 ** (0.25 - size) * normals(step_key, (2,))
        tried = jnp.stack([parameters["ease"], parameters["ease"] + step])
        now, proposed = _log_density(tried, answers, prior)
        ease = jnp.where(jnp.log(threshold) < proposed - now, tried[1], tried[0])
        return super().gibbs_step(rest_key, counts, parameters, _given(ease, prior)) | {
            "ease": ease
        }


def _eased(ease: Array, prior: Prior) -> Array:
    """The workers' counts as [..., worker, class, label], at the same variance in log odds."""
    counts = jnp.maximum(prior.per_worker - HALF, 1e-3)
    precision = counts.prod(2, keepdims=True) / counts.sum(2, keepdims=True)
    factor = jnp.exp(ease[..., None, :, None] * (2 * np.eye(2) - 1))
    return HALF + precision * (1 + counts / counts[..., ::-1] * factor)


def _log_density(ease: Array, answers: Array, prior: Prior) -> Array:
    """Of values as [value, class], each class by itself."""
    return pooling.log_marginal(answers, _eased(ease, prior)).sum(1) - (ease / prior.own) ** 2 / 2


def _given(ease: Array, prior: Prior) -> Prior:
    return replace(prior, confusion=_eased(ease, prior))
