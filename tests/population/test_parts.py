"""The hierarchical model's parts against closed forms and brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from bayescrowd.data.labels import from_codes
from bayescrowd.population import em
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.dirichlet import fresh_draws, log_marginal
from bayescrowd.population.loop import moved
from bayescrowd.population.naming import order_by_gold
from bayescrowd.population.workers import Population
from tests.crowds import accuracy, independent
from tests.population.urns import dense_counts, log_probability_by_kind, sequence_log_probability


def test_the_evidence_is_that_of_a_polya_urn():
    rng = np.random.default_rng(0)
    counts, prior = rng.integers(9, size=(5, 4)), rng.exponential(size=4)
    assert_allclose(
        log_marginal(counts, prior), [sequence_log_probability(n, prior) for n in counts]
    )


def test_leaving_an_item_out_matches_a_recount_even_with_repeated_labels():
    rng = np.random.default_rng(0)
    labels = from_codes(*(rng.integers(size, size=60) for size in (8, 3, 3)), (8, 3, 3))
    crowd, q = Crowd(labels), rng.dirichlet(np.ones(3), 8)
    by_cell, by_worker = crowd.with_past(crowd.counts(q))
    found = crowd.left_out(by_cell + 1, by_worker + 3, q[labels.item], slice(None))
    for row, item in enumerate(labels.item):
        counts = dense_counts(labels, q * (np.arange(8) != item)[:, None])[labels.worker[row]] + 1
        assert_allclose(found[row], counts[:, labels.label[row]] / counts.sum(1))


def test_the_posterior_over_kinds_is_that_of_polya_urns():
    labels, truth, _ = independent(40, 4, [1 / 3] * 3, 3, (0.3, 0.9))
    crowd = Crowd(labels)
    population, counts = Population.assumed(crowd), dense_counts(labels, np.eye(3)[truth])
    expected = softmax([log_probability_by_kind(own, population) for own in counts], axis=1)
    found = population.learn(crowd, crowd.certain_counts(truth)).kind
    assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(("start", "count"), [(0.05, 30), (1.0, 5), (40.0, 200)])
def test_fresh_draws_are_close_to_a_sum_of_bernoullis(start, count):
    chances = start / (start + np.arange(count))
    exact = chances.sum(), chances @ (1 - chances)
    assert_allclose(fresh_draws(start, np.float64(count)), exact, atol=0.04)


def test_the_population_recovers_the_workers_mean_and_concentration():
    rng, mean = np.random.default_rng(0), np.array([[6, 3, 1], [1, 8, 1], [2, 2, 6]]) / 10
    confusion = np.stack([rng.dirichlet(15 * row, 300) for row in mean], axis=1)
    truth, (item, worker) = rng.integers(3, size=120), np.indices((120, 300)).reshape(2, -1)
    label = (confusion[worker, truth[item]].cumsum(1) < rng.random((len(item), 1))).sum(1)
    crowd = Crowd(from_codes(item, worker, label, (120, 300, 3)))
    population = Population.assumed(crowd)
    for _ in range(60):
        population = population.learn(crowd, crowd.certain_counts(truth))
    rows = population.table().mean(0) / population.concentration
    assert_allclose(rows, mean, atol=0.035)  # Accuracies lean together.
    assert population.concentration == pytest.approx(15, rel=0.25)


def test_the_chance_of_a_right_answer_leaves_out_the_whole_item():
    rng = np.random.default_rng(0)
    labels = from_codes(*rng.integers([[10], [3], [2]], size=(3, 80)), (10, 3, 2))
    crowd, q = Crowd(labels), rng.dirichlet([1, 1], 10)
    rates = em.m_step(crowd, Population.assumed(crowd), q)
    found = em.chances_of_right(crowd, rates)
    for row, (item, worker) in enumerate(zip(labels.item, labels.worker, strict=True)):
        counts = (
            dense_counts(labels, q * (np.arange(10) != item)[:, None]) + rates.population.table()
        )
        rows = rates.population.or_guessed(crowd, counts / counts.sum(2, keepdims=True))
        assert_allclose(found[row], np.diag(rows[worker]))


@pytest.mark.parametrize(("classes", "per_item", "workers"), [(9, 2, 500), (20, 3, 100)])
@pytest.mark.parametrize("seed", range(2))
def test_workers_with_a_label_or_two_on_each_class_neither_collapse_nor_oscillate(
    classes, per_item, workers, seed
):
    rng = np.random.default_rng(seed)
    mean = np.where(np.eye(classes), 0.6, 0.4 / (classes - 1))
    rows = rng.gamma(2 * mean, size=(workers, classes, classes)) + 1e-12
    item, truth = np.arange(600).repeat(per_item), rng.integers(classes, size=600)
    worker = rng.random((600, workers)).argsort(1)[:, :per_item].ravel()
    label = (rows[worker, truth[item]] / rng.exponential(size=(len(item), classes))).argmax(1)
    labels = from_codes(item, worker, label, (600, workers, classes))
    fit = em.fit_crowd(Crowd(labels))
    assert accuracy(fit.log_joint, truth) > accuracy(labels.votes(), truth) - 0.02
    assert moved(fit.rates.q, fit.probabilities()) < 0.002


def renaming(fitted, gold, size):
    order = order_by_gold(np.eye(size)[fitted], np.array(gold))
    return None if order is None else order.tolist()


def test_gold_renames_only_the_classes_that_it_shows_to_be_exchanged():
    gold = np.arange(30) % 3
    assert renaming(gold, gold, 3) is None
    assert renaming((gold + 1) % 3, gold, 3) == [1, 2, 0]
    assert renaming(np.array([1, 0, 2])[gold], gold, 4) == [1, 0, 2, 3]


def test_a_few_mistakes_on_gold_rename_nothing():
    assert renaming([1, 0, 1], [0, 1, 0], 2) is None
    assert renaming([1] * 12 + [0] * 8, [0] * 20, 2) is None
    # With many classes, every mistake can be mended by some renaming.
    assert renaming(np.roll(np.arange(50), 1), np.arange(50), 100) is None
