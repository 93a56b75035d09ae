"""Do workers err together more than a model allows?

Given an item's hidden state, every model takes its labels to be independent. This is Neyman's
C(α) score test of that, against errors that are correlated within an item. It needs no draws.

Every item counts, and none is weighed by its number of labels. A score then keeps its mean of zero
where more labels were bought on seeing the first ones.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.labels import Labels, select
from bayescrowd.data.sample import Sample, sample_items
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import chances_of_right, fit_crowd

MOST_CELLS, USUAL_LABELS = 200_000, 33_333  # labels × classes, unless that leaves fewer labels
MOST_STATE_CELLS = 2_000_000  # labels × states
MOST_PER_ITEM, LEAST_ITEMS = 60, 20
ITEMS_PER_CONTROL, MOST_CONTROLLED_CLASSES = 20, 10
# Both must be passed: on large data even the test's own approximations are significant.
LEAST_Z, LEAST_CORRELATION = 3.0, 0.005
LEAST_NOISE = 0.7


@dataclass(frozen=True)
class SharedErrors:
    """`correlation` is what the fit leaves over. It absorbs the rest, by mistaking the class."""

    correlation: float
    z: float
    n_items: int  # with two labels or more
    error: float  # of the correlation
    spare: float  # the share of an item's labels beyond the three that a fit can always explain

    @property
    def found(self) -> bool:
        return self.z > LEAST_Z and self.correlation > LEAST_CORRELATION


@dataclass(frozen=True)
class Expectations:
    """What a model expects of a sample, in each hidden state that an item may have."""

    classes: Integers  # [state]
    q: Floats  # [state, item]: its probability
    right: Floats  # [state, label]: the chance that this label's worker would name its class
    shares: Floats  # [class]


def independence_test(labels: Labels, start: Floats, seed: int) -> SharedErrors | None:
    """The test of Dawid-Skene. `start` has a fit's class probabilities, as [item, class]."""
    if labels.swapped is not None:  # A position bias would hide shared errors in both orders.
        labels = replace(select(labels, ~labels.swapped), evidence=None)
    sample = sample_for_test(labels, 1, seed)
    return None if sample is None else score_test(sample, _left_out(sample, start[sample.codes]))


def sample_for_test(labels: Labels, substates: int, seed: int) -> Sample | None:
    """None if too few items have two labels."""
    by_classes = max(MOST_CELLS // labels.n_classes, USUAL_LABELS)
    most = min(by_classes, MOST_STATE_CELLS // (labels.n_classes * substates))
    rng = np.random.default_rng(seed)
    sample = sample_items(labels, rng, most, least_per_item=1, most_per_item=MOST_PER_ITEM)
    return sample if np.count_nonzero(sample.sizes > 1) >= LEAST_ITEMS else None


def score_test(sample: Sample, expected: Expectations) -> SharedErrors:
    hit = expected.classes[:, None] == sample.label
    residual = hit - expected.right
    total = sample.item_sums(residual)

    def over_pairs(values: Floats) -> Floats:
        products = sample.item_sums(values) ** 2 - sample.item_sums(values**2)
        return (expected.q * products).sum(0)

    score = over_pairs(residual)
    variance = expected.right * (1 - expected.right).clip(min=0)
    scale = max(float(over_pairs(np.sqrt(variance)).mean()), 1e-9)
    # Small or nearly unanimous data can show far less noise than the model says there is.
    least_spread = LEAST_NOISE * np.sqrt(2 * over_pairs(variance).mean())

    # The scores of the accuracies and class shares have mean zero too. Regressing on them removes
    # what an error in those would add, and the noise that they explain.
    skill = expected.q * total
    controls = [skill.sum(0)]
    room = min(sample.n_items // (2 * ITEMS_PER_CONTROL), MOST_CONTROLLED_CLASSES)
    for k in np.argsort(-expected.shares)[:-1][:room]:
        here = expected.classes == k
        controls += [skill[here].sum(0), expected.q[here].sum(0) - expected.shares[k]]
    design = np.column_stack([np.ones(sample.n_items), *controls])
    inverse = np.linalg.pinv(design)
    coefficients = inverse @ score
    spread = (score - design @ coefficients).std(ddof=design.shape[1])
    error = max(spread, least_spread, 1e-9) * np.linalg.norm(inverse[0])
    excess = min(coefficients[0], score.mean())  # A nearly constant control can extrapolate wildly.
    pairs = sample.sizes * (sample.sizes - 1.0)
    spare = pairs @ (1 - 3 / sample.sizes).clip(min=0) / pairs.sum()
    # Where hardly a label is wrong, one error more or less that is shared would change everything.
    chances = (expected.q * sample.item_sums(~hit * 1.0)).sum(0) @ (sample.sizes - 1)
    doubt = float(np.hypot(error / scale, 2 / (chances + 2)))
    found = float(excess / scale), float(excess / error), int(np.count_nonzero(pairs))
    return SharedErrors(*found, doubt, float(spare))


def _left_out(sample: Sample, start: Floats) -> Expectations:
    """The test must not blame workers for an unsuitable prior, nor let an item vouch for itself."""
    found = fit_crowd(Crowd(sample.of_present_workers()), start=start)
    q, right = found.probabilities(), chances_of_right(found.crowd, found.rates)
    return Expectations(np.arange(sample.n_classes), q.T, right.T, found.rates.shares)
