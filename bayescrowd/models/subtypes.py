"""Latent groups within each class."""

from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from bayescrowd.arrays import Arrays
from bayescrowd.errors import InputError
from bayescrowd.kernel.tables import Tables
from bayescrowd.models.conjugate import ConjugateModel, Split
from bayescrowd.models.generative import Parameters
from bayescrowd.models.priors import Prior

SHARE_CONCENTRATION = 2.0


@dataclass(frozen=True, kw_only=True)
class Subtypes(ConjugateModel):
    """Each class has several hidden subtypes, and a worker treats each subtype differently.

        subtype_shares[class] ~ Dirichlet(2)
        subtype_confusion[worker, class, subtype] ~ Dirichlet(β[class])

    The subtypes have no fixed order, so only sums over them can be compared between chains.

    Args:
        subtypes: The number of subtypes in each class, which is 2 or more.
    """

    subtypes: int = 2

    name: ClassVar = "subtypes"
    can_learn_prior: ClassVar = True
    dims: ClassVar = {
        "subtype_shares": ("true", "subtype"),
        "subtype_confusion": ("worker", "true", "subtype", "given"),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.subtypes, int) or self.subtypes < 2:
            raise InputError(
                f"subtypes must be a whole number from 2, but is {self.subtypes!r}. "
                "For one group per class, use DawidSkene."
            )

    @property
    def n_substates(self) -> int:
        return self.subtypes

    def comparable(self, draws: Arrays) -> Arrays:
        """Each entry's values over the subtypes, in rising order."""
        axes = {name: 2 + dims.index("subtype") for name, dims in self.dims.items()}
        return draws | {name: np.sort(draws[name], axis) for name, axis in axes.items()}

    def blocks(self, prior: Prior) -> Parameters:
        return {
            "subtype_shares": jnp.full((prior.n_classes, self.subtypes), SHARE_CONCENTRATION),
            "subtype_confusion": jnp.repeat(prior.per_worker[:, :, None], self.subtypes, axis=2),
        }

    def substate_shares(self, parameters: Parameters) -> Array:
        return parameters["subtype_shares"]

    def answers(self, parameters: Parameters, n_classes: int) -> Array:
        return parameters["subtype_confusion"]

    def tally(self, counts: Tables, parameters: Parameters, split: Split) -> Parameters:
        return {"subtype_shares": counts.state, "subtype_confusion": counts.answer}
