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


@pytest.mark.slow
def test_the_map_finds_the_sensitivities_that_dawid_skene_overstates():
    labels, method = dependent_tests(5), bc.EM(restarts=1)
    plain, fit = (
        fit_quietly(labels, "dawid-skene", method=method),
        bc.fit(labels, "random-effects", method),
    )
    assert (plain.workers()["sensitivity"] - RIGHT[:, 1]).mean() > 0.02
    np.testing.assert_allclose(fit.workers()[["specificity", "sensitivity"]], RIGHT, atol=0.02)
    assert 'model="random-effects"' in plain.warnings[0]


@pytest.mark.slow
def test_three_tests_cannot_tell_dependence_from_accuracy():
    with pytest.warns(bc.BayescrowdWarning, match="needs four labels"):
        bc.fit(dependent_tests(3, 500), "random-effects", bc.EM(restarts=1))


@pytest.mark.parametrize("kinds", [(0, 0, 1, 2, 3), (0, 0, 1, 1, 2), (0, 0, 1, 1, 2, 2)])
def test_errors_are_dependent_within_a_kind_and_not_between(kinds):
    size, right = len(kinds), 0.85
    draw = {
        "class_prior": np.array([0.5, 0.5]),
        "confusion": np.tile([[right, 1 - right], [1 - right, right]], (size, 1, 1)),
        "loading": np.full((max(kinds) + 1, 2), 1.5),
        "loading_deviation": np.zeros((size, 2)),
    }
    state, answer = bc.RandomEffects(kinds=kinds).tables_at(draw)
    weights, found = 2 * state[1], answer[:, 1, :, 1]
    rho = 1.5**2 / (1 + 1.5**2)
    both = multivariate_normal(cov=[[1, rho], [rho, 1]]).cdf(norm.ppf([right, right]))
    pairs, expected = (
        np.triu_indices(size, 1),
        np.where(np.equal.outer(kinds, kinds), both, right**2),
    )
    np.testing.assert_allclose(found @ weights, right, atol=1e-3)
    np.testing.assert_allclose((found * weights @ found.T)[pairs], expected[pairs], atol=1e-3)


def test_a_fit_with_kinds_is_saved_and_loaded(tmp_path):
    labels, rng = dependent_tests(5, 15), np.random.default_rng(0)
    kinds = {f"test{number}": kind for number, kind in enumerate("aabbc")}
    draws = {
        "class_prior": rng.dirichlet([7, 3], 8),
        "confusion": np.stack([rng.dirichlet(row, (8, 5)) for row in ([9, 1], [1, 9])], axis=2),
        "loading": rng.random((8, 3, 2)),
        "loading_deviation": np.zeros((8, 5, 2)),
    }
    with pytest.warns(bc.BayescrowdWarning):  # Eight draws are too few.
        fit = bc.from_numpyro(draws, bc.read_labels(labels, worker_kinds=kinds))
    fit.save(tmp_path / "fit.nc")
    assert bc.load(tmp_path / "fit.nc").model == bc.RandomEffects(kinds=(0, 0, 1, 1, 2))
    assert "kinds" not in fit.model.for_labels(labels).described()["options"]


def test_too_many_kinds_are_refused():
    with pytest.raises(bc.InputError, match="at most 3 kinds"):
        bc.RandomEffects(kinds=(0, 0, 1, 1, 2, 2, 3, 3))
