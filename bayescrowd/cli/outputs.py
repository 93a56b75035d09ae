"""The files of an output folder."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bayescrowd.errors import InputError
from bayescrowd.files import check_writable

if TYPE_CHECKING:
    from bayescrowd.results.fit import Fit

Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write into.")]
FitFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `fit` wrote.")]

FIT_FILES = ("items.csv", "workers.csv", "confusion.csv", "classes.csv", "summary.json", "fit.nc")
DERIVED_FILES = ("check.json", "verdicts.csv", "relabel.csv", "plan.csv", "report.html")


def check_output(out: Path, names: Iterable[str], inputs: Iterable[str | Path | None]) -> None:
    """Before any work: refuse a folder that cannot be written, or that would lose an input."""
    check_writable(out)
    targets = {(out / name).resolve() for name in names}
    for path in filter(None, inputs):
        if Path(path).resolve() in targets:
            raise InputError(f"Writing into {out} would overwrite the input {path}. Change --out.")


def write_json(value: Any, path: Path) -> None:
    path.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def write_fit(fit: "Fit", folder: Path, prob: float) -> None:
    from bayescrowd.data.writing import write_csv
    from bayescrowd.results import tables

    write_csv(tables.item_pieces(fit.labels, fit.estimate), folder / "items.csv")
    write_csv(fit.workers(prob), folder / "workers.csv")
    write_csv(tables.confusion_pieces(fit.labels, fit.estimate, prob), folder / "confusion.csv")
    write_csv(fit.classes(prob), folder / "classes.csv")
    write_json(fit.summary() | {"prob": prob}, folder / "summary.json")
    fit.save(folder / "fit.nc")


def write_plots(fit: "Fit", folder: Path, prob: float) -> None:
    from bayescrowd import plots

    figures = {"workers": plots.workers(fit, prob=prob), "confusion": plots.confusion(fit)}
    if fit.has_draws:
        figures |= {"trace": plots.trace(fit), "ranks": plots.ranks(fit)}
    else:
        figures |= {"em_trace": plots.em_trace(fit)}
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png")


def note_stale_files(out: Path) -> None:
    if stale := [name for name in DERIVED_FILES if (out / name).exists()]:
        print(
            f"Note: {', '.join(stale)} in this folder came from an earlier fit. Make them again.",
            file=sys.stderr,
        )
