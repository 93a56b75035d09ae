"""A fit's parameters as the kernel's tables, for scoring or simulating labels under any model."""

from collections.abc import Iterator

import jax
import numpy as np

from bayescrowd.inference.method import UNTHINNED
from bayescrowd.models.base import Model, Parameters
from bayescrowd.models.kernel import Tables
from bayescrowd.results.fit import Fit


def kept_draws(fit: Fit) -> int:
    """How many draws of the parameters the fit holds, over all chains."""
    chains, draws = fit.estimate.draws["confusion"].shape[:2]
    return chains * draws


def table_draws(fit: Fit, most: int) -> Iterator[Tables]:
    """Up to `most` evenly spaced draws, chain by chain, as NumPy arrays. A point fit has one."""
    estimate, total = fit.estimate, kept_draws(fit)
    length = estimate.draws["confusion"].shape[1]
    for index in np.linspace(0, total, min(most, total), endpoint=False).astype(int):
        chain, draw = divmod(index, length)
        parameters = {
            name: draws[chain, draw * (estimate.stride if name in UNTHINNED else 1)].astype(float)
            for name, draws in estimate.draws.items()
        }
        with jax.enable_x64(True):
            tables = jax.device_get(_tables(fit.model.structure(), parameters))
        yield tables


@jax.jit(static_argnums=0)
def _tables(model: Model, parameters: Parameters) -> Tables:
    return model.tables(parameters)
