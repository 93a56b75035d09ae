"""Checks on what the plots and the report are given."""

from bayescrowd.errors import InputError
from bayescrowd.results.fit import Fit, need_fit


def need_draws(fit: Fit, caller: str) -> None:
    need_fit(fit, caller)
    if not fit.has_draws:
        raise InputError(
            f"{caller} shows MCMC draws, and this is a point fit. Fit with method='gibbs' or "
            "'nuts', or use plots.em_trace."
        )
