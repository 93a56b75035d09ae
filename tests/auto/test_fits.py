"""Whole fits, against the truth of simulated crowds and one public set."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayescrowd as bc
from bayescrowd.auto import methods, selection
from bayescrowd.auto.members import base
from bayescrowd.catalogue import MODELS
from bayescrowd.data.labels import from_codes
from bayescrowd.errors import BayescrowdWarning, InputError
from bayescrowd.inference import gibbs, recorder
from bayescrowd.inference.method import Problem
from bayescrowd.population import em
from bayescrowd.results.record import History
from bayescrowd.runtime import progress
from bayescrowd.runtime.run import Run
from docs import examples
from tests.auto.crowds import accuracy, independent, sharing_errors

SHORT = bc.Gibbs(chains=2, warmup=20, draws=150)


def quietly(labels, method=SHORT, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BayescrowdWarning)
        return bc.fit(labels, "auto", method, **options)


def blend_scores(fit, labels):
    with warnings.catch_warnings(action="ignore"):
        return bc.predict(fit, labels).filter(like="p_").to_numpy()


def table_draws(fit, most):
    return fit.model.table_draws(fit.estimate, most)


def implied_over_real_errors(fit, truth):
    p = fit.estimate.item_probabilities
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
    fit = bc.fit(labels, bc.Auto())
    summary = fit.summary()
    assert summary["members"] == {"pooled": 1} and summary["rho"] < 0.05 and fit.converged
    assert "look independent" in summary["description"]
    assert implied_over_real_errors(fit, truth) == pytest.approx(1, abs=0.2)
    assert 0.8 <= coverage(fit, skill) < 1


def test_shared_errors_are_found_and_priced_in(correlated):
    fit, truth, skill = correlated
    summary = fit.summary()
    assert summary["shared_errors_probability"] > 0.99
    assert sum(summary["members"].values()) == pytest.approx(1)
    assert summary["member_weights"]["hierarchical"] == summary["members"]["pooled"] < 0.7
    assert list(summary["members"]) == ["pooled", "subtypes", "difficulty"]
    assert not any(
        name in summary["member_weights"] or name in summary["description"] for name in MODELS
    )
    assert implied_over_real_errors(fit, truth) == pytest.approx(1, abs=0.3)
    assert coverage(fit, skill) >= 0.85
    votes = fit.labels.votes()
    assert accuracy(fit.estimate.item_probabilities, truth) >= accuracy(votes, truth)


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
        p = quietly(labels, "em").estimate.item_probabilities
        gains.append(accuracy(p, truth) - accuracy(labels.votes(), truth))
    assert np.mean(gains) >= -0.01


def test_with_no_overlap_workers_are_as_uncertain_as_the_prior():
    workers = quietly(independent(600, 3, [0.5, 0.5], 1, (0.9, 0.9))[0]).workers()
    assert (workers.accuracy_high - workers.accuracy_low > 0.5).all()


@pytest.mark.parametrize("rows", [[(0, 0, 0), (0, 1, 1)], [(0, 0, 0), (0, 0, 0), (1, 0, 1)]])
def test_the_smallest_inputs_give_proper_probabilities(rows):
    item, worker, label = np.array(rows).T
    fit = quietly(from_codes(item, worker, label, (item.max() + 1, worker.max() + 1, 3)))
    assert_allclose(fit.estimate.item_probabilities.sum(1), 1)
    assert_allclose(fit.estimate.draws["confusion"].sum(-1), 1)
    assert fit.items().confidence.max() < 0.95


def test_gold_is_certain_and_shows_that_a_majority_is_wrong():
    labels, truth, _ = independent(200, 5, [0.5, 0.5], 5, (0.85, 0.95))
    liars = replace(labels, label=np.where(labels.worker < 3, 1 - labels.label, labels.label))
    gold = {str(item): str(truth[item]) for item in range(80)}
    fit = quietly(liars, gold=gold)
    assert_allclose(fit.estimate.item_probabilities[:80], np.eye(2)[truth[:80]])
    assert accuracy(fit.estimate.item_probabilities[80:], truth[80:]) > 0.95
    assert list(fit.workers().accuracy < 0.3) == [True, True, True, False, False]


def test_history_speaks_for_workers_who_have_few_labels_here():
    labels, _, _ = independent(6, 3, [0.5, 0.5], 2, (0.7, 0.7))
    history = 200 * np.stack([np.eye(2), np.full((2, 2), 0.5), np.zeros((2, 2))])
    model = bc.Auto()
    estimate = model.adapt(SHORT).run(Problem(labels, model, model.bind(labels, history), 0), Run())
    accuracies = estimate.draws["accuracy"].reshape(-1, 3)
    assert_allclose(accuracies.mean(0)[:2], [1, 0.5], atol=0.04)
    assert accuracies[:, 1].std() < accuracies[:, 2].std() / 2


def test_the_seed_decides_the_result():
    labels = independent(30, 4, [0.5, 0.5], 3, (0.6, 0.9))[0]
    method = bc.Gibbs(chains=1, warmup=0, draws=10)
    first, again, other = (quietly(labels, method, seed=seed).workers() for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


def test_thinned_confusion_draws_keep_their_mean(monkeypatch):
    labels = independent(60, 4, [0.5, 0.3, 0.2], 3, (0.6, 0.9))[0]
    whole = quietly(labels).estimate
    monkeypatch.setattr(recorder, "MOST_BYTES", 5000)
    thinned = quietly(labels)
    assert thinned.estimate.stride > 1 and len(list(table_draws(thinned, 3))) == 3
    assert_allclose(thinned.estimate.confusion_mean, whole.confusion_mean, atol=0.04)


def test_a_saved_fit_labels_a_new_batch(correlated, tmp_path):
    fit, _, _ = correlated
    fit.save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path / "fit.nc")
    assert loaded.summary() == fit.summary()
    own = blend_scores(loaded, fit.labels)
    assert_array_equal(own, blend_scores(fit, fit.labels))
    assert np.abs(own - fit.estimate.item_probabilities).mean() < 0.01

    batch, truth, _ = sharing_errors(900, 30, [0.6, 0.3, 0.1], 6, seed=1)
    strangers = replace(batch, worker_ids="new " + batch.worker_ids)
    p = blend_scores(loaded, strangers)
    assert accuracy(p, truth) >= accuracy(batch.votes(), truth) - 0.01
    assert p.max(1).mean() == pytest.approx(accuracy(p, truth), abs=0.05)


def test_a_worker_known_only_from_history_is_no_stranger(correlated):
    one = np.zeros(1, int)
    batch = replace(from_codes(one, one, one + 2, (1, 1, 3)), worker_ids=pd.Index(["veteran"]))
    remembering = replace(correlated[0], history=History(batch.worker_ids, 500 * np.eye(3)[None]))
    assert blend_scores(correlated[0], batch)[0, 2] < 0.7 < blend_scores(remembering, batch)[0, 2]


def test_its_tables_simulate_items_that_mislead_everyone(correlated):
    fit, _, skill = correlated
    tables = list(table_draws(fit, 50))
    assert_allclose([table.state.sum() for table in tables], 1)
    assert 0.02 < np.mean([table.state[:, 1:].sum() for table in tables]) < 0.2
    right = np.mean([np.einsum("kg,akgk->a", *table) for table in tables], axis=0)
    assert right.mean() == pytest.approx(skill.mean(), abs=0.04)


def test_options_that_it_cannot_honour_are_refused(correlated):
    with pytest.raises(InputError, match="takes no prior_diagonal"):
        bc.Auto(prior_diagonal=3)
    for method, named in (("nuts", "nuts"), (bc.EM(restarts=2), "EM options")):
        with pytest.raises(InputError, match=f"cannot be fitted with {named}"):
            bc.fit(correlated[0].labels, "auto", method)


def test_on_dog_it_expects_about_as_many_errors_as_it_makes(shared):
    fit = bc.fit(shared / "data/crowd/dog/label.csv", "auto", "em")
    gold = pd.read_csv(shared / "data/crowd/dog/truth.csv", dtype=str, index_col="item")["truth"]
    truth = fit.labels.classes.get_indexer(gold[fit.labels.item_ids])
    assert implied_over_real_errors(fit, truth) == pytest.approx(1, abs=0.3)
    assert accuracy(fit.estimate.item_probabilities, truth) > accuracy(fit.labels.votes(), truth)


def test_on_very_many_labels_it_keeps_its_own_run_length(monkeypatch):
    labels = independent(200, 8, [0.5, 0.5], 4, (0.7, 0.9))[0]
    monkeypatch.setattr(methods, "MOST_TABLE_WORK", 1)  # as if each sweep were very costly
    monkeypatch.setattr(gibbs, "MANY_LABELS", 1)
    for method in (None, "gibbs"):
        assert quietly(labels, method).summary()["draws"] == methods.FEWEST_DRAWS
    assert quietly(labels, bc.Gibbs(warmup=5, draws=40)).summary()["draws"] == 40


def test_by_em_it_converges_only_if_the_probabilities_have_settled(monkeypatch):
    clear = independent(1000, 10, [0.5, 0.5], 5, (0.7, 0.9))[0]
    assert bc.fit(clear, "auto", "em").converged
    monkeypatch.setattr(em, "MOST_ITERATIONS", 2)
    for method in ("em", SHORT):
        fit = quietly(sharing_errors(600, 12, [0.6, 0.4], 6)[0], method)
        assert not fit.converged and "still moved" in fit.warnings[0]


def test_members_that_have_not_settled_get_more_rounds(monkeypatch):
    files = examples.judges()
    labels = bc.read_labels(files["judged.csv"], item=["prompt", "system"], gold=files["gold.csv"])
    assert quietly(labels, "em").converged
    monkeypatch.setattr(selection, "MOST_ROUNDS", 1)
    assert "give more --gold" in quietly(labels, "em").warnings[0]


def test_on_many_labels_it_learns_rho_from_a_sample_and_says_so(monkeypatch):
    labels, truth = sharing_errors(1500, 12, [0.6, 0.4], 6)[:2]
    whole = quietly(labels, "em")
    monkeypatch.setattr(selection, "SAMPLE_LABELS", 4500)
    monkeypatch.setattr(base, "CELLS_AT_ONCE", 5000)
    part = quietly(labels, "em")
    assert "from 4,500 labels" in part.summary()["description"]
    assert "sample" not in whole.summary()["description"]
    assert part.summary()["shared_errors_probability"] > 0.9
    np.testing.assert_allclose(part.workers()["accuracy"], whole.workers()["accuracy"], atol=0.02)
    assert (
        accuracy(part.estimate.item_probabilities, truth) >= accuracy(labels.votes(), truth) - 0.01
    )


def test_choosing_the_blend_shows_progress_in_a_log(monkeypatch, capsys):
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0)
    bc.fit(independent(200, 8, [0.5, 0.5], 4, (0.7, 0.9))[0], "auto", "em", progress=True)
    assert "auto's EM iterations: 2 after" in capsys.readouterr().err
