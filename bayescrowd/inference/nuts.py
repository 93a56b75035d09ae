"""NUTS on the enumerated NumPyro program."""

from dataclasses import dataclass, replace
from typing import ClassVar

import jax

from bayescrowd.inference.mcmc import MCMC, Algorithm
from bayescrowd.inference.method import Problem
from bayescrowd.inference.tiled import Target
from bayescrowd.kernel.differentiable import observe
from bayescrowd.models.base import Model
from bayescrowd.models.generative import GenerativeModel
from bayescrowd.options import probability, whole_number
from bayescrowd.runtime.sharding import ShardedLabels


@dataclass(frozen=True, kw_only=True)
class NUTS(MCMC):
    """Posterior draws by NumPyro's No-U-Turn sampler. Slower than Gibbs, and can mix better.

    chains, warmup, draws: how many chains, and the draws dropped and kept in each.
    target_accept: raise it towards 1 for smaller steps and fewer divergences.
    max_tree_depth: a draw takes at most 2 to this power steps.
    oriented: guard against flipped classes. Turn it off only to study that failure.
    """

    target_accept: float = 0.8
    max_tree_depth: int = 10

    name: ClassVar = "nuts"
    uses_gradients: ClassVar = True
    passes_per_draw: ClassVar = 50
    table_copies: ClassVar = 50

    def __post_init__(self) -> None:
        super().__post_init__()
        probability(self.target_accept, "target_accept", example=0.95)
        whole_number(self.max_tree_depth, "max_tree_depth", least=1)

    def can_fit(self, model: Model) -> bool:
        return isinstance(model, GenerativeModel)

    def algorithm(self) -> Algorithm:
        from bayescrowd.inference import nuts_step  # It imports NumPyro, which is slow.

        return Algorithm(nuts_step.init, nuts_step.step)

    def target(self, problem: Problem, labels: ShardedLabels) -> Target:
        tuning = (
            ("num_warmup", self.warmup),
            ("target_accept_prob", self.target_accept),
            ("max_tree_depth", self.max_tree_depth),
        )
        observed = jax.device_put(observe(problem.labels))
        return replace(super().target(problem, labels), observed=observed, tuning=tuning)
