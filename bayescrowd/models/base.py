"""What every model provides, and the algebra that follows from Dirichlet priors.

A model is a set of named blocks, each an array of probability vectors with a Dirichlet prior. It
says how the blocks make the kernel's tables (`tables`), and how the kernel's counts fall on the
blocks (`tally`). The M-step, the Gibbs step, the NumPyro sites and the simulator all follow.
Only the constructors are public.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike, NDArray

from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError
from bayescrowd.kernel.tiled import Tables, across_last, safe_log
from bayescrowd.kernel.variates import dirichlets, jax_key, subkey
from bayescrowd.models import priors
from bayescrowd.models.priors import Prior

Parameters = dict[str, Array]
# Divides counts between two causes, given the first one's probability: in expectation for EM,
# at random for Gibbs.
Split = Callable[[Array, Array], Array]


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """The options that all models share.

    prior_class: concentration on the class shares; one number, or one for each class.
    prior_diagonal, prior_off_diagonal: concentration on the right answer, and on each wrong one.
    uniform_classes: hold the class shares at 1/K.
    worker_priors: by worker id, `(diagonal, off_diagonal)` or a [true, given] matrix.
    """

    prior_class: priors.ClassPrior | None = None
    prior_diagonal: float | None = None
    prior_off_diagonal: float | None = None
    uniform_classes: bool = False
    worker_priors: Mapping[str, ArrayLike] | None = None

    name: ClassVar[str]
    # The axes of each block of the model's own, as they are named in a saved fit.
    dims: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    def __post_init__(self) -> None:
        for option in ("prior_diagonal", "prior_off_diagonal"):
            value = getattr(self, option)
            if value is not None and priors.positive(value, option).ndim:
                raise InputError(f"{option} must be one number. For a matrix, use worker_priors.")

    @property
    def n_substates(self) -> int:
        return 1

    @abstractmethod
    def blocks(self, prior: Prior) -> Parameters:
        """The concentration of each block but the class shares."""

    @abstractmethod
    def answers(self, parameters: Parameters, n_classes: int) -> Array:
        """Answer probabilities as [worker, class, substate, label]."""

    @abstractmethod
    def tally(self, counts: Tables, parameters: Parameters, split: Split) -> Parameters:
        """The counts that fall on each of `blocks`."""

    def substate_shares(self, parameters: Parameters) -> Array:
        """Probabilities of the substates, broadcastable to [class, substate]."""
        return jnp.ones(1)

    def structure(self) -> Self:
        """This model without its prior: hashable, and all that compiled code depends on."""
        return replace(
            self, prior_class=None, prior_diagonal=None, prior_off_diagonal=None, worker_priors=None
        )

    def bind(self, labels: Labels, history: NDArray[np.float64] | None = None) -> Prior:
        classes = priors.class_concentration(self.prior_class, labels.classes)
        shared = priors.confusion_concentration(
            self.prior_diagonal, self.prior_off_diagonal, labels.n_classes
        )
        confusion = priors.by_worker(shared, self.worker_priors or {}, labels)
        smallest = min(confusion.min(), 1 if self.uniform_classes else classes.min())
        arrays: tuple[Any, ...] = classes, confusion, np.float64(smallest >= 1), history
        return Prior(arrays[0], arrays[1], arrays[2], arrays[3], n_workers=labels.n_workers)

    def concentrations(self, prior: Prior) -> Parameters:
        return ({} if self.uniform_classes else {"class_prior": prior.classes}) | self.blocks(prior)

    def tables(self, parameters: Parameters) -> Tables:
        shares = parameters["class_prior"]
        state = shares[:, None] * self.substate_shares(parameters)
        return Tables(state, self.answers(parameters, len(shares)))

    def summarise(self, parameters: Parameters) -> Parameters:
        """The parameters, with the confusion matrices and accuracies that they imply."""
        shares = parameters["class_prior"]
        answers = self.answers(parameters, len(shares))
        confusion = (answers * self.substate_shares(parameters)[..., None]).sum(2)
        accuracy = (jnp.diagonal(confusion, axis1=1, axis2=2) * shares).sum(1)
        return parameters | {"confusion": confusion, "accuracy": accuracy}

    def prior_mean(self, prior: Prior) -> Parameters:
        means = {name: normalise(block) for name, block in self.concentrations(prior).items()}
        return self.with_classes(means, prior)

    def maximise(
        self, counts: Tables, parameters: Parameters, prior: Prior
    ) -> tuple[Parameters, Array]:
        """The M-step: new parameters, and their log prior without constants."""
        # Shifted first: a count of 1e-20 would not survive adding 1 and taking it away again.
        extra = {
            name: block - prior.mode_shift for name, block in self.concentrations(prior).items()
        }
        totals = self.add_counts(extra, counts, parameters, jnp.multiply)
        modes = {name: normalise(jnp.maximum(block, 0)) for name, block in totals.items()}
        log_prior = sum((extra[name] * safe_log(modes[name])).sum() for name in modes)
        return self.with_classes(modes, prior), jnp.asarray(log_prior)

    def resample(
        self, key: Array, counts: Tables, parameters: Parameters, prior: Prior
    ) -> Parameters:
        """The Gibbs step: a draw of the parameters given the items' states."""

        def split(total: Array, probability: Array) -> Array:
            whole = jnp.floor(total)  # Only carried-over history is fractional.
            drawn = jax.random.binomial(jax_key(subkey(key, 1)), whole, probability)
            return drawn + (total - whole) * probability

        posterior = self.add_counts(self.concentrations(prior), counts, parameters, split)
        return self.with_classes(dirichlets(subkey(key, 0), posterior), prior)

    def sample_sites(self, prior: Prior, draw: "Draw") -> Parameters:
        """The prior as a generative story, for NumPyro or for the simulator."""
        blocks = self.concentrations(prior).items()
        return self.with_classes(
            {name: draw.dirichlet(name, block) for name, block in blocks}, prior
        )

    def add_counts(
        self, blocks: Parameters, counts: Tables, parameters: Parameters, split: Split
    ) -> Parameters:
        tallies = {"class_prior": counts.state.sum(1)} | self.tally(counts, parameters, split)
        return {name: block + tallies[name] for name, block in blocks.items()}

    def with_classes(self, parameters: Parameters, prior: Prior) -> Parameters:
        if not self.uniform_classes:
            return parameters
        return parameters | {"class_prior": jnp.full(prior.n_classes, 1 / prior.n_classes)}


