"""Whole commands, from a CSV file to an output folder, on one and ten million labels.

    python benchmarks/scale.py [PIECE ...] [--data DIR]

A piece is a kind and a size in millions of labels, such as em-1 or crowd-kit-10. Each is added to
results/scale.json, and results/scale.md is made from that. Nothing is compiled beforehand.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import BAYESCROWD, RESULTS, machine, markdown_table, measure

import bayescrowd as bc
from bayescrowd.writing import write_csv

WORKERS, CLASSES, PER_ITEM = 10_000, 4, 5
FLAGS = {
    "em": ["--model=dawid-skene", "--method=em"],
    "gibbs": ["--model=dawid-skene"],
    "auto": [],
    "em-two-processes": ["--model=dawid-skene", "--method=em", "--processes=2"],
}
PIECES = [
    *("em-1", "em-10", "crowd-kit-1", "crowd-kit-10"),
    *("gibbs-1", "gibbs-10", "auto-1", "auto-10", "em-two-processes-10"),
]
CROWD_KIT = """
import sys, pandas as pd
from crowdkit.aggregation import DawidSkene
model = DawidSkene().fit(pd.read_csv(sys.argv[1]).rename(columns={"item": "task"}))
model.probas_.assign(label=model.labels_).rename_axis("item").to_csv(sys.argv[2] + "/items.csv")
model.errors_.to_csv(sys.argv[2] + "/confusion.csv")
print(len(model.loss_history_))
"""


def simulated(millions: int, folder: Path) -> tuple[Path, Path]:
    """The labels in random order, and the truth."""
    labels, truth = folder / f"labels-{millions}.csv", folder / f"truth-{millions}.npz"
    if not truth.exists():
        items = millions * 10**6 // PER_ITEM
        crowd = bc.simulate(items=items, workers=WORKERS, classes=CLASSES, per_item=PER_ITEM)
        order = np.random.default_rng(0).permutation(crowd.labels.n_labels)
        columns = {name: getattr(crowd.labels, name)[order] for name in ("item", "worker", "label")}
        write_csv(pd.DataFrame(columns), labels)
        np.savez(truth, classes=crowd.truth.astype(int), accuracy=crowd.accuracy)
    return labels, truth


def run_piece(piece: str, data: Path) -> dict:
    kind, _, millions = piece.rpartition("-")
    labels, truth = simulated(int(millions), data)
    with tempfile.TemporaryDirectory() as scratch, np.load(truth) as known:
        out = Path(scratch, "out")
        out.mkdir()
        if kind == "crowd-kit":
            run = measure([sys.executable, "-c", CROWD_KIT, labels, out])
            facts = {"iterations": int(run.output)}
        else:
            command = [*BAYESCROWD, "fit", labels, "--out", out, *FLAGS[kind]]
            run = measure(command, {"BAYESCROWD_CACHE": "off"})
            summary = json.loads((out / "summary.json").read_text())
            wanted = "iterations", "draws", "converged", "max_rhat", "min_ess_bulk"
            facts = {name: summary[name] for name in wanted if name in summary}
            facts["inference_seconds"] = round(summary["seconds"], 1)
        items = pd.read_csv(out / "items.csv", usecols=["item", "label"])
        facts["accuracy"] = float((known["classes"][items["item"]] == items["label"]).mean())
        if kind in ("gibbs", "auto"):
            workers = pd.read_csv(out / "workers.csv")
            true = known["accuracy"][workers["worker"]]
            inside = (workers["accuracy_low"] <= true) & (true <= workers["accuracy_high"])
            facts["coverage"] = float(inside.mean())
    costs = {name: round(getattr(run, name), 1) for name in ("seconds", "cpu_seconds", "peak_mb")}
    setting = {"load": round(os.getloadavg()[0], 1), "machine": machine("crowd-kit", "pandas")}
    return costs | facts | setting


def page(runs: dict[str, dict]) -> str:
    names = {
        "seconds": "wall s",
        "cpu_seconds": "CPU s",
        "peak_mb": "peak MB",
        "iterations": "iterations",
        "converged": "converged",
        "accuracy": "item accuracy",
        "coverage": "coverage of 90% intervals",
        "load": "load",
    }
    rows = {piece: runs[piece] for piece in PIECES if piece in runs}
    table = pd.DataFrame(rows, dtype=object).T.reindex(columns=list(names)).rename(columns=names)
    pairs = [("em-10", "em-1"), ("crowd-kit-1", "em-1"), ("crowd-kit-10", "em-10")]
    pairs += [("auto-1", "gibbs-1"), ("auto-10", "gibbs-10")]
    ratios = [
        {"ratio": f"{top} / {bottom}"}
        | {names[cost]: runs[top][cost] / runs[bottom][cost] for cost in list(names)[:3]}
        for top, bottom in pairs
        if top in runs and bottom in runs and runs[top]["machine"] == runs[bottom]["machine"]
    ]
    machines: dict[str, list[str]] = {}
    for piece, run in rows.items():
        machines.setdefault(run["machine"], []).append(piece)
    parts = [
        "# Scale",
        f"`python benchmarks/scale.py`. Simulated labels in random order: {CLASSES} classes, "
        f"{WORKERS:,} workers, {PER_ITEM} labels an item. The number in a run's name is millions "
        "of labels. Each run is a whole command with default settings: imports, reading, "
        "compilation, fitting and writing. With several processes, the peak is the largest one's. "
        "`load` is the machine's load average as the run ended: above the number of cores, other "
        "work stretched the wall time.",
        markdown_table(table.reset_index(names="run")),
        markdown_table(pd.DataFrame(ratios)) if ratios else "",
        *(f"Runs {', '.join(pieces)}: {name}" for name, pieces in machines.items()),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pieces", nargs="*", default=PIECES, help=", ".join(PIECES))
    parser.add_argument("--data", type=Path, help="a folder that keeps the simulated files")
    arguments, record = parser.parse_args(), RESULTS / "scale.json"
    if unknown := set(arguments.pieces) - set(PIECES):
        parser.error(f"unknown pieces: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        for piece in arguments.pieces:
            result = run_piece(piece, arguments.data or Path(scratch))
            print(piece, result, flush=True)
            runs = (json.loads(record.read_text()) if record.exists() else {}) | {piece: result}
            record.write_text(json.dumps(runs, indent=2) + "\n")
            (RESULTS / "scale.md").write_text(page(runs))


if __name__ == "__main__":
    main()
