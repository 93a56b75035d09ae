"""How much of a fit is its prior: the same model under other priors.

Every row is a point fit from one start, in log-odds coordinates, where the mode is near the
posterior mean. Reweighting the draws instead would fail with so many parameters.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.arrays import expected_errors
from bayescrowd.checks.refit import NOT_OUR_PRIOR, refit, started
from bayescrowd.inference.em import EM
from bayescrowd.models.estimate import Estimate
from bayescrowd.models.generative import GenerativeModel
from bayescrowd.models.priors import Prior
from bayescrowd.results.fit import Fit

MOST_WORK, LEAST_ITERATIONS, MOST_ITERATIONS, TOLERANCE = 200_000_000, 30, 500, 1e-8


def why_no_sensitivity(fit: Fit) -> str | None:
    if fit.model.why_not_generative:
        return fit.model.cannot("there is no prior to vary")
    if not fit.method.uses_model_prior:
        return f"{NOT_OUR_PRIOR}, so it cannot be varied here. ArviZ's psense_summary can do that."
    return None


def sensitivity(fit: Fit) -> pd.DataFrame:
    """One row for each prior. Changes are against the first, which is the fit's own."""
    problem = started(fit)
    assert isinstance(fit.model, GenerativeModel)
    iterations = np.clip(MOST_WORK // problem.work, LEAST_ITERATIONS, MOST_ITERATIONS)
    method = EM(restarts=1, max_iter=int(iterations), tol=TOLERANCE)

    def under(prior: Prior) -> Estimate:
        return refit(fit, method, replace(problem, prior=replace(prior, mode_shift=np.float64(0))))

    base = under(problem.prior)

    def row(name: str, estimate: Estimate) -> dict[str, Any]:
        p = estimate.item_probabilities
        accuracy, shares = (
            np.abs(estimate.draws[block] - base.draws[block]).ravel()
            for block in ("accuracy", "class_prior")
        )
        return {
            "prior": name,
            "labels_changed": (p.argmax(1) != base.item_probabilities.argmax(1)).mean(),
            "accuracy_shift": accuracy.mean(),
            "largest_accuracy_shift": accuracy.max(),
            "class_share_shift": shares.max(),
            "expected_errors": expected_errors(p),
        }

    priors = fit.model.other_priors(problem.prior)
    others = (row(name, under(prior)) for name, prior in priors.items())
    return pd.DataFrame([row("own", base), *others])
