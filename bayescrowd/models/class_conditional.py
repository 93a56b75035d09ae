"""One accuracy for each worker and class."""

from dataclasses import dataclass
from typing import ClassVar

from jax import Array

from bayescrowd.kernel.tables import Tables
from bayescrowd.models.conjugate import ConjugateModel, Split, even_errors, right_and_wrong
from bayescrowd.models.generative import Parameters
from bayescrowd.models.priors import Prior


@dataclass(frozen=True, kw_only=True)
class ClassConditional(ConjugateModel):
    """A worker's accuracy depends on the true class, and errors are spread evenly.

        skill[worker, class] ~ Beta(diagonal, (K - 1) × off_diagonal)

    With two classes, the two skills are the worker's sensitivity and specificity.
    """

    name: ClassVar = "class-conditional"
    can_learn_prior: ClassVar = True
    dims: ClassVar = {"skill": ("worker", "true", "outcome")}

    def blocks(self, prior: Prior) -> Parameters:
        return {"skill": right_and_wrong(prior.per_worker)}

    def answers(self, parameters: Parameters, n_classes: int) -> Array:
        return even_errors(parameters["skill"], n_classes)

    def tally(self, counts: Tables, parameters: Parameters, split: Split) -> Parameters:
        return {"skill": right_and_wrong(counts.answer[:, :, 0])}
