"""ArviZ's own functions on a fit. CI runs these on both of its lines."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import dirichlet

import bayescrowd as bc
from bayescrowd.checks.loo import loo
from bayescrowd.data.labels import from_codes
from bayescrowd.results import workflow
from bayescrowd.results.arviz_bridge import arviz, is_legacy
from tests.crowds import independent
from tests.reference import FIXED, fit_quietly, joint_by_loop

pytestmark = [pytest.mark.filterwarnings("ignore::FutureWarning"), pytest.mark.xdist_group("arviz")]
SHORT = bc.Gibbs(chains=2, warmup=100, draws=200)


@pytest.fixture(scope="module")
def fit(crowd):
    return fit_quietly(crowd.labels, method=SHORT, gold=crowd.truth[:10])


@pytest.fixture(scope="module")
def data(fit):
    return fit.to_arviz()


def test_the_densities_equal_those_worked_out_by_hand(fit, data):
    shares, confusion = (fit.estimate.draws[name][1, 7] for name in ("class_prior", "confusion"))
    joint = joint_by_loop(fit.labels, shares[:, None], confusion[:, :, None])
    np.testing.assert_allclose(data.log_likelihood["labels"][1, 7], np.log(joint.sum((1, 2))))
    assert data.log_likelihood["item"].to_numpy().tolist() == fit.labels.item_ids.tolist()
    beta = fit.prior()["concentration"].to_numpy().reshape(-1, 3)
    by_row = map(dirichlet.logpdf, confusion.reshape(-1, 3), beta)
    assert data.log_prior["confusion"][1, 7] == pytest.approx(sum(by_row))


@pytest.mark.filterwarnings("ignore:Estimated shape")
def test_loo_equals_our_own_and_ranks_models_alike(fit, data):
    az, ours = arviz(), loo(fit).summary()
    theirs = az.loo(data)
    assert (theirs.elpd_loo if is_legacy() else theirs.elpd) == pytest.approx(ours["elpd"], abs=0.3)
    wrong = bc.DawidSkene(prior_diagonal=200, prior_off_diagonal=5)
    gold = fit.labels.classes[fit.labels.gold[:10]].to_series(fit.labels.item_ids[:10])
    other = fit_quietly(fit.labels, wrong, SHORT, gold=gold)
    assert az.compare({"wrong": other.to_arviz(), "right": data}).index[0] == "right"


def test_a_point_fit_says_why_loo_will_fail(em_fit):
    with pytest.warns(bc.BayescrowdWarning, match="az.loo.*without --method em"):
        assert em_fit.to_arviz().log_likelihood.sizes["draw"] == 1


def test_simulated_labels_follow_the_fit_and_gold_items_keep_their_class(fit, data):
    labels, simulated = fit.labels, data.posterior_predictive["labels"].to_numpy()
    np.testing.assert_array_equal(data.observed_data["labels"], labels.label)
    np.testing.assert_array_equal(data.observed_data["majority"], labels.votes().max(1))
    gold, shares = labels.gold[labels.item], fit.classes()["estimate"].to_numpy()
    classes = np.where(gold[:, None] < 0, shares, np.eye(3)[gold])
    wanted = (classes * fit.estimate.confusion_mean[labels.worker, :, 0]).sum(1)
    errors = ((simulated == 0).mean((0, 1)) - wanted) / np.sqrt(wanted * (1 - wanted) / 400)
    assert 0.9 < np.sqrt(np.mean(errors**2)) < 1.1 and np.abs(errors).max() < 5.5
    majority = data.posterior_predictive["majority"].mean()
    assert majority == pytest.approx(float(data.observed_data["majority"].mean()), abs=0.1)
    assert data.prior["accuracy"].mean() == pytest.approx(0.72, abs=0.02)
    assert data.prior_predictive["labels"].shape == (1, 200, labels.n_labels)


def test_a_predictive_plot_needs_no_glue(data):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    if is_legacy():
        arviz().plot_ppc(data, num_pp_samples=10)
    else:
        arviz().plot_ppc_rootogram(data)
    assert len(pyplot.gcf().axes) == 2
    pyplot.close("all")


def test_power_scaling_runs_and_finds_a_strong_prior(fit, data):
    if is_legacy():
        pytest.skip("ArviZ 0.23 has no psense_summary")
    strong = fit_quietly(fit.labels, bc.DawidSkene(prior_class=[300, 30, 30]), SHORT).to_arviz()
    assert len(arviz().psense_summary(data, var_names=["accuracy"])) == 20
    options = {"var_names": ["class_prior"], "prior_var_names": ["class_prior"]}
    assert arviz().psense_summary(strong, **options)["prior"].max() > 0.2


@pytest.mark.slow
def test_large_groups_are_thinned():
    labels = independent(90_000, 3, [0.6, 0.4], 3, (0.8, 0.9))[0]
    large = fit_quietly(labels, bc.DawidSkene(**FIXED), replace(SHORT, warmup=10, thin=1))
    with pytest.warns(bc.BayescrowdWarning, match=r"to_arviz\(draws=100\)"):
        thinned = large.to_arviz()
    assert thinned.posterior_predictive["labels"].shape == (2, 15, 270_000)
    shares, confusion = (large.estimate.draws[name][1, 6] for name in ("class_prior", "confusion"))
    wanted = shares @ confusion[labels.worker[:3], :, labels.label[:3]].prod(0)
    assert thinned.log_likelihood["labels"].sel(draw=6)[1, 0] == pytest.approx(np.log(wanted))


def test_a_huge_likelihood_is_left_out(fit):
    huge = replace(fit, labels=from_codes(*np.zeros((3, 1), int), (400_000, 10, 3)))
    with pytest.warns(bc.BayescrowdWarning, match="is left out"):
        assert workflow._likelihood_draws(huge, np.arange(200)).size == 0


def test_draws_thins_every_group_alike(fit, data):
    few = fit.to_arviz(draws=50)
    assert few.posterior.sizes["draw"] == few.log_prior.sizes["draw"] == 50
    wanted = data.log_likelihood["labels"].sel(draw=few.posterior["draw"])
    np.testing.assert_array_equal(few.log_likelihood["labels"], wanted)
    with pytest.raises(bc.InputError, match="draws must be"):
        fit.to_arviz(draws=0)
