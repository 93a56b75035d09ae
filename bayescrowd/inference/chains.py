"""Running MCMC chains: starts, warm-up, the guard against flipped classes, and keeping draws."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from bayescrowd.errors import InputError
from bayescrowd.inference import starts
from bayescrowd.inference.method import Arrays, Estimate
from bayescrowd.inference.orientation import better_order, pooled_answers
from bayescrowd.inference.recorder import Recorder
from bayescrowd.inference.tiled import Site, Task, TiledMethod
from bayescrowd.kernel.tiled import Tables
from bayescrowd.kernel.tiles import Tiles
from bayescrowd.models.base import Model, Parameters
from bayescrowd.models.priors import Prior
from bayescrowd.options import whole_number
from bayescrowd.runtime import sharding

# A block is the draws that a chain makes between two returns to Python.
MOST_BLOCK_DRAWS, MOST_BLOCK_CELLS, MOST_BLOCK_WORK = 125, 2**22, 50_000_000
LEAST_DRAWS = 4  # R-hat splits each chain, and needs a variance in each half.
EARLY, LATE, KEPT = range(3)  # The phases: the two halves of the warm-up, and the draws.


class Stepper(ABC):
    """A sampler bound to one problem. A chain's state is any tree of arrays."""

    @abstractmethod
    def begin(self, key: Array, parameters: Parameters) -> Any: ...

    @abstractmethod
    def advance(
        self, state: Any, state_sums: Array, draws: int, thin: int
    ) -> tuple[Any, Array, Parameters, Parameters]:
        """Make a block of draws, adding each one's state probabilities to `state_sums`.

        Returns the state, the sums, the summarised parameters and the sampler's statistics. The
        last two have one row for each draw in a full block; rows past `draws` mean nothing.
        """


@dataclass(frozen=True, kw_only=True)
class Sampler(TiledMethod):
    chains: int = 4
    warmup: int = 500
    draws: int = 1000
    oriented: bool = True

    passes_per_draw: ClassVar[int] = 50  # over the labels, roughly, when following gradients

    def __post_init__(self) -> None:
        whole_number(self.chains, "chains", least=1)
        whole_number(self.warmup, "warmup", least=0)
        whole_number(self.draws, "draws", least=LEAST_DRAWS)
        if not isinstance(self.oriented, bool):
            raise InputError(f"oriented must be True or False, but is {self.oriented!r}.")

    @abstractmethod
    def stepper(self, task: Task, tiles: Tiles, block: int) -> Stepper: ...

    def steps_per_draw(self, task: Task, late_warmup: Callable[[], Arrays]) -> int:
        return 1

    def steps(self) -> tuple[str, int | None]:
        return f"{self.name} draws", self.warmup + self.draws

    def block(self, table_size: int, work: int) -> int:
        limits = MOST_BLOCK_CELLS // table_size, MOST_BLOCK_WORK // (work * self.passes_per_draw)
        return max(1, min(MOST_BLOCK_DRAWS, *limits))

    def solve(self, task: Task, site: Site) -> Estimate:
        chains = _Chains(self, task, site)
        if chains.phase == EARLY:
            chains.run_phase()
            if self.oriented and not task.anchored and self.warmup > 1:
                chains.turn_upright()
            chains.enter(LATE)
        if chains.phase == LATE:
            chains.run_phase()
            chains.thin = self.steps_per_draw(task, lambda: chains.recorder.draws)
            chains.enter(KEPT)
        chains.run_phase()
        states, kept = chains.state_probabilities(), chains.recorder
        if not site.leads:
            return Estimate(states, kept.draws, kept.confusion_sums)
        flipped = [order is not None for order in chains.better_orders()]
        if task.anchored and all(flipped):
            flipped = []  # Gold or a prior has shown that these workers are mostly wrong.
        return Estimate(
            item_probabilities=states,
            draws=kept.draws,
            confusion_mean=kept.confusion_sums.sum(0) / (self.chains * self.draws),
            stride=kept.stride,
            sample_stats=kept.statistics,
            facts={
                "chains": self.chains,
                "draws": self.draws,
                "thin": chains.thin,
                "flipped_chains": np.flatnonzero(flipped).tolist(),
            },
        )


