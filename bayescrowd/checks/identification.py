"""Where the labels cannot tell what is asked, however the fit is made."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import expit, logit

from bayescrowd.arrays import TINY, Floats, Integers
from bayescrowd.checks.groups import groups_differ
from bayescrowd.checks.reference import Reference, reference_for
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.findings import Finding, Severity, Topic
from bayescrowd.inference.orientation import better_order, known_answers, likelier_order
from bayescrowd.population.loop import settle
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import prior_of
from bayescrowd.results.tables import interval
from bayescrowd.text import listed, quoted

ENOUGH_KNOWN, MOST_CLASSES = 20, 10
FEWEST_IN_CLASS, WIDTH_IN_SDS = 5, 3.29
TELLING = 0.1  # the share of items with gold or three labels, under which there are only pairs
MANY_PER_ITEM = 10  # So many labels tell an item's class, whatever the prior.
# Shares are compared in log odds.
STEPS, ITERATIONS, SETTLED = np.linspace(-4, 4, 41), 150, 1e-7
HALF_CHI_SQUARED = 1.35  # The fall in log likelihood that bounds a 90% interval.
# A range is too wide past this width, and this many of the fit's own intervals. Pairs of labels
# leave a range however many there are. With more labels it is only noise, so more is forgiven.
WIDE_FOR_PAIRS, WIDE = (1.2, 1.5), (4.0, 2.5)

_UNKNOWN = partial(Finding, topic=Topic.UNIDENTIFIED)
ONE_CLASS = _UNKNOWN(
    "one-class-workers",
    meaning="Workers who use one class each cannot be judged without random gold.",
    severity=Severity.STOP,
)
TWO_TESTS = _UNKNOWN("two-tests", meaning="When two workers disagree, nothing shows who is wrong.")
FEW_TESTS = _UNKNOWN("few-tests", meaning="The items have too few labels for this model.")
REVERSAL = _UNKNOWN(
    "reversal", meaning="The gold and the workers disagree on which class is which."
)
SHARE = _UNKNOWN("share-from-prior", meaning="A class's share mostly reflects the prior.")


def one_class_workers(fit: Fit) -> Iterator[Finding]:
    if not len(rules := fit.labels.worker_ids[reference_for(fit).rules]):
        return
    treatment = "Auto counts their votes, but cannot learn how far to trust each"
    if not fit.model.has_gap:
        treatment = (
            f"The {fit.model.name} model learns nothing from that; --model auto counts their votes"
        )
    remedy = "Give their abstentions as labels, or check their votes against gold"
    if fit.is_measured:
        remedy = "Their accuracies here rest on the random gold instead"
    yield ONE_CLASS(
        "The labels cannot identify the quality of workers who each use one class "
        f"({listed(rules, 5)}): what they "
        f"know is in which items they label. {treatment}. {remedy}.",
        rules,
        Severity.CARE if fit.is_measured else None,
    )


def two_tests(fit: Fit) -> Iterator[Finding]:
    """Two workers give K² - 1 free counts, for 2K(K - 1) + K - 1 parameters."""
    labels, per_worker = fit.labels, fit.labels.per_worker()
    if np.count_nonzero(per_worker) != 2 or labels.per_item().max() != 2:
        return
    if has_own_priors(fit) or np.count_nonzero(labels.gold != NO_GOLD) >= ENOUGH_KNOWN:
        return
    if _is_identified_otherwise(fit):
        return
    if labels.groups:
        yield TWO_TESTS(
            "Two tests can identify their error rates only in groups whose class shares differ, "
            "and these groups look alike: the prior decides. Add a third test, some --gold, or "
            "a prior for each test from earlier studies (--worker-priors)."
        )
        return
    yield TWO_TESTS(
        "Two tests in one population cannot identify their own error rates or the class shares: "
        "the prior decides, however many items there are. Add a third test, some --gold, or a "
        "prior for each test from earlier studies (--worker-priors). Groups of items with "
        "different class shares would identify them too, in a Hui-Walter analysis (--groups)."
    )


def few_tests(fit: Fit) -> Iterator[Finding]:
    """Three tests give just enough free counts for Dawid-Skene, and none for the loadings."""
    if not (least := fit.model.least_labels) or has_own_priors(fit):
        return
    per_item = fit.labels.per_item()
    n_telling = np.count_nonzero((per_item >= least) | (fit.labels.gold != NO_GOLD))
    if per_item.max() < 2 or n_telling >= min(ENOUGH_KNOWN, len(per_item) / 2):
        return
    yield FEW_TESTS(
        f"The {fit.model.name} model needs four labels on an item to tell shared errors from "
        "accuracy, and these items have fewer. The prior on the loadings decides how dependent the "
        "workers are, and that moves their error rates. Add a test, some --gold, or "
        "--worker-priors from earlier studies."
    )


def reversal(fit: Fit) -> Iterator[Finding]:
    """Contrary workers, and gold that holds only the crowd's mistakes, give the same labels."""
    if not fit.labels.has_gold or has_own_priors(fit):
        return
    known, confusion = known_answers(fit.labels, prior_of(fit)), fit.estimate.confusion_mean
    answers = np.tensordot(fit.labels.per_worker(), confusion, 1)
    answers *= fit.estimate.item_probabilities.mean(0)[:, None] / fit.labels.n_labels
    if np.trace(answers) < answers.sum(0) @ answers.sum(1) and better_order(answers) is not None:
        if fit.labels.random_gold:
            yield REVERSAL(
                "By the random gold, most labels are worse than chance, and the fit reads them in "
                "reverse. Check that the gold names the classes as the labels do, and that the "
                "workers were told which class is which."
            )
            return
        choice = "follows the gold, and takes the labels to be worse than chance"
    elif likelier_order(known, confusion) is not None:
        choice = "follows the workers"
    else:
        return
    remedy = (
        "If the gold was chosen where the crowd went wrong, the workers are right. If it is a "
        "random sample, say so with --random-gold, and it will decide"
    )
    if fit.labels.random_gold:
        remedy = "There are too few gold items to overrule them, so add more"
    yield REVERSAL(
        "The gold and the workers disagree on which class is which, so the fit may have its "
        f"classes the wrong way round. It {choice}. {remedy}."
    )


