"""What EM and the samplers share: from labels to tiles, to wherever the tiles run, and back."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import jax

from bayescrowd.arrays import Integers
from bayescrowd.findings import Finding
from bayescrowd.inference import starts
from bayescrowd.inference.method import Method, Problem
from bayescrowd.inference.orientation import Anchor, anchor_of
from bayescrowd.kernel.differentiable import Observed
from bayescrowd.kernel.tiles import Tiles, join_tiles, lay_out, split_tiles
from bayescrowd.models.estimate import Estimate
from bayescrowd.models.grouped import with_groups
from bayescrowd.models.priors import Prior
from bayescrowd.runtime.progress import Monitor, progress_bar
from bayescrowd.runtime.run import Run
from bayescrowd.runtime.sharding import ShardedLabels, useful_devices


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Target:
    """The posterior that compiled code explores. Its static fields decide what is compiled."""

    model: Any = field(metadata={"static": True})  # of a kind that the method `can_fit`
    prior: Prior
    labels: ShardedLabels
    observed: Observed | None = None  # the same labels, for a method that takes gradients
    tuning: Any = field(default=None, metadata={"static": True})  # the method's own

    @property
    def grouped(self) -> Any:
        """The model, with class shares for each group if the items are in groups."""
        return with_groups(self.model, self.prior)


class Overview(NamedTuple):
    """What every process knows of the whole problem. Its size does not depend on the items."""

    seed: int
    start: starts.Counts
    per_worker: Integers
    anchor: Anchor | None
    table_size: int
    work: int

    @classmethod
    def of(cls, problem: Problem) -> "Overview":
        labels = problem.labels
        return cls(
            seed=problem.seed,
            start=problem.start or starts.vote_start(labels),
            per_worker=labels.per_worker(),
            anchor=anchor_of(problem),
            table_size=problem.table_size,
            work=problem.work,
        )


@dataclass(frozen=True, kw_only=True)
class TiledMethod(Method):
    collapses: ClassVar[bool] = False  # Items with the same answers may share a slot.

    @abstractmethod
    def solve(self, target: Target, overview: Overview, monitor: Monitor) -> Estimate:
        """The estimate, whose `item_probabilities` are this process's [tile, lane, state]."""

    @abstractmethod
    def steps(self) -> tuple[str, int | None]:
        """What `Monitor.report` counts, and how many of them there will be if that is known."""

    def target(self, problem: Problem, labels: ShardedLabels) -> Target:
        return Target(problem.model, labels.replicate(problem.prior), labels)

    def run(self, problem: Problem, run: Run) -> Estimate:
        labels, overview = problem.labels, Overview.of(problem)
        tiles, slots = lay_out(labels, collapse=self.collapses)
        if run.team is not None:
            estimate = self._solve_in_team(problem, overview, tiles, run)
        else:
            devices = useful_devices(labels.n_labels) if self.shardable else jax.local_devices()[:1]
            target = self.target(problem, ShardedLabels.on(devices, tiles))
            del tiles  # The devices have their own copy.
            fingerprint = partial(self.fingerprint, problem, devices=len(devices))
            with run.monitor(*self.steps(), fingerprint) as monitor:
                estimate = self.solve(target, overview, monitor)
        shape = -1, labels.n_classes, problem.model.n_substates
        states = estimate.item_probabilities.reshape(shape)
        return replace(estimate, item_probabilities=states.sum(2)[slots])

    def _solve_in_team(
        self, problem: Problem, overview: Overview, tiles: Tiles, run: Run
    ) -> Estimate:
        """`bayescrowd.shard` is the other end of this."""
        team, path = run.team, run.checkpoint
        assert team is not None and self.shardable
        common = {
            "model": problem.model.described(),
            "method": self.described(),
            "prior": vars(problem.prior),
            "overview": overview._asdict(),
        }
        shares = (common | {"tiles": split_tiles(tiles, team.size, n)} for n in range(team.size))
        orders = {
            "checkpoint": path and str(path.absolute()),
            "resume": run.resume,
            "fingerprint": path and self.fingerprint(problem, processes=team.size),
        }
        with progress_bar(*self.steps(), run.progress) as report:
            results = team.solve(orders, shares, report)
        states = join_tiles([result.pop("item_probabilities") for result in results])
        leader = results[0] | {"findings": tuple(map(Finding.from_json, results[0]["findings"]))}
        return Estimate.from_summary(item_probabilities=states, **leader)
