"""The public crowd data sets in ../shared, and their scoring script."""

import json
import runpy
import tempfile
from functools import cache
from pathlib import Path

import pandas as pd
from harness import CROWDS, MORE_CROWDS, SHARED

MEASURES = ("accuracy", "log_loss", "brier", "coverage", "width", "worker_error")

Scores = dict[str, float]


def set_names(collection: Path = CROWDS) -> list[str]:
    """Smallest first."""
    if not collection.is_dir():
        raise SystemExit(f"This needs the public data sets in ../shared/data/{collection.name}.")
    files = sorted(collection.glob("*/label.csv"), key=lambda file: file.stat().st_size)
    return [file.parent.name for file in files]


def folder_of(name: str) -> Path:
    return next(each / name for each in (CROWDS, MORE_CROWDS) if (each / name).is_dir())


def score(name: str, items: pd.DataFrame, workers: pd.DataFrame | None = None) -> Scores:
    """Score tables as in items.csv and workers.csv against the set's gold."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        items.to_csv(folder / "items.csv", index=False)
        nobody = pd.DataFrame(columns=["worker"])
        (nobody if workers is None else workers).to_csv(folder / "workers.csv", index=False)
        scores = _script()["score"](
            folder, folder_of(name) / "label.csv", folder_of(name) / "truth.csv"
        )
    return {measure: round(value, 4) for measure, value in scores.items()}


def means(by_set: dict[str, Scores]) -> Scores:
    table = pd.DataFrame(by_set).T
    return table[[name for name in MEASURES if name in table]].mean().round(4).to_dict()


def saved(file: Path) -> dict:
    """What earlier pieces of a run left in a JSON file."""
    return json.loads(file.read_text()) if file.exists() else {}


@cache
def _script() -> dict:
    return runpy.run_path(str(SHARED / "score.py"))
