"""Which class is which, by gold that is a random sample of the items."""

import numpy as np
from scipy.special import betainc

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.kernel.sparse import incidence

FALSE_ALARM = 0.01


def order_by_gold(q: Floats, gold: Integers) -> Integers | None:
    """For each class, the column of `q` that the gold shows it to be. None if all are in place.

    Each exchange of names must mend clearly more gold items than it spoils, by a Beta posterior.
    That counts items, since the labels of one item may all be wrong together.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse.csgraph import connected_components

    known, size = gold != NO_GOLD, q.shape[1]
    agreement = incidence(gold[known], size) @ q[known]
    names, order = linear_sum_assignment(agreement, maximize=True)
    _, cycle = connected_components(incidence(order, size))
    mended, spoilt = (np.bincount(cycle, agreement[names, each]) for each in (order, names))
    # Each further class in a cycle was chosen from all the others.
    level = FALSE_ALARM * (size - 1.0) ** (1 - np.bincount(cycle))
    order = np.where((betainc(mended + 1, spoilt + 1, 0.5) < level)[cycle], order, names)
    return None if (order == names).all() else order
