"""Items that differ in how hard they are."""

from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from bayescrowd.kernel.tables import Tables
from bayescrowd.models.conjugate import ConjugateModel, Split
from bayescrowd.models.generative import Parameters
from bayescrowd.models.priors import Prior

# For easy, hard and very hard items: how often the item overrides a worker's own skill, and the
# concentration on the share of such items.
PULL = (0.0, 0.5, 0.9)
LEVEL_CONCENTRATION = (6.0, 2.0, 1.0)
LURE_CONCENTRATION = 2.0


@dataclass(frozen=True, kw_only=True)
class Difficulty(ConjugateModel):
    """A hard item pulls every worker towards the same answers, so errors on it are correlated.

        level_shares ~ Dirichlet(6, 2, 1), for levels with pull 0, 0.5 and 0.9
        easy_confusion[worker, class] ~ Dirichlet(β[class])
        lure[class] ~ Dirichlet(2)
        P(label | class, level) = (1 - pull[level]) × easy_confusion + pull[level] × lure

    Each item has one of the three levels of difficulty, which is hidden like its class.
    """

    name: ClassVar = "difficulty"
    can_learn_prior: ClassVar = True
    dims: ClassVar = {
        "level_shares": ("level",),
        "easy_confusion": ("worker", "true", "given"),
        "lure": ("true", "given"),
    }

    @property
    def n_substates(self) -> int:
        return len(PULL)

    def blocks(self, prior: Prior) -> Parameters:
        return {
            "level_shares": jnp.array(LEVEL_CONCENTRATION),
            "easy_confusion": prior.per_worker,
            "lure": jnp.full((prior.n_classes, prior.n_classes), LURE_CONCENTRATION),
        }

    def substate_shares(self, parameters: Parameters) -> Array:
        return parameters["level_shares"]

    def answers(self, parameters: Parameters, n_classes: int) -> Array:
        own, lured = _own_and_lured(parameters)
        return own + lured

    def tally(self, counts: Tables, parameters: Parameters, split: Split) -> Parameters:
        own, lured = (part[..., 1:, :] for part in _own_and_lured(parameters))
        pulled = split(counts.answer[:, :, 1:], lured / (own + lured)).sum(2)
        return {
            "level_shares": counts.state.sum(0),
            "easy_confusion": jnp.maximum(counts.answer.sum(2) - pulled, 0),
            "lure": pulled.sum(0),
        }


def _own_and_lured(parameters: Parameters) -> tuple[Array, Array]:
    pull = jnp.array(PULL)[:, None]
    return (1 - pull) * parameters["easy_confusion"][:, :, None], pull * parameters["lure"][:, None]
