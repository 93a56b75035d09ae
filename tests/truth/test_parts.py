"""The second layer's parts, against brute force and closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.special import expit, softmax
from scipy.stats import norm

from bayescrowd.data.labels import from_codes
from bayescrowd.population.crowd import Crowd
from bayescrowd.truth.hearing import hear
from bayescrowd.truth.prior import gap_prior
from bayescrowd.truth.regression import regress
from bayescrowd.truth.shared_errors import SharedErrors
from bayescrowd.truth.workers import TrueWorkers
from tests.reference import ragged_labels, rows


def test_the_regression_matches_its_posterior_by_quadrature():
    rng = np.random.default_rng(0)
    x, base = rng.normal(size=(200, 2)), rng.normal(size=200)
    true = (rng.random(200) < expit(base + x @ [1.0, -0.5])).astype(int)
    mean, spread = np.array([0.5, 0.0]), np.array([0.4, 1.0])
    design = csr_array(np.stack([0 * x, x], axis=1).reshape(-1, 2))
    found = regress(design, np.c_[0 * base, base], np.eye(2)[true], mean, spread)

    grid = np.mgrid[-1:3:0.02, -2:2:0.02].reshape(2, -1).T
    likelihood = expit((2 * true - 1) * (base + grid @ x.T)).prod(1)
    density = likelihood * norm.pdf(grid, mean, spread).prod(1)
    assert found.log_evidence == pytest.approx(np.log(density.sum() * 0.02**2), abs=0.02)
    assert_allclose(found.mode, grid[density.argmax()], atol=0.015)
    assert_allclose(found.root @ found.root.T, np.cov(grid.T, aweights=density), atol=0.002)


def test_an_items_evidence_is_that_of_the_counts_without_it():
    labels, rng = ragged_labels(0), np.random.default_rng(0)
    q, prior = rng.dirichlet(np.ones(3), labels.n_items), rng.uniform(1, 3, (5, 3, 3))
    heard = hear(Crowd(labels), q, prior)
    for item in range(labels.n_items):
        counts = prior.copy()
        for other, worker, label in rows(labels):
            counts[worker, :, label] += q[other] * (other != item)
        chances, own = counts / counts.sum(2, keepdims=True), labels.item == item
        logs = np.log(chances[labels.worker[own], :, labels.label[own]]).sum(0)
        expected = softmax(np.log(q.sum(0) + 1) + logs)
        assert_allclose(heard.seen.alone()[item], expected, atol=1e-5)


def test_guessers_add_nothing_to_what_an_expert_says():
    item, worker = np.array([0, 1, 1, 1]), np.array([0, 0, 1, 2])
    labels = from_codes(item, worker, np.array([1, 1, 0, 0]), (2, 3, 2))
    prior = 1e9 * np.array([[[0.9, 0.1], [0.1, 0.9]], *[[[0.7, 0.3]] * 2] * 2])
    features = hear(Crowd(labels), np.full((2, 2), 0.5), prior).seen.features
    assert_allclose(features[0], features[1], atol=1e-4)


def test_the_prior_follows_the_crowd_to_the_true_classes_and_a_guesser_stays_one():
    """One worker labels everything. Two more have no labels, so their rows are their priors."""
    rng, size = np.random.default_rng(0), 100_000
    before, mixing = np.array([[0.9, 0.1], [0.2, 0.8]]), np.array([[0.8, 0.2], [0.1, 0.9]])
    true = rng.integers(2, size=size)
    label = (rng.random(size) < (mixing @ before)[true, 1]).astype(int)
    labels = from_codes(np.arange(size), np.zeros(size, int), label, (size, 3, 2))
    prior = 10 * np.stack([before, before, [[0.7, 0.3]] * 2])
    heard = hear(Crowd(labels), np.eye(2)[true], prior)
    voices = replace(heard.voices, confusion=np.stack([before] * 4))
    workers = TrueWorkers(heard._replace(voices=voices))
    rows = workers.rows(counts := workers.count(true))
    assert_allclose(rows[1:], mixing @ prior[1:], atol=0.1)
    right, wrong = workers.right_and_wrong(counts)
    assert_allclose([right, right + wrong], [np.einsum("wkk->wk", rows), rows.sum(2)], rtol=1e-3)
    assert_allclose(workers.mean(*workers.terms_of_mean(counts)), rows / rows.sum(2)[..., None])


def test_belief_in_shared_errors_follows_the_evidence_and_its_power():
    def sharing(correlation, error, spare):
        return gap_prior().sharing(SharedErrors(correlation, 0, 500, error, spare))

    assert sharing(0, 0.003, 0.7) < 0.02 and sharing(0.06, 0.01, 0.7) > 0.99
    assert sharing(0, 1, 0.7) == 1  # Nobody ever errs.
    assert sharing(0, 0.01, 0) == pytest.approx(1 / 3, abs=0.07)  # Three labels cannot show it.
