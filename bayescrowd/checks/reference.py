"""A second opinion on any fit: the hierarchical model, on a sample of the items.

It learns its prior from the crowd and gives guessers no weight, so it stands where a fit with a
fixed prior is led astray.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats, softmax
from bayescrowd.data.sample import Sample, sample_items
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import fit_crowd
from bayescrowd.population.rules import rule_votes, rule_weights
from bayescrowd.results.fit import Fit

MOST_CELLS, LEAST_LABELS, MOST_PER_ITEM = 100_000, 2000, 60  # Cells are labels × classes.

Result = TypeVar("Result")


def once_per_fit(work: Callable[[Fit], Result]) -> Callable[[Fit], Result]:
    """For what several checks need."""
    known = WeakKeyDictionary[Fit, Result]()
    return lambda fit: known[fit] if fit in known else known.setdefault(fit, work(fit))


@dataclass(frozen=True)
class Reference:
    sample: Sample
    probabilities: Floats  # [sampled item, class]
    guessers: NDArray[np.bool_]  # [worker]
    rules: NDArray[np.bool_]  # [worker]: the guessers who vote for one class or abstain


@once_per_fit
def reference_for(fit: Fit) -> Reference:
    most, rng = (
        max(MOST_CELLS // fit.labels.n_classes, LEAST_LABELS),
        np.random.default_rng(fit.seed),
    )
    sample = sample_items(fit.labels, rng, most, least_per_item=1, most_per_item=MOST_PER_ITEM)
    workers, present = np.unique(sample.worker), sample.of_present_workers()
    found = fit_crowd(Crowd(present))
    weights = rule_weights(found)
    probabilities = softmax(found.crowd.with_gold(found.log_joint + rule_votes(present, weights)))
    guessers, rules = np.zeros((2, sample.n_workers), bool)
    guessers[workers], rules[workers] = found.population.uninformative, weights[:-1].any(1)
    return Reference(sample, probabilities, guessers, rules)
