"""Blocked Gibbs sampling: the items' states given the parameters, then the reverse."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh

from bayescrowd.inference.chains import Sampler, Stepper, record_block
from bayescrowd.inference.method import Arrays
from bayescrowd.inference.mixing import measure_mixing
from bayescrowd.inference.tiled import Task
from bayescrowd.kernel.tiles import Tiles
from bayescrowd.kernel.variates import subkey
from bayescrowd.models.base import Model, Parameters, with_history
from bayescrowd.models.priors import Prior
from bayescrowd.options import whole_number
from bayescrowd.runtime import sharding

LEAST_WARMUP_TO_MEASURE = 100
# Effective draws for each one kept, in the slowest accuracy. Confusion entries mix more slowly.
WANTED_EFFICIENCY = 0.8
MOST_THIN, MOST_DRAW_WORK = 30, 500_000
# Under a concentration this small, a rare confusion sticks near zero for many sweeps, unseen by
# the accuracies. So where sweeps are cheap, a draw gets several regardless.
SPARSE, SPARSE_THIN, SPARSE_DRAW_WORK = 0.3, 8, 150_000
SUM_WORK = 100_000  # Adding counts across processes takes as long as this many labels.
MANY_LABELS = 3_000_000  # From here the usual run takes minutes, so the default is shorter.


@dataclass(frozen=True, kw_only=True)
class Gibbs(Sampler):
    """Exact posterior draws by blocked Gibbs sampling. The fastest sampler.

    chains, warmup, draws: how many chains, and the sweeps dropped and the draws kept in each.
    thin: sweeps for each kept draw. By default, chosen from how fast the warm-up mixed.
    oriented: guard against flipped classes. Turn it off only to study that failure.
    """

    thin: int | None = None

    name: ClassVar = "gibbs"
    shardable: ClassVar = True
    passes_per_draw: ClassVar = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.thin is not None:
            whole_number(self.thin, "thin", least=1)

    def defaults_for(self, n_labels: int) -> dict[str, Any]:
        return {"warmup": 100, "draws": 500} if n_labels >= MANY_LABELS else {}

    def stepper(self, task: Task, tiles: Tiles, block: int) -> Stepper:
        mesh = sharding.mesh_of(tiles)
        return _GibbsStepper(task.model, block, mesh, sharding.replicate(mesh, task.prior), tiles)

    def steps_per_draw(self, task: Task, late_warmup: Callable[[], Arrays]) -> int:
        most = min(MOST_THIN, MOST_DRAW_WORK // (task.work + SUM_WORK * (task.whole is None)))
        if self.thin is not None or most <= 1 or self.warmup < LEAST_WARMUP_TO_MEASURE:
            return self.thin or 1
        draws = np.concatenate(list(late_warmup().values()), axis=2)
        size = draws.shape[0] * draws.shape[1]
        slowest = np.nanmin(measure_mixing(draws).ess_bulk, initial=size)
        wanted = np.ceil(WANTED_EFFICIENCY * size / slowest)
        if task.prior.confusion.min() < SPARSE:
            wanted = max(wanted, min(SPARSE_THIN, SPARSE_DRAW_WORK // task.work))
        return int(np.clip(wanted, 1, most))


class _State(NamedTuple):
    key: Array
    parameters: Parameters


@dataclass(frozen=True)
class _GibbsStepper(Stepper):
    model: Model
    block: int
    mesh: Mesh | None
    prior: Prior
    tiles: Tiles

    def begin(self, key: Array, parameters: Parameters) -> _State:
        return _State(jnp.asarray(np.asarray(key).view(np.uint64)[0]), parameters)

    def advance(
        self, state: _State, state_sums: Array, draws: int, thin: int
    ) -> tuple[Any, Array, Parameters, Parameters]:
        fixed = self.model, self.block, self.mesh, self.prior, self.tiles
        (state, state_sums), records = _advance(*fixed, state, state_sums, draws, thin)
        return state, state_sums, records, {}


@partial(jax.jit, static_argnums=(0, 1, 2), donate_argnames="state_sums")
def _advance(
    model: Model,
    block: int,
    mesh: Mesh | None,
    prior: Prior,
    tiles: Tiles,
    state: _State,
    state_sums: Array,
    draws: Array,
    thin: Array,
) -> tuple[tuple[_State, Array], Parameters]:
    def sweep(_: Array, carry: tuple[_State, Array]) -> tuple[_State, Array]:
        (key, parameters), sums = carry
        key, item_key, parameter_key = (subkey(key, number) for number in range(3))
        tables = model.tables(parameters)
        counts, sums = sharding.sampled_counts(mesh, tables, tiles, item_key, sums)
        parameters = model.resample(parameter_key, with_history(counts, prior), parameters, prior)
        return _State(key, parameters), sums

    def draw(carry: tuple[_State, Array]) -> tuple[tuple[_State, Array], Parameters]:
        carry = lax.fori_loop(0, thin, sweep, carry)
        return carry, model.summarise(carry[0].parameters)

    blank = jax.eval_shape(model.summarise, state.parameters)
    return record_block(draw, (state, state_sums), blank, draws, block)
