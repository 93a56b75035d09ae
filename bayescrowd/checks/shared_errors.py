"""The cheap check: do workers err together more than the model allows?

Given an item's hidden state, every model takes its labels to be independent. This is Neyman's
C(α) score test of that, against errors that are correlated within an item. It needs no draws.
"""

from dataclasses import dataclass

import numpy as np

from bayescrowd.arrays import Floats, Integers, softmax
from bayescrowd.checks.sample import Sample, sample_items
from bayescrowd.data.labels import Labels, select
from bayescrowd.kernel.sparse import SparseLabels
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import chances_of_right, fit_crowd
from bayescrowd.results.fit import Fit

MOST_CELLS, USUAL_LABELS = 200_000, 33_333  # labels × classes, unless that leaves fewer labels
MOST_STATE_CELLS = 2_000_000  # labels × states
MOST_PER_ITEM, LEAST_ITEMS = 60, 20
ITEMS_PER_CONTROL, MOST_CONTROLLED_CLASSES = 20, 10
# Both must be passed: on large data even the test's own approximations are significant.
LEAST_Z, LEAST_CORRELATION = 3.0, 0.005
LEAST_NOISE = 0.7
FEW_RATERS = 20


@dataclass(frozen=True)
class SharedErrors:
    """`correlation` is what the fit leaves over. It absorbs the rest, by mistaking the class."""

    correlation: float
    z: float
    n_items: int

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


def describe(test: SharedErrors, fit: Fit) -> str:
    unaffected = " The figures that random gold has corrected still hold." if fit.corrected else ""
    return (
        f"Workers err on the same items more often than the {fit.model.name} model allows "
        f"(z = {test.z:.1f}), so its confidence is too high: expect more wrong labels than it "
        f"implies. {_remedy(fit)}{unaffected}"
    )


def _remedy(fit: Fit) -> str:
    """The models that allow for shared errors, for these labels."""
    labels = fit.labels
    if labels.n_classes > 2 or labels.n_workers > FEW_RATERS or fit.model.has_item_effect:
        return "Use --model auto, which allows for shared errors."
    return (
        "Use --model random-effects, the usual model for dependent tests, or --model auto, which "
        "also allows for shared errors."
    )


def shared_errors(fit: Fit) -> SharedErrors | None:
    """The test. None if the model discounts such errors, or too few items have two labels."""
    if fit.model.discounts_shared_errors:
        return None
    return _test(fit, fit.labels, fit.model.n_substates)


def shared_without(fit: Fit, workers: Integers) -> SharedErrors | None:
    """The test of Dawid-Skene, on the labels of all other workers."""
    return _test(fit, select(fit.labels, ~np.isin(fit.labels.worker, workers)), 1)


def _test(fit: Fit, labels: Labels, substates: int) -> SharedErrors | None:
    by_classes = max(MOST_CELLS // labels.n_classes, USUAL_LABELS)
    most = min(by_classes, MOST_STATE_CELLS // (labels.n_classes * substates))
    rng = np.random.default_rng(fit.seed)
    sample = sample_items(labels, rng, most, most_per_item=MOST_PER_ITEM)
    if sample.n_items < LEAST_ITEMS:
        return None
    if substates > 1:
        return score_test(sample, _own_expectations(fit, sample))
    return score_test(sample, _left_out(sample, fit.estimate.item_probabilities[sample.codes]))


def score_test(sample: Sample, expected: Expectations) -> SharedErrors:
    hit = expected.classes[:, None] == sample.label
    residual = hit - expected.right
    total = sample.item_sums(residual)

    def over_pairs(values: Floats) -> Floats:
        products = sample.item_sums(values) ** 2 - sample.item_sums(values**2)
        return (expected.q * products).sum(0) / sample.sizes

    score = over_pairs(residual)
    variance = expected.right * (1 - expected.right).clip(min=0)
    scale = over_pairs(np.sqrt(variance)).mean()
    # Small or nearly unanimous data can show far less noise than the model says there is.
    least_spread = LEAST_NOISE * np.sqrt((2 * over_pairs(variance) / sample.sizes).mean())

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
    return SharedErrors(float(excess / max(scale, 1e-9)), float(excess / error), sample.n_items)


def _left_out(sample: Sample, start: Floats) -> Expectations:
    """The test must not blame workers for an unsuitable prior, nor let an item vouch for itself."""
    found = fit_crowd(Crowd(sample.of_present_workers()), start=start)
    q, right = found.probabilities(), chances_of_right(found.crowd, found.rates)
    return Expectations(np.arange(sample.n_classes), q.T, right.T, found.rates.shares)


def _own_expectations(fit: Fit, sample: Sample) -> Expectations:
    state, answer = tables = next(fit.model.table_draws(fit.estimate, 1))
    q = softmax(SparseLabels(sample).log_joint(tables).reshape(sample.n_items, -1))
    right = np.einsum("wkgk->kgw", answer).reshape(state.size, -1)[:, sample.worker]
    return Expectations(np.repeat(np.arange(len(state)), state.shape[1]), q.T, right, state.sum(1))
