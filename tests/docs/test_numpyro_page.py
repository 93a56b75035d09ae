"""The examples of docs/numpyro.md, run once and in order."""

import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

import bayescrowd as bc
from bayescrowd.results.arviz_bridge import arviz
from tests.docs.pages import follow

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("numpyro page")]


@pytest.fixture(scope="module")
def page():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        names = follow("docs/numpyro.md")
    return SimpleNamespace(**names, ours=bc.fit(names["labels"], "dawid-skene"))


def assert_same_workers(one, other, tolerance):
    one, other = (fit.workers().drop(columns="worker") for fit in (one, other))
    np.testing.assert_allclose(one, other, atol=tolerance)


def test_a_stock_run_agrees_with_our_own_fit(page):
    assert page.stock.converged
    assert_same_workers(page.stock, page.ours, 0.02)
    items = (fit.items()["p_1"] for fit in (page.stock, page.ours))
    np.testing.assert_allclose(*items, atol=0.03)
    assert bc.check(page.stock).skipped.keys() == {"calibration"}


def test_numpyro_and_arviz_see_the_labels(page):
    assert page.simulated.shape == (4000, page.labels.n_labels)
    assert page.simulated.mean() == pytest.approx(page.labels.label.mean(), abs=0.02)
    ours = page.stock.to_arviz().log_likelihood["labels"].to_numpy().reshape(4000, -1)
    np.testing.assert_allclose(page.by_item, ours, atol=1e-4)
    theirs = arviz().from_numpyro(page.mcmc, log_likelihood=True).log_likelihood["labels"]
    np.testing.assert_allclose(theirs.to_numpy().reshape(4000, -1), ours, atol=1e-4)


def test_a_replaced_prior_agrees_with_the_same_prior_under_gibbs(page):
    same = bc.fit(page.labels, bc.DawidSkene(prior_diagonal=90, prior_off_diagonal=10))
    assert_same_workers(page.informed, same, 0.01)
    assert "only your own program" in bc.check(page.informed).skipped["sensitivity"]


def test_the_regression_finds_the_slope_and_uses_each_items_own_prior(page):
    draws, fit = page.by_age.estimate.draws, page.by_age
    assert fit.converged
    # Two normals one standard deviation apart give a slope of 1.
    assert abs(draws["slope"].mean() - 1) < 3 * draws["slope"].std() < 0.8
    prevalence = expit(draws["intercept"][..., None] + draws["slope"][..., None] * page.decades)
    labels, by_hand = page.labels, []
    for item in range(20):
        rows = labels.item == item
        evidence = draws["confusion"][:, :, labels.worker[rows], :, labels.label[rows]].prod(0)
        joint = evidence * np.stack([1 - prevalence[..., item], prevalence[..., item]], -1)
        by_hand.append((joint[..., 1] / joint.sum(-1)).mean())
    np.testing.assert_allclose(fit.items()["p_1"][:20], by_hand, atol=1e-4)
    ranking = bc.compare_models({"by age": fit, "plain": page.ours})
    assert ranking["name"][0] == "by age"


def test_a_fit_with_covariates_is_saved_whole_and_reported(page, tmp_path):
    page.by_age.save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path)
    assert loaded.summary() == page.by_age.summary()
    assert loaded.method == page.by_age.method
    np.testing.assert_equal(loaded.estimate.draws, page.by_age.estimate.draws)
    assert "slope" in loaded.diagnostics()["parameter"].tolist()
    assert "by numpyro" in bc.write_report(loaded, tmp_path).read_text("utf-8")
    with pytest.warns(bc.BayescrowdWarning, match="mean class shares"):
        bc.predict(loaded, page.labels)


def test_the_regression_on_workers_finds_the_effect_of_training(page):
    effect = page.trained.estimate.draws["effect"]
    assert page.trained.converged
    assert abs(effect.mean() - 0.5) < 3 * effect.std() < 0.6
    accuracy = page.trained.workers().set_index("worker")["accuracy"]
    assert accuracy.corr(page.right) > 0.9


def test_a_larger_study_has_narrower_intervals_which_hold_the_truth(page):
    assert page.widths[400] < 0.7 * page.widths[100]
    true = np.concatenate([study.parameters["confusion"][:, 1, 1] for study in page.studies])
    held = (page.table["sensitivity_low"] < true) & (true < page.table["sensitivity_high"])
    assert held.mean() >= 0.8


def test_svi_is_near_the_posterior_and_not_called_converged(page):
    found, wanted = (fit.workers()["accuracy"] for fit in (page.variational, page.ours))
    np.testing.assert_allclose(found, wanted, atol=0.02)
    assert not page.variational.converged
    assert "SVI" in page.variational.warnings[0]
