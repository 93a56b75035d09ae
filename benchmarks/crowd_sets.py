"""The public crowd data sets in ../shared, and their scoring script."""

import runpy
import tempfile
from functools import cache
from pathlib import Path

import pandas as pd

SHARED = Path(__file__).resolve().parents[2] / "shared"
RESULTS = Path(__file__).resolve().parents[1] / "results"
CROWD = SHARED / "data" / "crowd"
CREDIT = (
    "Public data labelled by the crowd workers of the studies gathered in "
    "github.com/yuan-li/truth-inference-at-scale (MIT licence, Yuan Li)."
)
MEASURES = ("accuracy", "log_loss", "brier", "coverage", "width", "worker_error")

Scores = dict[str, float]


def set_names() -> list[str]:
    """Smallest first."""
    if not CROWD.is_dir():
        raise SystemExit("This needs the public data sets in ../shared/data/crowd.")
    files = sorted(CROWD.glob("*/label.csv"), key=lambda file: file.stat().st_size)
    return [file.parent.name for file in files]


def score(name: str, items: pd.DataFrame, workers: pd.DataFrame | None = None) -> Scores:
    """Score tables as in items.csv and workers.csv against the set's gold."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        items.to_csv(folder / "items.csv", index=False)
        nobody = pd.DataFrame(columns=["worker"])
        (nobody if workers is None else workers).to_csv(folder / "workers.csv", index=False)
        scores = _script()["score"](folder, CROWD / name / "label.csv", CROWD / name / "truth.csv")
    return {measure: round(value, 4) for measure, value in scores.items()}


def means(by_set: dict[str, Scores]) -> Scores:
    table = pd.DataFrame(by_set).T
    return table[[name for name in MEASURES if name in table]].mean().round(4).to_dict()


@cache
def _script() -> dict:
    return runpy.run_path(str(SHARED / "score.py"))
