"""The models that auto blends."""

from bayescrowd.auto.members.base import Member
from bayescrowd.auto.members.clustered import Clustered
from bayescrowd.auto.members.easy_hard import EasyHard
from bayescrowd.auto.members.hierarchical import Hierarchical
from bayescrowd.auto.members.random_effect import RandomEffect


def all_members(base: Hierarchical) -> list[Member]:
    """In the order in which a saved fit holds them. The last one models the items' difficulty."""
    difficulty = RandomEffect if base.crowd.n_classes == 2 else EasyHard
    return [base, Clustered(base), difficulty(base)]
