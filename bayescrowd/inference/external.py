"""The method of a fit whose draws the user made with NumPyro."""

from dataclasses import dataclass
from typing import ClassVar

from bayescrowd.inference.method import Method, Problem
from bayescrowd.models.base import Model
from bayescrowd.models.estimate import Estimate
from bayescrowd.runtime.run import Run


@dataclass(frozen=True, kw_only=True)
class External(Method):
    """own_priors: the sites whose prior is not the model's; None if only the draws were given."""

    own_priors: list[str] | None = None

    name: ClassVar = "numpyro"

    @property
    def uses_model_prior(self) -> bool:
        return self.own_priors == []

    @property
    def brings_knowledge(self) -> bool:
        return bool(set(self.own_priors or ()) - {"class_prior"})

    def can_fit(self, model: Model) -> bool:
        return False

    def run(self, problem: Problem, run: Run) -> Estimate:
        raise NotImplementedError("Only the user's own program can make these draws again.")
