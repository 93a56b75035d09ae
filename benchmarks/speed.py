"""bayescrowd against crowd-kit, Stan and stock NumPyro. Writes results/speed.{md,json,png}.

Usage: python benchmarks/speed.py [em] [samplers] [default_prior] [commands]     (all by default)

Needs the `benchmarks` extra, and CmdStan where cmdstanpy finds it. Run it on a quiet machine.
Each ratio compares contenders of one run; a part left out keeps its figures from speed.json.
"""

import json
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import BAYESCROWD, CREDIT, CROWDS, RATERS, RESULTS, machine, markdown_table, measure
from matplotlib.figure import Figure

CONTENDERS = Path(__file__).with_name("contenders")
MILLION = "--items 200000 --workers 1000 --classes 4 --per-item 5"
SAMPLER_SETS = ("bluebird", "rte", "dog")
STOCK_NUMPYRO_SETS = ("bluebird", "rte")
SAMPLERS = {"rater": ("stan", "numpyro", "nuts", "gibbs"), "default": ("stan", "nuts", "gibbs")}


def contender(script, *arguments):
    return measure([sys.executable, CONTENDERS / script, *arguments])


def copy_bandwidth():
    """Bytes read and written per second by a large copy on one core."""
    source, target, times = np.ones(50_000_000), np.ones(50_000_000), []
    for _ in range(5):
        began = time.perf_counter()
        np.copyto(target, source)
        times.append(time.perf_counter() - began)
    return 2 * source.nbytes / min(times)


def em(scratch):
    measure([*BAYESCROWD, "simulate", *MILLION.split(), "--out", scratch])
    files = {folder.name: folder / "label.csv" for folder in sorted(CROWDS.iterdir())}
    files["a million"] = scratch / "labels.csv"
    rows, bandwidth = json.loads(contender("time_em.py", *files.values()).output), copy_bandwidth()
    return [
        {
            "data": name,
            "labels": row["labels"],
            "compile, s": row["compile_s"],
            "bayescrowd, ms": row["ours_ms"],
            "crowd-kit, ms": row["crowdkit_ms"],
            "ratio": row["crowdkit_ms"] / row["ours_ms"],
            "bandwidth, %": 100 * row["bytes"] / (row["ours_ms"] / 1e3) / bandwidth,
        }
        for name, row in zip(files, rows, strict=True)
    ]


def samplers(prior, names, scratch):
    rows = []
    for name in names:
        for sampler in SAMPLERS[prior]:
            if sampler == "numpyro" and name not in STOCK_NUMPYRO_SETS:
                continue
            labels = CROWDS / name / "label.csv"
            output = contender("time_sampler.py", sampler, labels, scratch, prior).output
            row = json.loads(output.splitlines()[-1])
            rate = row["min_ess"] / row["cpu_s"]
            if sampler == "stan":
                stan_rate = rate
            rows.append(
                {
                    "data": name,
                    "sampler": sampler,
                    "compile, s": row["compile_s"],
                    "sampling, s": row["sampling_s"],
                    "CPU, s": row["cpu_s"],
                    "peak, MB": row["peak_mb"],
                    "R-hat": row["max_rhat"],
                    "least ESS": row["min_ess"],
                    "ESS / CPU s": rate,
                    "ratio": rate / stan_rate,
                }
            )
            print(rows[-1], file=sys.stderr)
    return rows


