"""Saving and loading a whole fit as netCDF. The format is in docs/outputs.md."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from bayescrowd.arrays import Arrays
from bayescrowd.data.labels import Account, Labels, Partition, Probabilities, text_index
from bayescrowd.data.pairs import Pairs
from bayescrowd.errors import InputError
from bayescrowd.files import FilePath, as_path, check_writable, explaining_damage, staged
from bayescrowd.findings import Finding
from bayescrowd.models.estimate import (
    GROUP_SHARES,
    PAIR_SCORES,
    WRONG_LABELS,
    WRONG_WITHOUT_GAP,
    Estimate,
)
from bayescrowd.options import as_json
from bayescrowd.results.migration import earlier_findings
from bayescrowd.results.netcdf import open_netcdf, write_netcdf
from bayescrowd.results.record import FormRecord, History, Record
from bayescrowd.results.saved_settings import saved_method, saved_model
from bayescrowd.results.tree import (
    DIMS,
    FIRST_LAYER,
    Groups,
    arviz_groups,
    coordinate,
    draws_dataset,
)
from bayescrowd.truth.gap import Gap

FORMAT_VERSION = 6  # One reader opens them all. `migration` completes the older fits.
MEANS = "item_probabilities", "confusion_mean"
CORRECTED = "class_prior", "accuracy", "confusion", GROUP_SHARES
CORRECTED_EXTRAS = {WRONG_LABELS, WRONG_WITHOUT_GAP, PAIR_SCORES}
FILE_NAME = "fit.nc"
MOST_ITEM_COORDINATES = 200_000  # netCDF strings cost a Python object each.


def save(fit: Record | FormRecord, path: FilePath) -> None:
    _write(_nodes(fit, "") if isinstance(fit, Record) else _form_nodes(fit), path)


def _form_nodes(form: FormRecord) -> Groups:
    """Each question is a group that holds what a file of one fit would."""
    facts = {
        "records": list(form.by_question),
        "failed": form.failed,
        "tags": form.pick_all,
        "account": asdict(form.account),
        "asked": form.asked,
        "unanimous": form.unanimous,
        "findings": list(map(vars, form.own_findings)),
    }
    nodes = {"/": _root({}, {"questions": facts})}
    for number, record in enumerate(form.by_question.values()):
        nodes |= _nodes(record, f"/question_{number}")
    return nodes


def _nodes(fit: Record, place: str) -> Groups:
    groups = _groups(fit)
    inner = {f"{place}/{name}": dataset for name, dataset in groups.items()}
    return {place or "/": _root(groups, _header(fit))} | inner


def _root(groups: Groups, header: dict[str, Any]) -> xr.Dataset:
    text = json.dumps(header, default=as_json)
    attributes = {
        "bayescrowd_format": FORMAT_VERSION,
        "bayescrowd_fit": text,
        "bayescrowd_checksum": _checksum(groups, text),
    }
    return xr.Dataset(attrs=attributes)


def _write(nodes: Groups, path: FilePath) -> None:
    file = as_path(path, "The file to save a fit in")
    check_writable(file.parent)
    if file.is_dir():
        raise InputError(
            f"Cannot write {file}: it is a folder. Name a file, as {file / FILE_NAME}."
        )
    with staged(file.parent) as scratch:
        write_netcdf(xr.DataTree.from_dict(nodes), scratch / file.name)


def read(path: FilePath) -> Record | FormRecord:
    file = as_path(path, "The file or folder of a saved fit")
    with explaining_damage(file, "saved fit", "Check its name."):
        file = file / FILE_NAME if file.is_dir() else file
        is_there = file.is_file()
    if not is_there:
        raise InputError(
            f"There is no saved fit at {file}. Give the folder that `bayescrowd fit --out` wrote, "
            f"or its {FILE_NAME}."
        )
    with (
        explaining_damage(file, "saved fit", "Restore it from a copy, or run the fit again."),
        open_netcdf(file) as tree,
    ):
        _check_format(tree.attrs, file)
        groups, header = _checked(tree)
        if (facts := header.get("questions")) is None:
            return _fit(groups, header)
        names = enumerate(facts["records"])
        records = {name: _fit(*_checked(tree[f"question_{number}"])) for number, name in names}
        known = facts["tags"], Account(**facts["account"]), facts["asked"], facts["unanimous"]
        return FormRecord(records, facts["failed"], *known, _findings(facts, "findings"))


def _findings(header: Mapping[str, Any], name: str) -> tuple[Finding, ...]:
    return tuple(map(Finding.from_json, header.get(name, ())))


def _checked(node: Any) -> tuple[Groups, dict[str, Any]]:
    groups = {name: each.to_dataset().load() for name, each in node.children.items()}
    header = node.attrs["bayescrowd_fit"]
    if _checksum(groups, header) != node.attrs["bayescrowd_checksum"]:
        raise ValueError("its checksum does not match")
    return groups, json.loads(header)


def _check_format(attributes: Mapping[Any, Any], file: Path) -> None:
    if "bayescrowd_format" not in attributes:
        raise InputError(f"{file} is not a bayescrowd fit. Give the {FILE_NAME} that `fit` wrote.")
    if (version := int(attributes["bayescrowd_format"])) > FORMAT_VERSION:
        raise InputError(
            f"{file} was saved by a newer bayescrowd (format version {version}; this release "
            f"reads up to {FORMAT_VERSION}). Upgrade bayescrowd."
        )


def _header(fit: Record) -> dict[str, Any]:
    """Everything that is not an array."""
    return {
        "model": fit.model.described(),
        "method": fit.method.described(),
        "seed": fit.seed,
        "seconds": fit.seconds,
        "versions": fit.versions,
        "account": asdict(fit.labels.account),
        "stride": fit.estimate.stride,
        "facts": fit.estimate.summary(),
        "findings": list(map(vars, fit.estimate.findings)),
        "checked": list(map(vars, fit.checked)),
        "random_gold": fit.labels.random_gold,
        "corrected_stride": fit.corrected and fit.corrected.stride,
    }


def _groups(fit: Record) -> Groups:
    labels, estimate = fit.labels, fit.estimate
    estimates = xr.Dataset(coords={"class": coordinate(labels.classes)})
    estimates["item_probabilities"] = ("item", "class"), fit.reported.item_probabilities
    estimates["confusion_mean"] = DIMS["confusion"], fit.reported.confusion_mean
    if estimate.trace is not None:
        estimates["trace"] = ("iteration",), estimate.trace
    if fit.learned_prior is not None:
        estimates["learned_prior"] = DIMS["confusion"], fit.learned_prior
    if labels.n_items <= MOST_ITEM_COORDINATES:
        estimates.coords["item"] = coordinate(labels.item_ids)
    observed = {name: (("row",), getattr(labels, name)) for name in ("item", "worker", "label")}
    ids = {"items": labels.item_ids, "workers": labels.worker_ids, "classes": labels.classes}
    constants: Arrays = {"gold": labels.gold}
    if fit.history is not None:
        ids["history_workers"] = fit.history.worker_ids
        constants |= {"history": fit.history.counts, "history_marks": fit.history.hashes}
        if fit.history.p_changed is not None:
            constants["history_p_changed"] = fit.history.p_changed
    for name, partition in (
        ("groups", labels.groups),
        ("kinds", labels.kinds),
        ("paired", labels.paired),
    ):
        if partition:
            ids[name], constants[name] = partition.ids, partition.codes
    if pairs := labels.pairs:
        ids |= {"systems": pairs.ids, "pair_columns": pairs.columns}
        constants |= {
            "pairs": pairs.codes,
            "order": pairs.order,
            "swapped": np.asarray(labels.swapped),
        }
    if given := labels.probabilities:
        ids["sources"], constants["probabilities"] = given.sources, given.values
    if labels.evidence is not None:
        constants["evidence"] = labels.evidence
    if labels.picked is not None:
        constants["picked"] = labels.picked
    for name, index in ids.items():
        constants[f"{name}_text"], constants[f"{name}_offsets"] = _pack(index)
    groups = arviz_groups(fit) | {
        "estimates": estimates,
        "observed_data": xr.Dataset(observed),
        "constant_data": _unnamed(constants),
    }
    if estimate.stride > 1:
        unthinned = estimate.unthinned | estimate.sample_stats
        groups["unthinned"] = draws_dataset(fit, unthinned)
    if corrected := fit.corrected:
        for name in MEANS:
            estimates[f"{FIRST_LAYER}_{name}"] = estimates[name].dims, getattr(estimate, name)
        unthinned = corrected.unthinned if corrected.stride > 1 else {}
        groups["corrected"] = _unnamed(unthinned | corrected.extras)
    if fit.gap:
        groups["gap"] = _unnamed(fit.gap.to_arrays())
    return groups | ({"extras": _unnamed(estimate.extras)} if estimate.extras else {})


def _fit(groups: Groups, header: dict[str, Any]) -> Record:
    def arrays(group: str) -> Arrays:
        return {str(name): array.to_numpy() for name, array in groups.get(group, {}).items()}

    def ids(name: str) -> pd.Index:
        return _unpack(constants[f"{name}_text"], constants[f"{name}_offsets"])

    def part(kind: Any, name: str, ids_name: str) -> Any:
        return kind(constants[name], ids(ids_name)) if name in constants else None

    constants, estimates, unthinned = map(arrays, ("constant_data", "estimates", "unthinned"))
    pairs = None
    if "pairs" in constants:
        pairs = Pairs(constants["pairs"], constants["order"], ids("systems"), ids("pair_columns"))
    labels = Labels(
        **arrays("observed_data"),
        item_ids=ids("items"),
        worker_ids=ids("workers"),
        classes=ids("classes"),
        gold=constants["gold"],
        account=Account(**header["account"]),
        groups=part(Partition, "groups", "groups"),
        kinds=part(Partition, "kinds", "kinds"),
        probabilities=part(Probabilities, "probabilities", "sources"),
        random_gold=header.get("random_gold", False),
        evidence=constants.get("evidence"),
        picked=constants.get("picked"),
        swapped=constants.get("swapped"),
        paired=part(Partition, "paired", "paired"),
        pairs=pairs,
    )
    own = FIRST_LAYER if FIRST_LAYER in groups else "posterior"
    estimate = Estimate.from_summary(
        header["facts"] | {"confusion_stride": header["stride"]},
        **{name: estimates.get(f"{FIRST_LAYER}_{name}", estimates[name]) for name in MEANS},
        draws={name: unthinned.get(name, draws) for name, draws in arrays(own).items()},
        sample_stats={name: unthinned.get(name, a) for name, a in arrays("sample_stats").items()},
        trace=estimates.get("trace"),
        extras=arrays("extras"),
        findings=_findings(header, "findings") + earlier_findings(header),
    )
    corrected = None
    if stride := header.get("corrected_stride"):
        # Before format 4, the group held all the corrected draws, and their `mean`.
        parts = arrays("posterior") | arrays("corrected")
        corrected = Estimate(
            estimates["item_probabilities"],
            {name: parts[name] for name in CORRECTED if name in parts},
            parts.get("mean", estimates["confusion_mean"]),
            stride,
            extras={name: parts[name] for name in parts.keys() & CORRECTED_EXTRAS},
        )
    history = None
    if "history" in constants:
        counts, hashes = constants["history"], constants["history_marks"]
        p_changed = constants.get("history_p_changed")
        history = History(ids("history_workers"), counts, hashes, p_changed)
    model = saved_model(header["model"], groups[own])
    method = saved_method(header["method"])
    seed, seconds, versions = header["seed"], header["seconds"], header["versions"]
    gap = Gap.from_arrays(arrays("gap")) if "gap" in groups else None
    known = history, corrected, estimates.get("learned_prior"), gap, _findings(header, "checked")
    return Record(labels, model, method, seed, seconds, versions, estimate, *known)


def _unnamed(arrays: Arrays) -> xr.Dataset:
    """Arrays that share no axes."""
    axes = {name: [f"{name}_axis{n}" for n in range(np.ndim(arrays[name]))] for name in arrays}
    return xr.Dataset({name: (axes[name], array) for name, array in arrays.items()})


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
    return text_index(text)


def _checksum(groups: Groups, header: str) -> str:
    checksum = zlib.crc32(header.encode())
    for _, dataset in sorted(groups.items()):
        for name in sorted(map(str, dataset.data_vars)):
            checksum = zlib.crc32(np.ascontiguousarray(dataset[name].to_numpy()).data, checksum)
    return f"{checksum:08x}"
