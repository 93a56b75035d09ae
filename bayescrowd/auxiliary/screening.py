"""Probabilities that no weight would make safe, found by setting them beside the labels alone."""

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.labels import Labels
from bayescrowd.kernel.sparse import incidence
from bayescrowd.text import quoted

FEWEST_ITEMS = 50
MOST_CORRELATION = 0.7  # Items that are hard for both can give an independent source nearly this.
CLEAR = 5.0  # standard errors


def unusable_sources(labels: Labels, q: Floats) -> dict[int, str]:
    """A warning for each such source. `q` is [item, class], from the labels and nothing else."""
    assert labels.probabilities is not None
    found, voted = {}, labels.per_item() > 0
    for source, name in enumerate(labels.probabilities.sources):
        p = labels.probabilities.values[:, source]
        both = voted & np.isfinite(p[:, 0])
        ignored = f"The probabilities of {quoted(name)} are not used"
        if pair := _exchanged(p[both], q[both].argmax(1)):
            one, other = (quoted(labels.classes[k]) for k in pair)
            found[source] = (
                f"{ignored}: they have {one} and {other} the other way round from the labels. "
                "Check that each column p_<class> is for the class that it names."
            )
        elif _repeats_labels(p[both], q[both]):
            found[source] = (
                f"{ignored}: they seem to have been made from these same labels, which would then "
                "count twice. Give those of a classifier that did not see each item's labels, for "
                "example by cross-validation."
            )
    return found


def _exchanged(p: Floats, label: Integers) -> tuple[int, int] | None:
    """Two classes that it clearly reverses, while it tells others apart the right way round."""
    by_class = incidence(label, p.shape[1])
    n_items, lead = by_class.sum(1)[:, None] + 1, p[np.arange(len(p)), label, None] - p
    mean = by_class @ lead / n_items
    noise = ((by_class @ lead**2 + 1) / n_items - mean**2) / n_items
    z = (mean + mean.T) / np.sqrt(noise + noise.T)
    return divmod(int(z.argmin()), len(z)) if z.min() < -CLEAR < CLEAR < z.max() else None


def _repeats_labels(p: Floats, q: Floats) -> bool:
    """Where both choose one class, an independent source is not sure just where the labels are."""
    label = q.argmax(1)
    agreed = [(label == k) & (p.argmax(1) == k) for k in range(p.shape[1])]
    if sum(map(np.sum, agreed)) < FEWEST_ITEMS:
        return False

    def ranks(values: Floats) -> Floats:
        """Of the confidence within each class, about their middle."""
        each = [pd.Series(values[rows, k]).rank().to_numpy() for k, rows in enumerate(agreed)]
        return np.concatenate([own / (len(own) + 1) for own in each]) - 0.5

    first, second = ranks(p), ranks(q)
    return bool(first @ second > MOST_CORRELATION * np.linalg.norm(first) * np.linalg.norm(second))
