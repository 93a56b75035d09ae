"""What a method is given, and what it hands back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bayescrowd.data.labels import Labels
from bayescrowd.models.base import Model
from bayescrowd.models.priors import Prior
from bayescrowd.runtime.distributed.team import Team

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Problem:
    labels: Labels
    model: Model  # its `structure()`: the prior is apart
    prior: Prior
    seed: int
    progress: bool = False
    checkpoint: Path | None = None  # where a long run keeps its state
    resume: bool = False  # go on from the checkpoint, if there is one
    team: Team | None = None  # the processes that share the items

    @property
    def table_size(self) -> int:
        labels = self.labels
        return labels.n_workers * labels.n_classes**2 * self.model.n_substates

    @property
    def work(self) -> int:
        """The rough cost of one pass over the labels and the parameters."""
        return self.labels.n_labels * self.model.n_substates + 3 * self.table_size

    @property
    def anchored(self) -> bool:
        """Whether something besides agreement says which class is which."""
        per_worker_priors = len(self.prior.confusion) > 1
        return self.labels.has_gold or self.prior.history is not None or per_worker_priors


@dataclass(frozen=True)
class Estimate:
    """A method's result. Draws are [chain, draw, ...]; a point fit has one chain of one draw.

    `class_prior` and `accuracy` keep every draw. `confusion` and the model's own parameters keep
    every `stride`-th, which is every one unless they would not fit in memory.
    """

    item_probabilities: NDArray[np.float64]  # [item, class]
    draws: Arrays
    confusion_mean: NDArray[np.float64]  # [worker, class, label], over every draw
    stride: int = 1
    sample_stats: Arrays = field(default_factory=dict)  # each [chain, draw]
    trace: NDArray[np.float64] | None = None  # a point fit's objective after each iteration
    facts: dict[str, Any] = field(default_factory=dict)  # JSON values, for the summary
    extras: Arrays = field(default_factory=dict)  # any other numeric arrays to be saved
    warnings: tuple[str, ...] = ()


UNTHINNED = ("class_prior", "accuracy")


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    name: ClassVar[str]
    shardable: ClassVar[bool] = False  # It needs only sums over the items.

    def defaults_for(self, n_labels: int) -> dict[str, Any]:
        """The options whose defaults are different for this many labels."""
        return {}

    @abstractmethod
    def run(self, problem: Problem) -> Estimate:
        """Fit the problem. The caller has turned on 64-bit floats."""


def by_class(states: Any, slots: NDArray[np.int32], n_classes: int) -> NDArray[np.float64]:
    """From the kernel's [tile, lane, state] to [item, class]."""
    states = np.asarray(states)
    return states.reshape(-1, n_classes, states.shape[-1] // n_classes).sum(2)[slots]
