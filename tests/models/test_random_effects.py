import jax
import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal, norm

import bayescrowd as bc
from tests.reference import fit_quietly

RIGHT = np.array([(0.98, 0.9), (0.95, 0.85), (0.97, 0.8), (0.99, 0.85), (0.96, 0.75)])


def dependent_tests(n_tests, items=20_000):
    """Drawn from the probit model itself, with a loading of 1 on the positive items."""
    rng = np.random.default_rng(0)
    truth = (rng.random(items) < 0.3).astype(int)[:, None]
    level = norm.ppf(RIGHT).T[truth[:, 0]] * np.sqrt(1 + truth) + truth * rng.normal(
        size=(items, 1)
    )
    label = np.where(level + rng.normal(size=level.shape) > 0, truth, 1 - truth)
    return bc.read_labels(pd.DataFrame(label[:, :n_tests]).add_prefix("test"), layout="wide")


@pytest.mark.parametrize("loading", [0.3, 1.0, 2.5])
def test_the_grid_gives_the_margins_and_the_bivariate_normal(loading):
    confusion = np.stack([[RIGHT[:, 0], 1 - RIGHT[:, 0]], [1 - RIGHT[:, 1], RIGHT[:, 1]]])
    draw = {
        "class_prior": np.array([0.5, 0.5]),
        "confusion": confusion.transpose(2, 0, 1),
        "loading": np.full(2, loading),
        "loading_deviation": np.zeros((5, 2)),
    }
    state, answer = jax.device_get(bc.RandomEffects().tables_at(draw))
    weights, found = 2 * state[1], answer[:, 1, :, 1]
    np.testing.assert_allclose(found @ weights, RIGHT[:, 1], atol=2e-4)
    rho = loading**2 / (1 + loading**2)
    both = multivariate_normal(cov=[[1, rho], [rho, 1]]).cdf(norm.ppf(RIGHT[:2, 1]))
    assert found[0] * found[1] @ weights == pytest.approx(both, abs=3e-4)


def test_the_map_finds_the_sensitivities_that_dawid_skene_overstates():
    labels, method = dependent_tests(5), bc.EM(restarts=1)
    plain, fit = fit_quietly(labels, method=method), bc.fit(labels, "random-effects", method)
    assert (plain.workers()["sensitivity"] - RIGHT[:, 1]).mean() > 0.02
    np.testing.assert_allclose(fit.workers()[["specificity", "sensitivity"]], RIGHT, atol=0.02)
    assert "--model random-effects" in plain.warnings[0]


def test_three_tests_cannot_tell_dependence_from_accuracy():
    with pytest.warns(bc.BayescrowdWarning, match="needs four labels"):
        bc.fit(dependent_tests(3, 500), "random-effects", bc.EM(restarts=1))
