"""What Gibbs and NUTS share: their options, and turning a pure step into compiled blocks."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bayescrowd.arrays import CELLS_AT_ONCE, Floats, Integers
from bayescrowd.errors import InputError
from bayescrowd.inference import starts
from bayescrowd.inference.chains import Block, Chain, Schedule, Thinning, run_chains
from bayescrowd.inference.orientation import OrientedSampler
from bayescrowd.inference.tiled import Overview, Target, TiledMethod
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.tiled import put
from bayescrowd.models.base import Model
from bayescrowd.models.estimate import UNTHINNED, Estimate
from bayescrowd.models.generative import Parameters
from bayescrowd.models.grouped import spread_over_groups
from bayescrowd.options import whole_number
from bayescrowd.runtime.progress import Monitor
from bayescrowd.runtime.threads import in_parallel

MOST_BLOCK_DRAWS, MOST_BLOCK_WORK = 125, 50_000_000
LEAST_DRAWS = 4  # R-hat splits each chain, and needs a variance in each half.
# The budget of a default run: the labels that one chain may visit, and bounds on its thinning.
BUDGET, THIN_BOUNDS = 500_000_000, (8, 64)
TOO_FEW_DRAWS = 150  # So short a chain could hardly pass the verdict, however far it was thinned.


class State(NamedTuple):
    parameters: Parameters
    statistics: dict[str, Array]  # about the last step, kept for each draw
    own: Any  # whatever else the algorithm carries


Step = Callable[[Target, State, Array], tuple[State, Array]]


class Algorithm(NamedTuple):
    """Pure functions. A step also adds the items' state probabilities to a running sum."""

    init: Callable[[Target, Array, Parameters], State]
    step: Step
    calmed: Callable[[State], State] | None = None  # The remedy, for one that can diverge.