class _Chains:
    """All chains of one run, advanced together a block at a time."""

    def __init__(self, sampler: Sampler, task: Task, site: Site) -> None:
        self._task, self._site, self._chains = task, site, range(sampler.chains)
        self._lengths = sampler.warmup // 2, sampler.warmup - sampler.warmup // 2, sampler.draws
        self._block = sampler.block(task.table_size, task.work)
        self._stepper = sampler.stepper(task, site.tiles, self._block)
        self._states = []
        for chain in self._chains:
            rng = np.random.default_rng([task.seed, chain])
            counts = starts.dispersed(rng, task.votes)
            if not sampler.oriented:
                counts = _renamed(counts, rng.permutation(task.prior.n_classes))
            self._states.append(self._begin(rng, counts))
        self.thin = 1
        self.enter(EARLY)
        self._step(0, 0)  # Compile before the threads race to.
        if (saved := site.checkpoint.begin()) is not None:
            self._restore(saved)
        site.report(sum(self._lengths[: self.phase]) + self._done)

    def enter(self, phase: int) -> None:
        self.phase, self._done = phase, 0
        self.recorder = Recorder(len(self._chains), self._lengths[phase], phase == KEPT)
        n_states = self._task.prior.n_classes * self._task.model.n_substates
        shape = (*sharding.own_part(jnp.asarray(self._site.tiles.weight)).shape, n_states)
        self._sums: list[Array] = []  # The old ones go before the new ones come.
        self._sums += [sharding.split(self._site.mesh, np.zeros(shape)) for _ in self._chains]

    def run_phase(self) -> None:
        while size := min(self._block, self._lengths[self.phase] - self._done):
            blocks = self._site.each(partial(self._step, size), self._chains)
            # Every process steers the warm-up, but only the leader keeps the draws.
            if self._site.leads or self.phase != KEPT:
                for chain, (parameters, statistics) in enumerate(blocks):
                    self.recorder.add(chain, self._done, parameters, statistics)
            self._done += size
            self._site.report(size)
            self._site.checkpoint.offer(self._snapshot)

    def state_probabilities(self) -> NDArray[np.float64]:
        """The mean over all draws, as [tile, lane, state]."""
        total = sharding.by_tile(self._site.mesh, self._sums.pop()).copy()
        while self._sums:
            total += sharding.by_tile(self._site.mesh, self._sums.pop())
        total /= np.maximum(total.sum(2, keepdims=True), 1)  # Padding has a sum of 0.
        return total

    def better_orders(self) -> list[Any]:
        return [
            better_order(pooled_answers(shares.mean(0), confusion, self._task.per_worker))
            for shares, confusion in zip(
                self.recorder.draws["class_prior"], self.recorder.confusion_sums, strict=True
            )
        ]

    def turn_upright(self) -> None:
        """Start each flipped chain again from where it was, with its classes renamed."""
        for chain, order in enumerate(self.better_orders()):
            if order is not None:
                shares = self.recorder.draws["class_prior"][chain]
                confusion = starts.FIRM * self.recorder.confusion_sums[chain] / len(shares)
                counts = _renamed((starts.FIRM * shares.mean(0), confusion), order)
                rng = np.random.default_rng([self._task.seed, chain, 1])
                self._states[chain] = self._begin(rng, counts)

    def _begin(self, rng: np.random.Generator, counts: starts.Counts) -> Any:
        model = self._task.model
        tables = starts.over_substates(rng, counts, model.n_substates)
        key = rng.integers(2**32, size=2, dtype=np.uint32)
        state = self._stepper.begin(jnp.asarray(key), _inside(model, self._task.prior, tables))
        return sharding.replicate(self._site.mesh, state)

    def _step(self, size: int, chain: int) -> tuple[Arrays, Arrays]:
        self._states[chain], self._sums[chain], *records = self._stepper.advance(
            self._states[chain], self._sums[chain], size, self.thin
        )
        parameters, statistics = jax.tree.map(lambda rows: np.asarray(rows)[:size], records)
        return parameters, statistics

    def _snapshot(self) -> dict[str, Any]:
        return {
            "position": [self.phase, self._done, self.thin],
            "states": jax.tree.leaves(self._states),
            "sums": [sharding.own_part(sums) for sums in self._sums if self.phase == KEPT],
            "recorder": self.recorder.snapshot(self._done),
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        self.enter(saved["position"][0])
        _, self._done, self.thin = saved["position"]
        states = jax.tree.unflatten(jax.tree.structure(self._states), saved["states"])
        self._states = sharding.replicate(self._site.mesh, states)
        for chain in range(len(saved["sums"])):
            self._sums[chain] = sharding.split(self._site.mesh, saved["sums"].pop(0))
        self.recorder.restore(saved["recorder"])


def _renamed(counts: starts.Counts, order: Any) -> starts.Counts:
    return counts[0][order], counts[1][:, order]


@partial(jax.jit, static_argnums=0)
def _inside(model: Model, prior: Prior, counts: Tables) -> Parameters:
    """Parameters near the counts and away from the edge of the simplex."""
    unshifted = replace(prior, mode_shift=jnp.zeros(()))
    padded = Tables(counts.state, counts.answer + 0.1 / prior.n_classes)
    return model.maximise(padded, model.prior_mean(prior), unshifted)[0]


def record_block(
    draw: Callable[[Any], tuple[Any, Any]], carry: Any, blank: Any, draws: Array, block: int
) -> tuple[Any, Any]:
    """`lax.scan` for a number of draws that is not known when compiling, up to `block`.

    `blank` has the shapes of one draw's record.
    """

    def step(index: Array, both: tuple[Any, Any]) -> tuple[Any, Any]:
        carry, record = draw(both[0])
        return carry, jax.tree.map(lambda rows, row: rows.at[index].set(row), both[1], record)

    records = jax.tree.map(lambda row: jnp.zeros((block, *row.shape), row.dtype), blank)
    return lax.fori_loop(0, draws, step, (carry, records))
