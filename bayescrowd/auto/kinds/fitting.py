"""From auto's usual fit and the workers' kinds to a set of scenarios."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescrowd.arrays import Floats, normalise
from bayescrowd.auto.kinds.crossing import errors_cross
from bayescrowd.auto.kinds.em import KindsEM
from bayescrowd.auto.kinds.likelihood import Parameters
from bayescrowd.auto.kinds.priors import random_counts
from bayescrowd.auto.kinds.sharing import Sharing, learn_sharing
from bayescrowd.auto.members import Hierarchical
from bayescrowd.auto.selection import Selection
from bayescrowd.population.rules import rule_votes

FEWEST_SCENARIOS, MOST_SCENARIOS, SCENARIO_CELLS = 24, 200, 2**18
MOST_TABLE_CELLS = 2**20  # workers × classes²: every scenario holds such a table.


@dataclass(frozen=True)
class KindsFit:
    em: KindsEM
    sharing: Sharing
    scenarios: Parameters
    last_change: float  # as for a member, averaged over the scenarios

    def ungrouped(self) -> Parameters:
        """The scenarios, with the class shares of all the items together."""
        shares, groups = self.scenarios.shares, self.em.likelihood.groups[self.em.pattern]
        weights = normalise(np.bincount(groups, minlength=shares.shape[2]).astype(float))
        return self.scenarios._replace(shares=shares @ weights[:, None])

    @cached_property
    def probabilities(self) -> Floats:
        """As [item, class], averaged over the scenarios."""
        total = np.zeros((self.em.crowd.n_classes, len(self.em.sizes)))
        for number in np.c_[: len(self.scenarios.shares)]:
            total += self.em.likelihood.posterior(self.scenarios.take(number)).q[0]
        return normalise(total.T)[self.em.pattern]


def why_unused(base: Hierarchical) -> str | None:
    """Why the kinds that were given cannot change the fit."""
    labels = base.crowd.labels
    if labels.kinds is None:
        return None
    kind = labels.kinds.codes[labels.worker]
    if np.ptp(kind) == 0:
        return "there is only one"
    if len(np.unique(labels.item.astype(np.int64) * len(labels.kinds.ids) + kind)) == len(kind):
        return "no item has two labels from one kind"
    if labels.n_workers * labels.n_classes**2 > MOST_TABLE_CELLS:
        return f"workers × classes² is above {MOST_TABLE_CELLS:,}"
    if errors_cross(base, labels.kinds.codes):
        return "errors are shared between kinds about as much as within them"
    return None


def fit_kinds(selection: Selection, rng: np.random.Generator) -> KindsFit | None:
    labels = selection.base.crowd.labels
    if labels.kinds is None or why_unused(selection.base):
        return None
    evidence = rule_votes(labels, selection.rules)
    if labels.evidence is not None:
        evidence = evidence + labels.evidence
    em = KindsEM(selection.base, labels.kinds.codes, evidence)
    sharing = learn_sharing(em, rng)
    size = int(np.clip(SCENARIO_CELLS // em.cells, FEWEST_SCENARIOS, MOST_SCENARIOS))
    chosen = np.searchsorted(sharing.probability.cumsum(), (np.arange(size) + 0.5) / size)
    counts = random_counts(em, sharing.shares_errors[rng.permutation(chosen)], rng)
    return KindsFit(em, sharing, *em.fit(counts))
