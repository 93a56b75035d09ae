"""The ordinal model's parts, against quadrature and against its own NumPyro program."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import bayescrowd as bc
from bayescrowd.models.ordinal.conditionals import update, update_workers
from bayescrowd.models.ordinal.perceptions import Blocks, Sums, expected_sums
from bayescrowd.models.ordinal.prior import SLOPE
from bayescrowd.models.ordinal.scale import LAPSE, Raters, answer_table, scale_of
from bayescrowd.results.scores import score_columns
from tests.reference import fit_quietly

SCALE = scale_of((0.0, 1.0, 3.0, 4.0))
RATERS = Raters(np.array([0.3, -1.0]), np.array([0.8, 1.4]), np.array([0.6, 1.5]))
EDGES = [-np.inf, 0.5, 2, 3.5, np.inf]


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64(True):
        yield


def perception(worker, score):
    return stats.norm(RATERS.intercept[worker] + RATERS.slope[worker] * score, RATERS.noise[worker])


def scored(rows, counts):
    labels = bc.read_labels(rows.sort_values("worker"), classes=range(4))
    return jax.device_put(Blocks.of(labels, SCALE)).scored(jnp.asarray(counts), SCALE)


def test_a_label_is_the_level_nearest_to_the_perception():
    table, score = answer_table(RATERS, SCALE), SCALE.scores[2, 3]
    wanted = (1 - LAPSE) * np.diff(perception(1, score).cdf(EDGES)) + LAPSE / 4
    np.testing.assert_allclose(table[1, 2, 3], wanted)
    quick = answer_table(RATERS._replace(noise=np.float32(RATERS.noise)), SCALE)
    np.testing.assert_allclose(quick, table, atol=5e-7)
    assert 2 < score < 3.5


@pytest.mark.slow
@pytest.mark.parametrize("label", range(4))
def test_expected_and_sampled_sums_are_those_of_a_truncated_normal(label):
    counts, size, score = np.zeros((2, *SCALE.scores.shape, 4)), 40_000, SCALE.scores[1, 5]
    counts[1, 1, 5, label] = size
    moments = [
        integrate.quad(lambda y, n=n: y**n * perception(1, score).pdf(y), *EDGES[label:][:2])[0]
        for n in range(3)
    ]
    n, y, yy = size * np.array(moments) / (moments[0] + LAPSE / 4 / (1 - LAPSE))
    wanted = [n, n * score, n * score**2, y, y * score, yy]
    np.testing.assert_allclose(np.array(expected_sums(counts, RATERS, SCALE))[:, 1], wanted)

    rows = pd.DataFrame({"item": range(size + 1), "worker": [0] + [1] * size, "label": label})
    labels, raters = scored(rows, counts), Raters(*map(jnp.asarray, RATERS))
    sampled = np.array(labels.sampled_sums(jnp.uint64(label), raters, 4))
    np.testing.assert_allclose(sampled[:, 1], wanted, rtol=0.03)
    assert sampled[0, 0] <= 1


def test_each_label_gets_one_of_the_scores_that_were_counted_for_it():
    rng = np.random.default_rng(0)
    worker, state, label = rng.integers(0, [[3], [SCALE.scores.size], [4]], (3, 101))
    counts = np.zeros((3, *SCALE.scores.shape, 4))
    np.add.at(counts, (worker, *np.unravel_index(state, SCALE.scores.shape), label), 1)
    labels = scored(pd.DataFrame({"item": range(101), "worker": worker, "label": label}), counts)
    columns = np.broadcast_arrays(labels.worker, labels.score, labels.high)
    found = zip(*(each[labels.high > labels.low] for each in columns), strict=True)
    wanted = zip(worker, SCALE.scores.ravel()[state], SCALE.label_edges[label + 1], strict=True)
    assert sorted(found) == sorted(wanted)


@pytest.mark.slow
def test_a_grid_step_leaves_its_distribution_as_it_is():
    start = jnp.log(np.random.default_rng(0).gamma(2, size=50_000))
    moved = update(jnp.uint64(1), start, lambda x: 2 * x - jnp.exp(x), 0.8)
    assert stats.kstest(np.exp(moved), stats.gamma(2).cdf).pvalue > 0.01
    assert np.corrcoef(start, moved)[0, 1] < 0.5


@pytest.mark.slow
def test_a_grid_step_never_moves_to_where_the_density_is_undefined():
    moved = update(jnp.uint64(1), jnp.ones(1000), lambda x: jnp.log(x) - x, 1.0)
    assert (moved > 0).all()


@pytest.mark.slow
def test_an_update_of_the_workers_leaves_their_posterior_as_it_is():
    """Sites from the prior, updated on perceptions that they made, still follow the prior."""
    rng, size, worker = np.random.default_rng(0), 20_000, np.repeat(range(4), [1, 2, 4, 9])
    labels = bc.read_labels([(n, each, 1 + n % 3) for n, each in enumerate(worker)])
    own = bc.Ordinal().for_labels(labels).bind(labels).own
    own = own._replace(  # as with gold, a copy, and a spammer
        centre_width=np.array([0.4, 0.3, 0.7]),
        least_variance=np.array([0, 0, 0.2, 0]),
        anchor=np.array([0.6, 0, 0, 0.8]),
        outlier=np.outer(np.arange(4) == 1, np.arange(3) == SLOPE),
    )
    shapes = {"centre_deviation": (3,), "spread_deviation": (3,), "worker_deviation": (4, 3)}
    sites = {name: rng.normal(size=(size, *shape)) for name, shape in shapes.items()}
    x = rng.uniform(1, 3, len(worker))

    def updated(key, sites, errors, own):
        intercept, slope, noise = (each[worker] for each in own.raters(own.effects(sites)))
        y = intercept + slope * x + noise * errors
        sums = Sums(*jnp.stack([x**0, x, x**2, y, x * y, y**2]) @ np.eye(4)[worker])
        return update_workers(key, sums, sites, own)

    keys, errors = rng.integers(2**63, size=size, dtype="u8"), rng.normal(size=(size, len(x)))
    moved = jax.jit(jax.vmap(updated, (0, 0, 0, None)))(keys, sites, errors, own)
    before, after = (np.hstack([d[n].reshape(size, -1) for n in shapes]) for d in (sites, moved))
    assert stats.kstest(after, stats.norm.cdf).pvalue.min() > 1e-3
    np.testing.assert_allclose(np.cov(after.T), np.eye(18), atol=0.035)
    assert (after - before).std(0).min() > 0.25


def test_a_scores_interval_is_that_of_the_density_on_the_grid():
    scale, normal = scale_of((1.0, 2.0, 3.0, 4.0, 5.0)), stats.norm([[2.7], [5.2]], 0.4)
    columns = score_columns(scale, np.diff(normal.cdf(scale.slice_edges)), 0.9)
    assert columns["score"][0] == pytest.approx(2.7, abs=0.005)
    assert columns["score_low"][0] == pytest.approx(normal.ppf(0.05)[0, 0], abs=0.02)
    assert (columns["score_high"][1], columns["score"][1] < 5) == (5, True)


@pytest.mark.slow
def test_gibbs_and_nuts_draw_from_one_posterior():
    """They share no update. So few labels leave the priors, and so every Jacobian, in view."""
    rng = np.random.default_rng(0)
    score = rng.uniform(0.6, 3.4, 20)
    seen = {"a": score + 0.3, "b": score - 0.2, "c": 0.7 * score + 0.6, "odd": 4 - score}
    frame = pd.DataFrame(seen).add(rng.normal(0, 0.4, (20, 4))).round().clip(1, 3).astype(int)
    labels = bc.read_labels(frame.reset_index(names="item").melt("item", var_name="worker"))
    assert bc.Ordinal().for_labels(labels).bind(labels).own.outlier.sum() == 1
    gold = pd.Series(np.rint(score[:4]).astype(int))
    model = bc.Ordinal(prior_width=0.5)
    methods = bc.Gibbs(chains=2, draws=3000, thin=4), bc.NUTS(chains=2, warmup=300, draws=2500)
    gibbs, nuts = (fit_quietly(labels, model, each, gold=gold).estimate.draws for each in methods)
    for name in gibbs.keys() - {"confusion", "substate_shares"}:
        ours, theirs = (
            np.quantile(each[name], [0.2, 0.5, 0.8], axis=(0, 1)) for each in (gibbs, nuts)
        )
        assert np.abs((ours - theirs) / gibbs[name].std((0, 1))).max() < 0.2, name
