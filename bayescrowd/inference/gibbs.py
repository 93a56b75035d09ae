"""Gibbs sampling, and how long it runs.

The blocked sweep here draws the items' states given the parameters, then the reverse. It suits
every model with a `gibbs_step`, on any devices. Dawid-Skene and tags on one CPU have
the faster `collapsed` sampler.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import jax.numpy as jnp
from jax import Array, lax

from bayescrowd.inference.chains import Schedule, Thinning, run_chains
from bayescrowd.inference.collapsed import CollapsedSampler, sweep_work
from bayescrowd.inference.hierarchical import HierarchicalSampler
from bayescrowd.inference.mcmc import MCMC, Algorithm, State
from bayescrowd.inference.method import Problem
from bayescrowd.inference.tiled import Overview, Target
from bayescrowd.kernel.variates import subkey
from bayescrowd.models.base import Model
from bayescrowd.models.conjugate import with_history
from bayescrowd.models.estimate import Estimate
from bayescrowd.models.generative import Parameters
from bayescrowd.runtime import sharding
from bayescrowd.runtime.run import Run

# Drawing, checking and saving a draw cost as much as its table has cells, so a large table gets
# fewer draws by default. Each pair is a number of cells, and the draws in a chain from there on.
DEFAULT_DRAWS = (0, 1000), (300, 500), (1000, 300)
MANY_LABELS, SHORTER_DRAWS = 50_000, 500  # A sweep then takes long.
# A default warm-up visits about this many labels. Large data start close to their posterior.
WARMUP_LABELS, LEAST_WARMUP, LEAST_SLOW_WARMUP = 2_500_000, 100, 300
# From so many labels, with so many for each cell of the table, a blocked sweep is the quicker.
DENSE_LABELS, DENSE_PER_CELL = 3_000_000, 10
MOST_FIRST_THIN = 8
MOST_KEPT_CELLS = 45_000  # Larger tables are not drawn in full for every draw.
TILED_SPEED = 4  # A blocked sweep's `work` goes about this much faster than a collapsed one's.
SWEEP_WORK, SUM_WORK = 8000, 100_000  # Its fixed work: in one process, and across several.


def init(target: Target, key: Array, parameters: Parameters) -> State:
    return State(parameters, {}, own=lax.bitcast_convert_type(key, jnp.uint64))


def step(target: Target, state: State, sums: Array) -> tuple[State, Array]:
    model, prior = target.grouped, target.prior
    key, item_key, parameter_key, marginal_key = (subkey(state.own, number) for number in range(4))

    def log_likelihood(parameters: Parameters) -> Array:
        return target.labels.expected_counts(model.tables(parameters), jnp.zeros(()))[1]

    parameters = model.marginal_step(marginal_key, state.parameters, prior, log_likelihood)
    counts, sums = target.labels.sampled_counts(model.tables(parameters), item_key, sums)
    counts = with_history(counts, prior)
    return State(model.gibbs_step(parameter_key, counts, parameters, prior), {}, key), sums


@dataclass(frozen=True, kw_only=True)
class Gibbs(MCMC):
    """Draw from the exact posterior by Gibbs sampling. This is the fastest sampler.

    When `fit` is given its name, or no method, it keeps fewer draws on a large problem.
    """

    name: ClassVar = "gibbs"
    shardable: ClassVar = True
    passes_per_draw: ClassVar = 1
    table_copies: ClassVar = 10

    def can_fit(self, model: Model) -> bool:
        return model.has_gibbs_step

    def algorithm(self) -> Algorithm:
        return Algorithm(init, step)

    def suited_to(self, problem: Problem, given: Collection[str] | None) -> Self:
        if given is None:
            return self
        warmup = min(default_warmup(sweep_work(problem.labels)), self.warmup)
        if problem.model.is_slow_to_sample:
            warmup = max(warmup, LEAST_SLOW_WARMUP)
        defaults: dict[str, Any] = {"warmup": warmup, "draws": default_draws(problem.table_size)}
        if problem.labels.n_labels >= MANY_LABELS:
            defaults["draws"] = min(defaults["draws"], SHORTER_DRAWS)
        return replace(self, **{name: n for name, n in defaults.items() if name not in given})

    def run(self, problem: Problem, run: Run) -> Estimate:
        if not _is_collapsed(problem, run):
            return super().run(problem, run)
        schedule = Schedule(self.chains, self.warmup, self.draws, self.collapsed_thinning(problem))
        sampler = HierarchicalSampler if problem.model.has_row_prior else CollapsedSampler
        with run.monitor(*self.steps(), partial(self.fingerprint, problem)) as monitor:
            return run_chains(sampler(self, problem), schedule, problem.model, monitor)

    def collapsed_thinning(self, problem: Problem) -> Thinning:
        work = sweep_work(problem.labels)
        # Where sweeps are cheap beside a kept draw, a few more cost less than a second verdict.
        first = min(-(-2 * min(problem.table_size, MOST_KEPT_CELLS) // work), MOST_FIRST_THIN)
        return self.within_budget(work, default_draws(problem.table_size), first)

    def thinning(self, model: Model, overview: Overview, processes: int) -> Thinning:
        work = overview.work + (SUM_WORK if processes > 1 else SWEEP_WORK)
        work //= model.relative_budget
        return self.within_budget(-(-work // TILED_SPEED), default_draws(overview.table_size))


def _is_collapsed(problem: Problem, run: Run) -> bool:
    """A collapsed sweep takes one item after another, so it cannot use wide or several devices.

    It also loses to the blocked sweep on millions of labels, and it has one set of class shares.
    """
    if problem.labels.groups:
        return False
    size, devices = problem.labels.n_labels, sharding.useful_devices(problem.labels.n_labels)
    on_one_cpu = run.team is None and len(devices) == 1 and not sharding.wants_wide_steps()
    is_dense = size >= max(DENSE_LABELS, DENSE_PER_CELL * problem.table_size)
    can_collapse = problem.model.has_free_rows or problem.model.has_row_prior
    return can_collapse and on_one_cpu and not is_dense


def default_warmup(n_labels: int) -> int:
    return min(max(WARMUP_LABELS // n_labels, LEAST_WARMUP), Gibbs.warmup)


def default_draws(table_size: int) -> int:
    return min(draws for cells, draws in DEFAULT_DRAWS if table_size >= cells)
