import jax
import numpy as np
import pytest
from scipy import special, stats

from bayescrowd.kernel.variates import (
    dirichlets,
    jax_key,
    log_gamma,
    normals,
    open_uniforms,
    random_bits,
    subkey,
)

SIZE = 200_000
KEY = np.uint64(20261)


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64(True):
        yield


def test_generator_is_splitmix64():
    def by_definition(state, mask=2**64 - 1):
        while True:
            z = state = (state + 0x9E3779B97F4A7C15) & mask
            z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & mask
            z = ((z ^ z >> 27) * 0x94D049BB133111EB) & mask
            yield z ^ z >> 31

    expected = [value for value, _ in zip(by_definition(int(KEY)), range(5), strict=False)]
    assert random_bits(KEY, (5,)).tolist() == expected
    assert int(subkey(KEY, 3)) == expected[3]


@pytest.mark.parametrize(("draw", "name"), [(open_uniforms, "uniform"), (normals, "norm")])
def test_uniforms_and_normals(draw, name):
    assert stats.kstest(np.asarray(draw(KEY, (SIZE,))), name).pvalue > 1e-3


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_jax_draws_independent_uniforms_from_split_keys(dtype):
    def draw(key):
        return jax.vmap(lambda own: jax.random.uniform(own, (2,), dtype))(
            jax.random.split(jax_key(key), SIZE)
        )

    draws = np.asarray(jax.jit(draw)(KEY))
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 1e-3
    assert np.abs(np.corrcoef(np.hstack([draws[1:], draws[:-1]]).T) - np.eye(4)).max() < 0.01


@pytest.mark.parametrize("shape", [1e-4, 0.003, 0.1, 0.7, 0.999, 1, 1.8, 12, 4e3, 1e6])
def test_gamma_has_the_right_distribution(shape):
    logs = np.asarray(jax.jit(log_gamma)(KEY, np.full(SIZE, float(shape))))
    # Where exp underflows, the distribution function is x^a / Γ(a + 1).
    tiny = np.exp(shape * np.minimum(logs, -600) - special.gammaln(shape + 1))
    levels = np.where(logs < -600, tiny, special.gammainc(shape, np.exp(logs)))
    assert stats.kstest(levels, "uniform").pvalue > 1e-3
    error = np.sqrt(special.polygamma(1, shape) / SIZE)
    assert logs.mean() == pytest.approx(special.digamma(shape), abs=4 * error)
    assert abs(np.corrcoef(levels[1:], levels[:-1])[0, 1]) < 4 / np.sqrt(SIZE)


def test_gamma_ends_on_a_shape_that_is_not_a_number():
    assert np.isnan(jax.jit(log_gamma)(KEY, np.full(SIZE, np.nan))).all()


def test_dirichlet_marginals_are_beta_and_tiny_rows_pick_a_corner():
    blocks = {
        "usual": np.tile([0.3, 2.0, 5.0], (20_000, 1)),
        "tiny": np.tile([1e-4, 3e-4], (20_000, 1)),
    }
    draws = jax.device_get(jax.jit(dirichlets)(KEY, blocks))
    assert stats.kstest(draws["usual"][:, 0], stats.beta(0.3, 7).cdf).pvalue > 1e-3
    np.testing.assert_allclose(draws["tiny"].sum(1), 1)
    assert (draws["tiny"][:, 0] > 0.5).mean() == pytest.approx(0.25, abs=0.012)
