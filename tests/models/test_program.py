from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.special import logsumexp
from jax.scipy.stats import dirichlet
from numpyro import handlers
from numpyro.distributions.transforms import StickBreakingTransform
from numpyro.infer import MCMC, NUTS

import bayescrowd as bc
from bayescrowd.kernel import differentiable
from bayescrowd.models.program import potential
from bayescrowd.models.simplex import StickBreaking
from tests.reference import ragged_labels


def hand_marginalised(labels, alpha, beta, position):
    stick = StickBreakingTransform()
    total, value = 0.0, {"class_prior": jnp.full(3, 1 / 3)}
    for name, free in position.items():
        concentration = alpha if name == "class_prior" else beta
        free = free + stick.inv(concentration / concentration.sum(-1, keepdims=True))
        value[name] = stick(free)
        total += stick.log_abs_det_jacobian(free, value[name]).sum()
        concentration = concentration.reshape(-1, 3)
        total += jax.vmap(dirichlet.logpdf)(value[name].reshape(-1, 3), concentration).sum()
    tally = np.zeros((labels.n_items, labels.n_workers, 3))
    np.add.at(tally, (labels.item, labels.worker, labels.label), 1)
    joint = jnp.log(value["class_prior"]) + jnp.einsum(
        "iac,akc->ik", tally, jnp.log(value["confusion"])
    )
    possible = (labels.gold[:, None] < 0) | (labels.gold[:, None] == np.arange(3))
    return -total - logsumexp(joint, axis=1, where=possible).sum()


@pytest.mark.parametrize(
    ("form", "uniform"), [("list", False), ("list", True), ("matrix", False), ("matrix", True)]
)
def test_density_and_gradient_equal_a_hand_marginalised_one(form, uniform):
    items = 30
    labels = ragged_labels(3, items=items, size=4 * items)
    labels = replace(labels, gold=np.where(np.arange(items) % 9 == 0, 2, -1).astype(np.int32))
    model = bc.DawidSkene(
        prior_class=[1, 2, 3],
        prior_diagonal=3,
        prior_off_diagonal=0.5,
        worker_priors={"1": (9, 2)},
        uniform_classes=uniform,
    )
    beta = np.tile(0.5 + 2.5 * np.eye(3), (5, 1, 1))
    beta[1] = 2 + 7 * np.eye(3)
    rng = np.random.default_rng(0)
    position = {"confusion": rng.normal(size=(5, 3, 2))}
    position |= {} if uniform else {"class_prior": rng.normal(size=2)}

    observed = (
        differentiable.label_list(labels) if form == "list" else differentiable.observe(labels)
    )
    assert isinstance(observed, differentiable.CountMatrix) == (form != "list")

    def evaluate(density):
        return jax.tree.leaves(jax.device_get(jax.jit(jax.value_and_grad(density))(position)))

    with jax.enable_x64(True):
        ours = evaluate(lambda z: potential.__wrapped__(model, model.bind(labels), observed, z))
        expected = evaluate(lambda z: hand_marginalised(labels, np.array([1.0, 2, 3]), beta, z))
    for got, wanted in zip(ours, expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-10, atol=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("size", [2, 5, 30])
def test_stick_breaking_equals_numpyros_and_keeps_tiny_shares(size):
    ours, theirs = StickBreaking(np.ones(size)), StickBreakingTransform()
    free = np.random.default_rng(size).normal(size=(3, size - 1))
    with jax.enable_x64(True):
        shares = ours(free)
        np.testing.assert_allclose(shares, theirs(free), rtol=1e-12)
        np.testing.assert_allclose(
            ours.log_abs_det_jacobian(free, shares), theirs.log_abs_det_jacobian(free, shares)
        )
        free[:, 0] = 100 + np.log(size - 1)
        np.testing.assert_allclose(ours(free)[:, 1:].sum(1), np.exp(-100))


@pytest.mark.slow
def test_plain_numpyro_runs_the_public_model(crowd, gibbs_fit):
    from numpyro.infer import init_to_mean

    kernel = NUTS(bc.numpyro_model, init_strategy=init_to_mean)
    mcmc = MCMC(kernel, num_warmup=150, num_samples=150, progress_bar=False)
    mcmc.run(jax.random.key(0), crowd.labels)
    accuracy = mcmc.get_samples()["accuracy"].mean(0)
    np.testing.assert_allclose(accuracy, gibbs_fit.workers()["accuracy"], atol=0.025)


@pytest.mark.slow
def test_the_public_model_takes_a_name(crowd):
    sites = handlers.trace(handlers.seed(bc.numpyro_model, 0)).get_trace(crowd.labels, "one-coin")
    assert sites["skill"]["type"] == "sample" and sites["confusion"]["type"] == "deterministic"
