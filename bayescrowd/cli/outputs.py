"""The files of an output folder."""

import json
import shutil
import sys
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bayescrowd.errors import InputError
from bayescrowd.files import check_writable

if TYPE_CHECKING:
    import pandas as pd

    from bayescrowd.results.fit import Fit

Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write into.")]
FitFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `fit` wrote.")]

TABLES = ("items", "workers", "confusion", "classes")
DERIVED_FILES = (
    *("check.json", "check.png", "check_items.csv", "check_pairs.csv", "check_loo.csv"),
    *("models.csv", "calibration.csv", "calibration.png", "items_calibrated.csv"),
    *("verdicts.csv", "relabel.csv", "training.csv", "plan.csv", "report.html"),
)
OWN_HEADERS = {
    "items.csv": b"item,label,confidence,",
    "workers.csv": b"worker,n_labels,accuracy,",
    "confusion.csv": b"worker,true,given,",
    "classes.csv": b"class,estimate,",
}


def fit_files(parquet: bool) -> tuple[str, ...]:
    suffix = "parquet" if parquet else "csv"
    return *(f"{table}.{suffix}" for table in TABLES), "summary.json", "fit.nc"


FIT_FILES = fit_files(parquet=False)


def folder_of(saved: Path) -> Path:
    """Where a fit lies, whether it was named by its folder or by its file."""
    return saved if saved.is_dir() else saved.parent


def check_output(out: Path, names: Iterable[str], inputs: Iterable[str | Path | None]) -> None:
    """Before any work: refuse a folder that cannot be written, or that would lose an input."""
    check_writable(out)
    targets = {(out / name).resolve() for name in names}
    for path in filter(None, inputs):
        if Path(path).resolve() in targets:
            raise InputError(f"Writing into {out} would overwrite the input {path}. Change --out.")


def back_up_namesakes(out: Path, staging: Path) -> None:
    """Keep a copy of any table of the user's own that a staged file is about to replace."""
    for name, header in OWN_HEADERS.items():
        if not ((staging / name).exists() and (out / name).is_file()):
            continue
        with (out / name).open("rb") as stream:
            if stream.read(len(header)) == header:
                continue
        copies = (f"{name}.bak{number or ''}" for number in count())
        copy = next(copy for copy in copies if not (out / copy).exists())
        shutil.copy2(out / name, staging / copy)
        print(f"Note: {name} in {out} was not bayescrowd's. It is kept as {copy}.", file=sys.stderr)


def write_json(value: Any, path: Path) -> None:
    path.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def write_parquet(pieces: Iterable["pd.DataFrame"], path: Path) -> None:
    """One row group for each piece. Ids stay exact, and numbers keep every digit."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (pa.Table.from_pandas(piece, preserve_index=False) for piece in pieces)
    first = next(tables)
    with path.open("wb") as stream, pq.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def write_fit(fit: "Fit", folder: Path, prob: float, *, parquet: bool = False) -> None:
    from bayescrowd.data.writing import write_csv
    from bayescrowd.results import tables

    write = write_parquet if parquet else write_csv
    items, workers, confusion, classes, *_ = (folder / name for name in fit_files(parquet))
    write(tables.item_pieces(fit.labels, fit.estimate), items)
    write([fit.workers(prob)], workers)
    write(tables.confusion_pieces(fit.labels, fit.estimate, prob), confusion)
    write([fit.classes(prob)], classes)
    write_json(fit.summary() | {"prob": prob}, folder / "summary.json")
    fit.save(folder / "fit.nc")


def write_plots(fit: "Fit", folder: Path, prob: float) -> None:
    from bayescrowd import plots

    figures = {"workers": plots.workers(fit, prob=prob), "confusion": plots.confusion(fit)}
    if fit.has_draws:
        figures |= {"trace": plots.trace(fit), "ranks": plots.ranks(fit)}
    elif fit.estimate.trace is not None:
        figures |= {"em_trace": plots.em_trace(fit)}
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png")


def note_stale_files(out: Path, written: Iterable[str]) -> None:
    others = sorted({*DERIVED_FILES, *FIT_FILES, *fit_files(parquet=True)} - set(written))
    if stale := [name for name in others if (out / name).exists()]:
        print(
            f"Note: {', '.join(stale)} in this folder came from an earlier fit. Make them again.",
            file=sys.stderr,
        )
