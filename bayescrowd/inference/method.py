"""What a method is given, and what it must do."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import jax
import numpy as np

from bayescrowd.data.labels import Labels
from bayescrowd.inference.starts import Counts
from bayescrowd.models.base import Model
from bayescrowd.models.estimate import Estimate
from bayescrowd.models.priors import Prior
from bayescrowd.options import Settings
from bayescrowd.population.prior import learn_prior
from bayescrowd.runtime.checkpoint import Fingerprint, versions
from bayescrowd.runtime.run import Run


@dataclass(frozen=True)
class Problem:
    labels: Labels
    model: Model  # its `structure()`: the prior is apart
    prior: Prior
    seed: int
    start: Counts | None = None  # from the hierarchical model; None to start from the vote
    gold_overrules: bool = False  # Random gold has renamed the classes of `start`.

    def prepared(self, *, learn: bool) -> "Problem":
        """With its prior learned if asked, and with the classes that any random gold names."""
        labels, model = self.labels, self.model
        if not (learn or (labels.random_gold and model.can_flip)):
            return self
        concentration, shares, confusion, renamed = learn_prior(labels, self.prior.history)
        if not (learn or renamed):
            return self
        answers = labels.per_worker()[:, None, None] * shares[:, None] * confusion
        start = Counts(labels.is_labelled.sum() * shares, answers)
        prior = self.prior.with_learned(concentration if learn else None)
        return replace(self, prior=prior, start=start, gold_overrules=renamed)

    @property
    def table_size(self) -> int:
        labels = self.labels
        return labels.n_workers * labels.n_classes**2 * self.model.n_substates

    @property
    def anchored(self) -> bool:
        """Whether something besides agreement says which class is which."""
        by_worker = len(self.prior.confusion) > 1 and not self.prior.is_learned
        return self.labels.has_gold or self.prior.history is not None or by_worker

    @property
    def work(self) -> int:
        """The rough cost of one pass over the labels and the parameters."""
        return self.labels.n_labels * self.model.n_substates + 3 * self.table_size


@dataclass(frozen=True, kw_only=True)
class Method(Settings, ABC):
    shardable: ClassVar[bool] = False  # It needs only sums over the items.
    uses_gradients: ClassVar[bool] = False
    # For the memory check: copies of the answer table while a chain or restart runs, and between.
    table_copies: ClassVar[int]
    table_copies_per_chain: ClassVar[int] = 4

    @property
    def uses_model_prior(self) -> bool:
        """Whether a fit's prior is known to be its model's, so that it can be fitted again."""
        return True

    @property
    def brings_knowledge(self) -> bool:
        """Whether it had priors of its own that can settle what the labels cannot."""
        return False

    @abstractmethod
    def can_fit(self, model: Model) -> bool: ...

    @abstractmethod
    def run(self, problem: Problem, run: Run) -> Estimate:
        """Fit the problem. The caller has turned on 64-bit floats."""

    def suited_to(self, problem: Problem, given: Collection[str] | None) -> Self:
        """This method, with the defaults that suit the problem for options that are not `given`.

        `given` is None when the user made the object, which does not show what was left open.
        """
        return self

    def fingerprint(self, problem: Problem, processes: int = 1, devices: int = 1) -> Fingerprint:
        """All that the course of a run depends on. A list is a value too long to show."""
        labels = problem.labels
        codes = labels.item, labels.worker, labels.label
        # A learned prior follows from the rest, but its last digits may differ between machines.
        prior = (
            replace(problem.prior, confusion=None) if problem.prior.is_learned else problem.prior
        )
        return {
            "the labels": [_digest(*codes), labels.n_items, labels.n_workers, labels.n_classes],
            "the gold": [_digest(labels.gold), labels.random_gold],
            "the probabilities": [_digest(*jax.tree.leaves(labels.evidence))],
            "the groups": [_digest(labels.groups.codes if labels.groups else ())],
            "the kinds": [_digest(labels.kinds.codes if labels.kinds else ())],
            "the prior": [_digest(*jax.tree.leaves(prior))],
            "model": problem.model.name,
            **problem.model.described()["options"],
            "method": self.name,
            **self.described()["options"],
            "seed": problem.seed,
            "processes": processes,
            "devices": devices,
        } | versions()


def _digest(*arrays: Any) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
