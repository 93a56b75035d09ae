"""Every model with every method: recovery, gold, agreement between samplers, and storage."""

import subprocess
import sys
from contextlib import nullcontext

import jax
import numpy as np
import pytest

import bayescrowd as bc
from tests.every_model import (
    EACH_MODEL_AND_METHOD,
    METHODS,
    N_GOLD,
    SHAPE,
    each_model,
    fitted,
    simulated,
)
from tests.reference import fit_quietly


@pytest.mark.parametrize(("name", "method"), EACH_MODEL_AND_METHOD)
def test_recovery_gold_tables_and_storage(name, method, tmp_path):
    crowd, fit = simulated(name), fitted(name, method)
    items, workers, confusion = fit.items(), fit.workers(0.99), fit.confusion(0.99)
    truth = crowd.truth.to_numpy()
    voted = crowd.labels.classes.take(crowd.labels.votes().argmax(1))

    assert (items["label"] == truth)[N_GOLD:].mean() > (voted == truth)[N_GOLD:].mean() - 0.015
    assert (items["label"] == truth)[:N_GOLD].all()
    np.testing.assert_allclose(items["confidence"][:N_GOLD], 1)
    np.testing.assert_allclose(items.filter(like="p_").sum(axis=1), 1)
    np.testing.assert_allclose(confusion.groupby(["worker", "true"])["estimate"].sum(), 1)
    np.testing.assert_allclose(
        fit.classes()["estimate"], crowd.parameters["class_prior"], atol=0.07
    )
    np.testing.assert_allclose(workers["accuracy"], crowd.accuracy, atol=0.07)
    assert np.abs(confusion["estimate"] - crowd.parameters["confusion"].ravel()).mean() < 0.04
    if method == "em":
        assert workers["accuracy_low"].isna().all()
        assert (np.diff(fit.trace()) > -1e-8).all()
    else:
        for parameter, true in crowd.parameters.items():
            if not parameter.startswith("subtype"):  # Subtypes have no fixed order.
                low, high = np.quantile(fit.estimate.draws[parameter], [0.002, 0.998], axis=(0, 1))
                assert ((low <= true) & (true <= high)).mean() > 0.9, parameter

    fit.save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path / "fit.nc")
    assert (loaded.model, loaded.method, loaded.summary()) == (fit.model, fit.method, fit.summary())
    assert loaded.confusion(0.99).equals(confusion)
    with pytest.warns(match="point fit") if method == "em" else nullcontext():
        assert set(fit.to_arviz().posterior.data_vars) == set(crowd.parameters)


@pytest.mark.parametrize("name", each_model("gibbs"))
def test_gibbs_and_nuts_draw_from_one_posterior(name):
    """The two share no update: one uses `tally`, the other the NumPyro density."""
    gibbs, nuts = (fitted(name, method).estimate.draws for method in ("gibbs", "nuts"))
    for parameter in gibbs:
        if not parameter.startswith("subtype"):
            spread = gibbs[parameter].std((0, 1))
            gap = (nuts[parameter].mean((0, 1)) - gibbs[parameter].mean((0, 1))) / spread
            assert np.abs(gap).max() < 0.45, parameter
            assert np.median(nuts[parameter].std((0, 1)) / spread) == pytest.approx(1, abs=0.2)


@pytest.mark.xdist_group("dawid-skene")
@pytest.mark.parametrize("method", METHODS)
def test_a_second_fit_of_a_like_shape_compiles_nothing(method):
    first = fitted("dawid-skene", method)
    # NUTS alone needs the exact shape.
    other = bc.simulate(seed=2, **SHAPE | ({} if method == "nuts" else {"items": 599})).labels
    compilations = []

    def listen(event, duration, **details):
        compilations.extend([details] * event.endswith("backend_compile_duration"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        fit_quietly(other, bc.DawidSkene(prior_diagonal=3), METHODS[method], seed=5)
        again = fit_quietly(first.labels, first.model, METHODS[method])
        assert compilations == []
        jax.jit(lambda x: x + 1)(1.0)
        assert len(compilations) == 1, "the listener hears a compilation"
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert again.workers().equals(first.workers())


@pytest.mark.slow
def test_a_first_nuts_fit_compiles_each_function_once():
    program = """
import jax, bayescrowd as bc
jax.config.update("jax_log_compiles", True)
rows = [(item, worker, item % 2) for item in range(6) for worker in "uvw"]
bc.fit(rows, "one-coin", bc.NUTS(chains=2, warmup=4, draws=4))
"""
    log = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    for name in ("_init", "_advance"):
        assert log.count(f"Finished XLA compilation of jit({name})") == 1


@pytest.mark.xdist_group("dawid-skene")
def test_nuts_diagnostics_equal_arviz():
    from bayescrowd.results.arviz_bridge import arviz

    fit = fitted("dawid-skene", "nuts")
    summary, table, data = fit.summary(), fit.diagnostics(), fit.to_arviz()
    assert summary["max_rhat"] == pytest.approx(table["r_hat"].max(), abs=1e-3)
    assert summary["min_ess_bulk"] == pytest.approx(table["ess_bulk"].min(), rel=0.01)
    assert summary["divergences"] == data.sample_stats["diverging"].sum()
    ebfmi = arviz().bfmi(data.sample_stats["energy"].to_numpy())
    assert summary["min_ebfmi"] == pytest.approx(np.min(ebfmi), rel=0.01)
