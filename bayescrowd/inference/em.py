"""MAP estimation by EM. `bayescrowd.textbook` has the same steps, written plainly."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bayescrowd.arrays import Floats
from bayescrowd.errors import InputError
from bayescrowd.findings import Finding
from bayescrowd.inference import squarem, starts
from bayescrowd.inference.convergence import FLIPPED, NOT_CONVERGED
from bayescrowd.inference.orientation import is_oriented
from bayescrowd.inference.restarts import Optimiser, Optimum, best_of_restarts
from bayescrowd.inference.tiled import Overview, Target, TiledMethod
from bayescrowd.kernel.tables import Tables
from bayescrowd.models.base import Model
from bayescrowd.models.conjugate import ConjugateModel, with_history
from bayescrowd.models.estimate import Estimate, Optimisation
from bayescrowd.models.generative import GenerativeModel, Parameters
from bayescrowd.models.grouped import spread_over_groups
from bayescrowd.options import whole_number
from bayescrowd.runtime.progress import Monitor

MOST_RESTARTS, MOST_GRADIENT_RESTARTS = 32, 6  # An M-step by gradients is far slower.
RESTART_WORK = 2_000_000  # All restarts together cost about as much as one on this many labels.
# The loop returns to Python this often, to show progress, keep a checkpoint and hear Ctrl-C.
MOST_ITERATIONS_AT_ONCE, MOST_WORK_AT_ONCE = 512, 100_000_000
PLAIN_ITERATIONS = 12  # Before accelerating, so that a start keeps to its own optimum.


class Point(NamedTuple):
    parameters: Parameters
    counts: Tables  # expected under the parameters
    objective: Array  # the log posterior


class State(NamedTuple):
    point: Point
    iteration: Array
    converged: Array
    path: squarem.Path | None  # None for plain iterations, which never stop early


def em_update(target: Target, counts: Tables, previous: Parameters) -> Point:
    """An M-step from the counts, then an E-step."""
    model, prior = target.grouped, target.prior
    parameters, log_prior = model.m_step(with_history(counts, prior), previous, prior)
    if (history := model.history_log_density(parameters, prior)) is not None:
        log_prior += history
    return Point(parameters, *target.labels.expected_counts(model.tables(parameters), log_prior))


@partial(jax.jit, static_argnames="accelerate")
def init(target: Target, counts: Tables, accelerate: bool) -> State:
    model, counts = target.grouped, spread_over_groups(counts, target.prior)
    point = Point(model.prior_centre(target.prior), counts, jnp.full((), -jnp.inf, float))
    model.check_definition(point.parameters, target.prior)
    path = squarem.begin(counts) if accelerate else None
    return State(point, jnp.zeros((), int), jnp.zeros((), bool), path)


def step(target: Target, state: State, least_gain: Array) -> State:
    """One iteration. With acceleration, every third starts from extrapolated counts."""
    before, iteration = state.point, state.iteration
    if state.path is None:
        point = em_update(target, before.counts, before.parameters)
        return state._replace(point=point, iteration=iteration + 1)
    extrapolate = (iteration >= PLAIN_ITERATIONS) & (iteration % 3 == 2)
    counts, path = squarem.next_input(state.path, before.counts, extrapolate)
    point = em_update(target, counts, before.parameters)
    gain = point.objective - before.objective
    accept = ~extrapolate | (gain >= 0)
    return State(
        point=lax.cond(accept, lambda: point, lambda: before),
        iteration=iteration + 1,
        converged=~extrapolate & (gain < least_gain),
        path=squarem.adapt(path, extrapolate, accept),
    )


@dataclass(frozen=True, kw_only=True)
class EM(TiledMethod):
    """Find the posterior mode (the MAP) by expectation-maximisation. It gives no intervals.

    Args:
        restarts: The number of starts to try, of which the first is the majority vote, or with a
            learned prior the fit that learned it. The default is 32 on small data, and fewer on
            large.
        max_iter: The most iterations for each start.
        tol: Stop when an iteration gains less than this in log posterior for each label. With 0,
            run exactly `max_iter` plain iterations, without acceleration.
    """

    restarts: int | None = None
    max_iter: int = 2000
    tol: float = 1e-9

    name: ClassVar = "em"
    collapses: ClassVar = True
    shardable: ClassVar = True
    table_copies: ClassVar = 16

    def __post_init__(self) -> None:
        if self.restarts is not None:
            whole_number(self.restarts, "restarts", least=1)
        whole_number(self.max_iter, "max_iter", least=1)
        if not isinstance(self.tol, Real) or not 0 <= self.tol < np.inf:
            raise InputError(f"tol must be 0 or more, such as 1e-9, but is {self.tol!r}.")

    def can_fit(self, model: Model) -> bool:
        return isinstance(model, GenerativeModel)

    def steps(self) -> tuple[str, int | None]:
        return "EM iterations", None

    def solve(self, target: Target, overview: Overview, monitor: Monitor) -> Estimate:
        most = MOST_RESTARTS
        if not target.model.can_flip:  # The other starts are for finding the right classes.
            most = 1
        elif not isinstance(target.model, ConjugateModel):
            most = MOST_GRADIENT_RESTARTS
            # Importing NumPyro during a trace would compile it twice.
            import bayescrowd.models.sites  # noqa: F401
        restarts = self.restarts or int(np.clip(RESTART_WORK // overview.work, 1, most))
        optimiser = self._optimiser(target, overview)
        best, objectives = best_of_restarts(optimiser, restarts, self.max_iter, monitor)
        summary, states = _finish(target, best.parameters)
        draws = {name: np.asarray(value)[None, None] for name, value in summary.items()}
        mode = "simplex" if target.prior.mode_shift else "log-odds"
        return Estimate(
            item_probabilities=target.labels.by_tile(states),
            draws=draws,
            confusion_mean=draws["confusion"][0, 0],
            trace=best.trace,
            converged=best.converged,
            optimisation=Optimisation(len(best.trace), float(best.trace[-1]), objectives, mode),
            findings=tuple(self._findings(best)),
        )

    def _optimiser(self, target: Target, overview: Overview) -> Optimiser:
        least_gain = np.float64(float(self.tol) * overview.per_worker.sum())
        at_once = int(np.clip(MOST_WORK_AT_ONCE // overview.work, 1, MOST_ITERATIONS_AT_ONCE))

        def begin(restart: int) -> State:
            rng = np.random.default_rng([overview.seed, restart])
            counts = starts.for_restart(restart, rng, overview.start)
            tables = starts.over_substates(rng, counts, target.model.n_substates)
            return target.labels.replicate(init(target, tables, accelerate=bool(self.tol > 0)))

        def advance(state: State, most: int) -> tuple[State, Floats]:
            end, trace = _iterate(target, state, least_gain, np.int64(min(most, at_once)))
            return end, np.asarray(trace)[: int(end.iteration) - int(state.iteration)]

        def optimum(state: State, trace: Floats) -> Optimum:
            answers = np.asarray(state.point.counts.answer).sum(2)
            oriented = not target.model.can_flip or is_oriented(answers, overview.anchor)
            return Optimum(state.point.parameters, trace, bool(state.converged), oriented)

        return Optimiser(begin, advance, optimum, threads=target.labels.mesh is None)

    def _findings(self, best: Optimum) -> Iterator[Finding]:
        if self.tol > 0 and not best.converged:
            yield NOT_CONVERGED(
                f"EM stopped at its cap of {self.max_iter:,} iterations before converging. "
                "Raise --max-iter, or loosen --tol."
            )
        if not best.oriented:
            yield FLIPPED(
                "EM ended with the classes flipped: workers would agree with the truth more under "
                "other class names. Raise --restarts, or give some --gold or a high "
                "--prior-diagonal."
            )


@jax.jit
def _iterate(target: Target, state: State, least_gain: Array, most: Array) -> tuple[State, Array]:
    """Up to `most` more iterations, and the objective after each."""
    first = state.iteration

    def unfinished(carry: tuple[State, Array]) -> Array:
        state, _ = carry
        return ~state.converged & (state.iteration < first + most)

    def traced_step(carry: tuple[State, Array]) -> tuple[State, Array]:
        before, trace = carry
        after = step(target, before, least_gain)
        return after, trace.at[before.iteration - first].set(after.point.objective)

    return lax.while_loop(unfinished, traced_step, (state, jnp.zeros(MOST_ITERATIONS_AT_ONCE)))


@jax.jit
def _finish(target: Target, parameters: Parameters) -> tuple[Parameters, Array]:
    states = target.labels.state_probabilities(target.grouped.tables(parameters))
    return target.grouped.summarise(parameters), states
