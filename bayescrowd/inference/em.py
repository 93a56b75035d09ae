"""MAP estimation by EM, with the loop compiled."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh
from numpy.typing import NDArray

from bayescrowd.errors import InputError
from bayescrowd.inference import squarem, starts
from bayescrowd.inference.method import Estimate
from bayescrowd.inference.orientation import better_order
from bayescrowd.inference.tiled import Site, Task, TiledMethod
from bayescrowd.kernel.tiled import Tables
from bayescrowd.kernel.tiles import Tiles
from bayescrowd.models.base import Model, Parameters, history_log_density, with_history
from bayescrowd.models.priors import Prior
from bayescrowd.options import whole_number
from bayescrowd.runtime import sharding
from bayescrowd.runtime.threads import available_cores

MOST_RESTARTS = 32
RESTART_WORK = 2_000_000  # All restarts together cost about as much as one on this many labels.
# The loop returns to Python this often, to show progress, keep a checkpoint and hear Ctrl-C.
MOST_ITERATIONS_AT_ONCE, MOST_WORK_AT_ONCE = 512, 100_000_000
PLAIN_ITERATIONS = 12  # Before accelerating, so that a start keeps to its own basin.


@dataclass(frozen=True, kw_only=True)
class EM(TiledMethod):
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
    collapses: ClassVar = True
    shardable: ClassVar = True

    def __post_init__(self) -> None:
        if self.restarts is not None:
            whole_number(self.restarts, "restarts", least=1)
        whole_number(self.max_iter, "max_iter", least=1)
        if not isinstance(self.tol, Real) or not 0 <= self.tol < np.inf:
            raise InputError(f"tol must be 0 or more, such as 1e-9, but is {self.tol!r}.")

    def steps(self) -> tuple[str, int | None]:
        return "EM iterations", None

    def solve(self, task: Task, site: Site) -> Estimate:
        restarts = self.restarts or int(np.clip(RESTART_WORK // task.work, 1, MOST_RESTARTS))
        search = _Search(self, task, site)
        best = search.run(restarts)
        summary, states = _finish(task.model, site.mesh, best.parameters, site.tiles)
        draws = {name: np.asarray(value)[None, None] for name, value in summary.items()}
        return Estimate(
            item_probabilities=sharding.by_tile(site.mesh, states),
            draws=draws,
            confusion_mean=draws["confusion"][0, 0],
            trace=best.trace,
            facts={
                "converged": best.converged,
                "iterations": len(best.trace),
                "log_posterior": float(best.trace[-1]),
                "restart_log_posteriors": search.objectives,
                "mode": "simplex" if task.prior.mode_shift else "log-odds",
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


class _Ascent(NamedTuple):
    """A restart under way. It has no state until its first turn."""

    restart: int
    state: State | None
    trace: NDArray[np.float64]


class _Search:
    """The restarts, a batch at a time, in turns short enough to keep a checkpoint between them."""

    def __init__(self, method: EM, task: Task, site: Site) -> None:
        self._method, self._task, self._site = method, task, site
        self._prior = sharding.replicate(site.mesh, task.prior)
        self._stride = int(np.clip(MOST_WORK_AT_ONCE // task.work, 1, MOST_ITERATIONS_AT_ONCE))
        least_gain = float(method.tol) * task.per_worker.sum() if method.tol else -np.inf
        fixed = task.model, method.tol > 0, site.mesh, self._prior, site.tiles
        self._iterate = partial(_iterate, *fixed, np.float64(least_gain))
        self.objectives: list[float] = []  # of the finished restarts
        self._best: Climb | None = None
        first = self._begin(0)
        self._batch = [_Ascent(0, first, np.zeros(0))]
        self._iterate(first, np.int64(0))  # Compile before the threads race to.
        if (saved := site.checkpoint.begin()) is not None:
            self._restore(saved, jax.tree.structure(first))

    def run(self, restarts: int) -> Climb:
        width = available_cores() if self._site.mesh is None else 1
        while True:
            begun = len(self.objectives) + len(self._batch)
            more = range(begun, min(len(self.objectives) + width, restarts))
            self._batch += [_Ascent(restart, None, np.zeros(0)) for restart in more]
            self._batch = self._site.each(self._take_turn, self._batch)
            while self._batch and self._has_ended(self._batch[0]):
                self._judge(self._batch.pop(0))
            if self._best is not None and len(self.objectives) == restarts:
                return self._best
            self._site.checkpoint.offer(self._snapshot)

    def _begin(self, restart: int) -> State:
        task, rng = self._task, np.random.default_rng([self._task.seed, restart])
        shape = task.prior.n_workers, task.prior.n_classes
        if restart < 2:
            counts = starts.diagonal_start(*shape) if restart else task.votes
        else:
            counts = starts.random_start(rng, *shape)
        tables = starts.over_substates(rng, counts, task.model.n_substates)
        state = _first_state(task.model, self._method.tol > 0, self._prior, tables)
        return state if self._site.mesh is None else sharding.replicate(self._site.mesh, state)

    def _has_ended(self, ascent: _Ascent) -> bool:
        capped = len(ascent.trace) == self._method.max_iter
        return ascent.state is not None and (capped or bool(ascent.state.converged))

    def _take_turn(self, ascent: _Ascent) -> _Ascent:
        if self._has_ended(ascent):
            return ascent
        state, done = ascent.state or self._begin(ascent.restart), len(ascent.trace)
        most = min(self._stride, self._method.max_iter - done)
        state, trace = self._iterate(state, np.int64(most))
        made = int(state.iteration) - done
        self._site.report(made)
        return _Ascent(ascent.restart, state, np.append(ascent.trace, np.asarray(trace)[:made]))

    def _judge(self, ascent: _Ascent) -> None:
        assert ascent.state is not None
        point, converged = ascent.state.best, bool(ascent.state.converged)
        answers = np.asarray(point.counts.answer).sum((0, 2))
        upright = self._task.anchored or better_order(answers) is None
        found = Climb(point.parameters, ascent.trace, converged, upright)
        self.objectives.append(float(found.trace[-1]))
        if self._best is None or found.beats(self._best):
            self._best = found

    def _snapshot(self) -> dict[str, Any]:
        batch = [(restart, jax.tree.leaves(state), trace) for restart, state, trace in self._batch]
        return {"objectives": self.objectives, "best": self._best, "batch": batch}

    def _restore(self, saved: dict[str, Any], structure: Any) -> None:
        on_devices = partial(sharding.replicate, self._site.mesh)
        self.objectives = saved["objectives"]
        if saved["best"] is not None:
            self._best = Climb(on_devices(saved["best"][0]), *saved["best"][1:])
        self._batch = [
            _Ascent(restart, on_devices(jax.tree.unflatten(structure, leaves)), trace)
            for restart, leaves, trace in saved["batch"]
        ]


@partial(jax.jit, static_argnums=(0, 1))
def _first_state(model: Model, accelerate: bool, prior: Prior, counts: Tables) -> State:
    point = Point(model.prior_mean(prior), counts, jnp.full((), -jnp.inf, float))
    path = squarem.begin(counts) if accelerate else None
    return State(point, jnp.zeros((), int), jnp.zeros((), bool), path)


def _update(
    model: Model,
    mesh: Mesh | None,
    prior: Prior,
    tiles: Tiles,
    counts: Tables,
    previous: Parameters,
) -> Point:
    """One iteration: an M-step from the counts, then an E-step."""
    parameters, log_prior = model.maximise(with_history(counts, prior), previous, prior)
    tables = model.tables(parameters)
    log_prior += history_log_density(tables, prior)
    return Point(parameters, *sharding.expected_counts(mesh, tables, tiles, log_prior))


@partial(jax.jit, static_argnums=(0, 1, 2))
def _iterate(
    model: Model,
    accelerate: bool,
    mesh: Mesh | None,
    prior: Prior,
    tiles: Tiles,
    least_gain: Array,
    state: State,
    most: Array,
) -> tuple[State, Array]:
    """Up to `most` more iterations, and the objective after each."""
    first = state.iteration
    update = partial(_update, model, mesh, prior, tiles)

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


@partial(jax.jit, static_argnums=(0, 1))
def _finish(
    model: Model, mesh: Mesh | None, parameters: Parameters, tiles: Tiles
) -> tuple[Parameters, Array]:
    states = sharding.state_probabilities(mesh, model.tables(parameters), tiles)
    return model.summarise(parameters), states