def commands(scratch):
    anaesthesia, rte = RATERS / "anesthesia.csv", CROWDS / "rte" / "label.csv"
    contests = {
        "fit --method nuts, anaesthesia": (
            [anaesthesia, "--method", "nuts"],
            ["stock_numpyro.py", anaesthesia],
        ),
        "fit, rte": ([rte], ["crowdkit_script.py", rte, scratch / "crowdkit.csv"]),
    }
    rows = []
    for name, (flags, peer) in contests.items():
        command = [*BAYESCROWD, "fit", *flags, "--out", scratch / "out"]
        cache = {"BAYESCROWD_CACHE": str(scratch / "cache")}
        first = measure(command, cache)
        ours, theirs = map(
            min, zip(*[(measure(command, cache), contender(*peer)) for _ in range(2)], strict=True)
        )
        rows.append(
            {
                "command": name,
                "peer": peer[0],
                "first run, s": first.seconds,
                "second run, s": ours.seconds,
                "peer, s": theirs.seconds,
                "share of peer's time": ours.seconds / theirs.seconds,
                "peak, MB": ours.peak_mb,
                "peer's peak, MB": theirs.peak_mb,
            }
        )
    return rows


PARTS = {
    "em": em,
    "samplers": partial(samplers, "rater", SAMPLER_SETS),
    "default_prior": partial(samplers, "default", SAMPLER_SETS[:2]),
    "commands": commands,
}
PAGE = """# Speed

Made by `python benchmarks/speed.py` on {machine}

![Ratios against the peers](speed.png)

## EM, per iteration, against crowd-kit

Median ratio {median:.0f}, least {least:.0f}. An iteration's time is the difference between a
long and a short fit, with equal iterations for both libraries, best of several. Bandwidth is the
least traffic that an iteration needs, over what a large copy on one core moves: it is low
because the tiles stay in cache, and the lookups and exponentials are the limit.

{em}

## Samplers, against Stan

Smallest bulk ESS over class shares and confusion entries, per CPU second, warm-up included
and compilation left out. All run 4 chains of 500 + 1,000 draws. Stan and bayescrowd use every core;
`numpyro` is stock `MCMC.run`, whose chains run in turn. Stan's memory is that of its chain
processes; the others' is the whole Python process. One run each.

### Under the prior of the R package rater

{samplers}

### Under bayescrowd's fixed prior

This prior is lighter, so every sampler mixes more slowly.

{default_prior}

## Whole commands, with and without compiled code

From start to exit, with diagnostics and output files, best of two. A second run finds its compiled
code in the cache. The peers' scripts are in `benchmarks/contenders/`.
[Whole commands](commands.md) has the first run on every public crowd.

{commands}

{credit}
"""


def write(figures):
    tables = {name: pd.DataFrame(figures[name]) for name in PARTS}
    ratios = tables["em"]["ratio"]
    (RESULTS / "speed.md").write_text(
        PAGE.format(
            machine=figures["machine"],
            median=ratios.median(),
            least=ratios.min(),
            credit=CREDIT,
            **{name: markdown_table(table) for name, table in tables.items()},
        )
    )
    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.bar_label(left.barh(tables["em"]["data"], ratios), fmt="%.0f", padding=2)
    left.set(title="EM iteration", xlabel="times crowd-kit's speed")
    rivals = tables["samplers"].query("sampler != 'stan'").sort_values("sampler", kind="stable")
    colours = [f"C{code}" for code in pd.factorize(rivals["sampler"])[0]]
    bars = right.barh(rivals["sampler"] + ", " + rivals["data"], rivals["ratio"], color=colours)
    right.bar_label(bars, fmt="%.1f", padding=2)
    right.set(title="Smallest bulk ESS per CPU second", xlabel="times Stan's", xscale="log")
    for axes in (left, right):
        axes.invert_yaxis()
        axes.margins(x=0.12)
    figure.savefig(RESULTS / "speed.png", dpi=110)


def main(parts):
    record = RESULTS / "speed.json"
    figures = json.loads(record.read_text()) if record.exists() else {}
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            figures[name] = PARTS[name](Path(scratch))
        figures["machine"] = machine("numpyro", "crowd-kit", "cmdstanpy")
        record.write_text(json.dumps(figures, indent=1) + "\n")
        print(markdown_table(pd.DataFrame(figures[name])))
    if figures.keys() >= PARTS.keys():
        write(figures)


if __name__ == "__main__":
    main(sys.argv[1:])
