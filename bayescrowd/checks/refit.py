"""Fitting the same problem again with one thing changed, silently."""

from dataclasses import replace
from functools import partial
from typing import Any

import jax

from bayescrowd.auxiliary.classifiers import with_unlabelled
from bayescrowd.catalogue import adapted
from bayescrowd.inference.method import Method, Problem
from bayescrowd.models.estimate import Estimate
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import past_answers
from bayescrowd.runtime.run import Run

NOT_OUR_PRIOR = "This fit's draws were made under a prior that only your own program has"


def problem_of(fit: Fit) -> Problem:
    prior = fit.model.bind(fit.labels, past_answers(fit, fit.labels.worker_ids))
    return Problem(fit.labels, fit.model.structure(), prior, fit.seed)


def refit(fit: Fit, method: Method, **changes: Any) -> Estimate:
    """`changes` are to the fields of `Problem`."""
    with jax.enable_x64(True):
        run = partial(adapted(method, fit.model).run, run=Run())
        return with_unlabelled(run, replace(problem_of(fit), **changes))
