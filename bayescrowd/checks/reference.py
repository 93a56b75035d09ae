"""A second opinion on any fit: auto's hierarchical member, on a sample of the items.

It learns its prior from the crowd and gives guessers no weight, so it stands where a fit with a
fixed prior is led astray.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats, softmax
from bayescrowd.auto.crowd import Crowd
from bayescrowd.auto.members import Hierarchical
from bayescrowd.auto.rules import rule_votes, rule_weights
from bayescrowd.checks.sample import Sample, sample_items
from bayescrowd.results.fit import Fit

MOST_CELLS, LEAST_LABELS, MOST_PER_ITEM = 100_000, 2000, 60  # Cells are labels × classes.


@dataclass(frozen=True)
class Reference:
    sample: Sample
    probabilities: Floats  # [sampled item, class]
    guessers: NDArray[np.bool_]  # [worker]
    rules: NDArray[np.bool_]  # [worker]: the guessers who vote for one class or abstain

    @classmethod
    def of(cls, fit: Fit) -> "Reference":
        most, rng = (
            max(MOST_CELLS // fit.labels.n_classes, LEAST_LABELS),
            np.random.default_rng(fit.seed),
        )
        sample = sample_items(fit.labels, rng, most, least_per_item=1, most_per_item=MOST_PER_ITEM)
        workers, worker = np.unique(sample.worker, return_inverse=True)
        present = replace(
            sample,
            worker=worker.astype(np.int32),
            worker_ids=sample.worker_ids[workers],
            kinds=None,
        )
        member = Hierarchical(Crowd(present))
        weights = rule_weights(member)
        probabilities = softmax(
            member.crowd.with_gold(member.log_joint + rule_votes(present, weights))
        )
        guessers, rules = np.zeros((2, sample.n_workers), bool)
        guessers[workers], rules[workers] = member.population.uninformative, weights[:-1].any(1)
        return cls(sample, probabilities, guessers, rules)
