"""Auto on crowds that mislead plain Dawid-Skene, against their simulated truth."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from bayescrowd.data.labels import from_codes, select
from tests.auxiliary.studies import labels_for
from tests.crowds import accuracy, independent, rules, with_guessers
from tests.reference import fit_quietly
from tests.truth.test_fits import coverage, implied_over_real_errors, predicted, quietly


def assert_keeps_its_books(fit, tolerance=0.005):
    p = fit.reported.item_probabilities
    assert_allclose(p.mean(0), fit.classes()["estimate"], atol=tolerance)


@pytest.mark.parametrize(
    ("habits", "per_item"),
    [
        pytest.param(np.eye(3)[[0] * 18], 2, id="constant"),
        pytest.param(np.eye(2)[[1] * 48], 12, id="four in five constant"),
        pytest.param(np.eye(3)[[0, 1] * 10], 4, id="two constants"),
        pytest.param(np.tile([0.9, 0.05, 0.05], (30, 1)), 6, id="nearly constant"),
        pytest.param(np.full((30, 4), 0.25), 6, id="random"),
    ],
)
def test_guessers_carry_no_weight_however_many(habits, per_item):
    labels, truth, skill = with_guessers(500, 12, habits, per_item)
    fit = quietly(labels)
    honest_vote = accuracy(select(labels, labels.worker < 12).votes(), truth)
    assert accuracy(fit.reported.item_probabilities, truth) > honest_vote - 0.025
    assert implied_over_real_errors(fit, truth) == pytest.approx(1, abs=0.35)
    assert coverage(fit, skill) > 0.75
    assert_keeps_its_books(fit, 0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("items", "per_item"), [(500, 5), (30, 100)])
@pytest.mark.parametrize("seed", range(2))
def test_so_it_is_when_each_worker_has_few_labels(items, per_item, seed):
    labels, truth, _ = with_guessers(items, 150, np.eye(2)[[0] * 300], per_item, seed)
    honest_vote = accuracy(select(labels, labels.worker < 150).votes(), truth)
    assert accuracy(quietly(labels, "em").reported.item_probabilities, truth) > honest_vote - 0.04


def test_rules_count_despite_a_stray_label_and_a_random_worker():
    labels, truth = rules(600, [0, 1] * 3, [0.6, 0.4])
    label = labels.label.copy()
    label[np.unique(labels.worker, return_index=True)[1]] ^= 1
    everything, noise = np.arange(len(truth)), np.random.default_rng(1).integers(2, size=len(truth))
    columns = (
        np.r_[labels.item, everything],
        np.r_[labels.worker, 0 * everything + 6],
        np.r_[label, noise],
    )
    mixed = from_codes(*columns, (len(truth), 7, 2))
    assert accuracy(quietly(mixed, "em").reported.item_probabilities, truth) > accuracy(
        mixed.votes(), truth
    )


@pytest.mark.slow
def test_spammers_who_share_a_batch_are_not_taken_for_rules():
    labels, truth, _ = with_guessers(400, 4, np.eye(2)[[0] * 12], 16)
    labels = select(
        labels, np.where(labels.worker < 4, labels.item % 4 != labels.worker, labels.item < 200)
    )
    fit = quietly(labels, "em")
    assert accuracy(fit.reported.item_probabilities, truth) > 0.94 and not fit.warnings


@pytest.mark.slow
@pytest.mark.parametrize("method", ["em", bc.Gibbs(chains=2, warmup=50, draws=200)])
def test_a_rare_class_stays_rare(method):
    labels, truth, _ = independent(3000, 30, [0.99, 0.01], 3, (0.8, 0.95))
    fit = quietly(labels, method)
    assert fit.classes()["estimate"][1] == pytest.approx(truth.mean(), rel=0.6)
    assert_keeps_its_books(fit, 0.002)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["em", bc.Gibbs(chains=2, warmup=0, draws=200)])
def test_with_one_label_an_item_it_keeps_the_labels(method):
    labels, _, _ = independent(900, 12, [0.9, 0.09, 0.01], 1, (0.97, 0.99))
    assert (quietly(labels, method).reported.item_probabilities.argmax(1) == labels.label).all()


def test_relabelling_only_the_positives_does_not_inflate_their_share():
    labels, truth, skill = independent(1500, 25, [0.85, 0.15], 3, (0.8, 0.95))
    first = 3 * labels.item + labels.item % 3
    again = (labels.label[first] == 1) | (labels.item % 20 == 0)
    fit = quietly(select(labels, again | (np.arange(labels.n_labels) == first)))
    assert fit.classes()["estimate"][1] == pytest.approx(truth.mean(), abs=0.04)
    assert coverage(fit, skill) > 0.75


@pytest.mark.slow
@pytest.mark.parametrize(
    ("own", "shares"),
    [([0, 1] * 4, [0.6, 0.4]), ([0] * 6 + [1] * 2, [0.6, 0.4]), ([0, 1, 2] * 3, [0.7, 0.2, 0.1])],
)
def test_rules_do_no_worse_than_the_vote_and_are_saved(own, shares, tmp_path):
    labels, truth = rules(600, own, shares)
    fit = quietly(labels)
    assert (
        accuracy(fit.reported.item_probabilities, truth) > accuracy(labels.votes(), truth) - 0.015
    )
    assert any("each use one class" in text for text in fit.warnings)
    fit.save(tmp_path / "fit.nc")
    scores = predicted(bc.load(tmp_path / "fit.nc"), labels)
    assert_allclose(scores, fit.reported.item_probabilities, atol=0.01)


@pytest.mark.slow
def test_a_few_experts_win_a_short_quiz():
    labels, truth, _ = with_guessers(20, 5, np.full((50, 6), 1 / 6), 55)
    assert accuracy(labels.votes(), truth) < 0.8
    assert accuracy(quietly(labels, "em").reported.item_probabilities, truth) == 1


def test_a_veteran_who_gives_one_answer_today_is_no_guesser():
    labels, _, _ = independent(300, 4, [0.5, 0.5], 4, (0.85, 0.95))
    today = from_codes(np.array([0, 1, 1]), np.array([0, 1, 2]), np.array([0, 1, 1]), (2, 3, 2))
    today = replace(today, item_ids="new " + today.item_ids)
    fit = quietly(today, "em", history=quietly(labels, "em"))
    assert fit.workers()["accuracy"].min() > 0.8


@pytest.mark.slow
def test_teams_that_are_assigned_by_topic_are_not_taken_for_biased():
    rng = np.random.default_rng(0)
    topic, skill = rng.integers(3, size=900), rng.uniform(0.8, 0.92, 6)
    truth = np.where(rng.random(900) < 0.85, topic, rng.integers(3, size=900))
    table = labels_for(truth, skill, rng, 3, 3)
    table["worker"] += 6 * topic[table["item"]]
    fit = quietly(table)
    assert accuracy(fit.reported.item_probabilities, truth) >= accuracy(fit.labels.votes(), truth)
    assert coverage(fit, np.tile(skill, 3)) > 0.8
    assert_allclose(predicted(fit, table), fit.reported.item_probabilities, atol=0.15)
    again = fit_quietly(fit.labels, "dawid-skene", "em")  # Nothing of auto's comes with its labels.
    assert again.items().equals(fit_quietly(table, "dawid-skene", "em").items())


@pytest.mark.slow
def test_labels_bought_until_two_agree_do_not_look_like_shared_errors():
    scores = []
    for seed in range(4):
        labels = independent(3000, 25, [0.5, 0.3, 0.2], 4, (0.65, 0.92), seed)[0]
        order = np.argsort(np.random.default_rng(seed).random((3000, 4)), axis=1)
        rows = order + 4 * np.arange(3000)[:, None]
        lead = np.eye(3)[labels.label[rows]].cumsum(1).max(2)
        bought = rows[np.c_[np.ones(3000, bool), lead[:, :-1] < 2]]
        fit = quietly(select(labels, np.isin(np.arange(labels.n_labels), bought)), "em")
        scores.append(fit.summary()["shared_errors_z"])
    assert abs(np.mean(scores)) < 1.5
