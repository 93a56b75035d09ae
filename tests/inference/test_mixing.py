import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter

from bayescrowd.inference.mixing import TAILS, measure_mixing
from bayescrowd.results.arviz_bridge import arviz


@pytest.mark.parametrize("length", [1000, 60])
def test_figures_equal_arviz(length):
    rng = np.random.default_rng(0)
    series = [lfilter([1], [1, -r], rng.normal(size=(4, length))) for r in (-0.4, 0, 0.6, 0.97)]
    chain = np.arange(4)[:, None]
    odd = [series[1] + chain, series[1] * (1 + chain), np.exp(3 * series[2]), series[2].clip(-0.5)]
    draws = np.stack(series + odd, axis=2)
    data, az = xr.Dataset({"x": (("chain", "draw", "quantity"), draws)}), arviz()
    ours = measure_mixing(draws)
    np.testing.assert_allclose(ours.rhat, az.rhat(data)["x"], rtol=1e-3)
    np.testing.assert_allclose(ours.ess_bulk, az.ess(data, method="bulk")["x"], rtol=1e-3)
    np.testing.assert_allclose(
        ours.ess_tail, az.ess(data, method="tail", prob=TAILS)["x"], rtol=1e-3
    )


def test_constant_draws_have_no_figures():
    assert np.isnan(measure_mixing(np.ones((2, 50, 1)))).all()
