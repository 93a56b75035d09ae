"""Has the fit put nearly every item in one class, although the workers tell items apart?

A worker who always gives one answer is perfect if that answer is always right, and some models
prefer that explanation. A rare class with noisy workers looks similar, but there the workers'
dissent is independent. So the test needs both: majorities overruled, and dissent that coincides.
"""

import numpy as np

from bayescrowd.checks.sample import sample_items
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.results.fit import Fit
from bayescrowd.text import quoted

MOST_LABELS, MOST_PER_ITEM = 100_000, 60
MOST_KEPT = 0.25  # items that the fit puts in another class, for each that the vote does
LEAST_OUTVOTED, LEAST_Z = 0.1, 3.0


def collapse_warning(fit: Fit) -> str | None:
    open_items = fit.labels.gold == NO_GOLD
    chosen = fit.estimate.item_probabilities.argmax(1)
    top = np.bincount(chosen).argmax()
    if not open_items.any() or (chosen != top)[open_items].mean() > MOST_KEPT:
        return None
    rng = np.random.default_rng(fit.seed)
    sample = sample_items(fit.labels, rng, MOST_LABELS, most_per_item=MOST_PER_ITEM)
    is_open = open_items[sample.codes]
    if not is_open.any():
        return None
    dissent = (sample.label != top).astype(float)
    outvoted = (2 * np.bincount(sample.item, dissent) > sample.sizes)[is_open].mean()
    kept = (chosen != top)[sample.codes][is_open].mean()
    if outvoted < LEAST_OUTVOTED or kept > MOST_KEPT * outvoted:
        return None

    in_top = (chosen == top)[sample.codes][sample.item]
    item, worker, dissent = sample.item[in_top], sample.worker[in_top], dissent[in_top]
    habit = np.bincount(worker, dissent)[worker] / np.bincount(worker)[worker]
    residual = dissent - habit
    together = np.bincount(item, residual) ** 2 - np.bincount(item, residual**2)
    if together.sum() <= LEAST_Z * np.sqrt(together @ together):
        return None
    remedy = "some --gold" if fit.model.discounts_shared_errors else "--model auto"
    return (
        f"The fit puts {1 - kept:.0%} of the items in the class {quoted(fit.labels.classes[top])}, "
        f"though most workers say otherwise on {outvoted:.0%}, and agree beyond chance. Do not "
        "trust its labels or its workers' accuracies. A worker who nearly always gives that "
        f"answer can cause this: remove them, or use {remedy}."
    )
