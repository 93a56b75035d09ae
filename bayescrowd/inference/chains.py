"""The driver for every sampler: warm-up, thinning, kept draws, progress and checkpoints."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayescrowd.arrays import Arrays, Floats
from bayescrowd.inference.mixing import measure_mixing
from bayescrowd.inference.recorder import Recorder
from bayescrowd.models.estimate import Estimate, Sampling
from bayescrowd.runtime.progress import Monitor
from bayescrowd.runtime.sharding import from_host, to_host
from bayescrowd.runtime.threads import in_parallel

EARLY, LATE, KEPT = range(3)  # The phases: the two halves of the warm-up, and the draws.


class Chain(NamedTuple):
    state: Any  # a tree of arrays
    sums: Any  # another: running sums over this phase, of what is too large to keep for each draw


class Block(NamedTuple):
    """What one chain gives between two returns to the driver."""

    chain: Chain
    parameters: Arrays  # [draw, ...]: the `UNTHINNED` for every draw, the rest for those `in_full`
    statistics: Arrays  # [draw]


class Sampler(ABC):
    """An algorithm bound to one problem. It knows nothing of progress, threads or saving."""

    block: int  # the most draws that `advance` makes at once
    threads: bool = True

    @abstractmethod
    def init(self, number: int) -> Any:
        """The first state of the chain with this number."""

    @abstractmethod
    def empty_sums(self) -> Any: ...

    @abstractmethod
    def advance(self, chain: Chain, draws: int, thin: int, in_full: slice) -> Block: ...

    @abstractmethod
    def means(self, sums: list[Any], draws: int) -> tuple[Floats, Floats]:
        """Item probabilities and confusion matrices, from the chains' sums over so many draws."""

    def reorient(self, number: int, chain: Chain, class_prior: Floats) -> Any:
        """The state to go on from, halfway through the warm-up. It may rename flipped classes."""
        return chain.state

    def flipped_chains(self, chains: list[Chain], class_prior: Floats) -> list[int] | None:
        return None


class Thinning(NamedTuple):
    """Bounds on the steps for each kept draw. Between them, the warm-up's mixing decides."""

    least: int = 1
    most: int = 1
    efficiency: float = 1.0  # effective draws wanted for each one kept, in the slowest quantity

    def choose(self, warmup: Arrays) -> int:
        if self.least >= self.most:
            return self.most
        draws = np.concatenate(list(warmup.values()), axis=2)
        size = draws.shape[0] * draws.shape[1]
        slowest = np.nanmin(measure_mixing(draws).ess_bulk, initial=size)
        return int(np.clip(np.ceil(self.efficiency * size / slowest), self.least, self.most))


class Schedule(NamedTuple):
    chains: int
    warmup: int
    draws: int
    thinning: Thinning


def run_chains(sampler: Sampler, schedule: Schedule, monitor: Monitor) -> Estimate:
    driver = _Driver(sampler, schedule, monitor)
    if driver.phase == EARLY:
        driver.run_phase()
        if schedule.warmup > 1:
            shares = driver.recorder.draws["class_prior"]
            driver.chains = [
                chain._replace(state=sampler.reorient(number, chain, shares[number]))
                for number, chain in enumerate(driver.chains)
            ]
        driver.enter(LATE)
    if driver.phase == LATE:
        driver.run_phase()
        driver.thin = schedule.thinning.choose(driver.recorder.draws)
        driver.enter(KEPT)
    driver.run_phase()

    kept, flipped = driver.recorder, None
    if monitor.peers.leads:
        flipped = sampler.flipped_chains(driver.chains, kept.draws["class_prior"])
    sums = [chain.sums for chain in driver.chains]
    probabilities, confusion = sampler.means(sums, schedule.chains * schedule.draws)
    return Estimate(
        item_probabilities=probabilities,
        draws=kept.draws,
        confusion_mean=confusion,
        stride=kept.stride,
        sample_stats=kept.statistics,
        sampling=Sampling(schedule.chains, schedule.draws, driver.thin, flipped),
    )


class _Driver:
    """All chains of one run, advanced together a block at a time."""

    def __init__(self, sampler: Sampler, schedule: Schedule, monitor: Monitor) -> None:
        self._sampler, self._monitor, self.thin = sampler, monitor, 1
        half = schedule.warmup // 2
        self._lengths = half, schedule.warmup - half, schedule.draws
        self.chains = [Chain(sampler.init(number), None) for number in range(schedule.chains)]
        # A block of no draws shows the shapes, and compiles before the threads would each do so.
        empty = sampler.advance(Chain(self.chains[0].state, sampler.empty_sums()), 0, 1, slice(0))
        self._shapes = empty.parameters, empty.statistics
        del empty
        saved = monitor.checkpoint.begin()
        self.enter(EARLY if saved is None else saved["phase"])
        if saved is not None:
            self._done, self.thin = saved["done"], saved["thin"]
            for number, chain in enumerate(self.chains):
                self.chains[number] = from_host(saved["chains"].pop(0), chain)
            self.recorder.restore(saved["recorder"])
        monitor.report(sum(self._lengths[: self.phase]) + self._done)

    def enter(self, phase: int) -> None:
        self.phase, self._done = phase, 0
        size = len(self.chains), self._lengths[phase]
        self.recorder = Recorder(*size, *self._shapes, in_full=phase == KEPT)
        if phase == KEPT and not self._monitor.peers.leads:  # Only the leader keeps the draws.
            self.recorder = Recorder(*size, {}, {}, in_full=False)
        for number, chain in enumerate(self.chains):  # One at a time, to free the old sums.
            self.chains[number] = Chain(chain.state, self._sampler.empty_sums())

    def run_phase(self) -> None:
        while size := min(self._sampler.block, self._lengths[self.phase] - self._done):
            numbers = range(len(self.chains))
            in_parallel(partial(self._advance, size), numbers, threads=self._sampler.threads)
            self._done += size
            self._monitor.report(size)
            self._monitor.checkpoint.offer(self._snapshot)

    def _advance(self, size: int, number: int) -> Chain:
        in_full = self.recorder.in_full(self._done, size)
        block = self._sampler.advance(self.chains[number], size, self.thin, in_full)
        self.recorder.add(number, self._done, block.parameters, block.statistics)
        self.chains[number] = block.chain
        return block.chain

    def _snapshot(self) -> dict[str, Any]:
        return {
            "phase": self.phase,
            "done": self._done,
            "thin": self.thin,
            "chains": [to_host(chain) for chain in self.chains],
            "recorder": self.recorder.snapshot(self._done),
        }
