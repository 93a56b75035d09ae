"""Has the fit lost classes that the workers tell apart?

A worker who always gives one answer is perfect if that answer is always right, and a prior that
favours the diagonal prefers that explanation. The fit then calls everyone else a guesser.
"""

import numpy as np

from bayescrowd.arrays import Floats
from bayescrowd.checks.reference import Reference
from bayescrowd.results.fit import Fit
from bayescrowd.text import counted, quoted

# What a fit that has collapsed keeps, at most, of the items outside its main class, or of a class.
MOST_KEPT, MOST_KEPT_OF_ONE = 0.5, 0.2
LEAST_LOST_SHARE, LEAST_LOST_ITEMS = 0.03, 8
LEAST_Z = 3.0


def collapse_warning(fit: Fit, reference: Reference) -> str | None:
    """Each chain is tried too: one that has collapsed spoils the draws of all."""
    found = reference.probabilities.mean(0)
    whole = fit.estimate.item_probabilities[reference.sample.codes].mean(0)
    chains = list(fit.estimate.draws["class_prior"].mean(1)) if fit.has_draws else []
    for fitted in (whole, *chains):
        shown = _distorted_class(fitted, found, reference.sample.n_items)
        if shown is not None and (
            reference.rules.any() or _coincidence(reference, shown) > LEAST_Z
        ):
            break
    else:
        return None
    cause = "Workers who nearly always give one answer can cause this"
    if guessers := int(reference.guessers.sum()):
        cause = (
            f"It is misled by {counted(guessers, 'worker')} whose answers do not vary with the item"
        )
    subject = "it" if fitted is whole else "one of its chains"
    cure = "Fit again with --model auto, which allows for them"
    return (
        f"The fit has collapsed: {subject} puts {fitted[shown]:.0%} of the items in the class "
        f"{quoted(fit.labels.classes[shown])}, where the labels suggest {found[shown]:.0%}. Do not "
        f"trust its labels or its workers' accuracies. {cause}. {cure}, or give some --gold."
    )


def _distorted_class(fitted: Floats, found: Floats, n_items: int) -> int | None:
    """The class that has swallowed the others in the `fitted` shares, or one that has vanished."""
    top, least = int(fitted.argmax()), max(LEAST_LOST_SHARE, LEAST_LOST_ITEMS / n_items)
    if 1 - fitted[top] < MOST_KEPT * (1 - found[top]) and fitted[top] - found[top] > least:
        return top
    lost = (fitted < MOST_KEPT_OF_ONE * found) & (found - fitted > least)
    return int(lost.argmax()) if lost.any() else None


def _coincidence(reference: Reference, label: int) -> float:
    """A z-score for workers giving this label on the same items. In pure noise they do not."""
    sample = reference.sample
    given = (sample.label == label).astype(float)
    habit = np.bincount(sample.worker, given)[sample.worker] / sample.per_worker()[sample.worker]
    residual = np.where(reference.guessers[sample.worker], 0, given - habit)
    together = sample.item_sums(residual) ** 2 - sample.item_sums(residual**2)
    return float(together.sum() / np.sqrt(together @ together + 1e-9))
