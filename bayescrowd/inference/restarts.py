"""The driver for point fits: several starts, a few at a time, with progress and checkpoints."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayescrowd.arrays import Floats
from bayescrowd.models.generative import Parameters
from bayescrowd.runtime.progress import Monitor
from bayescrowd.runtime.sharding import from_host, to_host
from bayescrowd.runtime.threads import available_cores, in_parallel


class Optimum(NamedTuple):
    parameters: Parameters
    trace: Floats  # the objective after each iteration
    converged: bool
    oriented: bool  # Its classes are not flipped.

    def beats(self, other: "Optimum") -> bool:
        margin = 1e-7 * abs(other.trace[-1])  # The earlier start wins a tie.
        return (self.oriented, self.trace[-1] - margin) > (other.oriented, other.trace[-1])


class Optimiser(NamedTuple):
    """An algorithm bound to one problem. Its state is a tree of arrays that has `converged`."""

    init: Callable[[int], Any]  # from the number of a restart
    advance: Callable[[Any, int], tuple[Any, Floats]]  # by at most so many iterations
    optimum: Callable[[Any, Floats], Optimum]  # from the last state and the whole trace
    threads: bool


class _Restart(NamedTuple):
    number: int
    state: Any = None  # None until it first runs
    trace: Floats = np.zeros(0)


def best_of_restarts(
    optimiser: Optimiser, restarts: int, max_iter: int, monitor: Monitor
) -> tuple[Optimum, list[float]]:
    """The best optimum, and the objective at which each start ended."""

    def has_ended(restart: _Restart) -> bool:
        capped = len(restart.trace) == max_iter
        return restart.state is not None and (capped or bool(restart.state.converged))

    def advance(restart: _Restart) -> _Restart:
        if has_ended(restart):
            return restart
        state = optimiser.init(restart.number) if restart.state is None else restart.state
        state, trace = optimiser.advance(state, max_iter - len(restart.trace))
        monitor.report(len(trace))
        return _Restart(restart.number, state, np.append(restart.trace, trace))

    def snapshot() -> list[Any]:
        return [objectives, to_host(best), [to_host(restart) for restart in running]]

    objectives: list[float] = []
    best: Optimum | None = None
    running = [_Restart(0, optimiser.init(0))]
    optimiser.advance(running[0].state, 0)  # Compile once, before the threads would each do so.
    if (saved := monitor.checkpoint.begin()) is not None:
        objectives, saved_best, saved_running = saved
        if saved_best:
            best = from_host(saved_best, optimiser.optimum(running[0].state, np.zeros(0)))
        running = [from_host(leaves, running[0]) for leaves in saved_running]

    at_once = available_cores() if optimiser.threads else 1
    while True:
        begun = len(objectives) + len(running)
        running += map(_Restart, range(begun, min(len(objectives) + at_once, restarts)))
        running = in_parallel(advance, running, threads=optimiser.threads)
        while running and has_ended(running[0]):  # In order, so that the cores change nothing.
            found = optimiser.optimum(running[0].state, running[0].trace)
            del running[0]
            objectives.append(float(found.trace[-1]))
            if best is None or found.beats(best):
                best = found
        if best is not None and len(objectives) == restarts:
            return best, objectives
        monitor.checkpoint.offer(snapshot)
