"""The files of an output folder."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import bayescrowd as bc
from bayescrowd.cli.manifest import recorded
from bayescrowd.cli.printing import note
from bayescrowd.errors import InputError
from bayescrowd.files import check_writable

AnyFit: TypeAlias = "bc.Fit | bc.QuestionFits"

TABLES = ("items", "workers", "confusion", "classes")
MOVE = "Move or rename it."
CALIBRATION_FILES = ("items_calibrated.csv", "calibration.csv")


def fit_files(tables: Iterable[str] = (), *, parquet: bool = False) -> list[str]:
    """`tables` are those beside the usual ones."""
    suffix = "parquet" if parquet else "csv"
    return [*(f"{table}.{suffix}" for table in (*TABLES, *tables)), "summary.json", "fit.nc"]


def calibration_tables(calibration: "bc.Calibration") -> dict[str, Iterable[Any]]:
    items, table = CALIBRATION_FILES
    return {items: calibration.item_pieces(), table: [calibration.table()]}


def folder_of(saved: Path) -> Path:
    """Where a fit lies, whether it was named by its folder or by its file."""
    return saved if saved.is_dir() else saved.parent


def check_output(
    out: Path,
    names: Iterable[str],
    inputs: Iterable[str | Path | None],
    remedy: str = "Change --out.",
) -> None:
    """Before any work: refuse a folder that cannot be written, or that would lose an input."""
    check_writable(out)
    targets = {os.path.realpath(out / name) for name in names}
    for path in filter(None, inputs):
        if os.path.realpath(path) in targets:
            raise InputError(f"Writing into {out} would overwrite the input {path}. {remedy}")


def of_question(name: str, question: str | None) -> str:
    """A file's name, for one of several questions."""
    return name if question is None else re.sub(r"\W+", "-", question)[:40] + "_" + name


def note_other_prob(folder: Path, prob: float) -> None:
    """A folder's files do not name the mass of their intervals, so a mixture could go unseen."""
    with suppress(OSError, ValueError, KeyError, TypeError):  # The summary is not needed.
        fitted = json.loads((folder / "summary.json").read_bytes())["prob"]
        if fitted != prob:
            note(
                f"The fit's tables in {folder} have {100 * fitted:g}% intervals, and these have "
                f"{100 * prob:g}%. Give --prob {fitted:g} to match them."
            )


def replacing_fit(
    out: Path, inputs: Iterable[str | Path | None] = ()
) -> AbstractContextManager[Path]:
    """A folder to write a new fit in. `inputs` stay put, so that the command can be run again."""
    spared = {Path(path).resolve() for path in filter(None, inputs)}
    return recorded(out, new_fit=True, spared=spared)


def write(folder: Path, files: Mapping[str, Any]) -> None:
    """Each value in the format that its name ends in. A table may come as several pieces."""
    from bayescrowd.writing import write_csv, write_parquet

    writers: dict[str, Callable[[Any, Path], Any]] = {
        ".csv": write_csv,
        ".parquet": write_parquet,
        ".png": lambda figure, path: figure.savefig(path),
        ".json": lambda value, path: path.write_text(
            json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8"
        ),
    }
    for name, value in files.items():
        writers[Path(name).suffix](value, folder / name)


def save(out: Path, files: Mapping[str, Any]) -> None:
    """`write`, with the files arriving together or not at all."""
    with recorded(out) as folder:
        write(folder, files)


def write_fit(fit: AnyFit, folder: Path, prob: float, *, parquet: bool = False) -> list[str]:
    """Returns the names of the files."""
    suffix = "parquet" if parquet else "csv"
    files = {f"{table}.{suffix}": pieces for table, pieces in fit.pieces(prob).items()}
    write(folder, files | {"summary.json": fit.summary(prob) | {"prob": prob}})
    fit.save(folder / "fit.nc")
    return [*files, "summary.json", "fit.nc"]


def write_tables(folder: Path, by_question: Mapping[Any, Mapping[str, Iterable[Any]]]) -> None:
    """Each table, given in pieces, with the questions one after another."""
    from bayescrowd.results.questions import stacked_pieces

    write(folder, stacked_pieces(by_question))


def write_figures(folder: Path, by_question: Iterable[tuple[Any, Mapping[str, Any]]]) -> None:
    """With several questions, each file's name starts with its question's number and name."""
    for number, (question, figures) in enumerate(by_question, 1):
        prefix = f"{number}_{re.sub(r'[^A-Za-z0-9]+', '-', question)[:40]}_" if question else ""
        write(folder, {prefix + name: figure for name, figure in figures.items()})


def write_plots(fit: AnyFit, folder: Path, prob: float) -> None:
    write_figures(folder, ((name, _plots(own, prob)) for name, own in fit.by_question.items()))


def _plots(fit: "bc.Fit", prob: float) -> dict[str, Any]:
    plots = bc.plots
    files = {"workers.png": plots.workers(fit, prob=prob), "confusion.png": plots.confusion(fit)}
    if fit.has_draws:
        files |= {"trace.png": plots.trace(fit), "ranks.png": plots.ranks(fit)}
    elif fit.estimate.trace is not None:
        files |= {"em_trace.png": plots.em_trace(fit)}
    if fit.scores:
        files |= {"raters.png": plots.raters(fit, prob=prob)}
    if fit.labels.pairs:
        files |= {"systems.png": plots.systems(fit, prob=prob)}
    if fit.labels.groups:
        files |= {"groups.png": plots.groups(fit, prob=prob)}
    return files
