"""Whole commands with default settings, beside a crowd-kit script. Writes results/commands.md.

It takes about half an hour, 10 GB of memory and 5 GB of disk.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from crowd_sets import folder_of, set_names
from harness import (
    BAYESCROWD,
    CREDIT,
    MORE_CREDIT,
    MORE_CROWDS,
    RESULTS,
    SHARED,
    Measured,
    machine,
    markdown_table,
    measure,
)
from workloads import WORKLOADS, Sample

from bayescrowd.writing import write_csv

PEER = Path(__file__).with_name("contenders") / "crowdkit_script.py"
REPORT_SETS = ("cf", "rte", "dog", "web", "relevance")
QUICK = 5  # seconds. A quicker command is run twice.


def command(*arguments: object, cache: Path | None = None, kept: Path | None = None) -> Measured:
    """It starts from a copy of `cache`, or from none. What it compiles is added to `kept`."""

    def once() -> Measured:
        with tempfile.TemporaryDirectory() as folder:
            if cache:
                shutil.copytree(cache, folder, dirs_exist_ok=True)
            run = measure([*BAYESCROWD, *arguments], {"BAYESCROWD_CACHE": folder})
            if kept:
                shutil.copytree(folder, kept, dirs_exist_ok=True)
            return run

    return min(first, once()) if (first := once()).seconds < QUICK else first


def peer(labels: Path, scratch: Path) -> Measured:
    script = [sys.executable, PEER, labels, scratch / "peer.csv"]
    return min(first, measure(script)) if (first := measure(script)).seconds < QUICK else first


def outcome(out: Path, known: Sample | None = None) -> dict[str, object]:
    summary = json.loads((out / "summary.json").read_text())
    found: dict[str, object] = {"converged": "yes" if summary["converged"] else "no"}
    if known is not None and known.classes is not None:
        items = pd.read_csv(out / "items.csv", usecols=["item", "label", "confidence"])
        workers = pd.read_csv(out / "workers.csv").dropna(subset="accuracy_low")
        true = known.accuracy[workers["worker"]]
        is_held = workers["accuracy_low"].le(true) & workers["accuracy_high"].ge(true)
        found |= {
            "wrong": (known.classes[items["item"]] != items["label"]).mean(),
            "expected": 1 - items["confidence"].mean(),
            "coverage": is_held.mean(),
        }
    return found


def crowds(scratch: Path) -> Iterator[dict]:
    files = {name: folder_of(name) / "label.csv" for name in set_names() + set_names(MORE_CROWDS)}
    rows, out = {}, scratch / "fit"
    for name, labels in files.items():
        theirs = peer(labels, scratch).seconds
        ours = command("fit", labels, "--out", out, kept=scratch / "caches" / name).seconds
        rows[name] = {"crowd-kit, s": theirs, "ours, s": ours, "ratio": ours / theirs}
        rows[name] |= outcome(out)
    for name, row in rows.items():
        for other in files.keys() - {name}:
            shutil.copytree(scratch / "caches" / other, scratch / name, dirs_exist_ok=True)
        theirs = peer(files[name], scratch).seconds
        warm = command("fit", files[name], "--out", out, cache=scratch / name).seconds
        yield {"data": name, **row, "ratio, others cached": warm / theirs}


def workloads(scratch: Path) -> Iterator[dict]:
    labels, out, peers = scratch / "labels.csv", scratch / "fit", {}
    for name, (make, sizes, flags, most_for_peer) in WORKLOADS.items():
        for size in sizes:
            sample = make(size)
            write_csv(sample.labels, labels)
            sample = sample._replace(labels=None)
            ours = command("fit", labels, "--out", out, *flags)
            row = {"input": name, "labels": size, "ours, s": ours.seconds, "MB": ours.peak_mb}
            if size <= most_for_peer:
                theirs = peers[make, size] = peers.get((make, size)) or peer(labels, scratch)
                row |= {"crowd-kit, s": theirs.seconds, "its MB": theirs.peak_mb}
                row |= {"ratio": ours.seconds / theirs.seconds}
            yield row | outcome(out, sample)
            shutil.rmtree(out)


def tags(scratch: Path) -> Iterator[dict]:
    every, one = (
        SHARED / "data" / "questions" / "medical_relations" / "label.csv",
        scratch / "a.csv",
    )
    rows = pd.read_csv(every)
    rows.assign(label=rows["label"].str.contains("TREATS").astype(int)).to_csv(one, index=False)
    alone = command("fit", one, "--out", scratch / "one").seconds
    together = command("fit", every, "--several", "split", "--out", scratch / "all").seconds
    yield {"one tag, s": alone, "all 14, s": together, "ratio": together / alone}


def reports(scratch: Path) -> Iterator[dict]:
    for name in REPORT_SETS:
        fit = command("fit", folder_of(name) / "label.csv", "--out", scratch).seconds
        report = command("report", scratch).seconds
        yield {"data": name, "fit, s": fit, "report, s": report, "ratio": report / fit}


PAGE = """# Whole commands

Made in one run of `python benchmarks/commands.py` on {machine}

Each time is the wall time of one command from start to exit, or the better of two if it is under
{quick} seconds. It includes imports, compilation into an empty cache, the checks and the output
files. Unless a row says otherwise, the fit is the default, which is auto by Gibbs. The peer is
`benchmarks/contenders/crowdkit_script.py`, which gives labels and no intervals. A ratio is our time
over the peer's.

## Public crowds

In the last column, the cache holds the code that was compiled for the other seventeen crowds.
Only some can share it, since it depends on the number of classes.

{overall}

{crowds}

## Sizes and shapes

`benchmarks/workloads.py` makes these inputs, and all but `movie_reviews` are simulated. `MB` is the
peak memory, and with two processes that of the larger. `wrong` is the share of items whose label
is wrong, beside the share that the fit `expected`. `coverage` is that of the 90% intervals on the
workers' accuracies. The peer is not run on the largest inputs, or on simulated ratings. The
largest `movie_reviews` holds each item ten times.

{workloads}

## Tags

These are the fourteen tags of `medical_relations`, against its tag `TREATS` alone.

{tags}

## The report, against the fit that it describes

{reports}

{credit} The movie reviews were rated by the workers of Rodrigues and others, and the medical
relations were tagged by those of Dumitrache, Aroyo and Welty.
"""


def main() -> None:
    tables = {}
    for part in (crowds, tags, reports, workloads):
        with tempfile.TemporaryDirectory() as scratch:
            rows = []
            for row in part(Path(scratch)):
                print(row, flush=True)
                rows.append(row)
        tables[part.__name__] = pd.DataFrame(rows)
    overall = tables["crowds"].filter(like="ratio").agg(["median", "max"])
    tables["overall"] = overall.rename({"max": "worst"}).reset_index(names="")
    page = PAGE.format(
        machine=machine("crowd-kit"),
        quick=QUICK,
        credit=f"{CREDIT} {MORE_CREDIT}",
        **{name: markdown_table(table) for name, table in tables.items()},
    )
    (RESULTS / "commands.md").write_text(page)


if __name__ == "__main__":
    main()
