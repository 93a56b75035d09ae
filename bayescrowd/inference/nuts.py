"""NUTS on the enumerated NumPyro model."""

from dataclasses import dataclass
from typing import ClassVar

from bayescrowd.inference.chains import Sampler, Stepper
from bayescrowd.inference.tiled import Task
from bayescrowd.kernel.tiles import Tiles
from bayescrowd.options import probability, whole_number


@dataclass(frozen=True, kw_only=True)
class NUTS(Sampler):
    """Posterior draws by NumPyro's No-U-Turn sampler. Slower than Gibbs, and can mix better.

    chains, warmup, draws: how many chains, and the draws dropped and kept in each.
    target_accept: raise it towards 1 for smaller steps and fewer divergences.
    max_tree_depth: a draw takes at most 2 to this power steps.
    oriented: guard against flipped classes. Turn it off only to study that failure.
    """

    target_accept: float = 0.8
    max_tree_depth: int = 10

    name: ClassVar = "nuts"

    def __post_init__(self) -> None:
        super().__post_init__()
        probability(self.target_accept, "target_accept", example=0.95)
        whole_number(self.max_tree_depth, "max_tree_depth", least=1)

    def stepper(self, task: Task, tiles: Tiles, block: int) -> Stepper:
        # NumPyro takes a second to import, which the other methods need not pay.
        from bayescrowd.inference.nuts_stepper import NutsStepper, Settings

        settings = Settings(self.warmup, self.target_accept, self.max_tree_depth, block)
        return NutsStepper(task, tiles, settings)
