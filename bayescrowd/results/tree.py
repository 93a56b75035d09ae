"""A fit's draws as xarray groups, named as ArviZ expects."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.models.estimate import GROUP_POOL, GROUP_SHARES, ITEM_PRIOR, Estimate
from bayescrowd.results.record import Record

FIRST_LAYER = "first_layer"
SAMPLE = ("chain", "draw")
CONFUSION = ("worker", "true", "given")
DIMS: dict[str, tuple[str, ...]] = {
    "class_prior": ("class",),
    "confusion": CONFUSION,
    "accuracy": ("worker",),
    ITEM_PRIOR: ("item", "class"),
    GROUP_SHARES: ("group", "class"),
    GROUP_POOL: ("class",),
    "strength": ("system",),
}
AXES = (*SAMPLE, *CONFUSION, "class", "item", "label")

Groups = dict[str, xr.Dataset]


def arviz_groups(fit: Record) -> Groups:
    """`posterior` and `sample_stats`. Where the confusion draws were thinned, so is the rest.

    A corrected fit's own draws are in `FIRST_LAYER`. Those that only its model has are in both.
    """
    first = fit.estimate
    draws = _in_full(first)
    groups = {"posterior": draws_dataset(fit, draws)}
    if fit.corrected:
        corrected, groups[FIRST_LAYER] = _in_full(fit.corrected), groups["posterior"]
        is_alike = corrected["accuracy"].shape == draws["accuracy"].shape
        groups["posterior"] = draws_dataset(fit, draws | corrected if is_alike else corrected)
    if first.sample_stats:
        statistics = {name: each[:, :: first.stride] for name, each in first.sample_stats.items()}
        groups["sample_stats"] = draws_dataset(fit, statistics)
    return groups


def _in_full(estimate: Estimate) -> dict[str, Any]:
    thinned = {name: own[:, :: estimate.stride] for name, own in estimate.unthinned.items()}
    return estimate.draws | thinned


def draws_dataset(fit: Record, arrays: dict[str, Any]) -> xr.Dataset:
    """Arrays of [chain, draw, ...], with the user's ids as coordinates."""
    dims = DIMS | dict(fit.model.dims)

    def axes(name: str) -> tuple[str, ...]:
        unnamed = (f"{name}_dim_{n}" for n in range(arrays[name].ndim - len(SAMPLE)))
        return *SAMPLE, *dims.get(name, unnamed)

    dataset = labelled(fit, {name: (axes(name), array) for name, array in arrays.items()})
    return dataset.assign_coords({name: np.arange(dataset.sizes[name]) for name in SAMPLE})


def entry_names(array: xr.DataArray) -> Iterator[str]:
    """Such as `confusion[ann, cat, dog]`, for each entry of a parameter's [chain, draw, ...]."""
    entries = product(*(map(str, array[dim].to_numpy()) for dim in array.dims[len(SAMPLE) :]))
    return (f"{array.name}[{', '.join(ids)}]" if ids else str(array.name) for ids in entries)


def labelled(fit: Record, variables: dict[str, Any]) -> xr.Dataset:
    """From each name's axes and values, with the user's ids along the axes that have any."""
    labels, dataset = fit.labels, xr.Dataset(variables)
    ids = {"item": labels.item_ids, "worker": labels.worker_ids}
    ids |= dict.fromkeys(("class", "true", "given"), labels.classes)
    if labels.groups:
        ids["group"] = labels.groups.ids
    if labels.pairs:
        ids["system"] = labels.pairs.ids
    if labels.kinds:
        ids["kind"] = labels.kinds.ids
    return dataset.assign_coords(
        {name: coordinate(ids[name]) for name in ids if name in dataset.dims}
    )


def coordinate(ids: pd.Index) -> pd.Index:
    # netCDF strings cannot hold a NUL. The exact ids are saved apart.
    return pd.Index(ids.str.replace("\0", "\\x00", regex=False), dtype=object)
