"""Does the choice between classes and a scale suit the labels, and can ratings tell anything?"""

from collections.abc import Iterator

import numpy as np

from bayescrowd.checks.scale_evidence import defies_order, is_slider, scale_order
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.data.scales import can_be_scale, levels
from bayescrowd.findings import Finding, Severity, Topic
from bayescrowd.results.fit import Fit
from bayescrowd.results.tables import mean
from bayescrowd.text import listed

LEAST_Z, LEAST_PAIRED_ITEMS, ENOUGH_GOLD = 2.0, 10, 20
REVERSED = -0.5  # A slope below this is agreement too, with the scale upside down.
DISORDER = Finding("not-a-scale", Topic.MISFIT, "The classes do not behave like a scale.")
SLIDER = Finding(
    "ratings-as-classes",
    Topic.MISFIT,
    "Ratings on a long scale were fitted as classes.",
    Severity.STOP,
)
WEAK = Finding(
    "weak-ratings", Topic.UNIDENTIFIED, "The ratings cannot show how noisy they are.", varies=True
)


def scale_note(labels: Labels) -> str | None:
    """For a fit that takes the classes to have no order."""
    if is_slider(labels) or (order := scale_order(labels)) is None:
        return None
    classes = "" if can_be_scale(labels) else ", and list them in order with --classes"
    return (
        f"The classes {listed(order, 12)} look like a scale: workers who disagree mostly choose "
        f"neighbours. If they are one, use --model ordinal{classes}. It gives each item a score, "
        "and tells a strict worker from a noisy one."
    )


def slider_as_classes(fit: Fit) -> Iterator[Finding]:
    if is_slider(fit.labels) and scale_order(fit.labels):
        yield SLIDER(
            f"The labels are {fit.labels.n_classes:,} different numbers on a scale, but this model "
            "counts a near miss as wholly wrong. Its labels and accuracies mean little. Fit them "
            "with --model ordinal."
        )


def disorder(fit: Fit) -> Iterator[Finding]:
    if not defies_order(fit.labels):
        return
    yield DISORDER(
        f"The classes do not behave like a scale in the order {listed(fit.labels.classes, 12)}: "
        "workers who disagree do not favour neighbours. So the scores and biases may mean little. "
        "List the levels in order with --classes or, if they have none, use --model auto."
    )


def weak_ratings(fit: Fit) -> Iterator[Finding]:
    """The model takes the crowd to follow the scores. These labels cannot show how well it does."""
    labels, per_item = fit.labels, fit.labels.per_item()
    if fit.history is not None or np.count_nonzero(labels.gold != NO_GOLD) >= ENOUGH_GOLD:
        return
    if np.count_nonzero(per_item > 1) >= LEAST_PAIRED_ITEMS and _agreement_z(fit) < LEAST_Z:
        yield WEAK(
            "Ratings of one item agree no more than chance allows. Either the items are all alike, "
            "as the scores now say, or the workers are guessing. Only --gold can tell."
        )
    elif labels.n_workers == 2 and per_item.max() == 2:
        yield WEAK(
            "Two workers cannot show which of them is the noisy one: the prior decides their "
            "slopes and noises. Add a third worker, or some --gold."
        )


def _agreement_z(fit: Fit) -> float:
    """Of the products of two ratings of one item, each less its worker's mean."""
    labels = fit.labels
    ratings = np.array(levels(labels.classes))[labels.label]
    means = np.bincount(labels.worker, ratings) / np.bincount(labels.worker).clip(min=1)
    # A worker with few labels would lose what they say of the items to their own mean.
    trust = 1 - 1 / np.bincount(labels.worker).clip(min=1)
    residual = ratings - ratings.mean() - (trust * (means - ratings.mean()))[labels.worker]
    residual *= np.where(mean(fit.estimate.draws["slope"]) < REVERSED, -1, 1)[labels.worker]
    products = np.bincount(labels.item, residual) ** 2 - np.bincount(labels.item, residual**2)
    return float(products.sum() / (np.linalg.norm(products) + 1e-9))
