"""Blocked Gibbs sampling: the items' states given the parameters, then the reverse."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bayescrowd.inference.chains import Thinning
from bayescrowd.inference.mcmc import MCMC, Algorithm, State
from bayescrowd.inference.method import Problem
from bayescrowd.inference.tiled import Overview, Target
from bayescrowd.kernel.variates import subkey
from bayescrowd.models.base import Model
from bayescrowd.models.conjugate import ConjugateModel, with_history
from bayescrowd.models.generative import Parameters
from bayescrowd.options import whole_number

LEAST_WARMUP_TO_MEASURE = 100
# Effective draws for each one kept, in the slowest accuracy. Confusion entries mix more slowly.
WANTED_EFFICIENCY = 0.8
MOST_THIN, MOST_DRAW_WORK = 30, 500_000
# Under a concentration this small, a rare confusion sticks near zero for many sweeps, unseen by
# the accuracies. So where sweeps are cheap, a draw gets several regardless.
SPARSE, SPARSE_THIN, SPARSE_DRAW_WORK = 0.3, 8, 150_000
SUM_WORK = 100_000  # Adding counts across processes takes as long as this many labels.
MANY_LABELS = 3_000_000  # From here the usual run takes minutes, so the default is shorter.
SHORTER_RUN: dict[str, Any] = {"warmup": 100, "draws": 500}


def init(target: Target, key: Array, parameters: Parameters) -> State:
    return State(parameters, {}, own=lax.bitcast_convert_type(key, jnp.uint64))


def step(target: Target, state: State, sums: Array) -> tuple[State, Array]:
    model, prior = target.model, target.prior
    key, item_key, parameter_key = (subkey(state.own, number) for number in range(3))
    counts, sums = target.labels.sampled_counts(model.tables(state.parameters), item_key, sums)
    counts = with_history(counts, prior)
    return State(model.gibbs_step(parameter_key, counts, state.parameters, prior), {}, key), sums


@dataclass(frozen=True, kw_only=True)
class Gibbs(MCMC):
    """Exact posterior draws by blocked Gibbs sampling. The fastest sampler.

    chains, warmup, draws: how many chains, and the sweeps dropped and the draws kept in each.
    thin: sweeps for each kept draw. By default, chosen from how fast the warm-up mixed.
    oriented: guard against flipped classes. Turn it off only to study that failure.
    """

    thin: int | None = None

    name: ClassVar = "gibbs"
    shardable: ClassVar = True
    passes_per_draw: ClassVar = 1
    table_copies: ClassVar = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.thin is not None:
            whole_number(self.thin, "thin", least=1)

    def can_fit(self, model: Model) -> bool:
        return isinstance(model, ConjugateModel)

    def algorithm(self) -> Algorithm:
        return Algorithm(init, step)

    def suited_to(self, problem: Problem, given: Collection[str] | None) -> Self:
        if given is None or problem.labels.n_labels < MANY_LABELS:
            return self
        return replace(self, **{name: n for name, n in SHORTER_RUN.items() if name not in given})

    def thinning(self, target: Target, overview: Overview, processes: int) -> Thinning:
        work = overview.work + SUM_WORK if processes > 1 else overview.work
        is_sparse = np.asarray(target.prior.confusion).min() < SPARSE
        least = min(SPARSE_THIN, SPARSE_DRAW_WORK // overview.work) if is_sparse else 1
        most = min(MOST_THIN, MOST_DRAW_WORK // work)
        return self._thinning_within(least, most, WANTED_EFFICIENCY)

    def _thinning_within(self, least: int, most: int, efficiency: float) -> Thinning:
        if self.thin is not None:
            return Thinning(self.thin, self.thin)
        if self.warmup < LEAST_WARMUP_TO_MEASURE:
            return Thinning()
        return Thinning(max(least, 1), max(most, 1), efficiency)
