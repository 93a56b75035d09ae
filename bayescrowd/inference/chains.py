"""Running MCMC chains: starts, warm-up, the guard against flipped classes, and keeping draws."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bayescrowd.errors import InputError
from bayescrowd.inference import starts
from bayescrowd.inference.method import Arrays, Estimate, Method, Problem, by_class
from bayescrowd.inference.orientation import better_order, pooled_answers
from bayescrowd.inference.progress import progress_bar
from bayescrowd.inference.recorder import Recorder
from bayescrowd.inference.threads import in_parallel
from bayescrowd.models.base import Model, Parameters
from bayescrowd.models.kernel import Tables
from bayescrowd.models.priors import Prior
from bayescrowd.models.tiles import Tiles, lay_out
from bayescrowd.options import whole_number

# A block is the draws that a chain makes between two returns to Python.
MOST_BLOCK_DRAWS, MOST_BLOCK_CELLS, MOST_BLOCK_WORK = 125, 2**22, 100_000_000
LEAST_DRAWS = 4  # R-hat splits each chain, and needs a variance in each half.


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
class Sampler(Method):
    chains: int = 4
    warmup: int = 500
    draws: int = 1000
    oriented: bool = True

    def __post_init__(self) -> None:
        whole_number(self.chains, "chains", least=1)
        whole_number(self.warmup, "warmup", least=0)
        whole_number(self.draws, "draws", least=LEAST_DRAWS)
        if not isinstance(self.oriented, bool):
            raise InputError(f"oriented must be True or False, but is {self.oriented!r}.")

    @abstractmethod
    def stepper(self, problem: Problem, tiles: Tiles, block: int) -> Stepper: ...

    def steps_per_draw(self, problem: Problem, late_warmup: Callable[[], Arrays]) -> int:
        return 1

    def run(self, problem: Problem) -> Estimate:
        labels = problem.labels
        tiles, slots = lay_out(labels)
        with progress_bar(self.name, self.warmup + self.draws, problem.progress) as advance:
            chains = _Chains(self, problem, jax.device_put(tiles), advance)
            early = chains.run(self.warmup // 2, 1, keep_parameters=False)
            if self.oriented and not problem.anchored and self.warmup > 1:
                chains.turn_upright(early)
            late = chains.run(self.warmup - self.warmup // 2, 1, keep_parameters=False)
            thin = self.steps_per_draw(problem, lambda: late.draws)
            kept = chains.run(self.draws, thin, keep_parameters=True)
        sums = sum(np.asarray(chain_sums) for chain_sums in chains.state_sums)
        probabilities = by_class(sums, slots, labels.n_classes)
        flipped = [order is not None for order in chains.better_orders(kept)]
        if problem.anchored and all(flipped):
            flipped = []  # Gold or a prior has shown that these workers are mostly wrong.
        return Estimate(
            item_probabilities=probabilities / probabilities.sum(1, keepdims=True),
            draws=kept.draws,
            confusion_mean=kept.confusion_sums.sum(0) / (self.chains * self.draws),
            stride=kept.stride,
            sample_stats=kept.statistics,
            facts={
                "chains": self.chains,
                "draws": self.draws,
                "thin": thin,
                "flipped_chains": np.flatnonzero(flipped).tolist(),
            },
        )


class _Chains:
    """All chains of one run, advanced together a block at a time."""

    def __init__(
        self, sampler: Sampler, problem: Problem, tiles: Tiles, report: Callable[[int], None]
    ) -> None:
        self._problem, self._report = problem, report
        limits = MOST_BLOCK_CELLS // problem.table_size, MOST_BLOCK_WORK // problem.work
        self._block = max(1, min(MOST_BLOCK_DRAWS, *limits))
        self._stepper = sampler.stepper(problem, tiles, self._block)
        n_states = problem.labels.n_classes * problem.model.n_substates
        self._sums_shape = (*jnp.shape(tiles.weight), n_states)
        votes = starts.vote_start(problem.labels)
        self.states = []
        for chain in range(sampler.chains):
            rng = np.random.default_rng([problem.seed, chain])
            counts = starts.dispersed(rng, votes)
            if not sampler.oriented:
                counts = _renamed(counts, rng.permutation(problem.labels.n_classes))
            self.states.append(self._begin(rng, counts))
        self.state_sums = [self._no_sums() for _ in self.states]
        self._step(0, 1, 0)  # Compile before the threads race to.

    def run(self, draws: int, thin: int, *, keep_parameters: bool) -> Recorder:
        recorder = Recorder(len(self.states), draws, keep_parameters)
        self.state_sums = [self._no_sums() for _ in self.states]
        for done in range(0, draws, self._block):
            size = min(self._block, draws - done)
            blocks = in_parallel(partial(self._step, size, thin), range(len(self.states)))
            for chain, (parameters, statistics) in enumerate(blocks):
                recorder.add(chain, done, parameters, statistics)
            self._report(size)
        return recorder

    def better_orders(self, recorder: Recorder) -> list[Any]:
        per_worker = self._problem.labels.per_worker()
        return [
            better_order(pooled_answers(shares.mean(0), confusion, per_worker))
            for shares, confusion in zip(
                recorder.draws["class_prior"], recorder.confusion_sums, strict=True
            )
        ]

    def turn_upright(self, recorder: Recorder) -> None:
        """Start each flipped chain again from where it was, with its classes renamed."""
        for chain, order in enumerate(self.better_orders(recorder)):
            if order is not None:
                shares = recorder.draws["class_prior"][chain]
                counts = starts.FIRM * shares.mean(0), starts.FIRM * recorder.confusion_sums[chain]
                counts = counts[0], counts[1] / len(shares)
                rng = np.random.default_rng([self._problem.seed, chain, 1])
                self.states[chain] = self._begin(rng, _renamed(counts, order))

    def _begin(self, rng: np.random.Generator, counts: starts.Counts) -> Any:
        model = self._problem.model
        tables = starts.over_substates(rng, counts, model.n_substates)
        key = rng.integers(2**32, size=2, dtype=np.uint32)
        return self._stepper.begin(jnp.asarray(key), _inside(model, self._problem.prior, tables))

    def _no_sums(self) -> Array:
        return jax.device_put(np.zeros(self._sums_shape))

    def _step(self, size: int, thin: int, chain: int) -> tuple[Arrays, Arrays]:
        self.states[chain], self.state_sums[chain], *records = self._stepper.advance(
            self.states[chain], self.state_sums[chain], size, thin
        )
        parameters, statistics = jax.tree.map(lambda rows: np.asarray(rows)[:size], records)
        return parameters, statistics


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
