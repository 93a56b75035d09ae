"""A run grows until its verdict passes, or says why it stopped."""

from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.data.labels import from_codes
from bayescrowd.inference import gibbs
from bayescrowd.inference.recorder import Recorder
from tests.reference import fit_quietly

METHOD = bc.Gibbs(draws=250)


@pytest.fixture(scope="module")
def weak():
    model = bc.DawidSkene(prior_class=10, prior_diagonal=3, prior_off_diagonal=0.8)
    return bc.simulate(model=model, per_item=3)


def test_a_run_grows_until_it_passes_and_the_seed_decides_it(weak):
    assert not fit_quietly(weak.labels, method=replace(METHOD, thin=1)).converged
    fit, again = (fit_quietly(weak.labels, method=METHOD) for _ in range(2))
    assert fit.converged and 1 < fit.summary()["thin"] <= fit.summary()["most_thin"]
    assert fit.estimate.draws["confusion"].shape[:2] == (4, 250)
    np.testing.assert_equal(fit.estimate.draws, again.estimate.draws)


def test_a_run_that_reaches_its_budget_says_how_to_go_on(weak, monkeypatch):
    monkeypatch.setattr(gibbs, "THIN_BOUNDS", (2, 2))
    fit = fit_quietly(weak.labels, method=METHOD)
    assert not fit.converged and not fit.summary()["separate_modes"]
    assert "budget, at 500 sweeps a chain. Give --thin 16" in fit.warnings[0]


def test_chains_in_separate_modes_say_that_more_draws_will_not_help():
    """Two teams of equal size each agree within themselves, about unrelated things."""
    rng = np.random.default_rng(0)
    item, worker = np.indices((300, 10)).reshape(2, -1)
    label = rng.integers(2, size=(300, 2))[item, worker % 2] ^ (rng.random(len(item)) < 0.05)
    fit = fit_quietly(
        from_codes(item, worker, label, (300, 10, 2)), method=replace(METHOD, chains=6)
    )
    first_team = fit.estimate.draws["accuracy"][..., 0].mean(1)
    assert first_team.min() < 0.6 < 0.9 < first_team.max()
    assert not fit.converged and fit.summary()["separate_modes"]
    assert "more draws will not help" in fit.warnings[0]


@pytest.mark.parametrize("factor", [2, 3])
def test_thinning_out_keeps_whole_draws_in_step_with_the_small_quantities(factor, monkeypatch):
    monkeypatch.setattr("bayescrowd.inference.recorder.MOST_BYTES", 40)
    numbers = np.arange(25.0)[:, None]
    kept = Recorder(1, 25, {"accuracy": numbers, "confusion": numbers}, {})
    kept.add(0, 0, {"accuracy": numbers, "confusion": numbers[kept.in_full(0, 25)]}, {})
    done = kept.thin_out(factor)
    more = 100 + numbers[done:]
    kept.add(0, done, {"accuracy": more, "confusion": more[kept.in_full(done, len(more))]}, {})
    assert kept.stride == 3
    np.testing.assert_array_equal(kept.draws["accuracy"][0, :done], numbers[::factor])
    np.testing.assert_array_equal(kept.draws["confusion"], kept.draws["accuracy"][:, ::3])


@pytest.mark.parametrize("name", ["cf", "ms"])
def test_sparse_public_crowds_converge_by_default(shared, name):
    assert fit_quietly(shared / "data/crowd" / name / "label.csv").converged
