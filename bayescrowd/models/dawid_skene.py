"""A free confusion matrix for each worker."""

from dataclasses import dataclass
from typing import ClassVar

from jax import Array

from bayescrowd.kernel.tables import Tables
from bayescrowd.models.conjugate import ConjugateModel, Split
from bayescrowd.models.generative import Parameters
from bayescrowd.models.priors import Prior


@dataclass(frozen=True, kw_only=True)
class DawidSkene(ConjugateModel):
    """Each worker has a confusion matrix: a distribution of answers for each true class.

        class_prior ~ Dirichlet(α)
        confusion[worker, class] ~ Dirichlet(β[class])
        label | class ~ Categorical(confusion[worker, class])

    It takes an item's labels to be independent given its class, and their consensus for the truth.
    With no prior given, it learns β from the crowd (empirical Bayes), and gives
    likely guessers equal rows.
    """

    name: ClassVar[str] = "dawid-skene"
    can_learn_prior: ClassVar = True

    @property
    def has_free_rows(self) -> bool:
        return type(self) is DawidSkene  # A subclass may have changed the model.

    def blocks(self, prior: Prior) -> Parameters:
        return {"confusion": prior.per_worker}

    def answers(self, parameters: Parameters, n_classes: int) -> Array:
        return parameters["confusion"][:, :, None]

    def tally(self, counts: Tables, parameters: Parameters, split: Split) -> Parameters:
        return {"confusion": counts.answer[:, :, 0]}