def share_from_prior(fit: Fit) -> Iterator[Finding]:
    """Is the interval of a class share far narrower than the labels allow?"""
    if fit.model.uniform_classes or has_own_priors(fit) or _is_identified_otherwise(fit):
        return
    # With one label on each item, the finding about overlap has said it all.
    if fit.is_measured or fit.labels.per_item().max() < 2:
        return
    shares, low, high = _share_log_odds(fit)
    # A point fit has no interval. It would be no narrower than if the classes were known.
    variance = fit.labels.n_items * expit(shares) * expit(-shares)
    own_width = np.maximum(high - low, WIDTH_IN_SDS / np.sqrt(variance))
    rarest_first = np.argsort(-shares, kind="stable")[:MOST_CLASSES][::-1]
    rarest_first = rarest_first[variance[rarest_first] >= FEWEST_IN_CLASS]
    for k in rarest_first[: 1 if len(shares) == 2 else None]:
        patterns = _patterns(fit, reference_for(fit), k)
        n_settled = patterns[:, 3] @ (patterns[:, 0] > MANY_PER_ITEM)
        if n_settled >= min(ENOUGH_KNOWN, fit.labels.n_items / 2):
            return
        least, most = allowed_log_odds(patterns, shares[k])
        n_telling = patterns[:, 3] @ ((patterns[:, 0] > 2) | (patterns[:, 2] >= 0))
        width, times = WIDE if n_telling >= TELLING * fit.labels.n_items else WIDE_FOR_PAIRS
        if most - least > max(width, times * own_width[k]):
            yield SHARE(
                f"The share of the class {quoted(fit.labels.classes[k])}, {_as_share(shares[k])}, "
                f"mostly reflects the prior: the votes alone allow {_as_share(least)} to "
                f"{_as_share(most)}. So do the workers' error rates on it. More labels on each "
                "item would help, and so would --gold or a prior that you can defend.",
                [fit.labels.classes[k]],
            )
            return


def _share_log_odds(fit: Fit) -> Floats:
    """Each class's share, and the ends of its 90% interval, which a point fit does not have."""
    draws = fit.estimate.draws["class_prior"].astype(float).clip(1e-6, 1 - 1e-6)
    shares = draws.mean((0, 1))
    return logit([shares, *(interval(draws, 0.9) if fit.has_draws else (shares, shares))])


def has_own_priors(fit: Fit) -> bool:
    """Whether the user has brought knowledge of the workers, which the labels need not repeat."""
    return bool(fit.model.worker_priors) or fit.history is not None or fit.method.brings_knowledge


def _as_share(log_odds: float) -> str:
    share = expit(log_odds)
    return f"{share:.1%}" if min(share, 1 - share) < 0.1 else f"{share:.0%}"


def allowed_log_odds(patterns: Integers, centre: float) -> Floats:
    """The 90% profile-likelihood interval of a class's share, with all workers taken as alike.

    Each row of `patterns` is an item's labels, its votes for the class, its gold (1 for the class,
    0 for another, or -1), and how many items are like it.
    """
    size, votes, gold, count = patterns.T
    tried = expit(centre + STEPS)
    prior = np.stack([1 - tried, tried])[..., None] * np.stack([gold != 1, gold != 0])[:, None]
    overall = (count @ votes + 0.5) / (count @ size + 1)

    def joint(rate: Floats) -> Floats:
        return prior * np.exp(votes * np.log(rate) + (size - votes) * np.log1p(-rate)) + TINY

    def step(rate: Floats) -> tuple[Floats, float]:
        q = count * (odds := joint(rate)) / odds.sum(0)
        new = ((q @ votes + 1e-3) / (q @ size + 2e-3))[..., None]
        return new, float(np.abs(new - rate).max())

    rate = np.reshape([overall / 2, (1 + overall) / 2], (2, 1, 1))  # of votes, outside it and in it
    fits = np.log(joint(settle(step, rate, tolerance=SETTLED, most=ITERATIONS)).sum(0)) @ count
    return centre + STEPS[fits >= fits.max() - HALF_CHI_SQUARED][[0, -1]]


def _is_identified_otherwise(fit: Fit) -> bool:
    """A classifier is one more test, and groups that differ are more populations."""
    return bool(fit.labels.is_classified.mean() > 0.5) or groups_differ(fit.labels)


def _patterns(fit: Fit, reference: Reference, k: int) -> Integers:
    labels, counts = fit.labels, ~reference.guessers[fit.labels.worker]
    size, votes = (
        np.bincount(labels.item[rows], minlength=labels.n_items)
        for rows in (counts, counts & (labels.label == k))
    )
    gold, base = np.where(labels.gold == NO_GOLD, 0, 1 + (labels.gold == k)), size.max() + 1
    codes, count = np.unique((size * base + votes) * 3 + gold, return_counts=True)
    return np.column_stack([*np.divmod(codes // 3, base), codes % 3 - 1, count])
