"""Auto's parts against closed forms and brute force."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

from bayescrowd.auto import conditionals as conditionals_module
from bayescrowd.auto.blend import coupling
from bayescrowd.auto.conditionals import Conditionals
from bayescrowd.auto.correlation import Correlation, simulate_copy
from bayescrowd.auto.discount import Discount, Evidence, effective_labels, offset_for
from bayescrowd.auto.members import Hierarchical, all_members
from bayescrowd.auto.sampler import gibbs_step
from bayescrowd.auto.stacking import stacking_weights
from bayescrowd.data.labels import from_codes
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.workers import HABITS, Population
from tests.auto.crowds import independent, panel
from tests.population.urns import dense_counts, log_probability_by_kind, sequence_log_probability


@pytest.mark.parametrize("sweeps", [1, 4])  # All but one are collapsed.
def test_the_chain_samples_the_exact_posterior(sweeps, monkeypatch):
    monkeypatch.setattr(conditionals_module, "LEARNING_STEPS", 0)
    item, worker = np.indices((4, 2)).reshape(2, -1)
    labels = from_codes(item, worker, np.array([0, 0, 0, 1, 1, 1, 0, 2]), (4, 2, 3))
    crowd, population = Crowd(labels), Population.assumed(Crowd(labels))
    population = replace(population, shares=population.shares * np.r_[[0.6] * 17, 7, 7])
    rows, log_weights, values = population.rows, [], []
    for true in product(range(3), repeat=4):
        q = np.eye(3)[list(true)]
        counts = dense_counts(labels, q)
        by_skill = np.array([log_probability_by_kind(own, population) for own in counts])
        by_worker = logsumexp(by_skill, axis=1)
        shares = sequence_log_probability(q.sum(0), population.class_prior(crowd))
        log_weights.append(by_worker.sum() + shares)
        guessed = np.broadcast_to(counts[0].sum(0) + HABITS[:, None, None], (len(HABITS), 3, 3))
        by_kind = np.concatenate([counts[0] + rows, guessed])
        means = by_kind / by_kind.sum(2, keepdims=True)
        values.append(np.concatenate([q, np.tensordot(softmax(by_skill[0]), means, 1)]))
    exact = np.tensordot(np.exp(log_weights - logsumexp(log_weights)), values, 1)

    q, rng = np.full((4, 3), 1 / 3), np.random.default_rng(0)
    base = SimpleNamespace(crowd=crowd, population=population)
    conditionals, draws = Conditionals(base, q, rng), []
    for _ in range(4000):
        draw, q = gibbs_step(conditionals, q, sweeps, rng)
        # Worker 0 never gave label 2, so that column is drawn apart from the others.
        draws.append(np.concatenate([q, conditionals.confusion(draw, rng)[0]]))
    assert_allclose(np.mean(draws, axis=0), exact, atol=0.025)


def test_each_member_is_a_distribution_and_ignores_held_out_items():
    labels, _, _ = independent(60, 5, [0.5, 0.3, 0.2], 3, (0.5, 0.9))
    used = 1.0 * (labels.votes().max(1) < 3)
    # The unanimous items, rotated among themselves, leave the labels' overall shares alone.
    order = np.arange(60)
    order[used == 0] = np.roll(order[used == 0], 1)
    label = np.where(used[labels.item] == 1, labels.label, labels.label[3 * order[labels.item]])
    assert (label != labels.label).any()
    first, second = (
        all_members(Hierarchical(Crowd(x), used)) for x in (labels, replace(labels, label=label))
    )
    for member, other in zip(first, second, strict=True):
        assert member.state.sum() == pytest.approx(1)
        assert_allclose(member.answers().sum(-1), 1)
        # Only each worker's own mix of labels, by which guessers are found, sees those items.
        assert_allclose(member.answers(), other.answers(), atol=0.01)


def test_the_discount_gives_the_gaussian_posterior_under_equal_correlation():
    rho, x = 0.3, np.array([0.9, 1.4, -0.2, 0.6])
    covariance = rho + (1 - rho) * np.eye(4)
    exact = np.array([-(x - m) @ np.linalg.solve(covariance, x - m) / 2 for m in (-1, 1)])
    shares = np.array([[0.8, 0.2]])
    naive = np.log(shares) + [-((x - m) ** 2).sum() / 2 for m in (-1, 1)]
    one = np.ones(1)
    discount = Discount(one, shares, one, np.array([rho]), one, offset=np.zeros(1))
    evidence = Evidence(naive[None], np.array([4.0]), np.array([-1]), known=np.zeros(1))
    found = discount.probabilities(evidence)
    assert_allclose(found, shares * np.exp(exact) / (shares @ np.exp(exact)))


def test_offsets_bring_the_probabilities_to_the_shares():
    logits, shares = np.random.default_rng(0).normal(0, 2, (500, 3)), np.array([0.9, 0.09, 0.01])
    assert_allclose(softmax(logits + offset_for(logits, shares), axis=1).mean(0), shares, atol=1e-5)


def test_the_random_effect_recovers_a_loading_for_each_class():
    right = np.array([(0.9, 0.8), (0.85, 0.85), (0.95, 0.75)] * 2)
    member = all_members(Hierarchical(Crowd(panel(20_000, 0.4, right, [0.3, 1.0])[0])))[-1]
    assert_allclose(member.loading, [0.3, 1.0], atol=0.15)
    state, answer = member.tables()
    assert_allclose(np.einsum("kg,wkgk->wk", state, answer[:-1]) / state.sum(1), right, atol=0.025)


def test_on_pairs_of_labels_no_member_mistakes_the_class_for_an_effect():
    labels, truth, _ = independent(800, 40, [0.5, 0.5], 2, (0.55, 0.95))
    for member in all_members(Hierarchical(Crowd(labels))):
        assert member.name != "random-effect"
        assert (member.log_joint.argmax(1) == truth).mean() > 0.72


def test_an_expert_among_guessers_counts_as_one():
    found = effective_labels(np.array([0, 0, 0, 1, 1, 1]), np.array([1, 1, 1, 1, 1e-9, 1e-9]), 3)
    assert_allclose(found, [3, 1, 1])


def test_stacking_recovers_the_weights_of_a_mixture():
    rng, centres = np.random.default_rng(0), np.array([-2.0, 0, 2])
    x = rng.normal(rng.choice(centres, 5000, p=[0.7, 0, 0.3]))
    assert_allclose(stacking_weights(-((x[:, None] - centres) ** 2) / 2), [0.7, 0, 0.3], atol=0.03)


def test_a_simulated_copy_keeps_each_workers_marginals_and_adds_agreement():
    labels, _, _ = independent(20_000, 2, [0.5, 0.5], 2, (0.7, 0.7))
    confusion = np.tile([[0.8, 0.2], [0.3, 0.7]], (2, 1, 1))
    rng, shares = np.random.default_rng(0), np.array([1.0, 0])
    pair = simulate_copy(Crowd(labels), shares, confusion, 0.4, rng).labels.label.reshape(-1, 2)
    assert_allclose(pair.mean(0), 0.2, atol=0.01)
    assert np.corrcoef(pair.T)[0, 1] == pytest.approx(0.4, abs=0.03)


def test_belief_in_shared_errors_follows_the_evidence_and_its_power():
    assert Correlation(z=0, typical_z=20).misfit < 0.1 < Correlation(z=0, typical_z=1).misfit < 0.4
    assert Correlation(z=5, typical_z=8).misfit > 0.99


def test_the_coupling_keeps_both_margins():
    first, second = np.random.default_rng(0).dirichlet(np.ones(4), (2, 50))
    joint = coupling(first, second)
    assert_allclose([joint.sum(1), joint.sum(0)], [first.mean(0), second.mean(0)])
    assert_allclose(coupling(first, first), np.diag(first.mean(0)), atol=1e-12)
