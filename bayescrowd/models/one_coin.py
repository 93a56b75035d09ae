"""One accuracy for each worker."""

from dataclasses import dataclass
from typing import ClassVar

from jax import Array

from bayescrowd.kernel.tables import Tables
from bayescrowd.models.conjugate import ConjugateModel, Split, even_errors, right_and_wrong
from bayescrowd.models.generative import Parameters
from bayescrowd.models.priors import Prior


@dataclass(frozen=True, kw_only=True)
class OneCoin(ConjugateModel):
    """A worker is right with one probability whatever the class, and errors are spread evenly.

        skill[worker] ~ Beta(diagonal, (K - 1) × off_diagonal)

    Each wrong answer has the probability (1 - skill) / (K - 1).
    """

    name: ClassVar = "one-coin"
    can_learn_prior: ClassVar = True
    dims: ClassVar = {"skill": ("worker", "outcome")}

    def blocks(self, prior: Prior) -> Parameters:
        return {"skill": right_and_wrong(prior.per_worker).mean(1)}

    def answers(self, parameters: Parameters, n_classes: int) -> Array:
        return even_errors(parameters["skill"][:, None], n_classes)

    def tally(self, counts: Tables, parameters: Parameters, split: Split) -> Parameters:
        return {"skill": right_and_wrong(counts.answer[:, :, 0]).sum(1)}
