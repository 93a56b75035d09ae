"""The one place that imports ArviZ, whose 0.23 and 1.x lines differ."""

import warnings
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.inference.mixing import TAILS
from bayescrowd.results.fit import Fit
from bayescrowd.results.tree import DIMS, SAMPLE, arviz_groups, draws_dataset

COLUMNS = ("r_hat", "ess_bulk", "ess_tail", "mcse_mean")


def arviz() -> ModuleType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # 0.23 announces 1.0 when imported.
        import arviz

    return arviz


def is_legacy() -> bool:
    return arviz().__version__.startswith("0.")


def from_groups(groups: dict[str, xr.Dataset]) -> Any:
    return arviz().InferenceData(**groups) if is_legacy() else xr.DataTree.from_dict(groups)


def to_arviz(fit: Fit) -> Any:
    return from_groups(arviz_groups(fit))


def diagnostics_table(fit: Fit) -> pd.DataFrame:
    """One row for each class share, accuracy and confusion entry."""
    pieces = []
    for name in ("class_prior", "accuracy", "confusion"):
        draws = draws_dataset(fit, {name: fit.estimate.draws[name]})
        index = pd.MultiIndex.from_product([draws[dim].to_numpy() for dim in DIMS[name]])
        names = [f"{name}[{', '.join(ids)}]" for ids in index]
        figures = _figures(draws.astype(np.float64)) if fit.has_draws else {}
        columns = {
            column: figures[column][name].to_numpy().ravel() if column in figures else np.nan
            for column in COLUMNS
        }
        pieces.append(pd.DataFrame({"parameter": names} | columns))
    return pd.concat(pieces, ignore_index=True)


def _figures(draws: xr.Dataset) -> dict[str, xr.Dataset]:
    az = arviz()
    with np.errstate(invalid="ignore", divide="ignore"):  # Constant draws give NaN.
        figures = {
            "ess_bulk": az.ess(draws, method="bulk"),
            "ess_tail": az.ess(draws, method="tail", prob=TAILS),
            "mcse_mean": az.mcse(draws),
        }
        return figures | ({"r_hat": az.rhat(draws)} if draws.sizes[SAMPLE[0]] > 1 else {})
