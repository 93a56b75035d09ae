from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from bayescrowd.decisions.bound import Design, chance_of_crossing, cutoff, limits

POOL, N = 16, 6
SAMPLES = np.array(list(combinations(range(POOL), N)))


@pytest.mark.parametrize("limit", [[0], [3], [2, 2, 5], [1, 4, 6, 7, 9, 10], [10, 10]])
def test_the_chance_of_crossing_is_that_of_counting_every_sample(limit):
    unseen = (SAMPLES - np.arange(N))[:, : len(limit)]
    expected = (unseen > limit).any(1).mean()
    assert chance_of_crossing(np.array(limit), N, POOL) == pytest.approx(expected, abs=1e-12)


def test_one_limit_is_the_hypergeometric_test():
    (limit,) = limits(30, 1000, 80, 0.9)
    assert (
        stats.hypergeom.pmf(0, 1000, limit + 1, 30) <= 0.1 < stats.hypergeom.pmf(0, 1000, limit, 30)
    )


def broken(design, samples, is_wrong, max_error, certainty):
    found = cutoff(design, samples, is_wrong[samples], max_error, certainty)
    seen = (is_wrong[samples] & (samples < found.reach[:, None])).sum(1)
    left = np.append(0, is_wrong.cumsum())[found.reach] - seen
    assert (found.most_wrong <= max_error * found.size).all()
    return (left > found.most_wrong).mean()


def test_the_bound_holds_over_every_sample_wherever_the_errors_lie():
    rng = np.random.default_rng(0)
    crowds = rng.random((300, POOL)) < rng.random((300, 1))
    worst = max(broken(Design(N, POOL, 0), SAMPLES, each, 0.35, 0.8) for each in crowds)
    assert 0.1 < worst <= 0.2


@pytest.mark.parametrize("every", [3, 6, 8, 9])
def test_the_bound_holds_where_errors_are_just_too_many(every):
    samples = np.sort(np.random.default_rng(0).random((2000, 1500)).argsort()[:, :150])
    assert broken(Design(150, 1500, 0), samples, np.arange(1500) % every == 0, 0.1, 0.9) < 0.11


def test_a_large_audit_spends_all_the_certainty():
    limit = limits(3000, 10**6, 50_000, 0.9)
    places = np.sort(np.random.default_rng(0).integers(10**6, size=(2000, 3000)))
    crossed = ((places - np.arange(3000))[:, : len(limit)] > limit).any(1)
    assert len(limit) > 100 and crossed.mean() == pytest.approx(0.1, abs=0.02)
