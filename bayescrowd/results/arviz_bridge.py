"""The one place that imports ArviZ, whose 0.23 and 1.x lines differ."""

import warnings
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.arrays import Floats
from bayescrowd.inference.mixing import TAILS
from bayescrowd.results.record import Record
from bayescrowd.results.tree import SAMPLE, draws_dataset, entry_names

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


def diagnostics_table(fit: Record) -> pd.DataFrame:
    """One row for each entry of each parameter. With no draws from a chain, the figures are NaN."""
    pieces, estimate = [], fit.estimate
    judged = fit.has_draws
    arrays = fit.model.comparable(estimate.chain_draws()) if judged else estimate.draws
    for name in dict.fromkeys(["class_prior", "accuracy", "confusion", *sorted(arrays)]):
        draws = draws_dataset(fit, {name: arrays[name]})
        names = list(entry_names(draws[name]))
        figures = _figures(draws.astype(np.float64)) if judged else {}
        columns = {
            column: figures[column][name].to_numpy().ravel() if column in figures else np.nan
            for column in COLUMNS
        }
        pieces.append(pd.DataFrame({"parameter": names} | columns))
    return pd.concat(pieces, ignore_index=True)


def psis_loo(log_likelihood: Floats) -> tuple[Floats, ...]:
    """From [draw, unit] to each unit's leave-one-out log density, and its Pareto k."""
    elpd, pareto_k = log_likelihood.mean(0), np.full(log_likelihood.shape[1], np.nan)
    # No Pareto tail can be fitted where the draws do not differ, and none is needed.
    varied = np.ptp(log_likelihood, axis=0) > 1e-9
    if varied.any():
        draws = xr.Dataset({"unit": ((*SAMPLE, "index"), log_likelihood[None, :, varied])})
        data = from_groups({"posterior": draws, "log_likelihood": draws})
        scale = {"scale": "log"} if is_legacy() else {}  # 0.23 would follow the user's settings.
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # The caller reports high k in its own words.
            result = arviz().loo(data, pointwise=True, reff=1.0, **scale)
        elpd[varied] = (result.loo_i if is_legacy() else result.elpd_i).to_numpy()
        pareto_k[varied] = result.pareto_k.to_numpy()
    return elpd, pareto_k


def _figures(draws: xr.Dataset) -> dict[str, xr.Dataset]:
    az = arviz()
    with np.errstate(invalid="ignore", divide="ignore"):  # Constant draws give NaN.
        figures = {
            "ess_bulk": az.ess(draws, method="bulk"),
            "ess_tail": az.ess(draws, method="tail", prob=TAILS),
            "mcse_mean": az.mcse(draws),
        }
        return figures | ({"r_hat": az.rhat(draws)} if draws.sizes[SAMPLE[0]] > 1 else {})
