import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import bayescrowd as bc
from bayescrowd.data.labels import from_codes
from bayescrowd.inference.orientation import better_order
from bayescrowd.runtime import sharding
from tests.reference import RATER_PRIOR, exact_posterior, fit_quietly, ragged_labels


@pytest.fixture
def method(request, monkeypatch):
    """Gibbs is collapsed, or else blocked and on the accelerators' kernel."""
    monkeypatch.setattr(sharding, "wants_wide_steps", lambda: request.param == "blocked")
    return bc.NUTS(draws=4000) if request.param == "nuts" else bc.Gibbs(draws=5000, thin=3)


@pytest.mark.parametrize(
    "method", ["collapsed", "blocked", pytest.param("nuts", marks=pytest.mark.slow)], indirect=True
)
def test_tiny_data_matches_the_exact_posterior(method):
    labels = ragged_labels(1, items=6, workers=3, classes=3, size=16)
    labels = replace(labels, gold=np.array([-1, -1, 1, -1, -1, -1], np.int32))
    model = bc.DawidSkene(prior_class=[1, 2, 3], prior_diagonal=4, prior_off_diagonal=0.8)
    exact = exact_posterior(labels, np.array([1, 2, 3]), 0.8 + 3.2 * np.eye(3))
    fit = fit_quietly(labels, model, method)
    np.testing.assert_allclose(fit.items().filter(like="p_"), exact["items"], atol=0.015)
    for name in ("class_prior", "confusion", "accuracy"):
        np.testing.assert_allclose(fit.estimate.draws[name].mean((0, 1)), exact[name], atol=0.008)
    spread = np.sqrt(exact["confusion_squared"] - exact["confusion"] ** 2)
    np.testing.assert_allclose(fit.estimate.draws["confusion"].std((0, 1)), spread, atol=0.008)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_anaesthesia_matches_stan(shared, method):
    fit = fit_quietly(shared / "data/raters/anesthesia.csv", bc.DawidSkene(**RATER_PRIOR), method)
    stan = json.loads((shared / "data/raters/anesthesia_reference.json").read_text())["posterior"]
    assert fit.converged
    for table, name in ((fit.classes(), "class_prior"), (fit.confusion(), "confusion")):
        np.testing.assert_allclose(table["estimate"], np.ravel(stan[name]["mean"]), atol=0.012)
        np.testing.assert_allclose(table["high"], np.ravel(stan[name]["q95"]), atol=0.035)


@pytest.mark.slow
def test_gibbs_ranks_are_uniform_and_intervals_cover():
    """Simulation-based calibration: the truth is drawn from the prior that the fit uses."""
    model = bc.DawidSkene(prior_class=5, prior_diagonal=6, prior_off_diagonal=1)
    method = bc.Gibbs(chains=1, warmup=100, draws=99, thin=5)
    ranks = []
    for seed in range(60):
        crowd = bc.simulate(model=model, seed=seed)
        draws = fit_quietly(crowd.labels, model, method, seed=seed).estimate.draws["accuracy"][0]
        ranks.extend((draws < crowd.accuracy.to_numpy()).sum(0))
    assert stats.chisquare(np.bincount(np.array(ranks) // 10)).pvalue > 0.001
    assert 0.87 <= np.isin(ranks, range(5, 95)).mean() <= 0.93


def test_flipped_chains_are_reported_and_the_guard_prevents_them(crowd, gibbs_fit):
    with pytest.warns(bc.BayescrowdWarning) as caught:
        fit = bc.fit(crowd.labels, method=bc.Gibbs(oriented=False, thin=1))
    flipped = np.flatnonzero(fit.estimate.draws["accuracy"].mean((1, 2)) < 0.5).tolist()
    assert flipped
    assert fit.summary()["flipped_chains"] == flipped
    assert not fit.converged
    assert any("flipped" in str(warning.message) for warning in caught)
    assert gibbs_fit.summary()["flipped_chains"] == []


def test_a_flipped_chain_is_caught_where_rhat_is_blind(crowd):
    fits = (
        fit_quietly(crowd.labels, method=bc.Gibbs(chains=1, oriented=False, thin=5), seed=seed)
        for seed in range(10)
    )
    fit = next(fit for fit in fits if fit.workers()["accuracy"].mean() < 0.5)
    assert fit.summary()["max_rhat"] < 1.02
    assert not fit.converged


def test_better_order_undoes_a_renaming():
    answers = np.diag([30.0, 20, 10]) + 2
    assert better_order(answers) is None
    np.testing.assert_array_equal(answers[[1, 2, 0]][better_order(answers[[1, 2, 0]])], answers)


def test_gold_can_show_that_most_workers_are_wrong():
    crowd = bc.simulate(model=bc.DawidSkene(prior_diagonal=0.5, prior_off_diagonal=4))
    fit = fit_quietly(crowd.labels, gold=crowd.truth[:200])
    assert fit.workers()["accuracy"].mean() < 0.2
    assert fit.summary()["flipped_chains"] == []


def test_short_gibbs_chains_warn_and_name_nuts(crowd):
    with pytest.warns(bc.BayescrowdWarning, match='mix slowly.*method="nuts"'):
        fit = bc.fit(crowd.labels, method=bc.Gibbs(draws=20, warmup=10))
    assert not fit.converged


def test_the_seed_decides_the_draws(crowd, gibbs_fit):
    assert bc.fit(crowd.labels, "dawid-skene").workers().equals(gibbs_fit.workers())
    assert (
        not fit_quietly(crowd.labels, "dawid-skene", seed=1).workers().equals(gibbs_fit.workers())
    )


@pytest.mark.parametrize(
    ("method", "options"),
    [(bc.Gibbs, {"draws": 1}), (bc.Gibbs, {"thin": 0}), (bc.NUTS, {"target_accept": 1})],
)
def test_bad_options_are_named(method, options):
    with pytest.raises(bc.InputError, match=next(iter(options))):
        method(**options)


def with_contrary_workers(contrary):
    """Of ten workers, with gold on a tenth of the items. The truth alternates between 0 and 1."""
    rng, (item, worker) = np.random.default_rng(0), np.indices((200, 10)).reshape(2, -1)
    label = item % 2 ^ (rng.random(len(item)) < np.where(worker < contrary, 0.92, 0.2))
    gold = np.where(np.arange(200) < 20, np.arange(200) % 2, -1).astype(np.int32)
    return replace(from_codes(item, worker, label, (200, 10, 2)), gold=gold)


@pytest.mark.parametrize("model", ["dawid-skene", "one-coin"])
def test_gold_does_not_keep_a_flipped_chain_from_being_turned_back(model):
    fit = fit_quietly(with_contrary_workers(4), model, method=bc.Gibbs(warmup=100, draws=100))
    assert fit.estimate.item_probabilities[np.arange(200), np.arange(200) % 2].mean() > 0.97
    assert not any("which class is which" in text for text in fit.warnings)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "method"), [("dawid-skene", "gibbs"), ("dawid-skene", "em"), ("auto", "em")]
)
def test_a_fit_says_which_it_follows_when_gold_and_vote_disagree(model, method):
    fit = fit_quietly(with_contrary_workers(7), model, method=method)
    right = fit.estimate.item_probabilities[np.arange(200), np.arange(200) % 2].mean()
    (warning,) = (text for text in fit.warnings if "which class is which" in text)
    assert ("follows the gold" if right > 0.5 else "follows the workers") in warning
