"""The cheap check: do workers err together more than the model allows? It needs no draws."""

import numpy as np

from bayescrowd.arrays import Integers, softmax
from bayescrowd.data.labels import select
from bayescrowd.data.sample import Sample
from bayescrowd.kernel.sparse import SparseLabels
from bayescrowd.results.fit import Fit
from bayescrowd.truth.shared_errors import (
    Expectations,
    SharedErrors,
    independence_test,
    sample_for_test,
    score_test,
)

FEW_RATERS = 20


def describe(test: SharedErrors, fit: Fit) -> str:
    unaffected = (
        " The figures that random gold has corrected still hold." if fit._is_measured else ""
    )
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
    """The test. None if the fit allows for such errors, or too few items have two labels."""
    if fit.model.has_gap:
        return None
    if (substates := fit.model.n_substates) == 1:
        return independence_test(fit.labels, fit.estimate.item_probabilities, fit.seed)
    sample = sample_for_test(fit.labels, substates, fit.seed)
    return None if sample is None else score_test(sample, _own_expectations(fit, sample))


def shared_without(fit: Fit, workers: Integers) -> SharedErrors | None:
    """The test of Dawid-Skene, on the labels of all other workers."""
    others = select(fit.labels, ~np.isin(fit.labels.worker, workers))
    return independence_test(others, fit.estimate.item_probabilities, fit.seed)


def _own_expectations(fit: Fit, sample: Sample) -> Expectations:
    state, answer = tables = next(fit.model.table_draws(fit.estimate, 1))
    q = softmax(SparseLabels(sample).log_joint(tables).reshape(sample.n_items, -1))
    right = np.einsum("wkgk->kgw", answer).reshape(state.size, -1)[:, sample.worker]
    return Expectations(np.repeat(np.arange(len(state)), state.shape[1]), q.T, right, state.sum(1))