class Draw(ABC):
    """A source of named random values."""

    @abstractmethod
    def dirichlet(self, name: str, concentration: Array) -> Array: ...

    @abstractmethod
    def gamma(self, name: str, shape: Array, rate: float) -> Array: ...


def normalise(counts: Array) -> Array:
    """Probabilities along the last axis. A row with no counts becomes uniform."""
    total = across_last(jnp.add, counts)[..., None]
    return jnp.where(total > 0, counts / total, 1 / counts.shape[-1])


def per_worker(prior: Prior) -> Array:
    return jnp.broadcast_to(prior.confusion, (prior.n_workers, *prior.confusion.shape[1:]))


def right_and_wrong(matrices: Array) -> Array:
    """From [..., class, label] to [..., class, 2]: the diagonal, and the rest of each row."""
    wrong = (matrices * (1 - jnp.eye(matrices.shape[-1]))).sum(-1)
    return jnp.stack([jnp.diagonal(matrices, axis1=-2, axis2=-1), wrong], axis=-1)


def even_errors(skill: Array, n_classes: int) -> Array:
    """From [worker, class or 1, 2] to an answer table whose wrong answers are equally likely."""
    right, wrong = skill[..., :1], skill[..., 1:] / (n_classes - 1)
    return jnp.where(jnp.eye(n_classes, dtype=bool), right, wrong)[:, :, None]


def with_history(counts: Tables, prior: Prior) -> Tables:
    """The counts, plus earlier fits' answers spread evenly over the substates."""
    if prior.history is None:
        return counts
    return Tables(counts.state, counts.answer + prior.history[:, :, None] / counts.state.shape[1])


def history_log_density(tables: Tables, prior: Prior) -> Array:
    if prior.history is None:
        return jnp.zeros(())
    return (prior.history * safe_log(tables.answer).mean(2)).sum()
