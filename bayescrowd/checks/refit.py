"""Fitting the same problem again with one thing changed, silently."""

from dataclasses import replace

import jax

from bayescrowd.api import run_method
from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError
from bayescrowd.inference.method import Estimate, Method, Problem
from bayescrowd.models.priors import Prior
from bayescrowd.results.fit import Fit


def need_fit(fit: object, caller: str) -> None:
    if not isinstance(fit, Fit):
        raise InputError(
            f"{caller} needs a Fit, but got a {type(fit).__name__}. Make one with bayescrowd.fit, "
            "or open a saved one with bayescrowd.load."
        )


def prior_of(fit: Fit) -> Prior:
    past = None if fit.history is None else fit.history.for_workers(fit.labels.worker_ids)
    return fit.model.bind(fit.labels, past)


def problem_of(fit: Fit) -> Problem:
    return Problem(fit.labels, fit.model.structure(), prior_of(fit), fit.seed)


def refit(
    fit: Fit, method: Method, *, labels: Labels | None = None, prior: Prior | None = None
) -> Estimate:
    problem = problem_of(fit)
    problem = replace(problem, labels=labels or problem.labels, prior=prior or problem.prior)
    with jax.enable_x64(True):
        return run_method(problem, method)
