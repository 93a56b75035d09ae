"""Auto's scores when each data set is left out of choosing its four constants.

    python benchmarks/auto_constants.py [--cache FILE]

The three that shape item probabilities are chosen for the lowest mean log loss on the other sets.
The drift is the largest that keeps the other sets' mean interval width within MOST_WIDTH, measured
with the other three as they are in use. Writes results/auto_constants.json. With --cache, an
interrupted run carries on where it stopped.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from crowd_sets import Scores, means, saved, score, set_names
from harness import CREDIT, CROWDS, RESULTS

import bayescrowd as bc
from bayescrowd.auto.crowd import Crowd
from bayescrowd.auto.methods import AutoGibbs
from bayescrowd.auto.selection import Constants, Selection, select
from bayescrowd.inference.method import Problem
from bayescrowd.results import tables
from bayescrowd.runtime.run import Run

GRID = [
    Constants(*values) for values in product((0.3, 0.4, 0.5, 0.6), (0, 0.25, 0.5, 1), (0, 0.5, 1))
]
DRIFTS = np.array([0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3])
MOST_WIDTH = 0.188  # Under 0.19, with room for the noise of the draws.
SHORT_RUN = AutoGibbs(chains=1, warmup=30, draws=300, thin=1)

Trial = dict[str, list[float]]


@cache
def selection(name: str) -> Selection:
    return select(Crowd(bc.read_labels(CROWDS / name / "label.csv")), np.random.default_rng(0))


def scores(name: str, constants: Constants) -> Scores:
    labels = selection(name).base.crowd.labels
    problem = Problem(labels, bc.Auto(), bc.Auto().bind(labels), 0)
    estimate = SHORT_RUN.sample(
        problem, Run(), replace(selection(name), constants=constants), np.random.default_rng(0)
    )
    return score(name, tables.items(labels, estimate), tables.workers(labels, estimate, 0.9))


def trial(name: str) -> Trial:
    """The log loss at each point of the grid, and the width at each drift."""
    chosen, truth = selection(name), pd.read_csv(CROWDS / name / "truth.csv", dtype=str)
    labels, evidence = chosen.base.crowd.labels, chosen.evidence()
    right = labels.item_ids.get_indexer(truth["item"]), labels.classes.get_indexer(truth["truth"])
    chances = (
        replace(chosen, constants=constants).discount().probabilities(evidence)[right]
        for constants in GRID
    )
    # The drift adds its square to each variance, so two runs give the widths between them.
    least, most = (scores(name, Constants(drift=drift))["width"] for drift in DRIFTS[[0, -1]])
    return {
        "log_loss": [-np.log(chance.clip(1e-6)).mean() for chance in chances],
        "width": list(np.sqrt(least**2 + (most**2 - least**2) * (DRIFTS / DRIFTS[-1]) ** 2)),
    }


def mean_of(trials: list[Trial], measure: str) -> np.ndarray:
    return np.mean([one[measure] for one in trials], axis=0)


def choose(trials: list[Trial]) -> Constants:
    drift = DRIFTS[mean_of(trials, "width") <= MOST_WIDTH].max(initial=0)
    return replace(GRID[mean_of(trials, "log_loss").argmin()], drift=float(drift))


def remembered(file: Path | None, key: str, compute: Callable[[], Any]) -> Any:
    if file is None:
        return compute()
    if key not in saved(file):
        file.write_text(json.dumps({key: compute()} | saved(file)))
    return saved(file)[key]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path)
    file, names = parser.parse_args().cache, set_names()
    trials = {name: remembered(file, name, partial(trial, name)) for name in names}
    left_out = {}
    for name in names:
        constants = choose([trials[other] for other in names if other != name])
        found = remembered(file, f"{name} {constants}", partial(scores, name, constants))
        left_out[name] = found | asdict(constants)
    losses = np.quantile(mean_of(list(trials.values()), "log_loss"), [0, 0.5, 1]).round(4)
    result = {
        "credit": CREDIT,
        "in_use": asdict(Constants()),
        "chosen_on_all_sets": asdict(choose(list(trials.values()))),
        "log_loss_over_the_grid": dict(zip(("least", "median", "most"), losses, strict=True)),
        "left_out_means": means(left_out),
        "left_out": left_out,
    }
    text = json.dumps(result, indent=1)
    (RESULTS / "auto_constants.json").write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
