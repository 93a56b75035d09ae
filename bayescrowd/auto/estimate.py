"""Auto from start to end: select, draw, and say what was chosen."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayescrowd.auto.blend import Blend
from bayescrowd.auto.constants import Constants
from bayescrowd.auto.crowd import Crowd
from bayescrowd.auto.discount import Discount
from bayescrowd.auto.draws import point_estimate, sampled_estimate
from bayescrowd.auto.selection import Selection, select
from bayescrowd.errors import InputError
from bayescrowd.inference.em import EM
from bayescrowd.inference.gibbs import Gibbs
from bayescrowd.inference.method import Estimate, Method, Problem
from bayescrowd.runtime.progress import progress_bar


def fit_auto(problem: Problem, method: Method) -> Estimate:
    """Gibbs gives intervals, and EM the same blend without them."""
    if not isinstance(method, Gibbs) and method != EM():
        given = "EM options" if isinstance(method, EM) else method.name
        raise InputError(
            f"The auto model cannot be fitted with {given}. Leave the method out, or use "
            "--method em with no other EM option for a quick fit without intervals."
        )
    rng, constants = np.random.default_rng(problem.seed), Constants()
    history = problem.prior.history
    crowd = Crowd(problem.labels, None if history is None else np.asarray(history))
    with progress_bar("auto", 2, problem.progress) as advance:
        selection = select(crowd, rng)
        advance(1)
        if isinstance(method, Gibbs):
            estimate = sampled_estimate(selection, constants, method, rng)
        else:
            estimate = point_estimate(selection, constants)
    discount = selection.discount(constants)
    return replace(
        estimate,
        facts=estimate.facts | _choices(selection, discount),
        extras=Blend.of(selection, discount).to_arrays(),
    )


def _choices(selection: Selection, discount: Discount) -> dict[str, Any]:
    weights = dict(zip(selection.members, map(float, selection.weights), strict=True))
    misfit, rho = selection.correlation.misfit, float(discount.rho @ discount.rho_probability)
    blend = ", ".join(f"{name} {weight:.0%}" for name, weight in weights.items())
    if len(weights) == 1:
        blend = "pooled Dawid-Skene"
    finding = "Workers' errors look independent" if misfit < 0.5 else "Workers share their errors"
    return {
        "members": weights,
        "shared_errors_probability": misfit,
        "shared_errors_z": selection.correlation.z,
        "rho": rho,
        "description": (
            f"{finding} (probability {max(misfit, 1 - misfit):.2f}). Auto chose {blend}, and "
            f"counts ten agreeing workers as {10 / (1 + 9 * rho):.1f} independent ones "
            f"(ρ = {rho:.2f})."
        ),
    }
