"""What EM and the samplers share: from labels to tiles, to wherever the tiles run, and back."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import Any, ClassVar, Self

import jax
import numpy as np
from jax.sharding import Mesh
from numpy.typing import NDArray

from bayescrowd._version import __version__
from bayescrowd.data.labels import Labels
from bayescrowd.inference import starts
from bayescrowd.inference.method import Estimate, Method, Problem, by_class
from bayescrowd.kernel.tiles import Tiles, deal, lay_out, undeal
from bayescrowd.models.base import Model
from bayescrowd.models.catalogue import MODELS
from bayescrowd.models.priors import Prior
from bayescrowd.runtime import sharding
from bayescrowd.runtime.checkpoint import Checkpoint, Fingerprint
from bayescrowd.runtime.peers import Peers
from bayescrowd.runtime.progress import progress_bar
from bayescrowd.runtime.threads import in_parallel


@dataclass(frozen=True)
class Task:
    """What a method needs of a problem besides tiles. Its size does not depend on the items."""

    model: Model
    prior: Prior
    seed: int
    votes: starts.Counts
    per_worker: NDArray[np.int64]
    anchored: bool
    table_size: int
    work: int
    whole: Labels | None = None  # None in a process that holds one shard

    @classmethod
    def of(cls, problem: Problem) -> Self:
        labels = problem.labels
        return cls(
            model=problem.model,
            prior=problem.prior,
            seed=problem.seed,
            votes=starts.vote_start(labels),
            per_worker=labels.per_worker(),
            anchored=problem.anchored,
            table_size=problem.table_size,
            work=problem.work,
            whole=labels,
        )

    @property
    def labels(self) -> Labels:
        assert self.whole is not None
        return self.whole

    def packed(self) -> dict[str, Any]:
        """As arrays and JSON values, without the labels."""
        plain = {field.name: getattr(self, field.name) for field in fields(self)}
        return plain | {"model": _settings(self.model), "prior": vars(self.prior), "whole": None}

    @classmethod
    def unpacked(cls, packed: dict[str, Any]) -> Self:
        name, options = packed["model"]
        built: dict[str, Any] = {
            "model": MODELS[name](**options),
            "prior": Prior(**packed["prior"]),
        }
        return cls(**packed | built)


@dataclass(frozen=True)
class Site:
    """Where a task runs."""

    mesh: Mesh | None
    tiles: Tiles  # on the mesh
    checkpoint: Checkpoint
    report: Callable[[int], None]  # takes the steps made since its last call
    leads: bool = True

    def each(self, function: Callable[[Any], Any], tasks: Any) -> list[Any]:
        """Chains or restarts: in threads, or in turn where devices must meet in a fixed order."""
        if self.mesh is None:
            return in_parallel(function, tasks)
        return [jax.block_until_ready(function(task)) for task in tasks]


@dataclass(frozen=True, kw_only=True)
class TiledMethod(Method):
    """A method that reads the labels through tiles, and can keep a checkpoint."""

    collapses: ClassVar[bool] = False  # Items with the same answers may share a slot.

    @abstractmethod
    def solve(self, task: Task, site: Site) -> Estimate:
        """The estimate, whose `item_probabilities` are this process's [tile, lane, state]."""

    @abstractmethod
    def steps(self) -> tuple[str, int | None]:
        """What `Site.report` counts, and how many of them there will be if that is known."""

    def run(self, problem: Problem) -> Estimate:
        labels = problem.labels
        task = Task.of(problem)
        tiles, slots = lay_out(labels, collapse=self.collapses)
        with progress_bar(*self.steps(), problem.progress) as report:
            if problem.team is None:
                mesh = sharding.local_mesh(labels.n_labels) if self.shardable else None
                tiles = sharding.place(mesh, tiles)
                fingerprint = partial(self._fingerprint, problem, 1 if mesh is None else mesh.size)
                checkpoint = Checkpoint(problem.checkpoint, problem.resume, fingerprint, Peers())
                estimate = self.solve(task, Site(mesh, tiles, checkpoint, report))
            else:
                estimate = self._solve_in_team(problem, task, tiles, report)
        states = estimate.item_probabilities
        return replace(estimate, item_probabilities=by_class(states, slots, labels.n_classes))

    def _solve_in_team(
        self, problem: Problem, task: Task, tiles: Tiles, report: Callable[[int], None]
    ) -> Estimate:
        team, path = problem.team, problem.checkpoint
        assert team is not None and self.shardable
        shared = {"method": _settings(self), "task": task.packed()}
        shares = (shared | {"tiles": deal(tiles, team.size, rank)} for rank in range(team.size))
        orders = {
            "checkpoint": path and str(path.absolute()),
            "resume": problem.resume,
            "fingerprint": path and self._fingerprint(problem, None),
        }
        results = team.solve(orders, shares, report)
        states = undeal([result.pop("item_probabilities") for result in results])
        return Estimate(states, **results[0] | {"warnings": tuple(results[0]["warnings"])})

    def _fingerprint(self, problem: Problem, devices: int | None) -> Fingerprint:
        """All that the course of a run depends on. A list is a value too long to show."""
        labels, (_, model_options) = problem.labels, _settings(problem.model)
        codes = labels.item, labels.worker, labels.label
        return {
            "the labels": [_digest(*codes), labels.n_items, labels.n_workers, labels.n_classes],
            "the gold": [_digest(labels.gold)],
            "the prior": [_digest(*jax.tree.leaves(problem.prior))],
            "model": problem.model.name,
            **model_options,
            "method": self.name,
            **_settings(self)[1],
            "seed": problem.seed,
            "processes": 1 if problem.team is None else problem.team.size,
            "devices": devices,
        } | versions()


def versions() -> dict[str, str]:
    return {"bayescrowd's version": __version__, "JAX's version": jax.__version__}


def _settings(settings: Any) -> tuple[str, dict[str, Any]]:
    options = asdict(settings).items()
    return settings.name, {name: np.asarray(value).tolist() for name, value in options}


def _digest(*arrays: Any) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
