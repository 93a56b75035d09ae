"""Would a prior learned from the crowd give another answer than the fit's own?"""

import numpy as np
from scipy.special import logit

from bayescrowd.checks.identification import as_share, has_own_priors, share_log_odds
from bayescrowd.checks.reference import Reference
from bayescrowd.results.fit import Fit
from bayescrowd.text import quoted

LEAST_SHIFT = 0.3  # in the log odds of a class share
LEAST_LOSS = 0.08  # in the share of the labels that are right
LEAST_SHIFTED_ITEMS, LEAST_LOST_ITEMS = 10, 2
REMEDY = "Use --model auto, which learns it, or give some --gold."


def prior_warning(fit: Fit, reference: Reference) -> str | None:
    if fit.model.discounts_shared_errors or fit.model.uniform_classes or has_own_priors(fit):
        return None
    if fit.model.has_item_effect:  # It differs from the reference by design.
        return None
    own, other = fit.estimate.item_probabilities[reference.sample.codes], reference.probabilities
    loss = other.max(1) - other[np.arange(len(own)), own.argmax(1)]
    if loss.mean() > LEAST_LOSS and loss.sum() > LEAST_LOST_ITEMS:
        changed = np.mean(own.argmax(1) != other.argmax(1))
        return (
            f"The labels depend on the model and its prior: {changed:.0%} of them change under a "
            f"prior learned from the crowd. {REMEDY}"
        )
    shares, low, high = share_log_odds(fit)
    own, other = own.sum(0) + 1, other.sum(0) + 1
    shift = logit(other / other.sum()) - logit(own / own.sum())
    is_far = (np.abs(shift) > LEAST_SHIFT) & (np.abs(other - own) > LEAST_SHIFTED_ITEMS)
    is_far &= (shares + shift < low) | (shares + shift > high)
    if not is_far.any():
        return None
    k = np.abs(shift * is_far).argmax()
    return (
        f"The share of the class {quoted(fit.labels.classes[k])} depends on the model and its "
        f"prior: it is {as_share(shares[k])} here, and {as_share(shares[k] + shift[k])} under a "
        f"prior learned from the crowd. {REMEDY}"
    )
