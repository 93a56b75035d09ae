"""The models that auto blends."""

import numpy as np

from bayescrowd.auto.members.base import Member
from bayescrowd.auto.members.clustered import Clustered
from bayescrowd.auto.members.easy_hard import EasyHard
from bayescrowd.auto.members.hierarchical import Hierarchical
from bayescrowd.auto.members.random_effect import RandomEffect


def all_members(base: Hierarchical) -> list[Member]:
    """In the order in which a saved fit holds them. The last one models the items' difficulty."""
    # From pairs of labels, a random effect cannot be told from the class itself.
    is_identified = base.crowd.n_classes == 2 and np.median(base.crowd.labels.per_item()) >= 3
    difficulty = RandomEffect if is_identified else EasyHard
    return [base, Clustered(base), difficulty(base)]
