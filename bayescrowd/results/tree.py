"""A fit's draws as xarray groups, named as ArviZ expects."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.models.estimate import UNTHINNED
from bayescrowd.results.record import Record

SAMPLE = ("chain", "draw")
CONFUSION = ("worker", "true", "given")
DIMS = {"class_prior": ("class",), "confusion": CONFUSION, "accuracy": ("worker",)}


def arviz_groups(fit: Record) -> dict[str, xr.Dataset]:
    """`posterior` and `sample_stats`. Where the confusion draws were thinned, so is the rest."""
    estimate = fit.estimate
    every = slice(None, None, estimate.stride)
    draws = estimate.draws | {name: estimate.draws[name][:, every] for name in UNTHINNED}
    groups = {"posterior": draws_dataset(fit, draws)}
    if estimate.sample_stats:
        statistics = {name: array[:, every] for name, array in estimate.sample_stats.items()}
        groups["sample_stats"] = draws_dataset(fit, statistics)
    return groups


def draws_dataset(fit: Record, arrays: dict[str, Any]) -> xr.Dataset:
    """Arrays of [chain, draw, ...], with the user's ids as coordinates."""
    dims = DIMS | dict(fit.model.dims)
    dataset = xr.Dataset({name: ((*SAMPLE, *dims.get(name, ())), a) for name, a in arrays.items()})
    classes = coordinate(fit.labels.classes)
    known = {name: np.arange(dataset.sizes[name]) for name in SAMPLE} | {
        "worker": coordinate(fit.labels.worker_ids),
        "class": classes,
        "true": classes,
        "given": classes,
    }
    return dataset.assign_coords({name: ids for name, ids in known.items() if name in dataset.dims})


def coordinate(ids: pd.Index) -> pd.Index:
    # netCDF strings cannot hold a NUL. The exact ids are saved apart.
    return pd.Index(ids.str.replace("\0", "\\x00", regex=False), dtype=object)
