"""The cheap check: do workers err together more than the model allows? It needs no draws."""

from collections.abc import Iterator

import numpy as np

from bayescrowd.arrays import Integers, softmax
from bayescrowd.checks.reference import once_per_fit
from bayescrowd.data.labels import select
from bayescrowd.data.sample import Sample
from bayescrowd.findings import Finding, Topic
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
SHARED_ERRORS = Finding(
    "shared-errors", Topic.MISFIT, "Workers share their errors, so this model is too sure."
)


def shared_errors(fit: Fit) -> Iterator[Finding]:
    if not ((test := shared_errors_test(fit)) and test.found):
        return
    unaffected = " The figures that random gold has corrected still hold." * fit.is_measured
    yield SHARED_ERRORS(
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


def why_no_test(fit: Fit) -> str | None:
    if fit.model.has_gap:
        return f"The {fit.model.name} model measures shared errors itself."
    return fit.model.outcome.why_no_shared_errors


@once_per_fit
def shared_errors_test(fit: Fit) -> SharedErrors | None:
    """The test. None if the fit allows for such errors, or too few items have two labels."""
    if why_no_test(fit):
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
