"""The driver for every sampler: warm-up, kept draws, progress and checkpoints.

While the kept draws have not mixed well enough, the run grows by thinning: the driver keeps one in
several of them, and makes up their number with that many times more steps for each. So the length
follows the verdict, and the memory stays the same. Length is no cure for a divergence, so then the
sampler is calmed and the draws are made again.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayescrowd.arrays import Arrays, Floats
from bayescrowd.inference.convergence import longer_by, measured
from bayescrowd.inference.recorder import Recorder
from bayescrowd.models.base import Model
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
    suits_threads = True  # Chains can be advanced side by side.

    @abstractmethod
    def init(self, number: int) -> Any:
        """The first state of the chain with this number."""

    @abstractmethod
    def empty_sums(self) -> Any: ...

    @abstractmethod
    def advance(self, chain: Chain, draws: int, thin: int, in_full: slice | None) -> Block:
        """`in_full` is None in the warm-up, where only the class shares are wanted."""

    @abstractmethod
    def means(self, sums: list[Any], draws: int) -> tuple[Floats, Floats]:
        """Item probabilities and confusion matrices, from the chains' sums over so many draws."""

    @abstractmethod
    def reorient(self, number: int, chain: Chain, class_prior: Floats) -> Any:
        """The state to go on from, halfway through the warm-up. It may rename flipped classes."""

    @abstractmethod
    def flipped_chains(self, chains: list[Chain], class_prior: Floats) -> list[int] | None: ...

    def calmed(self, state: Any) -> Any:
        """A state that is less likely to diverge."""
        return state


class Thinning(NamedTuple):
    """The steps for each kept draw: at first, and the most that the budget allows."""

    first: int = 1
    most: int = 1
    retries: int = 0  # How often the draws may be made again after a divergence.


class Schedule(NamedTuple):
    chains: int
    warmup: int
    draws: int
    thinning: Thinning


def run_chains(sampler: Sampler, schedule: Schedule, model: Model, monitor: Monitor) -> Estimate:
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
        driver.thin = schedule.thinning.first
        driver.enter(KEPT)
    while True:
        driver.run_phase()
        if driver.retry_if_divergent():
            continue
        estimate, factor = driver.estimate(), 1
        if monitor.peers.leads:
            estimate = measured(estimate, model)
            factor, room = longer_by(estimate), schedule.thinning.most // driver.thin
            if factor > 1 and 2 * factor > room:  # The last growth takes all that is left.
                factor = room
        if (factor := monitor.peers.follow(factor)) < 2:
            break
        driver.lengthen(factor)
    sums = [chain.sums for chain in driver.chains]
    probabilities, confusion = sampler.means(sums, schedule.chains * driver.made)
    if monitor.peers.leads and estimate.stride == 1:  # The sums include draws that were dropped.
        confusion = estimate.draws["confusion"].mean((0, 1), np.float64)
    return replace(estimate, item_probabilities=probabilities, confusion_mean=confusion)


class _Driver:
    """All chains of one run, advanced together a block at a time."""

    def __init__(self, sampler: Sampler, schedule: Schedule, monitor: Monitor) -> None:
        self._sampler, self._schedule, self._monitor, self.thin = sampler, schedule, monitor, 1
        self._retries = schedule.thinning.retries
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
            self._done, self.made, self.thin = saved["done"], saved["made"], saved["thin"]
            self._retries = saved["retries"]
            for number, chain in enumerate(self.chains):
                self.chains[number] = from_host(saved["chains"].pop(0), chain)
            self.recorder.restore(saved["recorder"])
        monitor.report(sum(self._lengths[: self.phase]) + self._done)

    def enter(self, phase: int) -> None:
        self.phase, self._done, self.made = phase, 0, 0  # `made` includes draws that were dropped.
        parameters, statistics = self._shapes
        if phase != KEPT:
            parameters, statistics = {"class_prior": parameters["class_prior"]}, {}
        elif not self._monitor.peers.leads:  # Only the leader keeps the draws.
            parameters, statistics = {}, {}
        self.recorder = Recorder(len(self.chains), self._lengths[phase], parameters, statistics)
        for number, chain in enumerate(self.chains):  # One at a time, to free the old sums.
            self.chains[number] = Chain(chain.state, self._sampler.empty_sums())

    def run_phase(self) -> None:
        while size := min(self._sampler.block, self._lengths[self.phase] - self._done):
            numbers, threads = range(len(self.chains)), self._sampler.suits_threads
            in_parallel(partial(self._advance, size), numbers, threads=threads)
            self._done, self.made = self._done + size, self.made + size
            self._monitor.report(size)
            self._monitor.checkpoint.offer(self._snapshot)

    def retry_if_divergent(self) -> bool:
        if not (self._retries and self.recorder.statistics["diverging"].any()):
            return False
        self._retries -= 1
        self.chains = [Chain(self._sampler.calmed(chain.state), None) for chain in self.chains]
        self.enter(KEPT)
        self._monitor.report(-self._lengths[KEPT])
        return True

    def lengthen(self, factor: int) -> None:
        self._done, self.thin = self.recorder.thin_out(factor), self.thin * factor
        self._monitor.report(self._done - self._lengths[KEPT])

    def estimate(self) -> Estimate:
        """The kept draws, without the means."""
        kept, flipped, (chains, _, draws, thinning) = self.recorder, None, self._schedule
        if self._monitor.peers.leads:
            flipped = self._sampler.flipped_chains(self.chains, kept.draws["class_prior"])
        most_thin = thinning.most if thinning.most > thinning.first else None
        return Estimate(
            item_probabilities=np.zeros(0),
            draws=kept.draws,
            confusion_mean=np.zeros(0),
            stride=kept.stride,
            sample_stats=kept.statistics,
            sampling=Sampling(chains, draws, self.thin, flipped, most_thin),
        )

    def _advance(self, size: int, number: int) -> Chain:
        in_full = self.recorder.in_full(self._done, size) if self.phase == KEPT else None
        block = self._sampler.advance(self.chains[number], size, self.thin, in_full)
        self.recorder.add(number, self._done, block.parameters, block.statistics)
        self.chains[number] = block.chain
        return block.chain

    def _snapshot(self) -> dict[str, Any]:
        return {
            "phase": self.phase,
            "done": self._done,
            "made": self.made,
            "thin": self.thin,
            "retries": self._retries,
            "chains": [to_host(chain) for chain in self.chains],
            "recorder": self.recorder.snapshot(self._done),
        }
