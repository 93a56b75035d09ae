"""Dawid-Skene with a prior that is learned from all workers."""

from dataclasses import dataclass, replace
from typing import ClassVar

from jax import Array

from bayescrowd.errors import InputError
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.variates import random_bits
from bayescrowd.models import pooling
from bayescrowd.models.conjugate import normalise
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.generative import Parameters
from bayescrowd.models.priors import Prior

# The pool's prior has shape STRENGTH × β and this rate: centred on a few times β, and wide.
STRENGTH, RATE = 4.0, 1.0


@dataclass(frozen=True, kw_only=True)
class Pooled(DawidSkene):
    """Workers are drawn from one population, so those with few labels borrow strength.

        pool[class, label] ~ Gamma(4β[class, label], 1)
        confusion[worker, class] ~ Dirichlet(pool[class])

    The joint mode would make all workers alike. So the point fit integrates the confusion matrices
    out variationally, and its objective is a lower bound on the log posterior. This model refuses
    `worker_priors`.
    """

    name: ClassVar = "pooled"
    in_log_odds: ClassVar = True  # It is variational.
    dims: ClassVar = {"pool": ("true", "given")}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.worker_priors:
            raise InputError(
                "The pooled model learns one prior for all workers, so it takes no "
                "worker_priors. Drop them, or use DawidSkene."
            )

    def summarise(self, parameters: Parameters) -> Parameters:
        # The point fit's rows are geometric means, which sum to a little under 1.
        return super().summarise(parameters | {"confusion": normalise(parameters["confusion"])})

    def prior_centre(self, prior: Prior) -> Parameters:
        return super().prior_centre(prior) | {"pool": _pool_shape(prior) / RATE}

    def sample_parameters(self, prior: Prior) -> Parameters:
        from bayescrowd.models import sites

        pool = sites.gamma("pool", _pool_shape(prior), RATE)
        return super().sample_parameters(_given(pool, prior)) | {"pool": pool}

    def m_step(
        self, counts: Tables, parameters: Parameters, prior: Prior
    ) -> tuple[Parameters, Array]:
        answers, pool, shape = counts.answer[:, :, 0], parameters["pool"], _pool_shape(prior)
        pool = pooling.improved_pool(answers, pool, shape, RATE)
        confusion, log_prior = pooling.variational_rows(answers, pool, shape, RATE)
        shares, of_shares = self.share_mode(counts, prior)
        return shares | {"confusion": confusion, "pool": pool}, log_prior + of_shares

    def gibbs_step(
        self, key: Array, counts: Tables, parameters: Parameters, prior: Prior
    ) -> Parameters:
        pool_key, rest_key = random_bits(key, (2,))
        answers, shape = counts.answer[:, :, 0], _pool_shape(prior)
        pool = pooling.resample_pool(pool_key, answers, parameters["pool"], shape, RATE)
        others = super().gibbs_step(rest_key, counts, parameters, _given(pool, prior))
        return others | {"pool": pool}


def _pool_shape(prior: Prior) -> Array:
    return STRENGTH * prior.confusion[0]


def _given(pool: Array, prior: Prior) -> Prior:
    return replace(prior, confusion=pool[None])
