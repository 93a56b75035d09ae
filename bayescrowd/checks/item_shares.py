"""The class shares of the items that a check looks at, which may not be those of all the items.

Workers who label only one group agree as often as that group's shares imply.
"""

import numpy as np

from bayescrowd.arrays import TINY, Floats
from bayescrowd.results.fit import Fit
from bayescrowd.results.pointwise import mean_item_shares
from bayescrowd.results.tables import mean


def share_ratios(fit: Fit) -> Floats | None:
    """Each item's prior over the class shares, as [item, class]. None if all have the same."""
    shares = mean_item_shares(fit.estimate, fit.labels)
    return None if shares is None else shares / (mean(fit.estimate.draws["class_prior"]) + TINY)


def reweighted(state: Floats, ratios: Floats | None) -> Floats:
    """A draw's [class, substate] table, for items with these [..., class] ratios, or their sums."""
    if ratios is None:
        return state
    scaled = state * ratios[..., None]
    return scaled / np.maximum(scaled.sum((-2, -1), keepdims=True), TINY)
