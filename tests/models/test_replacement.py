"""The public NumPyro model: simulating from it, scoring with it, and replacing its parts."""

from dataclasses import replace

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from numpyro import handlers
from numpyro.infer import Predictive, log_likelihood
from scipy.stats import dirichlet

import bayescrowd as bc
from tests.reference import joint_by_loop, ragged_labels

LABELS = replace(ragged_labels(1), gold=np.where(np.arange(30) < 4, 2, -1).astype(np.int32))
RNG = np.random.default_rng(0)
SHARES, CONFUSION = np.array([0.6, 0.3, 0.1]), RNG.dirichlet(np.ones(3), (5, 3))


def sites(**own):
    model = handlers.substitute(bc.numpyro_model, {"confusion": CONFUSION})
    return handlers.trace(model).get_trace(LABELS, **{"class_prior": SHARES} | own)


def test_predictive_draws_a_class_for_each_item_and_labels_from_its_rows():
    draws = {
        "class_prior": np.tile(SHARES, (500, 1)),
        "confusion": np.tile(CONFUSION, (500, 1, 1, 1)),
    }
    drawn = jax.device_get(Predictive(bc.numpyro_model, draws)(jax.random.key(0), LABELS))
    assert (drawn["state"][:, :4] == 2).all()
    np.testing.assert_allclose(np.eye(3)[drawn["state"][:, 4:]].mean((0, 1)), SHARES, atol=0.015)
    counts = np.zeros((5, 3, 3))
    np.add.at(counts, (LABELS.worker, drawn["state"][:, LABELS.item], drawn["labels"]), 1)
    np.testing.assert_allclose(counts / counts.sum(2, keepdims=True), CONFUSION, atol=0.04)


@pytest.mark.slow
def test_the_prior_predictive_has_a_label_for_each_row():
    drawn = Predictive(bc.numpyro_model, num_samples=3)(jax.random.key(0), LABELS)
    assert drawn["labels"].shape == (3, LABELS.n_labels)


@pytest.mark.slow
def test_each_item_can_have_its_own_class_probabilities():
    own = RNG.dirichlet(np.ones(3), 30)
    found = log_likelihood(
        bc.numpyro_model, {"confusion": CONFUSION[None]}, LABELS, class_prior=own
    )
    joint = joint_by_loop(LABELS, np.ones((3, 1)), CONFUSION[:, :, None])[..., 0] * own
    np.testing.assert_allclose(found["labels"][0], np.log(joint.sum(1)), rtol=1e-4)


def test_a_prior_for_one_matrix_serves_for_each_and_an_array_fixes_a_value():
    beta = 1 + 5 * np.eye(3)
    seen = sites(confusion=dist.Dirichlet(beta))
    wanted = sum(dirichlet.logpdf(row, beta[k]) for rows in CONFUSION for k, row in enumerate(rows))
    assert seen["confusion"]["fn"].log_prob(CONFUSION) == pytest.approx(wanted, rel=1e-4)
    assert seen["class_prior"]["type"] == "deterministic"
    np.testing.assert_allclose(seen["class_prior"]["value"], SHARES, rtol=1e-6)


def test_two_populations_can_share_their_tests_under_scopes():
    def hui_walter():
        for name, shares in (("a", SHARES), ("b", SHARES[::-1])):
            handlers.scope(bc.numpyro_model, name)(LABELS, class_prior=shares, confusion=CONFUSION)

    seen = handlers.trace(handlers.substitute(hui_walter, {})).get_trace()["b/labels"]
    joint = joint_by_loop(LABELS, SHARES[::-1, None], CONFUSION[:, :, None])
    np.testing.assert_allclose(
        seen["fn"].log_prob(seen["value"]), np.log(joint.sum((1, 2))), rtol=1e-4
    )


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"confusions": CONFUSION}, "Replace any of: class_prior, confusion"),
        ({"confusion": dist.Dirichlet(np.ones(2))}, r"need \(5, 3, 3\)"),
        ({"class_prior": np.full((29, 3), 1 / 3)}, r"need \(30, 3\)"),
        ({"class_prior": np.full((30, 3), 0.5)}, "sum to 1"),
        ({"class_prior": np.full(3, 0.3)}, "sum to 1"),
        ({"confusion": dist.Beta(4, 1)}, "on the simplex"),
    ],
)
def test_a_replacement_that_cannot_be_right_is_refused(own, message):
    with pytest.raises(bc.InputError, match=message):
        sites(**own)


@pytest.mark.parametrize("skill", [0.8, np.full(5, 0.8), dist.Beta(4, 1), np.full((5, 3), 1 / 3)])
def test_a_skill_that_is_not_in_pairs_is_told_how_to_be(skill):
    with pytest.raises(bc.InputError, match=r"\(5, 2\).*\[p, 1 - p\].*Dirichlet\(\[a, b\]\)"):
        bc.numpyro_model(LABELS, "one-coin", class_prior=SHARES, skill=skill)
