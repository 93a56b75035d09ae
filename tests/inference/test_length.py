"""A run grows until its verdict passes, or says why it stopped."""

from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.data.labels import from_codes
from bayescrowd.inference.recorder import Recorder
from tests.reference import FIXED, fit_quietly

METHOD = bc.Gibbs(draws=250)


@pytest.fixture(scope="module")
def weak():
    model = bc.DawidSkene(prior_class=10, prior_diagonal=3, prior_off_diagonal=0.8)
    return bc.simulate(model=model, per_item=2)


def test_a_run_grows_until_it_passes_and_the_seed_decides_it(weak):
    model = bc.DawidSkene(**FIXED)
    assert not fit_quietly(weak.labels, model, replace(METHOD, thin=1)).converged
    fit, again = (fit_quietly(weak.labels, model, METHOD) for _ in range(2))
    assert fit.converged and 1 < fit.summary()["thin"] <= fit.summary()["most_thin"]
    assert fit.estimate.draws["confusion"].shape[:2] == (4, 250)
    np.testing.assert_equal(fit.estimate.draws, again.estimate.draws)


class AsIfHuge(bc.Gibbs):
    """It has the budget of a run on a billion labels."""

    def within_budget(self, work, *others, **options):
        return super().within_budget(10**9, *others, **options)


def test_a_run_that_reaches_its_budget_says_how_to_go_on(weak):
    fit = fit_quietly(weak.labels, bc.DawidSkene(**FIXED), AsIfHuge(draws=160))
    assert not fit.converged and not fit.summary()["separate_modes"]
    assert 4 < (thin := fit.summary()["thin"]) <= 8
    assert f"budget, at {160 * thin:,} steps a chain. Give `thin={8 * thin}`" in fit.warnings[0]


def two_teams():
    """Of equal size. Each agrees within itself, about unrelated things."""
    rng = np.random.default_rng(0)
    item, worker = np.indices((300, 10)).reshape(2, -1)
    label = rng.integers(2, size=(300, 2))[item, worker % 2] ^ (rng.random(len(item)) < 0.05)
    return from_codes(item, worker, label, (300, 10, 2))


def test_a_learned_prior_that_picks_one_of_two_modes_is_not_trusted():
    fit = fit_quietly(two_teams(), method=METHOD)
    assert any("agree with each other far beyond chance" in text for text in fit.warnings)


def test_chains_in_separate_modes_say_that_more_draws_will_not_help():
    fit = fit_quietly(two_teams(), bc.DawidSkene(**FIXED), replace(METHOD, chains=6))
    first_team = fit.estimate.draws["accuracy"][..., 0].mean(1)
    assert first_team.min() < 0.6 < 0.9 < first_team.max()
    assert not fit.converged and fit.summary()["separate_modes"]
    assert "more draws will not help" in fit.warnings[0]


@pytest.mark.parametrize("factor", [2, 3])
def test_thinning_out_keeps_whole_draws_in_step_with_the_small_quantities(factor):
    def large(rows):
        return np.broadcast_to(rows.astype(np.float32), (len(rows), 5_400_000))

    numbers = np.arange(25.0)[:, None]
    kept = Recorder(1, 25, {"accuracy": numbers, "confusion": large(numbers)}, {})
    kept.add(0, 0, {"accuracy": numbers, "confusion": large(numbers[kept.in_full(0, 25)])}, {})
    done = kept.thin_out(factor)
    more = 100 + numbers[done:]
    in_full = large(more[kept.in_full(done, len(more))])
    kept.add(0, done, {"accuracy": more, "confusion": in_full}, {})
    assert kept.stride == 3
    np.testing.assert_array_equal(kept.draws["accuracy"][0, :done], numbers[::factor])
    np.testing.assert_array_equal(kept.draws["confusion"][..., -1:], kept.draws["accuracy"][:, ::3])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cf", "ms"])
def test_sparse_public_crowds_converge_by_default(shared, name):
    assert fit_quietly(shared / "data/crowd" / name / "label.csv").converged


def test_thinning_out_loses_no_divergence():
    flags = {"diverging": np.arange(7) == 5}
    kept = Recorder(1, 7, {}, flags)
    kept.add(0, 0, {}, flags)
    assert kept.statistics["diverging"][0, : kept.thin_out(3)].tolist() == [False, True, False]


@pytest.fixture(scope="module")
def few_raters():
    return bc.simulate(items=60, workers=4, classes=3, per_item=4).labels


@pytest.mark.slow
def test_nuts_grows_too_and_halves_a_step_that_diverges(few_raters):
    """So low an acceptance rate makes the steps too long."""
    method = bc.NUTS(chains=2, warmup=150, draws=200, target_accept=0.15)
    fixed, free = (fit_quietly(few_raters, method=replace(method, thin=n)) for n in (1, None))
    assert fixed.summary()["divergences"] and fixed.summary()["thin"] == 1
    assert not free.summary()["divergences"]
    assert 1 < free.summary()["thin"] <= free.summary()["most_thin"]
    ratio = fixed.estimate.sample_stats["step_size"] / free.estimate.sample_stats["step_size"]
    assert np.unique(ratio).tolist() in ([2], [4])


@pytest.mark.slow
def test_default_nuts_converges_on_the_anaesthesia_ratings(shared):
    labels = bc.read_labels(shared / "data/raters/anesthesia.csv")
    assert all(fit_quietly(labels, method="nuts", seed=seed).converged for seed in range(3))
