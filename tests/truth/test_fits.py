"""Whole fits, against the truth of simulated crowds and one public set."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayescrowd as bc
from bayescrowd.data.labels import from_codes
from bayescrowd.errors import BayescrowdWarning, InputError
from bayescrowd.inference import recorder
from bayescrowd.results.arviz_bridge import psis_loo
from bayescrowd.results.record import History
from tests.crowds import accuracy, independent, sharing_errors
from tests.reference import fit_quietly

SHORT = bc.Gibbs(chains=2, warmup=20, draws=150)


def quietly(labels, method=SHORT, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BayescrowdWarning)
        return bc.fit(labels, "auto", method, **options)


def predicted(fit, labels):
    with warnings.catch_warnings(action="ignore"):
        return bc.predict(fit, labels).filter(like="p_").to_numpy()


def implied_over_real_errors(fit, truth):
    p = fit.reported.item_probabilities
    return (1 - p.max(1)).sum() / (p.argmax(1) != truth).sum()


def coverage(fit, skill):
    workers = fit.workers()
    return ((workers.accuracy_low < skill) & (skill < workers.accuracy_high)).mean()


@pytest.fixture(scope="module")
def correlated():
    labels, truth, skill = sharing_errors(900, 30, [0.6, 0.3, 0.1], 6)
    return quietly(labels), truth, skill


def test_on_dawid_skene_data_it_stays_calibrated_and_converges():
    labels, truth, skill = independent(1500, 60, [0.5, 0.3, 0.2], 5, (0.45, 0.9))
    fit = bc.fit(labels)
    summary = fit.summary()
    assert summary["model"] == "auto" and fit.converged
    exact = bc.fit(labels, "dawid-skene")
    assert_array_equal(fit.estimate.draws["accuracy"], exact.estimate.draws["accuracy"])
    widths = [each.workers().eval("accuracy_high - accuracy_low").mean() for each in (fit, exact)]
    assert widths[0] < 1.15 * widths[1]
    assert "err independently" in summary["description"]
    assert implied_over_real_errors(fit, truth) == pytest.approx(1, abs=0.2)
    assert 0.8 <= coverage(fit, skill) < 1


def test_shared_errors_are_found_and_priced_in(correlated):
    fit, truth, skill = correlated
    summary = fit.summary()
    assert summary["shared_errors_probability"] > 0.99
    wrong = (fit.reported.item_probabilities.argmax(1) != truth).sum()
    assert summary["expected_errors_low"] < wrong < summary["expected_errors_high"]
    assert implied_over_real_errors(fit, truth) == pytest.approx(1, abs=0.3)
    assert coverage(fit, skill) >= 0.85
    votes = fit.labels.votes()
    assert accuracy(fit.reported.item_probabilities, truth) >= accuracy(votes, truth) - 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    "crowd",
    [
        pytest.param((1000, 30, [0.85, 0.05, 0.05, 0.05], 3, (0.55, 0.8)), id="imbalanced"),
        pytest.param((400, 40, [1 / 40] * 40, 5, (0.6, 0.9)), id="many classes"),
        pytest.param((500, 700, [1 / 3] * 3, 3, (0.55, 0.9)), id="sparse workers"),
        pytest.param((500, 20, [0.7, 0.2, 0.1], 1, (0.5, 0.9)), id="one label each"),
    ],
)
def test_it_keeps_up_with_the_vote(crowd):
    gains = []
    for seed in range(3):  # On one crowd, luck with the tied votes is worth a point.
        labels, truth, _ = independent(*crowd, seed)
        p = quietly(labels, "em").reported.item_probabilities
        gains.append(accuracy(p, truth) - accuracy(labels.votes(), truth))
    assert np.mean(gains) >= -0.01


def test_with_no_overlap_workers_are_as_uncertain_as_the_prior():
    workers = quietly(independent(600, 3, [0.5, 0.5], 1, (0.9, 0.9))[0]).workers()
    assert (workers.accuracy_high - workers.accuracy_low).mean() > 0.5


@pytest.mark.parametrize("rows", [[(0, 0, 0), (0, 1, 1)], [(0, 0, 0), (0, 0, 0), (1, 0, 1)]])
def test_the_smallest_inputs_give_proper_probabilities(rows):
    item, worker, label = np.array(rows).T
    fit = quietly(from_codes(item, worker, label, (item.max() + 1, worker.max() + 1, 3)))
    assert_allclose(fit.reported.item_probabilities.sum(1), 1)
    assert_allclose(fit.reported.draws["confusion"].sum(-1), 1)
    assert fit.items().confidence.max() < 0.95


def test_gold_is_certain_and_shows_that_a_majority_is_wrong():
    labels, truth, _ = independent(200, 5, [0.5, 0.5], 5, (0.85, 0.95))
    liars = replace(labels, label=np.where(labels.worker < 3, 1 - labels.label, labels.label))
    gold = {str(item): str(truth[item]) for item in range(80)}
    fit = quietly(liars, gold=gold)
    assert_allclose(fit.reported.item_probabilities[:80], np.eye(2)[truth[:80]])
    assert accuracy(fit.reported.item_probabilities[80:], truth[80:]) > 0.95
    assert list(fit.workers().accuracy < 0.3) == [True, True, True, False, False]


def test_the_seed_decides_the_result():
    labels = independent(30, 4, [0.5, 0.5], 3, (0.6, 0.9))[0]
    method = bc.Gibbs(chains=1, warmup=0, draws=10)
    first, again, other = (quietly(labels, method, seed=seed).workers() for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


def test_thinned_confusion_draws_keep_their_mean(monkeypatch):
    labels = independent(60, 4, [0.5, 0.3, 0.2], 3, (0.6, 0.9))[0]
    whole = quietly(labels).reported
    monkeypatch.setattr(recorder, "MOST_BYTES", 5000)
    thinned = quietly(labels)
    assert thinned.reported.stride > 1
    assert_allclose(thinned.reported.confusion_mean, whole.confusion_mean, atol=0.04)


def test_a_saved_fit_labels_a_new_batch(correlated, tmp_path):
    fit, _, _ = correlated
    fit.save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path / "fit.nc")
    assert loaded.summary() == fit.summary()
    own = predicted(loaded, fit.labels)
    assert_array_equal(own, predicted(fit, fit.labels))
    assert np.abs(own - fit.reported.item_probabilities).mean() < 0.01

    batch, truth, _ = sharing_errors(900, 30, [0.6, 0.3, 0.1], 6, seed=1)
    strangers = replace(batch, worker_ids="new " + batch.worker_ids)
    p = predicted(loaded, strangers)
    assert accuracy(p, truth) >= accuracy(batch.votes(), truth) - 0.02
    assert p.max(1).mean() == pytest.approx(accuracy(p, truth), abs=0.06)


def test_a_worker_known_only_from_history_is_no_stranger(correlated):
    one = np.zeros(1, int)
    batch = replace(from_codes(one, one, one + 2, (1, 1, 3)), worker_ids=pd.Index(["veteran"]))
    remembering = replace(correlated[0], history=History(batch.worker_ids, 500 * np.eye(3)[None]))
    assert predicted(correlated[0], batch)[0, 2] + 0.1 < predicted(remembering, batch)[0, 2]


def test_options_that_it_cannot_honour_are_refused(correlated):
    with pytest.raises(InputError, match="takes no prior_diagonal"):
        bc.Auto(prior_diagonal=3)


def test_on_dog_it_expects_about_as_many_errors_as_it_makes(shared):
    fit = bc.fit(shared / "data/crowd/dog/label.csv", "auto", "em")
    gold = pd.read_csv(shared / "data/crowd/dog/truth.csv", dtype=str, index_col="item")["truth"]
    truth = fit.labels.classes.get_indexer(gold[fit.labels.item_ids])
    assert implied_over_real_errors(fit, truth) == pytest.approx(1, abs=0.3)
    assert accuracy(fit.reported.item_probabilities, truth) > accuracy(fit.labels.votes(), truth)


def test_a_prior_given_with_no_model_gets_its_exact_posterior(crowd):
    fit = bc.fit(crowd.labels, method="em", worker_priors={"0": (8, 1)})
    assert fit.model.name == "dawid-skene" and fit.corrected is None


@pytest.mark.parametrize(
    "method",
    ["em", pytest.param(bc.NUTS(chains=2, warmup=150, draws=150, thin=1), marks=pytest.mark.slow)],
)
def test_every_method_gets_the_same_correction(correlated, method):
    fit = correlated[0]
    other = quietly(fit.labels, method)
    assert_allclose(other.workers()["accuracy"], fit.workers()["accuracy"], atol=0.025)
    errors = other.summary()["expected_errors"]
    assert errors == pytest.approx(fit.summary()["expected_errors"], rel=0.15)
    assert other.workers()["accuracy_low"].isna().all() == (method == "em")


def test_every_output_follows_from_the_corrected_draws(correlated):
    fit = correlated[0]
    items, workers, data = fit.items().set_index("item"), fit.workers(), fit.to_arviz()
    assert fit.summary()["expected_errors"] == pytest.approx((1 - items["confidence"]).sum())
    assert_allclose(data["posterior"]["accuracy"].mean(("chain", "draw")), workers["accuracy"])
    assert_allclose(data["first_layer"]["accuracy"], fit.estimate.draws["accuracy"])
    assert np.isfinite(psis_loo(data["log_likelihood"]["labels"][0].to_numpy())[0]).all()
    answers = fit.answers()
    given = [items.at[item, f"p_{label}"] for item, label in answers[["item", "label"]].to_numpy()]
    assert_allclose(answers["p_wrong"], 1 - np.array(given))
    right = 1 - answers.groupby("worker")["p_wrong"].mean()[workers["worker"]]
    assert np.abs(right.to_numpy() - workers["accuracy"]).mean() < 0.02
    assert_allclose(items.filter(like="p_").mean(), fit.classes()["estimate"], atol=0.01)
    with warnings.catch_warnings(action="ignore"):
        training, current = bc.decide(fit).training(), bc.plan(fit, max_per_item=1).current
    assert_array_equal(training["confidence"], items["confidence"])
    assert current == pytest.approx(items["confidence"].mean())


def test_the_gap_moves_workers_together_so_ranks_stay_sharper(correlated):
    accuracy = correlated[0].reported.draws["accuracy"].reshape(300, -1)
    relative = accuracy - accuracy.mean(1, keepdims=True)
    assert relative.std(0).mean() < 0.7 * accuracy.std(0).mean()


@pytest.mark.slow
def test_a_crowd_that_never_disagrees_is_not_taken_for_perfect():
    labels = independent(2000, 30, [0.6, 0.4], 7, (1, 1))[0]
    summary = quietly(labels, "em").summary()
    assert summary["expected_errors"] > 20 and summary["expected_errors_high"] > 100


@pytest.mark.slow
@pytest.mark.parametrize("model", ["auto", "dawid-skene"])
def test_the_interval_on_wrong_labels_holds_where_the_model_is_right(model):
    held = []
    for seed in range(12):
        labels, truth, _ = independent(300, 12, [0.5, 0.3, 0.2], 5, (0.55, 0.9), seed)
        fit = fit_quietly(labels, model, SHORT)
        wrong, summary = (fit.reported.item_probabilities.argmax(1) != truth).sum(), fit.summary()
        held.append(summary["expected_errors_low"] <= wrong <= summary["expected_errors_high"])
    assert sum(held) >= 9
