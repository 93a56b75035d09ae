"""Workers who either know or guess."""

from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from bayescrowd.kernel.tables import Tables
from bayescrowd.models.conjugate import ConjugateModel, Split, right_and_wrong
from bayescrowd.models.generative import Parameters
from bayescrowd.models.priors import Prior

HABIT_CONCENTRATION = 2.0


@dataclass(frozen=True, kw_only=True)
class Spammer(ConjugateModel):
    """On each item a worker either knows the class or guesses from a habit, as in MACE.

        knows[worker] ~ Beta(diagonal, (K - 1) × off_diagonal)
        habit[worker] ~ Dirichlet(2)
        P(label | class) = knows × [label = class] + (1 - knows) × habit[label]

    A habit is a distribution over the labels that does not depend on the item.
    """

    name: ClassVar = "spammer"
    dims: ClassVar = {"knows": ("worker", "outcome"), "habit": ("worker", "given")}

    def blocks(self, prior: Prior) -> Parameters:
        return {
            "knows": right_and_wrong(prior.per_worker).mean(1),
            "habit": jnp.full((prior.n_workers, prior.n_classes), HABIT_CONCENTRATION),
        }

    def answers(self, parameters: Parameters, n_classes: int) -> Array:
        knows, guess = _knowing_and_guessing(parameters)
        return (knows[:, None] * jnp.eye(n_classes) + guess[:, None])[:, :, None]

    def tally(self, counts: Tables, parameters: Parameters, split: Split) -> Parameters:
        knows, guess = _knowing_and_guessing(parameters)
        answers = counts.answer[:, :, 0]
        known = split(jnp.diagonal(answers, axis1=1, axis2=2), knows / (knows + guess))
        guessed = jnp.maximum(answers.sum(1) - known, 0)
        return {"knows": jnp.stack([known.sum(1), guessed.sum(1)], axis=1), "habit": guessed}


def _knowing_and_guessing(parameters: Parameters) -> tuple[Array, Array]:
    knows = parameters["knows"]
    return knows[:, :1], knows[:, 1:] * parameters["habit"]
