"""The textbook against plain loops, and then the fast paths against the textbook."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from numpyro.distributions.transforms import StickBreakingTransform
from numpyro.infer.util import potential_energy

import bayescrowd as bc
from bayescrowd import textbook
from bayescrowd.arrays import normalise
from bayescrowd.kernel import differentiable, tiled
from bayescrowd.kernel.sparse import SparseLabels
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.tiles import join_tiles, lay_out, split_tiles
from bayescrowd.models.program import potential
from tests.reference import classic_em, fit_quietly, joint_by_loop, ragged_labels

PLAIN = ragged_labels(0, items=300, workers=3, classes=3, size=700)  # Many patterns repeat.
LABELS = replace(PLAIN, gold=np.where(np.arange(300) % 11 == 0, 1, -1).astype(np.int32))
RNG = np.random.default_rng(0)
SHARES, CONFUSION = RNG.dirichlet(np.ones(3)), RNG.dirichlet(np.ones(3), (3, 3))
TABLES = Tables(SHARES[:, None], CONFUSION[:, :, None])
ALPHA, BETA = np.array([2.0, 3, 4]), 1.5 + 3 * np.eye(3)
MODEL = bc.DawidSkene(prior_class=ALPHA, prior_diagonal=4.5, prior_off_diagonal=1.5)
# What is known of each item: one of three priors, of which one rules a class out.
WEIGHTS = np.array([[1, 1, 1], [0.2, 3, 1], [0, 1, 5]])[RNG.integers(3, size=300)]
with np.errstate(divide="ignore"):
    ITEM_PRIORS = [pytest.param(None, id="no item prior"), pytest.param(np.log(WEIGHTS), id="one")]


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64(True):
        yield


def vote_shares(labels):
    return labels.votes() / labels.per_item()[:, None]


def shares_under(log_prior):
    return SHARES if log_prior is None else SHARES * np.exp(log_prior)


def test_the_e_step_is_bayes_rule():
    joint = joint_by_loop(LABELS, *TABLES)[..., 0]
    assert_allclose(np.exp(textbook.log_joint(LABELS, SHARES, CONFUSION)), joint, rtol=1e-10)
    assert_allclose(textbook.e_step(LABELS, SHARES, CONFUSION), joint / joint.sum(1)[:, None])


def test_with_flat_priors_the_steps_are_classic_em():
    q = vote_shares(PLAIN)
    for expected_confusion, expected_q, _ in classic_em(PLAIN, 5):
        _, confusion = textbook.m_step(PLAIN, q)
        q = textbook.e_step(PLAIN, np.full(3, 1 / 3), confusion)
        assert_allclose(confusion, expected_confusion, atol=1e-12)
        assert_allclose(q, expected_q, atol=1e-12)


def test_the_m_step_gives_the_dirichlet_mode():
    labels = bc.read_labels([(1, "u", "a"), (2, "u", "a"), (3, "u", "b"), (3, "v", "b")])
    q = np.array([[1.0, 0], [1, 0], [1, 0]])
    shares, confusion = textbook.m_step(labels, q, alpha=2, beta=np.array([[3, 2], [1, 1]]))
    assert_allclose(shares, [4 / 5, 1 / 5])
    assert_allclose(confusion, [[[4 / 6, 2 / 6], [0.5, 0.5]], [[0.5, 0.5], [0.5, 0.5]]])


@pytest.mark.slow
def test_sampled_answers_follow_the_sampled_parameters():
    design = ragged_labels(1, items=20_000, workers=2, classes=2, size=40_000)
    shares, confusion, z, y = textbook.sample(jax.random.key(0), design, 50, 5 + 20 * np.eye(2))
    assert_allclose(np.bincount(z) / len(z), shares, atol=0.015)
    counts = np.zeros((2, 2, 2))
    np.add.at(counts, (design.worker, np.asarray(z)[design.item], y), 1)
    assert_allclose(counts / counts.sum(2, keepdims=True), confusion, atol=0.02)
    assert (np.diagonal(confusion, axis1=1, axis2=2) > 0.6).all()


def test_fit_by_em_takes_the_textbooks_steps():
    q = np.where(LABELS.gold[:, None] < 0, vote_shares(LABELS), np.eye(3)[LABELS.gold])
    for _ in range(7):
        shares, confusion = textbook.m_step(LABELS, q, ALPHA, BETA)
        q = textbook.e_step(LABELS, shares, confusion)
    fit = fit_quietly(LABELS, MODEL, bc.EM(restarts=1, max_iter=7, tol=0))
    assert_allclose(fit.items().filter(like="p_"), q, atol=1e-10)
    assert_allclose(fit.confusion()["estimate"], confusion.ravel(), atol=1e-10)
    assert_allclose(fit.classes()["estimate"], shares, atol=1e-10)


@pytest.mark.slow
def test_nuts_explores_the_textbooks_posterior():
    position = {"class_prior": RNG.normal(size=2), "confusion": RNG.normal(size=(3, 3, 2))}
    prior, stick = MODEL.bind(LABELS), StickBreakingTransform()
    # Our coordinates are NumPyro's, shifted so that 0 is the prior's mean.
    shifted = {
        "class_prior": position["class_prior"] + stick.inv(normalise(ALPHA)),
        "confusion": position["confusion"] + stick.inv(normalise(BETA)),
    }
    few = bc.simulate(items=300, workers=3, classes=3, per_item=3).labels
    for labels, by_pattern in ((LABELS, False), (few, True)):
        observed = differentiable.observe(labels)
        assert (observed.weight is not None) == by_pattern
        expected = potential_energy(textbook.model, (labels, ALPHA, BETA), {}, shifted)
        ours = potential(MODEL.structure(), prior, observed, position)
        assert ours == pytest.approx(float(expected), rel=1e-10)


@pytest.mark.parametrize("log_prior", ITEM_PRIORS)
@pytest.mark.parametrize(("collapse", "n_shards"), [(False, 1), (True, 1), (False, 2)])
def test_the_tiled_kernel(log_prior, collapse, n_shards):
    q = textbook.e_step(LABELS, shares_under(log_prior), CONFUSION)
    joint = textbook.log_joint(LABELS, shares_under(log_prior), CONFUSION)
    tiles, slots = lay_out(replace(LABELS, evidence=log_prior), collapse=collapse)
    assert (len(set(slots)) < LABELS.n_items) == collapse
    shards = [split_tiles(tiles, n_shards, shard) for shard in range(n_shards)]
    sums = [jax.jit(tiled.expected_counts)(TABLES, shard) for shard in shards]
    counts, log_likelihood = jax.tree.map(lambda *parts: sum(parts), *sums)
    states = join_tiles([tiled.item_posterior(TABLES, shard)[0] for shard in shards])
    assert_allclose(states.reshape(-1, 3)[slots], q, atol=1e-12)
    assert_allclose(counts.answer[:, :, 0], textbook.expected_counts(LABELS, q), atol=1e-10)
    assert_allclose(log_likelihood, jax.nn.logsumexp(joint, axis=1).sum(), rtol=1e-12)


@pytest.mark.parametrize("log_prior", ITEM_PRIORS)
@pytest.mark.parametrize("form", [differentiable.label_list, differentiable.observe])
def test_the_differentiable_kernel(log_prior, form):
    evidence = differentiable.log_evidence(TABLES.answer, form(replace(LABELS, evidence=log_prior)))
    expected = textbook.log_joint(LABELS, shares_under(log_prior), CONFUSION)
    assert_allclose(np.exp(evidence) * SHARES, np.exp(expected), rtol=1e-10)


def test_the_sparse_kernel():
    sparse, q = SparseLabels(LABELS), np.asarray(textbook.e_step(LABELS, SHARES, CONFUSION))
    assert_allclose(sparse.log_joint(TABLES)[..., 0], textbook.log_joint(LABELS, SHARES, CONFUSION))
    assert_allclose(sparse.e_step(SHARES, sparse.at_cells(CONFUSION)), q, atol=1e-12)
    counts = np.asarray(textbook.expected_counts(LABELS, q))
    assert_allclose(sparse.counts(q), sparse.at_cells(counts), atol=1e-10)
