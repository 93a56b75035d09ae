"""What `from_numpyro` makes of draws. tests/docs runs NumPyro's own samplers through it."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from numpyro import handlers
from numpyro.infer import MCMC, NUTS

import bayescrowd as bc
from tests.reference import fit_quietly, ragged_labels


@pytest.fixture(scope="module")
def draws(gibbs_fit):
    return {name: gibbs_fit.estimate.draws[name] for name in ("class_prior", "confusion")}


def test_our_own_draws_give_our_own_fit(crowd, gibbs_fit, draws):
    fit = bc.from_numpyro(draws, crowd.labels)
    pd.testing.assert_frame_equal(fit.workers(), gibbs_fit.workers())
    np.testing.assert_allclose(fit.items()["p_0"], gibbs_fit.items()["p_0"], atol=0.03)
    assert fit.summary()["verdict"] == gibbs_fit.summary()["verdict"]


@pytest.mark.slow
def test_a_model_with_substates_is_known_by_its_sites(crowd):
    ours = fit_quietly(crowd.labels, "difficulty", bc.Gibbs(chains=2, draws=150))
    with pytest.warns(bc.BayescrowdWarning, match="Raise num_samples"):
        fit = bc.from_numpyro(ours.estimate.draws, crowd.labels)
    assert fit.model.name == "difficulty"
    np.testing.assert_allclose(fit.items()["p_0"], ours.items()["p_0"], atol=0.05)


def test_flipped_chains_fail_even_when_they_all_agree(crowd, draws):
    order = [1, 2, 0]
    flipped = {"class_prior": draws["class_prior"][..., order]}
    flipped["confusion"] = draws["confusion"][..., order, :]
    with pytest.warns(bc.BayescrowdWarning) as caught:
        assert not bc.from_numpyro(flipped, crowd.labels).converged
    assert any("4 of 4 chains" in str(each.message) for each in caught)


def test_workers_in_another_order_draw_a_warning(crowd, draws):
    with pytest.warns(
        bc.BayescrowdWarning,
    ):
        fit = bc.from_numpyro(draws | {"confusion": draws["confusion"][:, :, ::-1]}, crowd.labels)
    assert "must follow the workers '0', '1'" in fit.warnings[0]


def test_sites_of_the_users_own_are_judged_and_saved(crowd, draws, tmp_path):
    stuck = np.random.default_rng(0).normal(size=(4, 1000, 2)) + np.arange(4)[:, None, None]
    with pytest.warns(bc.BayescrowdWarning, match="in scope.effect"):
        fit = bc.from_numpyro(
            draws | {"scope/effect": stuck, "worker": stuck / 1e9 + stuck[:1]}, crowd.labels
        )
    fit.save(tmp_path / "fit.nc")
    np.testing.assert_array_equal(bc.load(tmp_path).estimate.draws["scope.effect"], stuck)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: [d], "got a list"),
        (lambda d: {"class_prior": d["class_prior"]}, "no confusion"),
        (lambda d: d | {"confusion": d["confusion"][:, :, :5]}, "these labels need"),
        (lambda d: d | {"confusion": d["confusion"].swapaxes(-1, -2)}, "the last axis"),
        (lambda d: d | {"class_prior": d["class_prior"][..., 1]}, "class_prior have shape"),
        (lambda d: d | {"confusion": d["confusion"] * np.nan}, "not finite"),
        (lambda d: {name: each[0, 0] for name, each in d.items()}, "sample_shape"),
        (lambda d: MCMC(NUTS(bc.numpyro_model), num_warmup=1, num_samples=1), "no draws yet"),
    ],
)
def test_draws_that_cannot_be_these_labels_are_refused(crowd, draws, change, message):
    with pytest.raises(bc.InputError, match=message):
        bc.from_numpyro(change(draws), crowd.labels)


@pytest.mark.slow
def test_a_run_shows_its_model_its_labels_and_what_it_fixed():
    labels, model = ragged_labels(0), bc.OneCoin(prior_diagonal=5)
    conditioned = handlers.condition(bc.numpyro_model, {"class_prior": np.array([0.5, 0.3, 0.2])})
    mcmc = MCMC(NUTS(conditioned), num_warmup=5, num_samples=8, progress_bar=False)
    mcmc.run(jax.random.key(0), labels, model)
    with pytest.warns(bc.BayescrowdWarning):
        fit = bc.from_numpyro(mcmc, labels)
    assert (fit.model, fit.method.own_priors) == (model, ["class_prior"])
    np.testing.assert_allclose(fit.classes()["estimate"], [0.5, 0.3, 0.2], rtol=1e-6)
    with pytest.raises(bc.InputError, match="other labels"):
        bc.from_numpyro(mcmc, replace(labels, label=labels.label[::-1]))
