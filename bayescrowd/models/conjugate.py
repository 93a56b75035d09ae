"""A model whose priors are all Dirichlet, so that it has a closed-form M-step, and Gibbs works.

Its parameters are named blocks, each an array of probability vectors. It says how the blocks make
the kernel's tables (`answers`), and how the kernel's counts fall on the blocks (`tally`).
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from bayescrowd.kernel.tables import Tables, across_last, safe_log
from bayescrowd.kernel.variates import dirichlets, jax_key, subkey
from bayescrowd.models.generative import GenerativeModel, Parameters, equal_shares
from bayescrowd.models.priors import Prior

# Divides counts between two causes, given the first one's probability: in expectation for EM,
# at random for Gibbs.
Split = Callable[[Array, Array], Array]


@dataclass(frozen=True, kw_only=True)
class ConjugateModel(GenerativeModel):
    has_gibbs_step: ClassVar = True

    @abstractmethod
    def blocks(self, prior: Prior) -> Parameters:
        """The concentration of each block but the class shares."""

    @abstractmethod
    def tally(self, counts: Tables, parameters: Parameters, split: Split) -> Parameters:
        """The counts that fall on each of `blocks`."""

    def sample_parameters(self, prior: Prior) -> Parameters:
        from bayescrowd.models import sites

        return self.sample_class_prior(prior) | {
            name: sites.dirichlet(name, block) for name, block in self.blocks(prior).items()
        }

    def m_step(
        self, counts: Tables, parameters: Parameters, prior: Prior
    ) -> tuple[Parameters, Array]:
        """The mode given the expected counts, and its log prior without constants."""
        # Shifted first: a count of 1e-20 would not survive adding 1 and taking it away again.
        extra = jax.tree.map(lambda block: block - prior.mode_shift, self._concentrations(prior))
        totals = self._add_counts(extra, counts, parameters, jnp.multiply)
        modes = {name: normalise(jnp.maximum(block, 0)) for name, block in totals.items()}
        log_prior = sum((extra[name] * safe_log(modes[name])).sum() for name in modes)
        return self._with_fixed(modes, prior), jnp.asarray(log_prior)

    def share_mode(self, counts: Tables, prior: Prior) -> tuple[Parameters, Array]:
        """The class shares' part of an M-step in log-odds coordinates, for a model's own."""
        if self.uniform_classes:
            return equal_shares(prior), jnp.zeros(())
        shares = normalise(counts.state.sum(1) + prior.classes)
        return {"class_prior": shares}, (prior.classes * jnp.log(shares)).sum()

    def gibbs_step(
        self, key: Array, counts: Tables, parameters: Parameters, prior: Prior
    ) -> Parameters:
        def split(total: Array, probability: Array) -> Array:
            whole = jnp.floor(total)  # Only carried-over history is fractional.
            drawn = jax.random.binomial(jax_key(subkey(key, 1)), whole, probability)
            return drawn + (total - whole) * probability

        posterior = self._add_counts(self._concentrations(prior), counts, parameters, split)
        return self._with_fixed(dirichlets(subkey(key, 0), posterior), prior)

    def conditionals(self, counts: Tables, parameters: Parameters, prior: Prior) -> Parameters:
        return self._add_counts(self._concentrations(prior), counts, parameters, jnp.multiply)

    def prior_centre(self, prior: Prior) -> Parameters:
        means = {name: normalise(block) for name, block in self._concentrations(prior).items()}
        return self._with_fixed(means, prior)

    def _concentrations(self, prior: Prior) -> Parameters:
        return ({} if self.uniform_classes else {"class_prior": prior.classes}) | self.blocks(prior)

    def _add_counts(
        self, blocks: Parameters, counts: Tables, parameters: Parameters, split: Split
    ) -> Parameters:
        tallies = {"class_prior": counts.state.sum(1)} | self.tally(counts, parameters, split)
        return {name: block + tallies[name] for name, block in blocks.items()}

    def _with_fixed(self, parameters: Parameters, prior: Prior) -> Parameters:
        return parameters | equal_shares(prior) if self.uniform_classes else parameters


def normalise(counts: Array) -> Array:
    """Probabilities along the last axis. A row with no counts becomes uniform."""
    total = across_last(jnp.add, counts)[..., None]
    return jnp.where(total > 0, counts / total, 1 / counts.shape[-1])


def right_and_wrong(matrices: Array) -> Array:
    """From [..., class, label] to [..., class, 2]: the diagonal, and the rest of each row."""
    wrong = matrices.sum(-1, where=~jnp.eye(matrices.shape[-1], dtype=bool))
    return jnp.stack([jnp.diagonal(matrices, axis1=-2, axis2=-1), wrong], axis=-1)


def even_errors(skill: Array, n_classes: int) -> Array:
    """From [worker, class or 1, 2] to an answer table whose wrong answers are equally likely."""
    right, wrong = skill[..., :1], skill[..., 1:] / (n_classes - 1)
    return jnp.where(jnp.eye(n_classes, dtype=bool), right, wrong)[:, :, None]


def with_history(counts: Tables, prior: Prior) -> Tables:
    """The counts, plus earlier fits' answers spread evenly over the substates."""
    if prior.history is None:
        return counts
    return Tables(counts.state, counts.answer + prior.history[:, :, None] / counts.answer.shape[2])