@dataclass(frozen=True, kw_only=True)
class MCMC(TiledMethod):
    """The options that Gibbs and NUTS share.

    Args:
        chains: The number of chains.
        warmup: The number of steps that each chain takes before it keeps any draws.
        draws: The number of draws that each chain keeps.
        oriented: Whether to guard against a chain that has swapped the names of the classes. Turn
            it off only to study that failure.
        thin: The number of steps for each kept draw. By default it is raised until the fit
            converges or a budget runs out.
    """

    chains: int = 4
    warmup: int = 500
    draws: int = 1000
    oriented: bool = True
    thin: int | None = None

    passes_per_draw: ClassVar[int]  # over the labels, roughly

    def __post_init__(self) -> None:
        whole_number(self.chains, "chains", least=1)
        whole_number(self.warmup, "warmup", least=0)
        whole_number(self.draws, "draws", least=LEAST_DRAWS)
        if self.thin is not None:
            whole_number(self.thin, "thin", least=1)
        if not isinstance(self.oriented, bool):
            raise InputError(f"oriented must be True or False, but is {self.oriented!r}.")

    @abstractmethod
    def algorithm(self) -> Algorithm: ...

    @abstractmethod
    def thinning(self, model: Model, overview: Overview, processes: int) -> Thinning: ...

    def within_budget(
        self, work: int, usual_draws: int, first: int = 1, retries: int = 0
    ) -> Thinning:
        """Thinning that may grow, unless the user has fixed it.

        `work` is a step's cost in labels. More draws than usual get a larger budget.
        """
        if self.thin is not None:
            return Thinning(self.thin, self.thin)
        if self.draws <= TOO_FEW_DRAWS:
            return Thinning(first, first)
        most = int(np.clip(BUDGET // (work * usual_draws), *THIN_BOUNDS))
        return Thinning(first, max(first, most), retries)

    def steps(self) -> tuple[str, int | None]:
        return f"{self.name} draws", self.warmup + self.draws

    def block(self, table_size: int, work: int) -> int:
        """The draws that a chain makes between two returns to the driver."""
        limits = CELLS_AT_ONCE // table_size, MOST_BLOCK_WORK // (work * self.passes_per_draw)
        return max(1, min(MOST_BLOCK_DRAWS, *limits))

    def solve(self, target: Target, overview: Overview, monitor: Monitor) -> Estimate:
        thinning = self.thinning(target.model, overview, monitor.peers.count)
        schedule = Schedule(self.chains, self.warmup, self.draws, thinning)
        return run_chains(_CompiledSampler(self, target, overview), schedule, target.model, monitor)


class _Sums(NamedTuple):
    states: Array  # [tile, lane, state], on the devices
    confusion: Floats  # [worker, class, label]


class _CompiledSampler(OrientedSampler):
    def __init__(self, method: MCMC, target: Target, overview: Overview) -> None:
        super().__init__(overview.per_worker, overview.anchor, oriented=method.oriented)
        self.can_flip, self.suits_threads = target.model.can_flip, target.labels.mesh is None
        self._algorithm = method.algorithm()
        self._target, self._overview = target, overview
        self.block = method.block(overview.table_size, overview.work)

    def init(self, number: int) -> State:
        rng = np.random.default_rng([self._overview.seed, number])
        counts = starts.dispersed(rng, self._overview.start)
        if self.can_flip and not self.oriented:
            counts = counts.renamed(rng.permutation(len(counts.classes)))
        return self._start(rng, counts, is_first=number == 0)

    def empty_sums(self) -> _Sums:
        target = self._target
        states = target.labels.zeros(target.prior.n_classes * target.model.n_substates)
        return _Sums(states, np.zeros(self._overview.start.answers.shape))

    def advance(self, chain: Chain, draws: int, thin: int, in_full: slice | None) -> Block:
        step = self._algorithm.step
        state, state_sums, records = _advance(
            step, self.block, self._target, chain.state, chain.sums.states, draws, thin
        )
        parameters, statistics = jax.tree.map(lambda rows: np.asarray(rows)[:draws], records)
        sums = _Sums(state_sums, chain.sums.confusion + parameters["confusion"].sum(0))
        kept = {name: rows[in_full or slice(0)] for name, rows in parameters.items()}
        kept |= {name: parameters[name] for name in parameters if name in UNTHINNED}
        return Block(Chain(state, sums), kept, statistics)

    def means(self, sums: list[_Sums], draws: int) -> tuple[Floats, Floats]:
        first, *others = (each.states for each in sums)
        total = self._target.labels.by_tile(first).copy()
        for states in others:
            total += self._target.labels.by_tile(states)
        total /= np.maximum(total.sum(2, keepdims=True), 1)  # Padding has a sum of 0.
        return total, sum((each.confusion for each in sums), np.zeros(())) / draws

    def calmed(self, state: State) -> State:
        assert self._algorithm.calmed is not None
        return self._algorithm.calmed(state)

    def confusion_sum(self, sums: _Sums) -> Floats:
        return sums.confusion

    def renamed(self, number: int, chain: Chain, class_prior: Floats, order: Integers) -> State:
        confusion = starts.ROW_COUNT * chain.sums.confusion / len(class_prior)
        counts = starts.Counts(starts.ROW_COUNT * class_prior.mean(0), confusion).renamed(order)
        return self._start(np.random.default_rng([self._overview.seed, number, 1]), counts)

    def _start(
        self, rng: np.random.Generator, counts: starts.Counts, *, is_first: bool = False
    ) -> State:
        tables = starts.over_substates(rng, counts, self._target.model.n_substates)
        key = rng.integers(2**32, size=2, dtype=np.uint32)
        start = partial(_init, self._algorithm, self._target, key, tables)
        if not (is_first and self.suits_threads):
            return self._target.labels.replicate(start())
        # Compiling takes most of a small fit, and the start and the step can each have a core.
        shapes = _init.eval_shape(self._algorithm, self._target, key, tables)
        blank = jax.device_put(jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes))
        idle = partial(self.advance, Chain(blank, self.empty_sums()), 0, 1, None)
        return self._target.labels.replicate(in_parallel(call, [idle, start])[1])


@partial(jax.jit, static_argnums=0)
def _init(algorithm: Algorithm, target: Target, key: Array, counts: Tables) -> State:
    parameters = target.grouped.start(target.prior, spread_over_groups(counts, target.prior))
    target.grouped.check_definition(parameters, target.prior)
    state = algorithm.init(target, key, parameters)
    # Weak types would turn strong after the first block, and cause a second compilation.
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), state)


@partial(jax.jit, static_argnums=(0, 1), donate_argnames="sums")
def _advance(
    step: Step, block: int, target: Target, state: State, sums: Array, draws: Array, thin: Array
) -> tuple[State, Array, Any]:
    """`draws` is not known when compiling, so the records have `block` rows, used or not."""

    def record(state: State) -> tuple[Parameters, dict[str, Array]]:
        return target.grouped.summarise(state.parameters), state.statistics

    def flagged_step(number: Array, both: tuple[State, Array]) -> tuple[State, Array]:
        """A flag, such as a divergence, stays raised through the steps of one draw."""
        state, sums = step(target, *both)
        raised = {
            name: value | (both[0].statistics[name] & (number > 0))
            for name, value in state.statistics.items()
            if value.dtype == bool
        }
        return state._replace(statistics=state.statistics | raised), sums

    def draw(index: Array, carry: tuple[State, Array, Any]) -> tuple[State, Array, Any]:
        state, sums, records = carry
        state, sums = lax.fori_loop(0, thin, flagged_step, (state, sums))
        records = jax.tree.map(lambda rows, row: put(rows, index, row), records, record(state))
        return state, sums, records

    shapes = jax.eval_shape(record, state)
    blank = jax.tree.map(lambda row: jnp.zeros((block, *row.shape), row.dtype), shapes)
    return lax.fori_loop(0, draws, draw, (state, sums, blank))
