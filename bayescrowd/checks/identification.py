"""Where the labels cannot tell what is asked, however the fit is made."""

import numpy as np
from scipy.special import expit, logit

from bayescrowd.arrays import Floats, Integers
from bayescrowd.checks.reference import Reference
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.results.fit import Fit
from bayescrowd.results.tables import interval
from bayescrowd.text import listed, quoted

ENOUGH_GOLD, MOST_CLASSES = 20, 10
MANY_PER_ITEM = 10  # So many labels tell an item's class, whatever the prior.
# Shares are compared in log odds.
STEPS, ITERATIONS = np.linspace(-4, 4, 41), 150
HALF_CHI_SQUARED = 1.35  # The fall in log likelihood that bounds a 90% interval.
WIDE, WIDER = (
    1.8,
    2.5,
)  # A range that says little, and how many of the fit's intervals it must span.
LEAST_SHIFT, LEAST_SHIFTED_ITEMS = 0.3, 10
MORE_EVIDENCE = "A third label on more of the items would help, and so would --gold"


def one_class_warning(fit: Fit, reference: Reference) -> str | None:
    if not reference.rules.any():
        return None
    treatment = "Auto counts their votes, but cannot learn how far to trust each"
    if not fit.model.discounts_shared_errors:
        treatment = (
            f"The {fit.model.name} model learns nothing from that; --model auto counts their votes"
        )
    return (
        "The labels cannot identify the quality of workers who each use one class "
        f"({listed(fit.labels.worker_ids[reference.rules], 5)}): what they "
        f"know is in which items they label. {treatment}. Give their abstentions as labels, or "
        "check their votes against gold."
    )


def two_tests_warning(fit: Fit) -> str | None:
    """Two workers give K² - 1 free counts, for 2K(K - 1) + K - 1 parameters."""
    labels, per_worker = fit.labels, fit.labels.per_worker()
    if np.count_nonzero(per_worker) != 2 or labels.per_item().max() != 2 or _is_anchored(fit):
        return None
    return (
        "Two tests in one population cannot identify their own error rates or the class shares: "
        "the prior decides, however many items there are. Add a third test, some --gold, or a "
        "prior for each test from earlier studies (worker_priors). Groups of items with different "
        "class shares would identify them too, in a Hui-Walter analysis."
    )


def shares_warning(fit: Fit, reference: Reference) -> str | None:
    """Is a class share narrower than the labels allow, or elsewhere under a learned prior?"""
    if fit.model.uniform_classes or fit.model.worker_priors or fit.history is not None:
        return None
    draws = fit.estimate.draws["class_prior"].astype(float).clip(1e-6, 1 - 1e-6)
    shares, (low, high) = draws.mean((0, 1)), logit(interval(draws, 0.9))
    classes = np.argsort(-shares, kind="stable")[:MOST_CLASSES][::-1]
    for k in classes[: 1 if len(shares) == 2 else None]:
        patterns = _patterns(fit, reference, k)
        if patterns[:, 3] @ (patterns[:, 0] > MANY_PER_ITEM) >= min(
            ENOUGH_GOLD, fit.labels.n_items / 2
        ):
            break
        least, most = allowed_shares(patterns, shares[k])
        if logit(most) - logit(least) > max(WIDE, WIDER * (high[k] - low[k])):
            return (
                f"The share of the class {quoted(fit.labels.classes[k])}, {_percent(shares[k])}, "
                f"mostly reflects the prior: the votes alone allow {_percent(least)} to "
                f"{_percent(most)}. So do the workers' error rates on it. {MORE_EVIDENCE} or a "
                "prior that you can defend."
            )
    if fit.model.discounts_shared_errors:
        return None
    own, other = fit.estimate.item_probabilities[reference.sample.codes], reference.probabilities
    own, other = ((each.sum(0) + 1) / (len(each) + 2) for each in (own, other))
    shift = logit(other) - logit(own)
    moved = logit(shares) + shift
    is_far = (np.abs(shift) > LEAST_SHIFT) & ((moved < low) | (moved > high))
    is_far &= np.abs(other - own) * reference.sample.n_items > LEAST_SHIFTED_ITEMS
    if not is_far.any():
        return None
    k = np.abs(shift * is_far).argmax()
    return (
        f"The share of the class {quoted(fit.labels.classes[k])} depends on the model and its "
        f"prior: it is {_percent(shares[k])} here, and {_percent(expit(moved[k]))} with a prior "
        "learned from the crowd. Use --model auto, which learns it, or give some --gold."
    )


def allowed_shares(patterns: Integers, share: float) -> Floats:
    """The 90% profile-likelihood interval of a class's share, with all workers taken as alike.

    Each row of `patterns` is an item's labels, its votes for the class, its gold (1 for the class,
    0 for another, or -1), and how many items are like it.
    """
    size, votes, gold, count = patterns.T
    tried = expit(logit(share) + STEPS)
    prior = np.stack([1 - tried, tried])[..., None] * np.stack([gold != 1, gold != 0])[:, None]
    overall = (count @ votes + 0.5) / (count @ size + 1)
    rate = np.array([overall / 2, (1 + overall) / 2])[
        :, None, None
    ]  # of votes, outside it and in it
    for _ in range(ITERATIONS):
        joint = prior * np.exp(votes * np.log(rate) + (size - votes) * np.log1p(-rate)) + 1e-300
        q = count * joint / joint.sum(0)
        rate = ((q @ votes + 1e-3) / (q @ size + 2e-3))[..., None]
    fits = np.log(joint.sum(0)) @ count
    return tried[fits >= fits.max() - HALF_CHI_SQUARED][[0, -1]]


def _patterns(fit: Fit, reference: Reference, k: int) -> Integers:
    labels, counts = fit.labels, ~reference.guessers[fit.labels.worker]
    size, votes = (
        np.bincount(labels.item[rows], minlength=labels.n_items)
        for rows in (counts, counts & (labels.label == k))
    )
    gold, base = np.where(labels.gold == NO_GOLD, 0, 1 + (labels.gold == k)), size.max() + 1
    codes, count = np.unique((size * base + votes) * 3 + gold, return_counts=True)
    return np.column_stack([*np.divmod(codes // 3, base), codes % 3 - 1, count])


def _is_anchored(fit: Fit) -> bool:
    has_gold = np.count_nonzero(fit.labels.gold != NO_GOLD) >= ENOUGH_GOLD
    return bool(has_gold or fit.model.worker_priors or fit.history is not None)


def _percent(share: float) -> str:
    return f"{share:.1%}" if min(share, 1 - share) < 0.1 else f"{share:.0%}"
