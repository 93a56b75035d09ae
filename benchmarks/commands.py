"""Whole commands with default settings and nothing compiled. Writes results/commands.{md,json}.

Usage: python benchmarks/commands.py [crowds] [shapes] [reports]     (all three by default)

Each ratio compares commands of one run; a part left out keeps its figures from commands.json.
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
from crowd_sets import folder_of, saved, set_names
from harness import (
    BAYESCROWD,
    CREDIT,
    MORE_CREDIT,
    MORE_CROWDS,
    RESULTS,
    machine,
    markdown_table,
    measure,
)

PEER = Path(__file__).with_name("contenders") / "crowdkit_script.py"
MODELS = {"default": [], "dawid-skene": ["--model", "dawid-skene"]}
SHAPES = {
    "5,000 labels, 2,500 workers": "--items 1000 --workers 2500 --classes 4 --per-item 5",
    "3,000 labels, 100 classes": "--items 600 --workers 20 --classes 100 --per-item 5",
    "100,000 labels, 50,000 workers": "--items 20000 --workers 50000 --classes 3 --per-item 5",
    "200,000 labels, 35,000 workers": "--items 40000 --workers 35000 --classes 4 --per-item 5",
}
REPORT_SETS = ("rte", "dog", "cf", "web", "relevance")


def seconds_for(*arguments):
    with tempfile.TemporaryDirectory() as empty:
        return measure([*BAYESCROWD, *arguments], {"BAYESCROWD_CACHE": empty}).seconds


def fits(labels, out, baseline):
    """Each model's time, its ratio to the baseline's, and how its chains ended."""
    row = {}
    for name, flags in MODELS.items():
        seconds = seconds_for("fit", labels, "--out", out, *flags)
        summary = json.loads((out / "summary.json").read_text())
        failure = "no: modes" if summary.get("separate_modes") else "no"
        row |= {
            f"{name}, s": seconds,
            f"{name}, ratio": seconds / baseline,
            f"{name} converged": "yes" if summary["converged"] else failure,
        }
    return row


def crowds(scratch):
    for name in (*set_names(), *set_names(MORE_CROWDS)):
        labels = folder_of(name) / "label.csv"
        script = [sys.executable, PEER, labels, scratch / "peer.csv"]
        peer = min(measure(script).seconds for _ in range(2))
        yield {"data": name, "crowd-kit, s": peer} | fits(labels, scratch / "fit", peer)


def shapes(scratch):
    for name, flags in SHAPES.items():
        seconds_for("simulate", *flags.split(), "--out", scratch)
        labels = scratch / "labels.csv"
        em = seconds_for("fit", labels, "--method", "em", "--out", scratch / "fit")
        yield {"data": name, "EM, s": em} | fits(labels, scratch / "fit", em)


def reports(scratch):
    for name in REPORT_SETS:
        for model, flags in MODELS.items():
            fit = seconds_for("fit", folder_of(name) / "label.csv", "--out", scratch, *flags)
            report = seconds_for("report", scratch)
            yield {"data": name, "model": model, "fit, s": fit, "report, s": report} | {
                "ratio": report / fit
            }


PARTS = {"crowds": crowds, "shapes": shapes, "reports": reports}
PAGE = """# Whole commands

Made by `python benchmarks/commands.py` on {machine}

Each time is the wall time of one command from start to exit, with default settings and an empty
compilation cache. It includes imports, compilation, the checks and the output files. "Default" is
auto by Gibbs. "No: modes" means that the fit reported chains in
[separate modes](../docs/choosing.md#convergence); a plain "no" means that it ran out of its budget.

## Public crowds, against a crowd-kit script

The script, `benchmarks/contenders/crowdkit_script.py`, gives labels and no intervals. Its time is
the better of two runs.

{overall}

{crowds}

## Awkward shapes, against the same command by EM

The labels are simulated by `bayescrowd simulate`.

{shapes}

## The report, against the fit that it describes

The median ratio is {report_median:.2f}.

{reports}

{credit}
"""


def write(figures):
    tables = {name: pd.DataFrame(figures[name]) for name in PARTS}
    sets = tables["crowds"]
    overall = [
        {
            "model": name,
            "median ratio": sets[f"{name}, ratio"].median(),
            "worst ratio": sets[f"{name}, ratio"].max(),
            "converged": f"{(sets[f'{name} converged'] == 'yes').sum()} of {len(sets)}",
        }
        for name in MODELS
    ]
    (RESULTS / "commands.md").write_text(
        PAGE.format(
            machine=figures["machine"],
            overall=markdown_table(pd.DataFrame(overall), 2),
            report_median=tables["reports"]["ratio"].median(),
            credit=f"{CREDIT} {MORE_CREDIT}",
            **{name: markdown_table(table) for name, table in tables.items()},
        )
    )


def main(parts):
    record = RESULTS / "commands.json"
    figures = saved(record)
    for name in parts or PARTS:
        figures[name] = []
        with tempfile.TemporaryDirectory() as scratch:
            for row in PARTS[name](Path(scratch)):
                print(row, flush=True)
                figures[name].append(row)
        figures["machine"] = machine("crowd-kit")
        record.write_text(json.dumps(figures, indent=1) + "\n")
    if figures.keys() >= PARTS.keys():
        write(figures)


if __name__ == "__main__":
    main(sys.argv[1:])
