"""The cheap check: do workers err together more than the model allows?

Given an item's hidden state, every model takes its labels to be independent. This is Neyman's
C(α) score test of that, against errors that are correlated within an item. It needs no draws, and
for a model without substates it needs only NumPy.
"""

from dataclasses import dataclass

import numpy as np

from bayescrowd.checks.collapse import collapse_warning
from bayescrowd.checks.independent import MOST_CANDIDATES, Account, independent_account
from bayescrowd.checks.sample import Floats, Sample, posterior, sample_items
from bayescrowd.results.fit import Fit

MOST_CELLS = 200_000  # labels × candidate classes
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
    n_items: int

    @property
    def found(self) -> bool:
        return self.z > LEAST_Z and self.correlation > LEAST_CORRELATION


def misfit_warning(fit: Fit) -> str | None:
    """What to tell the user if this fit has collapsed, or is overconfident as errors are shared."""
    if collapse := collapse_warning(fit):
        return collapse
    if allows_for_shared_errors(fit):
        return None
    test = shared_errors(fit)
    return describe(test, fit) if test and test.found else None


def allows_for_shared_errors(fit: Fit) -> bool:
    """Whether the fit's probabilities already discount labels for their correlation."""
    return fit.model.name == "auto"


def describe(test: SharedErrors, fit: Fit) -> str:
    return (
        f"Workers err on the same items more often than the {fit.model.name} model allows "
        f"(z = {test.z:.1f}), so its confidence is too high: expect more wrong labels than it "
        "implies. Use --model auto, which allows for shared errors."
    )


def shared_errors(fit: Fit) -> SharedErrors | None:
    """The test, or None when too few items have two labels."""
    labels, substates = fit.labels, fit.model.n_substates
    most = MOST_CELLS // min(labels.n_classes, MOST_CANDIDATES)
    if substates > 1:
        most = min(most, MOST_STATE_CELLS // (labels.n_classes * substates))
    rng = np.random.default_rng(fit.seed)
    sample = sample_items(labels, rng, most, most_per_item=MOST_PER_ITEM)
    if sample.n_items < LEAST_ITEMS:
        return None
    if substates > 1:
        return score_test(sample, _own_account(fit, sample))
    start = fit.estimate.item_probabilities[sample.codes]
    return score_test(sample, independent_account(sample, start))


def score_test(sample: Sample, account: Account) -> SharedErrors:
    hit = account.classes.take(sample.item, axis=1) == sample.label
    residual = hit - account.right
    total = sample.item_sums(residual)

    def over_pairs(values: Floats) -> Floats:
        products = sample.item_sums(values) ** 2 - sample.item_sums(values**2)
        return (account.q * products).sum(0) / sample.per_item

    score = over_pairs(residual)
    variance = account.right * (1 - account.right).clip(min=0)
    scale = over_pairs(np.sqrt(variance)).mean()
    # Small or nearly unanimous data can show far less noise than the model says there is.
    least_spread = LEAST_NOISE * np.sqrt((2 * over_pairs(variance) / sample.per_item).mean())

    # The scores of the accuracies and class shares have mean zero too. Regressing on them removes
    # what an error in those would add, and the noise that they explain.
    skill = account.q * total
    controls = [skill.sum(0)]
    room = min(sample.n_items // (2 * ITEMS_PER_CONTROL), MOST_CONTROLLED_CLASSES)
    for k in np.argsort(-account.shares)[:-1][:room]:
        here = account.classes == k
        controls += [(skill * here).sum(0), (account.q * here).sum(0) - account.shares[k]]
    design = np.column_stack([np.ones(sample.n_items), *controls])
    inverse = np.linalg.pinv(design)
    coefficients = inverse @ score
    spread = (score - design @ coefficients).std(ddof=design.shape[1])
    error = max(spread, least_spread, 1e-9) * np.linalg.norm(inverse[0])
    excess = min(coefficients[0], score.mean())  # A nearly constant control can extrapolate wildly.
    return SharedErrors(float(excess / max(scale, 1e-9)), float(excess / error), sample.n_items)


def _own_account(fit: Fit, sample: Sample) -> Account:
    from bayescrowd.results.predictive import table_draws

    state, answer = (np.asarray(table) for table in next(table_draws(fit, 1)))
    classes = np.repeat(np.arange(len(state)), state.shape[1])
    right = np.einsum("wkgk->kgw", answer).reshape(state.size, -1)[:, sample.worker]
    q = posterior(sample.log_joint(state, answer))
    return Account(np.broadcast_to(classes[:, None], q.shape), q, right, state.sum(1))
