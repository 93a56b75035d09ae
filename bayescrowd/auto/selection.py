"""What auto learns from the labels. None of it depends on the `constants`."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayescrowd.arrays import Floats
from bayescrowd.auto.correlation import MULTIPLES, Correlation, learn_correlation
from bayescrowd.auto.discount import Discount, Evidence, information
from bayescrowd.auto.members import Hierarchical, Member, all_members
from bayescrowd.auto.stacking import held_out_fit, stacking_weights
from bayescrowd.data.labels import of_items, without_gold
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.rules import rule_weights

LEAST_MISFIT = 0.2  # Below this, the richer members would get too little weight to matter.
MOST_RICH_CELLS = 2**22  # workers × classes²: past this, their tables take too much memory.
SAMPLE_LABELS = 250_000  # From more labels, ρ and the weights are learned on a sample of the items.
MOST_LAST_CHANGE = 0.005  # in `Member.last_change`, for the members to count as converged
MOST_ROUNDS = 3


@dataclass(frozen=True)
class Constants:
    """Chosen against gold, and again by `benchmarks/auto_constants.py` with each set left out."""

    typical_rho: float = 0.5  # the middle of ρ's prior, where errors are shared at all
    clustered_rho: float = 0.6  # the part of ρ that the clustered member leaves unmodelled
    difficulty_rho: float = 0.2  # the same, for the member that models difficulty
    drift: float = 0.07  # in log odds: how far a worker's doubtful items may all lean one way
    class_drift: float = 0.5  # in log odds: how far all doubtful items may lean to one class


@dataclass(frozen=True)
class Selection:
    base: Hierarchical
    members: list[Member]  # the base comes first
    weights: Floats  # [member]
    correlation: Correlation
    information: Floats  # [worker and then a newcomer]
    rules: Floats  # see `rule_weights`
    sampled_labels: int | None = None  # if ρ and the weights come from a sample
    constants: Constants = field(default_factory=Constants)

    @cached_property
    def evidence(self) -> Evidence:
        log_joints, base = [member.log_joint for member in self.members], self.base
        return Evidence.of(base.crowd.labels, log_joints, self.information, self.rules, base.known)

    @cached_property
    def discount(self) -> Discount:
        unmodelled = np.ones(len(self.members))
        unmodelled[1:2], unmodelled[2:] = (
            self.constants.clustered_rho,
            self.constants.difficulty_rho,
        )
        return Discount(
            weights=self.weights,
            shares=np.stack([member.state.sum(1) for member in self.members]),
            unmodelled=np.outer(unmodelled, self.members[-1].sharing()),
            rho=self.constants.typical_rho * MULTIPLES,
            rho_probability=self.correlation.probability,
            offset=np.zeros(0),
        ).calibrated(self.evidence)


def select(crowd: Crowd, rng: np.random.Generator) -> Selection:
    """The hierarchical member where errors are independent, and all three, stacked, where not."""
    base = Hierarchical(crowd)
    sample = _sample(crowd, rng)
    correlation = learn_correlation(base if sample is crowd else Hierarchical(sample), rng)
    members: list[Member] = [base]
    weights = np.ones(1)
    affordable = crowd.labels.n_workers * crowd.n_classes**2 <= MOST_RICH_CELLS
    if affordable and correlation.typical_z > 0 and correlation.misfit >= LEAST_MISFIT:
        members = all_members(base)
        weights = correlation.misfit * stacking_weights(held_out_fit(sample, rng))
        weights[0] += correlation.probability[0]
    for _ in range(MOST_ROUNDS - 1):
        if last_change(members, weights) > MOST_LAST_CHANGE:
            for member in members:
                member.resume()
    size = None if sample is crowd else sample.labels.n_labels
    nats, rules = _information(base), rule_weights(base.fit)
    return Selection(base, members, weights, correlation, nats, rules, size)


def last_change(members: list[Member], weights: Floats) -> float:
    return float(weights @ [member.last_change for member in members])


def _sample(crowd: Crowd, rng: np.random.Generator) -> Crowd:
    labels = crowd.labels
    if labels.n_labels <= SAMPLE_LABELS:
        return crowd
    size = -(-labels.n_items * SAMPLE_LABELS // labels.n_labels)
    items = np.sort(rng.choice(labels.n_items, size, replace=False))
    return Crowd(of_items(labels, items), crowd.history, crowd.report)


def refit_under(discount: Discount, crowd: Crowd) -> Floats:
    """Class probabilities from other labels, with the weights and the discount held as they are.

    Gold teaches the members about workers, but does not give its own item's class away.
    """
    base = Hierarchical(crowd)
    members = all_members(base) if len(discount.weights) > 1 else [base]
    log_joints = [member.log_joint for member in members]
    evidence = Evidence.of(
        without_gold(crowd.labels),
        log_joints,
        _information(base),
        rule_weights(base.fit),
        base.known,
    )
    return discount.calibrated(evidence).probabilities(evidence)


def _information(base: Hierarchical) -> Floats:
    return information(base.state[:, 0], base.tables().answer[:, :, 0])
