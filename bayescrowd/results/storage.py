"""Saving and loading a whole fit as netCDF. The format is in docs/outputs.md."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from bayescrowd.data.labels import Account, Labels
from bayescrowd.errors import InputError
from bayescrowd.files import FilePath, explaining_damage, staged
from bayescrowd.inference.catalogue import METHODS
from bayescrowd.inference.method import UNTHINNED, Arrays, Estimate
from bayescrowd.models.catalogue import MODELS
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import History
from bayescrowd.results.tree import DIMS, arviz_groups, coordinate, draws_dataset

FORMAT_VERSION = 1
FILE_NAME = "fit.nc"
MOST_ITEM_COORDINATES = 200_000  # netCDF strings cost a Python object each.

Groups = dict[str, xr.Dataset]


def save(fit: Fit, path: FilePath) -> None:
    groups, record = _groups(fit), json.dumps(_record(fit), default=_plain)
    attributes = {
        "bayescrowd_format": FORMAT_VERSION,
        "bayescrowd_fit": record,
        "bayescrowd_checksum": _checksum(groups, record),
    }
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=attributes)} | groups)
    with staged(Path(path).parent) as scratch:
        tree.to_netcdf(scratch / Path(path).name, engine="h5netcdf")


def load(path: FilePath) -> Fit:
    """Open a fit saved by `Fit.save`, or the one in an output folder."""
    file = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(
            f"There is no saved fit at {file}. Give the folder that `bayescrowd fit --out` wrote, "
            f"or its {FILE_NAME}."
        )
    with explaining_damage(file, "saved fit", "Restore it from a copy, or run the fit again."):
        with xr.open_datatree(file, engine="h5netcdf", phony_dims="access") as tree:
            _check_format(tree.attrs, file)
            groups = {name: node.to_dataset().load() for name, node in tree.children.items()}
            record, checksum = tree.attrs["bayescrowd_fit"], tree.attrs["bayescrowd_checksum"]
        if _checksum(groups, record) != checksum:
            raise ValueError("its checksum does not match")
        return _fit(groups, json.loads(record), file)


def _check_format(attributes: Mapping[Any, Any], file: Path) -> None:
    if "bayescrowd_format" not in attributes:
        raise InputError(f"{file} is not a bayescrowd fit. Give the {FILE_NAME} that `fit` wrote.")
    if (version := int(attributes["bayescrowd_format"])) > FORMAT_VERSION:
        raise _newer(file, f"format version {version}; this release reads up to {FORMAT_VERSION}")


def _newer(file: Path, detail: str) -> InputError:
    return InputError(f"{file} was saved by a newer bayescrowd ({detail}). Upgrade bayescrowd.")


def _record(fit: Fit) -> dict[str, Any]:
    """Everything that is not an array."""
    return {
        "model": _settings(fit.model),
        "method": _settings(fit.method),
        "seed": fit.seed,
        "seconds": fit.seconds,
        "versions": fit.versions,
        "account": asdict(fit.labels.account),
        "stride": fit.estimate.stride,
        "facts": fit.estimate.facts,
        "warnings": fit.estimate.warnings,
    }


def _settings(settings: Any) -> dict[str, Any]:
    options = {field.name: getattr(settings, field.name) for field in fields(settings)}
    return {"name": settings.name, "options": options}


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else np.asarray(value).tolist()


def _groups(fit: Fit) -> Groups:
    labels, estimate = fit.labels, fit.estimate
    estimates = xr.Dataset(
        {
            "item_probabilities": (("item", "class"), estimate.item_probabilities),
            "confusion_mean": (DIMS["confusion"], estimate.confusion_mean),
        }
        | ({} if estimate.trace is None else {"trace": (("iteration",), estimate.trace)}),
        coords={"class": coordinate(labels.classes)}
        | (
            {"item": coordinate(labels.item_ids)} if labels.n_items <= MOST_ITEM_COORDINATES else {}
        ),
    )
    observed = {name: (("row",), getattr(labels, name)) for name in ("item", "worker", "label")}
    ids = {"items": labels.item_ids, "workers": labels.worker_ids, "classes": labels.classes}
    constants: Arrays = {"gold": labels.gold}
    if fit.history is not None:
        ids["history_workers"] = fit.history.worker_ids
        constants |= {"history": fit.history.counts, "history_marks": fit.history.marks}
    for name, index in ids.items():
        constants[f"{name}_text"], constants[f"{name}_offsets"] = _pack(index)
    groups = arviz_groups(fit) | {
        "estimates": estimates,
        "observed_data": xr.Dataset(observed),
        "constant_data": _unnamed(constants),
    }
    if estimate.stride > 1:
        unthinned = {name: estimate.draws[name] for name in UNTHINNED} | estimate.sample_stats
        groups["unthinned"] = draws_dataset(fit, unthinned)
    return groups | ({"extras": _unnamed(estimate.extras)} if estimate.extras else {})


def _fit(groups: Groups, record: dict[str, Any], file: Path) -> Fit:
    def arrays(group: str) -> Arrays:
        return {str(name): array.to_numpy() for name, array in groups.get(group, {}).items()}

    def ids(name: str) -> pd.Index:
        return _unpack(constants[f"{name}_text"], constants[f"{name}_offsets"])

    def settings(kind: str, choices: Mapping[str, Any]) -> Any:
        if record[kind]["name"] not in choices:
            raise _newer(file, f"its {kind} is {record[kind]['name']!r}")
        return choices[record[kind]["name"]](**record[kind]["options"])

    constants, estimates, unthinned = map(arrays, ("constant_data", "estimates", "unthinned"))
    labels = Labels(
        **arrays("observed_data"),
        item_ids=ids("items"),
        worker_ids=ids("workers"),
        classes=ids("classes"),
        gold=constants["gold"],
        account=Account(**record["account"] | {"notes": tuple(record["account"]["notes"])}),
    )
    estimate = Estimate(
        item_probabilities=estimates["item_probabilities"],
        draws={name: unthinned.get(name, draws) for name, draws in arrays("posterior").items()},
        confusion_mean=estimates["confusion_mean"],
        stride=record["stride"],
        sample_stats={name: unthinned.get(name, a) for name, a in arrays("sample_stats").items()},
        trace=estimates.get("trace"),
        facts=record["facts"],
        extras=arrays("extras"),
        warnings=tuple(record["warnings"]),
    )
    history = None
    if "history" in constants:
        history = History(ids("history_workers"), constants["history"], constants["history_marks"])
    model, method = settings("model", MODELS), settings("method", METHODS)
    seed, seconds, versions = record["seed"], record["seconds"], record["versions"]
    return Fit(labels, model, method, seed, seconds, versions, estimate, history)


def _unnamed(arrays: Arrays) -> xr.Dataset:
    """Arrays that share no axes."""
    return xr.Dataset(
        {
            name: ([f"{name}_axis{axis}" for axis in range(np.ndim(array))], array)
            for name, array in arrays.items()
        }
    )


def _pack(ids: pd.Index) -> tuple[Any, Any]:
    """Ids as UTF-8 bytes and where each begins, which holds any text exactly."""
    text = pa.table({"id": pa.array(ids, pa.large_string())})["id"].combine_chunks()
    _, offsets, data = text.buffers()
    starts = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    return np.frombuffer(data, np.uint8)[starts[0] : starts[-1]], starts - starts[0]


def _unpack(data: Any, offsets: Any) -> pd.Index:
    buffers = pa.py_buffer(offsets), pa.py_buffer(data)
    text = pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)
    text.validate(full=True)
    return pd.Index(pd.array(text, dtype="str"))


def _checksum(groups: Groups, record: str) -> str:
    checksum = zlib.crc32(record.encode())
    for _, dataset in sorted(groups.items()):
        for name in sorted(map(str, dataset.data_vars)):
            checksum = zlib.crc32(np.ascontiguousarray(dataset[name].to_numpy()).data, checksum)
    return f"{checksum:08x}"
