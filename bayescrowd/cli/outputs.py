"""The files of an output folder."""

import json
import re
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import bayescrowd as bc
from bayescrowd.errors import InputError
from bayescrowd.files import check_writable, staged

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
DERIVED_FILES = (
    *("check.json", "check.png", "check_items.csv", "check_pairs.csv", "check_loo.csv"),
    *("check_patterns.csv", "check_correlations.csv", "predictive_values.csv", "differences.csv"),
    *("models.csv", "calibration.csv", "calibration.png", "items_calibrated.csv"),
    *("verdicts.csv", "relabel.csv", "training.csv", "plan.csv", "report.html"),
)
OWN_HEADERS = {
    "items.csv": b"item,label,confidence,",
    "workers.csv": b"worker,n_labels,accuracy,",
    "confusion.csv": b"worker,true,given,",
    "classes.csv": b"class,estimate,",
    "groups.csv": b"group,class,estimate,",
    "contrasts.csv": b"group,other,class,",
    "kinds.csv": b"kind,n_workers,",
    "kind_contrasts.csv": b"worker,kind,other_kind,",
    "tags.csv": b"item,tags,",
    "classifiers.csv": b"source,n_items,",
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
    targets = {(out / name).resolve() for name in names}
    for path in filter(None, inputs):
        if Path(path).resolve() in targets:
            raise InputError(f"Writing into {out} would overwrite the input {path}. Change --out.")


def back_up_namesakes(out: Path, staging: Path) -> None:
    """Keep a copy of any table of the user's own that a staged file is about to replace."""
    for name in OWN_HEADERS:
        if not ((staging / name).exists() and _is_users(out / name)):
            continue
        copies = (f"{name}.bak{number or ''}" for number in count())
        copy = next(copy for copy in copies if not (out / copy).exists())
        shutil.copy2(out / name, staging / copy)
        print(f"Note: {name} in {out} was not bayescrowd's. It is kept as {copy}.", file=sys.stderr)


def _is_users(file: Path) -> bool:
    """Whether a file has the name of one of our tables, and is not one."""
    if file.name not in OWN_HEADERS or not file.is_file():
        return False
    with file.open("rb") as stream:
        return not stream.read(100).removeprefix(b"question,").startswith(OWN_HEADERS[file.name])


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
    with staged(out) as folder:
        write(folder, files)
        back_up_namesakes(out, folder)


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
    write(folder, files | {"summary.json": fit.summary() | {"prob": prob}})
    fit.save(folder / "fit.nc")
    return [*files, "summary.json", "fit.nc"]


def _table_pieces(fit: "bc.Fit", prob: float) -> dict[str, Iterable[Any]]:
    """The large tables are made a piece at a time, as they are written."""
    from bayescrowd.results import tables

    pieces = {
        "items": tables.item_pieces(fit.labels, fit.estimate, fit._scores(prob)),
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


def note_stale_files(out: Path, written: Iterable[str]) -> None:
    tables = (fit_files(parquet, [*OPTIONAL_TABLES.values(), "tags"]) for parquet in (False, True))
    others = sorted(set(DERIVED_FILES).union(*tables) - set(written))
    if stale := [name for name in others if (out / name).exists() and not _is_users(out / name)]:
        print(
            f"Note: {', '.join(stale)} in this folder came from an earlier fit. Make them again.",
            file=sys.stderr,
        )
