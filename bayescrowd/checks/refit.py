"""Fitting the same problem again with one thing changed, silently."""

from dataclasses import replace
from functools import partial

import jax

from bayescrowd.auxiliary.classifiers import with_unlabelled
from bayescrowd.data.labels import Codes
from bayescrowd.inference.method import Method, Problem
from bayescrowd.models.estimate import Estimate
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import prior_of
from bayescrowd.runtime.run import Run

NOT_OUR_PRIOR = "This fit's draws were made under a prior that only your own program has"


def problem_of(fit: Fit) -> Problem:
    return Problem(fit.labels, fit.model.structure(), prior_of(fit), fit.seed)


def started(fit: Fit) -> Problem:
    """The fit's own problem, with the start that it had."""
    problem = problem_of(fit)
    return replace(problem.prepared(learn=problem.prior.is_learned), prior=problem.prior)


def with_gold(fit: Fit, gold: Codes) -> Problem:
    """A learned prior is learned again, so that it holds nothing of the fit's own gold."""
    problem = replace(problem_of(fit), labels=replace(fit.labels, gold=gold))
    return problem.prepared(learn=problem.prior.is_learned)


def refit(fit: Fit, method: Method, problem: Problem) -> Estimate:
    with jax.enable_x64(True):
        return with_unlabelled(partial(method.run, run=Run()), problem)
