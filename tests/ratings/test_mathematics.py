"""The ordinal model's parts, against quadrature and against its own NumPyro program."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import bayescrowd as bc
from bayescrowd.models.ordinal.conditionals import update
from bayescrowd.models.ordinal.perceptions import ScoredLabels, expected_sums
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


def test_a_label_is_the_level_nearest_to_the_perception():
    table, score = answer_table(RATERS, SCALE), SCALE.scores[2, 3]
    wanted = (1 - LAPSE) * np.diff(perception(1, score).cdf(EDGES)) + LAPSE / 4
    np.testing.assert_allclose(table[1, 2, 3], wanted)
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

    raters, workers = Raters(*map(jnp.asarray, RATERS)), np.r_[np.ones(size, int), 2, 2]
    labels = ScoredLabels.of(jnp.asarray(counts), SCALE, jnp.asarray(workers))
    sampled = np.array(labels.sampled_sums(jnp.uint64(label), raters, 4))
    np.testing.assert_allclose(sampled[:, 1], wanted, rtol=0.03)
    assert not sampled[:, 0].any()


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
