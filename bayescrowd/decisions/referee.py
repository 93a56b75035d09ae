"""Auto as the judge of a plan, whichever model was fitted.

A model that takes errors to be independent is sure of labels that are wrong, and would find that
a few labels per item agree with its own mistakes. This is the one file here that knows how auto
works.
"""

from dataclasses import dataclass

import numpy as np

from bayescrowd.auto.blend import Blend
from bayescrowd.auto.constants import Constants
from bayescrowd.auto.crowd import Crowd
from bayescrowd.auto.discount import Discount, Evidence, information
from bayescrowd.auto.members import RICHER, pooled
from bayescrowd.auto.selection import select
from bayescrowd.data.labels import Labels, without_gold
from bayescrowd.results.fit import Fit
from bayescrowd.results.tables import Floats


@dataclass(frozen=True)
class Referee:
    probabilities: Floats  # [item, class]
    misfit: float  # the probability that workers share errors
    members: tuple[str, ...]
    discount: Discount

    @classmethod
    def of(cls, labels: Labels, history: Floats | None, rng: np.random.Generator) -> "Referee":
        selection = select(Crowd(labels, history), rng)
        discount = selection.discount(Constants())
        probabilities = discount.probabilities(selection.evidence())
        return cls(probabilities, selection.correlation.misfit, tuple(selection.members), discount)

    @classmethod
    def within(cls, fit: Fit) -> "Referee":
        """The referee that an auto fit already holds."""
        estimate = fit.estimate
        misfit, members = estimate.facts["shared_errors_probability"], estimate.facts["members"]
        discount = Blend.from_arrays(estimate.extras).discount
        return cls(estimate.item_probabilities, misfit, tuple(members), discount)

    def refit(self, labels: Labels, history: Floats | None) -> Floats:
        """Class probabilities from these labels alone, with the same blend and discount.

        Gold teaches the fit about workers, but does not give its own item's class away.
        """
        crowd, everything = Crowd(labels, history), np.ones(labels.n_items)
        pool = pooled(crowd, everything)
        members = [pool, *(RICHER[name](crowd, everything, pool) for name in self.members[1:])]
        nats = information(pool.weight[:, 0], pool.answers()[:, :, 0])
        log_joints = [member.log_joint for member in members]
        return self.discount.probabilities(Evidence.of(without_gold(labels), log_joints, nats))
