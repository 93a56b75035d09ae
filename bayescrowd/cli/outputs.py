"""The files of an output folder."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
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
# Each is a method of `Fit`, and is written if the fit was given that field of its labels.
OPTIONAL_TABLES = {
    "groups": "groups",
    "contrasts": "groups",
    "kinds": "kinds",
    "kind_contrasts": "kinds",
    "classifiers": "probabilities",
}


def fit_files(parquet: bool, given: Collection[str] = ()) -> tuple[str, ...]:
    """`given` names what the fit has besides labels, as in `OPTIONAL_TABLES`."""
    tables = *TABLES, *(table for table, needs in OPTIONAL_TABLES.items() if needs in given)
    tables += ("tags",) * ("tags" in given)
    suffix = "parquet" if parquet else "csv"
    return *(f"{table}.{suffix}" for table in tables), "summary.json", "fit.nc"


FIT_FILES = fit_files(parquet=False)


def folder_of(saved: Path) -> Path:
    """Where a fit lies, whether it was named by its folder or by its file."""
    return saved if saved.is_dir() else saved.parent


def check_output(out: Path, names: Iterable[str], inputs: Iterable[str | Path | None]) -> None:
    """Before any work: refuse a folder that cannot be written, or that would lose an input."""
    check_writable(out)
    targets = {os.path.realpath(out / name) for name in names}
    for path in filter(None, inputs):
        if os.path.realpath(path) in targets:
            raise InputError(f"Writing into {out} would overwrite the input {path}. Change --out.")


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
    from bayescrowd.data.writing import write_csv, write_parquet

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
    suffix, pieces = "parquet" if parquet else "csv", dict[str, Any]()
    if isinstance(fit, bc.Fit):
        pieces = _table_pieces(fit, prob)
    else:
        by_question = {name: _table_pieces(fit[name], prob) for name in fit}
        for table in dict.fromkeys(table for own in by_question.values() for table in own):
            having = {name: own[table] for name, own in by_question.items() if table in own}
            pieces[table] = _stacked_pieces(having)
        pieces |= {"items": [fit.items(prob)], "workers": [fit.workers(prob)]}
        pieces |= {"tags": [fit.tags()]} if fit._tags else {}
    files = {f"{table}.{suffix}": own for table, own in pieces.items()}
    write(folder, files | {"summary.json": fit.summary(prob) | {"prob": prob}})
    fit.save(folder / "fit.nc")
    return [*files, "summary.json", "fit.nc"]


def _table_pieces(fit: "bc.Fit", prob: float) -> dict[str, Iterable[Any]]:
    """The large tables are made a piece at a time, as they are written."""
    from bayescrowd.results import tables

    pieces = {
        "items": tables.item_pieces(fit.labels, fit.reported, fit._scores(prob)),
        "workers": [fit.workers(prob)],
        "confusion": tables.confusion_pieces(fit.labels, fit.reported, prob),
        "classes": [fit.classes(prob)],
    }
    for name, needs in OPTIONAL_TABLES.items():
        if getattr(fit.labels, needs):
            pieces[name] = [
                fit.classifiers() if name == "classifiers" else getattr(fit, name)(prob)
            ]
    return pieces


def _stacked_pieces(by_question: Mapping[str, Iterable[Any]]) -> Iterator[Any]:
    from bayescrowd.results.questions import stacked

    return (stacked({name: piece}) for name, own in by_question.items() for piece in own)


def write_plots(fit: AnyFit, folder: Path, prob: float) -> None:
    """With several questions, each file's name starts with its question's number and name."""
    if isinstance(fit, bc.Fit):
        write(folder, _plots(fit, prob))
        return
    for number, question in enumerate(fit, 1):
        prefix = f"{number}_{re.sub(r'[^A-Za-z0-9]+', '-', question)[:40]}"
        write(
            folder, {f"{prefix}_{name}": each for name, each in _plots(fit[question], prob).items()}
        )


def _plots(fit: "bc.Fit", prob: float) -> dict[str, Any]:
    plots = bc.plots
    files = {"workers.png": plots.workers(fit, prob=prob), "confusion.png": plots.confusion(fit)}
    if fit.has_draws:
        files |= {"trace.png": plots.trace(fit), "ranks.png": plots.ranks(fit)}
    elif fit.estimate.trace is not None:
        files |= {"em_trace.png": plots.em_trace(fit)}
    if fit.model.is_ordinal:
        files |= {"raters.png": plots.raters(fit, prob=prob)}
    if fit.labels.groups:
        files |= {"groups.png": plots.groups(fit, prob=prob)}
    return files
