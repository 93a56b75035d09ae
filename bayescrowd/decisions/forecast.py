"""What an audit is likely to certify, by simulating it, and so where to draw it."""

import numpy as np
from scipy.special import expit, logit

from bayescrowd.arrays import SMALLEST_PROBABILITY, Floats, Integers
from bayescrowd.decisions.bound import Design, cutoff

RUNS, POOLS = 300, 12
MOST_ITEMS = 2000  # by which a run is matched to its number of wrong labels
# Of the items. A sample of them all also measures the gap when it is used as gold.
WORTH_NARROWING = 0.02
MISJUDGED = 1.5  # how far a fit may misjudge its own errors, in log odds


def shifts_for(doubt: Floats, n_wrong: Floats) -> Floats:
    """For each run, a shift in the items' log odds of being wrong that matches one of `n_wrong`."""
    shifts, some = np.linspace(-8, 8, 81), _log_odds(doubt[:: -(-len(doubt) // MOST_ITEMS)])
    totals = len(doubt) * expit(shifts[:, None] + some).mean(1)
    return np.interp(np.quantile(n_wrong, (np.arange(RUNS) + 0.5) / RUNS), totals, shifts)


def forecast(
    design: Design, doubt: Floats, shifts: Floats, max_error: float, certainty: float
) -> Integers:
    """How many items each run releases. `doubt` is each item's chance of being wrong, in order."""
    # Every pool gets the same luck, so that the choice between them is not noise.
    (n, pool, _), rng = design, np.random.default_rng(0)
    places = np.sort((rng.random((RUNS, n)) * (pool - n + 1)).astype(int)) + np.arange(n)
    is_wrong = rng.logistic(size=(RUNS, n)) < _log_odds(doubt[places]) + shifts[:, None]
    return cutoff(design, places, is_wrong, max_error, certainty).size


def best_design(
    n: int, n_gold: int, doubt: Floats, shifts: Floats, max_error: float, certainty: float
) -> Design:
    """A small pool is sampled densely, but nothing beyond it can be certified.

    That loses much if the fit is too modest, so the fit's own doubt is widened for this choice.
    """
    shifts = shifts + np.random.default_rng(1).normal(0, MISJUDGED, RUNS)
    pools = np.unique(np.linspace(n, len(doubt), POOLS + 1)[1:].round().astype(int))
    designs = [Design(n, pool, n_gold) for pool in pools.tolist()]
    sizes = [forecast(each, doubt, shifts, max_error, certainty).mean() for each in designs]
    return designs[
        np.argmax(sizes) if max(sizes) > sizes[-1] + WORTH_NARROWING * len(doubt) else -1
    ]


def _log_odds(doubt: Floats) -> Floats:
    return logit(doubt.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))
