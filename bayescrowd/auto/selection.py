"""What auto learns from the labels, before any constant that was chosen against gold applies."""

from dataclasses import dataclass

import numpy as np

from bayescrowd.auto.constants import Constants
from bayescrowd.auto.correlation import MULTIPLES, Correlation, learn_correlation
from bayescrowd.auto.crowd import Crowd, Floats
from bayescrowd.auto.discount import Discount, Evidence, information
from bayescrowd.auto.members import Member, Pool, fit_members, pooled
from bayescrowd.auto.stacking import held_out_fit, stacking_weights

LEAST_MISFIT = 0.2  # Below this, the richer members would get too little weight to matter.
MOST_RICH_CELLS = 2**22  # workers × classes²: past this, their tables take too much memory.


@dataclass(frozen=True)
class Selection:
    crowd: Crowd
    pool: Pool
    members: dict[str, Member]  # the pool comes first
    weights: Floats  # [member]
    correlation: Correlation
    information: Floats  # [worker and then a newcomer]

    def evidence(self) -> Evidence:
        log_joints = [member.log_joint for member in self.members.values()]
        return Evidence.of(self.crowd.labels, log_joints, self.information)

    def discount(self, constants: Constants) -> Discount:
        unmodelled = {"difficulty": constants.difficulty_rho}
        return Discount(
            weights=self.weights,
            shares=np.stack([member.weight.sum(1) for member in self.members.values()]),
            unmodelled=np.array([unmodelled.get(name, 1.0) for name in self.members]),
            rho=constants.typical_rho * MULTIPLES,
            rho_probability=self.correlation.probability,
            spared=constants.spared_prior,
        )


def select(crowd: Crowd, rng: np.random.Generator) -> Selection:
    """Pooled Dawid-Skene where errors are independent, and the stacked members where not."""
    labels = crowd.labels
    everything = np.ones(labels.n_items)
    pool = pooled(crowd, everything)
    correlation = learn_correlation(crowd, pool, rng)
    members: dict[str, Member] = {"pooled": pool}
    weights = np.ones(1)
    affordable = labels.n_workers * labels.n_classes**2 <= MOST_RICH_CELLS
    if affordable and correlation.typical_z > 0 and correlation.misfit >= LEAST_MISFIT:
        members = fit_members(crowd, everything, pool)
        weights = correlation.misfit * stacking_weights(held_out_fit(crowd, rng))
        weights[0] += correlation.probability[0]
    nats = information(pool.weight[:, 0], pool.answers()[:, :, 0])
    return Selection(crowd, pool, members, weights, correlation, nats)
