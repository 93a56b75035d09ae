"""Telling the files that a fit gave rise to from the user's own, which may have the same names."""

import re
from pathlib import Path

PNG_MAKER = "bayescrowd"
# How each table's header begins, after any `question` column.
_HEADERS = {
    "items": "item,label,confidence,",
    "workers": "worker,n_labels,accuracy,",
    "confusion": "worker,true,given,",
    "classes": "class,estimate,",
    "groups": "group,class,estimate,",
    "contrasts": "group,other,class,",
    "kinds": "kind,n_workers,",
    "kind_contrasts": "worker,kind,other_kind,",
    "tags": "item,tags,",
    "classifiers": "source,n_items,",
    "calibration": "source,confidence_from,",
    "items_calibrated": "item,label,confidence,",
    "check_items": "item,n_labels,agreement,",
    "check_pairs": "worker_a,worker_b,n_common,",
    "check_correlations": "worker_a,worker_b,n_common,",
    "check_loo": "item,.*elpd",
    "check_patterns": '"?label_.*,observed,expected,low,high',
    "predictive_values": "worker,class,ppv,",
    "differences": "worker_a,worker_b,measure,",
    "models": "name,model,method,elpd,",
    "verdicts": "worker,p_below,",
    "answers": "item,worker,label,p_wrong",
    "relabel": "item,gain,ask,",
    "training": "item,label,confidence,abstain,",
    "plan": "labels_per_item,accuracy,low,high,extrapolated,",
}
_MARKS = {"check.json": b'{\n  "misfit": ', "report.html": b">Made by bayescrowd."}
_PLOT = re.compile(
    r"(\d+_[A-Za-z0-9-]*_)?"  # a question's number and name
    r"(workers|confusion|trace|ranks|em_trace|raters|groups|check|calibration)\.png"
)
_HEAD_BYTES = 2**16


def is_table(name: str) -> bool:
    """Whether one of our tables has this name."""
    stem, _, suffix = name.rpartition(".")
    return stem in _HEADERS and suffix in ("csv", "parquet")


def is_ours(file: Path) -> bool:
    """Whether its name and its content are both those of a table, plot, check or report."""
    try:
        if not file.is_file():
            return False
        if is_table(file.name):
            return bool(re.match(f"(question,)?{_HEADERS[file.stem]}", _header(file), re.DOTALL))
        if file.name in _MARKS:
            return _MARKS[file.name] in file.read_bytes().replace(b"\r\n", b"\n")
        return bool(_PLOT.fullmatch(file.name)) and f"Software\0{PNG_MAKER}" in _head(file)
    except (OSError, ValueError):  # The second is for a file that is not Parquet.
        return False


def _header(file: Path) -> str:
    if file.suffix == ".csv":
        return _head(file)
    import pyarrow.parquet as pq

    return ",".join(pq.read_schema(file).names)


def _head(file: Path) -> str:
    with file.open("rb") as stream:
        return stream.read(_HEAD_BYTES).decode("latin-1")
