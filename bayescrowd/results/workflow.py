"""The groups that ArviZ needs beside the draws: for LOO, predictive plots and prior sensitivity.

They are worked out when asked for, and are not saved. Each holds a bounded number of values.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

from bayescrowd.arrays import Arrays, Integers
from bayescrowd.data.labels import Labels
from bayescrowd.errors import warn
from bayescrowd.models import sites
from bayescrowd.models.estimate import LOG_PRIOR
from bayescrowd.models.generative import GenerativeModel, Parameters
from bayescrowd.models.grouped import with_groups
from bayescrowd.models.priors import Prior
from bayescrowd.results import pointwise
from bayescrowd.results.history import prior_of
from bayescrowd.results.record import Record
from bayescrowd.results.systems import column_draws
from bayescrowd.results.tree import SAMPLE, Groups, arviz_groups, draws_dataset, labelled
from bayescrowd.runtime.memory import check_memory
from bayescrowd.truth.bradley_terry import TIES

MOST_LIKELIHOODS = 2**25  # draws × items
MOST_SIMULATED = 2**23  # draws × labels, and draws of the prior × confusion cells
LEAST_LIKELIHOOD_DRAWS, PRIOR_DRAWS = 100, 200
TINY = 1e-38  # A draw kept in single precision can be 0, where a Dirichlet has no finite density.


def workflow_groups(fit: Record, per_chain: int | None) -> Groups:
    """With `per_chain`, every group keeps at most that many draws of each chain."""
    length = fit.estimate.draws["confusion"].shape[1]
    step = -(-length // (per_chain or length))
    groups = arviz_groups(fit)
    if fit.labels.pairs:
        strengths, shape = column_draws(fit)[:, :TIES], groups["posterior"]["accuracy"].shape[:2]
        strengths = strengths if shape[1] > 1 else strengths.mean(0, keepdims=True)
        strengths = np.resize(strengths, (*shape, strengths.shape[1]))
        groups["posterior"] = groups["posterior"].merge(draws_dataset(fit, {"strength": strengths}))
    groups = {
        name: each.isel(
            draw=slice(None, None, -(-each.sizes["draw"] // (per_chain or each.sizes["draw"])))
        )
        for name, each in groups.items()
    }
    groups["observed_data"] = labelled(fit, _seen(fit.labels, fit.labels.label))
    design = {f"{name}_index": ("label", getattr(fit.labels, name)) for name in ("item", "worker")}
    groups["constant_data"] = labelled(fit, design)
    model = fit.model
    if not isinstance(model, GenerativeModel):
        warn(
            model.cannot("it has no likelihood to give ArviZ")
            + " This holds its draws and the labels. For az.loo, az.compare or a predictive plot, "
            "fit another model, such as dawid-skene."
        )
        return groups

    if not fit.has_draws:
        warn(
            "This is a point fit, so ArviZ gets one draw, on which az.loo and az.compare fail. "
            "For those, fit without --method em."
        )
    kept, rng = np.arange(0, length, step), np.random.default_rng(fit.seed)
    prior = prior_of(fit)
    scored = kept if per_chain else _likelihood_draws(fit, kept)
    if len(scored):
        groups["log_likelihood"] = _log_likelihood(fit, model, scored)
    if fit.method.uses_model_prior:
        groups["log_prior"] = _log_prior(fit, model, prior, kept)
    elif LOG_PRIOR in fit.estimate.sample_stats:
        groups["log_prior"] = groups["sample_stats"][[LOG_PRIOR]].rename({LOG_PRIOR: "total"})
    if len(shown := _within(kept, MOST_SIMULATED // (_chains(fit) * fit.labels.n_labels))):
        simulated = _simulated(fit, model, _draws(fit, shown), rng)
        groups["posterior_predictive"] = _by_chain(fit, simulated, _chains(fit), shown)
    if fit.method.uses_model_prior and fit.history is None:  # A history has no simulator.
        groups |= _prior_groups(fit, model, prior, rng)
    return groups


def _likelihood_draws(fit: Record, kept: Integers) -> Integers:
    affordable = MOST_LIKELIHOODS // (_chains(fit) * fit.labels.n_items)
    if affordable >= len(kept):
        return kept
    too_large = f"The log likelihood of {fit.labels.n_items:,} items under every draw is too large"
    if _chains(fit) * affordable < LEAST_LIKELIHOOD_DRAWS:
        warn(
            f"{too_large}, and is left out. `bayescrowd.check` gives LOO from a sample of the "
            "items. to_arviz(draws=N) includes it, for N draws of each chain."
        )
        return kept[:0]
    scored = _within(kept, affordable)
    warn(
        f"{too_large}, and is given for {len(scored):,} draws of each chain. az.psense needs "
        f"the posterior thinned to match: use to_arviz(draws={len(scored)})."
    )
    return scored


def _log_likelihood(fit: Record, model: GenerativeModel, kept: Integers) -> xr.Dataset:
    size = 16 * _chains(fit) * len(kept) * fit.labels.n_items
    check_memory({"the log likelihood: give to_arviz fewer draws": size})
    items, alike = pointwise.distinct(fit.labels, fit.estimate)
    values = pointwise.log_likelihood(model, _draws(fit, kept), fit.labels, items)
    return _by_chain(fit, {"labels": ("item", values.take(alike, 1))}, _chains(fit), kept)


def _log_prior(fit: Record, model: GenerativeModel, prior: Prior, kept: Integers) -> xr.Dataset:
    with jax.enable_x64(True):
        prior = jax.device_put(prior)
        grouped = with_groups(model.structure(), prior)
        rows = [_site_densities(grouped, prior, draw) for draw in _draws(fit, kept)]
        by_site = _stacked(jax.device_get(rows))
    return _by_chain(fit, {name: (None, a) for name, a in by_site.items()}, _chains(fit), kept)


@jax.jit(static_argnums=0)
def _site_densities(model: GenerativeModel, prior: Prior, draw: Parameters) -> Parameters:
    draw = {name: jnp.where(value == 0, TINY, value) for name, value in draw.items()}
    densities = sites.log_priors(partial(model.sample_parameters, prior), draw)
    history = model.history_log_density(draw, prior)
    return densities if history is None else densities | {"history": history}


def _prior_groups(
    fit: Record, model: GenerativeModel, prior: Prior, rng: np.random.Generator
) -> Groups:
    cells = max(fit.estimate.confusion_mean.size * model.n_substates, fit.labels.n_labels)
    if not (size := min(PRIOR_DRAWS, MOST_SIMULATED // cells)):
        return {}
    grouped = with_groups(model.structure(), prior)
    program = partial(grouped.sample_parameters, prior)
    with jax.enable_x64(True):
        draws = [grouped.summarise(sites.prior_draw(program, rng)) for _ in range(size)]
        draws = jax.device_get(draws)
    return {
        "prior": draws_dataset(fit, {name: a[None] for name, a in _stacked(draws).items()}),
        "prior_predictive": _by_chain(fit, _simulated(fit, model, draws, rng), 1, np.arange(size)),
    }


def _simulated(
    fit: Record, model: GenerativeModel, draws: Iterable[Arrays], rng: np.random.Generator
) -> dict[str, Any]:
    items = np.arange(fit.labels.n_items)
    tables = (pointwise.item_tables(model, draw, fit.labels, items) for draw in draws)
    rows = [_seen(fit.labels, pointwise.replicate(fit.labels, each, rng)) for each in tables]
    return {
        name: (dim, np.array([row[name][1] for row in rows])) for name, (dim, _) in rows[0].items()
    }


def _seen(labels: Labels, label: Any) -> dict[str, Any]:
    """Nearly any fit matches the labels' frequencies. Misfit shows in the items' majorities."""
    majority = replace(labels, label=label).votes().max(1).astype(np.int32)
    return {"labels": ("label", label.astype(np.int32)), "majority": ("item", majority)}


def _by_chain(fit: Record, flat: dict[str, Any], chains: int, kept: Integers) -> xr.Dataset:
    """From each name's last axis, or None, and its values with one chain after another."""
    variables = {
        name: ((*SAMPLE, *filter(None, [dim])), values.reshape(chains, -1, *values.shape[1:]))
        for name, (dim, values) in flat.items()
    }
    return labelled(fit, variables).assign_coords(chain=np.arange(chains), draw=kept)


def _draws(fit: Record, kept: Integers) -> Iterator[Arrays]:
    return (fit.estimate.draw(chain, index) for chain in range(_chains(fit)) for index in kept)


def _within(kept: Integers, most: int) -> Integers:
    return kept[:: -(-len(kept) // most)] if most else kept[:0]


def _chains(fit: Record) -> int:
    return len(fit.estimate.draws["confusion"])


def _stacked(rows: list[Any]) -> Arrays:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
