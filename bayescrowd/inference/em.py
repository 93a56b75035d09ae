"""MAP estimation by EM, with the loop compiled."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from bayescrowd.errors import InputError
from bayescrowd.inference import squarem, starts
from bayescrowd.inference.method import Estimate, Method, Problem, by_class
from bayescrowd.inference.orientation import better_order
from bayescrowd.inference.progress import progress_bar
from bayescrowd.inference.threads import available_cores, in_parallel
from bayescrowd.models.base import Model, Parameters, history_log_density, with_history
from bayescrowd.models.kernel import Tables, expected_counts, item_posterior
from bayescrowd.models.priors import Prior
from bayescrowd.models.tiles import Tiles, lay_out
from bayescrowd.options import whole_number

MOST_RESTARTS = 32
RESTART_WORK = 2_000_000  # All restarts together cost about as much as one on this many labels.
# The loop returns to Python this often, to show progress and to hear Ctrl-C.
MOST_ITERATIONS_AT_ONCE, MOST_WORK_AT_ONCE = 512, 200_000_000
PLAIN_ITERATIONS = 12  # Before accelerating, so that a start keeps to its own basin.


@dataclass(frozen=True, kw_only=True)
class EM(Method):
    """The posterior mode: fast, and without intervals.

    restarts: starts to try; the first is the vote. By default 32 on small data, fewer on large.
    max_iter: most iterations for each start.
    tol: stop when an iteration gains less than this in log posterior per label. With 0, run
        exactly `max_iter` plain iterations, without acceleration.
    """

    restarts: int | None = None
    max_iter: int = 2000
    tol: float = 1e-9

    name: ClassVar = "em"

    def __post_init__(self) -> None:
        if self.restarts is not None:
            whole_number(self.restarts, "restarts", least=1)
        whole_number(self.max_iter, "max_iter", least=1)
        if not isinstance(self.tol, Real) or not 0 <= self.tol < np.inf:
            raise InputError(f"tol must be 0 or more, such as 1e-9, but is {self.tol!r}.")

    def run(self, problem: Problem) -> Estimate:
        labels, model = problem.labels, problem.model
        restarts = self.restarts or int(np.clip(RESTART_WORK // problem.work, 1, MOST_RESTARTS))
        tiles, slots = lay_out(labels, collapse=True)
        tiles, prior = jax.device_put((tiles, problem.prior))
        stride = int(np.clip(MOST_WORK_AT_ONCE // problem.work, 1, MOST_ITERATIONS_AT_ONCE))
        least_gain = float(self.tol) * labels.n_labels if self.tol else -np.inf
        iterate = partial(_iterate, model, self.tol > 0, prior, tiles, np.float64(least_gain))

        def first_state(restart: int) -> State:
            return _first_state(model, self.tol > 0, prior, _start(problem, restart))

        def climb(restart: int) -> Climb:
            state, traces = first if restart == 0 else first_state(restart), []
            while not state.converged and (done := int(state.iteration)) < self.max_iter:
                state, trace = iterate(state, np.int64(min(stride, self.max_iter - done)))
                traces.append(np.asarray(trace)[: int(state.iteration) - done])
                advance(len(traces[-1]))
            answers = np.asarray(state.best.counts.answer).sum((0, 2))
            upright = problem.anchored or better_order(answers) is None
            return Climb(
                state.best.parameters, np.concatenate(traces), bool(state.converged), upright
            )

        with progress_bar("EM iterations", None, problem.progress) as advance:
            first = first_state(0)
            iterate(first, np.int64(0))  # Compile before the threads race to.
            best, objectives, batch = None, [], available_cores()
            for begin in range(0, restarts, batch):
                for found in in_parallel(climb, range(begin, min(begin + batch, restarts))):
                    objectives.append(float(found.trace[-1]))
                    best = found if best is None or found.beats(best) else best
        assert best is not None
        summary, states = _finish(model, best.parameters, tiles)
        draws = {name: np.asarray(value)[None, None] for name, value in summary.items()}
        return Estimate(
            item_probabilities=by_class(states, slots, labels.n_classes),
            draws=draws,
            confusion_mean=draws["confusion"][0, 0],
            trace=best.trace,
            facts={
                "converged": best.converged,
                "iterations": len(best.trace),
                "log_posterior": float(best.trace[-1]),
                "restart_log_posteriors": objectives,
                "mode": "simplex" if problem.prior.mode_shift else "log-odds",
            },
            warnings=self._warnings(best),
        )

    def _warnings(self, best: "Climb") -> tuple[str, ...]:
        capped = (
            f"EM stopped at its cap of {self.max_iter:,} iterations before converging. "
            "Raise --max-iter, or loosen --tol."
        )
        flipped = (
            "EM ended with the classes flipped: workers would agree with the truth more under "
            "other class names. Raise --prior-diagonal or --restarts, or give some --gold."
        )
        return (capped,) * (self.tol > 0 and not best.converged) + (flipped,) * (not best.upright)


class Point(NamedTuple):
    parameters: Parameters
    counts: Tables  # expected under the parameters
    objective: Array


class State(NamedTuple):
    best: Point
    iteration: Array
    converged: Array
    path: squarem.Path | None


class Climb(NamedTuple):
    parameters: Parameters
    trace: NDArray[np.float64]
    converged: bool
    upright: bool

    def beats(self, other: "Climb") -> bool:
        margin = 1e-7 * abs(other.trace[-1])  # The earlier start wins a tie.
        return (self.upright, self.trace[-1] - margin) > (other.upright, other.trace[-1])


def _start(problem: Problem, restart: int) -> Tables:
    labels, rng = problem.labels, np.random.default_rng([problem.seed, restart])
    if restart == 0:
        counts = starts.vote_start(labels)
    elif restart == 1:
        counts = starts.diagonal_start(labels.n_workers, labels.n_classes)
    else:
        counts = starts.random_start(rng, labels.n_workers, labels.n_classes)
    return starts.over_substates(rng, counts, problem.model.n_substates)


@partial(jax.jit, static_argnums=(0, 1))
def _first_state(model: Model, accelerate: bool, prior: Prior, counts: Tables) -> State:
    point = Point(model.prior_mean(prior), counts, jnp.full((), -jnp.inf, float))
    path = squarem.begin(counts) if accelerate else None
    return State(point, jnp.zeros((), int), jnp.zeros((), bool), path)


def _update(
    model: Model, prior: Prior, tiles: Tiles, counts: Tables, previous: Parameters
) -> Point:
    """One iteration: an M-step from the counts, then an E-step."""
    parameters, log_prior = model.maximise(with_history(counts, prior), previous, prior)
    tables = model.tables(parameters)
    counts, log_likelihood = expected_counts(tables, tiles)
    return Point(
        parameters, counts, log_likelihood + log_prior + history_log_density(tables, prior)
    )


@partial(jax.jit, static_argnums=(0, 1))
def _iterate(
    model: Model,
    accelerate: bool,
    prior: Prior,
    tiles: Tiles,
    least_gain: Array,
    state: State,
    most: Array,
) -> tuple[State, Array]:
    """Up to `most` more iterations, and the objective after each."""
    first = state.iteration
    update = partial(_update, model, prior, tiles)

    def plain(state: State) -> State:
        point = update(state.best.counts, state.best.parameters)
        return State(point, state.iteration + 1, state.converged, None)

    def accelerated(state: State) -> State:
        best, path = state.best, state.path
        assert path is not None
        leap = (state.iteration >= PLAIN_ITERATIONS) & (state.iteration % 3 == 2)
        counts, path = squarem.next_input(path, best.counts, leap)
        point = update(counts, best.parameters)
        gain = point.objective - best.objective
        keep = ~leap | (gain >= 0)
        best = lax.cond(keep, lambda: point, lambda: best)
        path = squarem.adapt(path, leap, keep)
        return State(best, state.iteration + 1, ~leap & (gain < least_gain), path)

    def step(carry: tuple[State, Array]) -> tuple[State, Array]:
        state = (accelerated if accelerate else plain)(carry[0])
        return state, carry[1].at[state.iteration - first - 1].set(state.best.objective)

    def unfinished(carry: tuple[State, Array]) -> Array:
        return ~carry[0].converged & (carry[0].iteration < first + most)

    return lax.while_loop(unfinished, step, (state, jnp.zeros(MOST_ITERATIONS_AT_ONCE)))


@partial(jax.jit, static_argnums=0)
def _finish(model: Model, parameters: Parameters, tiles: Tiles) -> tuple[Parameters, Array]:
    return model.summarise(parameters), item_posterior(model.tables(parameters), tiles)[0]
