"""A fit's parameters as the kernel's tables, for scoring or simulating labels under any model."""

from collections.abc import Iterator

import jax
import numpy as np
from numpy.typing import NDArray

from bayescrowd.auto.blend import Blend
from bayescrowd.data.labels import Labels
from bayescrowd.inference.method import UNTHINNED
from bayescrowd.kernel.tiled import Tables
from bayescrowd.models.base import Model, Parameters
from bayescrowd.results.fit import Fit


def kept_draws(fit: Fit) -> int:
    """How many draws of the parameters the fit holds, over all chains."""
    chains, draws = fit.estimate.draws["confusion"].shape[:2]
    return chains * draws


def table_draws(fit: Fit, most: int) -> Iterator[Tables]:
    """Up to `most` evenly spaced draws, chain by chain, as NumPy arrays. A point fit has one.

    For auto, the substates are the classes that an item may appear to be; see `Blend.tables`.
    """
    estimate, total = fit.estimate, kept_draws(fit)
    blend = Blend.from_arrays(estimate.extras) if is_blend(fit) else None
    length = estimate.draws["confusion"].shape[1]
    for index in np.linspace(0, total, min(most, total), endpoint=False).astype(int):
        chain, draw = divmod(index, length)
        parameters = {
            name: draws[chain, draw * (estimate.stride if name in UNTHINNED else 1)].astype(float)
            for name, draws in estimate.draws.items()
        }
        if blend is not None:
            yield blend.tables(*(parameters[name] for name in ("rho", "class_prior", "confusion")))
            continue
        with jax.enable_x64(True):
            tables = jax.device_get(_tables(fit.model.structure(), parameters))
        yield tables


def is_blend(fit: Fit) -> bool:
    """Whether the fit's probabilities come from auto's blend, rather than from its tables."""
    return "auto_weights" in fit.estimate.extras


def blend_scores(fit: Fit, labels: Labels) -> NDArray[np.float64]:
    """What an auto fit makes of new labels in its own classes, as [item, class].

    Workers are matched by id. One who is unknown counts as a draw from the fit's population.
    """
    rows = fit.labels.worker_ids.get_indexer(labels.worker_ids)
    past = None if fit.history is None else fit.history.for_workers(labels.worker_ids)
    return Blend.from_arrays(fit.estimate.extras).for_workers(rows, past).score(labels)


@jax.jit(static_argnums=0)
def _tables(model: Model, parameters: Parameters) -> Tables:
    return model.tables(parameters)
