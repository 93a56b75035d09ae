"""Collapsed Gibbs for a model that `has_row_prior`.

A sweep of the items' classes, with the rows integrated out, alternates with the model's own step.
The parameters of the rows' prior start at 0.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bayescrowd.arrays import Floats
from bayescrowd.inference.chains import Block, Chain
from bayescrowd.inference.collapsed import CollapsedSampler
from bayescrowd.inference.mcmc import MCMC
from bayescrowd.inference.method import Problem
from bayescrowd.kernel.collapsed import Assignment, Stretch, Sums, sweeps_under
from bayescrowd.kernel.scan import Scan, Tally
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.variates import random_bits
from bayescrowd.models.conjugate import with_history
from bayescrowd.models.estimate import UNTHINNED
from bayescrowd.models.generative import Parameters
from bayescrowd.models.priors import Prior


class _State(NamedTuple):
    assignment: Assignment
    parameters: Parameters
    key: Any


class _Sums(NamedTuple):
    items: Sums  # on the device
    confusion: Floats  # [worker, class, label]


class HierarchicalSampler(CollapsedSampler):
    def __init__(self, method: MCMC, problem: Problem) -> None:
        super().__init__(method, problem)
        model: Any = problem.model
        self.block = method.block(problem.table_size, problem.work)
        shapes = jax.eval_shape(model.prior_centre, problem.prior)
        zeros = {name: np.zeros(each.shape) for name, each in shapes.items()}
        prior, cells, self._zeros = jax.device_put((problem.prior, self._cells, zeros))
        self._draws = partial(_draws, model, self.block, self._scan, prior, cells)

    def init(self, number: int) -> Any:
        key = np.random.default_rng([self._seed, number, 1]).integers(2**64, dtype=np.uint64)
        return jax.device_put(_State(super().init(number).assignment, self._zeros, key))

    def empty_sums(self) -> Any:
        return _Sums(super().empty_sums().items, np.zeros(self._beta.shape))

    def advance(self, chain: Chain, draws: int, thin: int, in_full: slice | None) -> Block:
        state, items, records = self._draws(chain.state, chain.sums.items, draws, thin)
        made = {name: np.asarray(rows)[:draws] for name, rows in records.items()}
        sums = _Sums(items, chain.sums.confusion + made["confusion"].sum(0))
        made |= {name: made[name][in_full or slice(0)] for name in made if name not in UNTHINNED}
        return Block(Chain(state, sums), made, {})

    def confusion_sum(self, sums: Any) -> Floats:
        return sums.confusion


@partial(jax.jit, static_argnums=(0, 1), donate_argnames="sums")
def _draws(
    model: Any,
    block: int,
    scan: Scan,
    prior: Prior,
    cells: Array,
    state: _State,
    sums: Sums,
    draws: Array,
    thin: Array,
) -> tuple[_State, Sums, Parameters]:
    def step(_: Array, both: tuple[_State, Sums]) -> tuple[_State, Sums]:
        (assignment, parameters, key), sums = both
        key, item_key, parameter_key = random_bits(key, (3,))
        beta = model.row_prior(parameters, prior) + (0 if prior.history is None else prior.history)
        by_cell, by_worker, by_class = map(jnp.zeros_like, assignment.counts)
        by_cell = by_cell.at[cells].set(beta.swapaxes(1, 2))
        now = Tally(by_cell, by_worker.at[: len(beta)].set(beta.sum(2)), by_class)
        one = Stretch(item_key, 1, 1, jnp.arange(2))
        assignment, sums, _counts = sweeps_under(now, 1, scan, assignment, sums, one)
        by_cell, _, by_class = assignment.counts
        counts = Tables(by_class[:, None], by_cell[cells].swapaxes(1, 2)[:, :, None])
        parameters = model.gibbs_step(parameter_key, with_history(counts, prior), parameters, prior)
        return _State(assignment, parameters, key), sums

    def draw(index: Array, carry: tuple[_State, Sums, Parameters]) -> Any:
        state, sums = lax.fori_loop(0, thin, step, carry[:2])
        row = model.summarise(state.parameters)
        return state, sums, {name: rows.at[index].set(row[name]) for name, rows in carry[2].items()}

    shapes = jax.eval_shape(model.summarise, state.parameters)
    blank = {name: jnp.zeros((block, *row.shape)) for name, row in shapes.items()}
    return lax.fori_loop(0, draws, draw, (state, sums, blank))
