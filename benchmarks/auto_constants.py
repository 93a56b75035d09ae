"""Auto's scores when each data set is left out of choosing the constants of its discount.

    python benchmarks/auto_constants.py [--cache FILE]

The three that shape item probabilities are chosen for the lowest mean log loss on the other
seventeen sets. The two drifts are scaled together, as far as keeps the mean interval width on the
others of the eleven within MOST_WIDTH, measured with the first three as they are in use. Writes
results/auto_constants.json. With --cache, an interrupted run carries on where it stopped.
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
from crowd_sets import Scores, folder_of, means, saved, score, set_names
from harness import CREDIT, CROWDS, MORE_CREDIT, MORE_CROWDS, RESULTS

import bayescrowd as bc
from bayescrowd.auto.methods import AutoGibbs
from bayescrowd.auto.selection import Constants, Selection, select
from bayescrowd.inference.method import Problem
from bayescrowd.population.crowd import Crowd
from bayescrowd.results import tables
from bayescrowd.runtime.run import Run

GRID = [
    Constants(*values) for values in product((0.3, 0.4, 0.5, 0.6), (0.3, 0.6, 1), (0, 0.2, 0.4, 1))
]
SCALES = np.linspace(0, 2, 21)  # of the drifts
MOST_WIDTH = 0.188  # Under 0.19, with room for the noise of the draws.
SHORT_RUN = AutoGibbs(chains=1, warmup=30, draws=300, thin=1)

Trial = dict[str, list[float]]


@cache
def selection(name: str) -> Selection:
    return select(Crowd(bc.read_labels(folder_of(name) / "label.csv")), np.random.default_rng(0))


def scores(name: str, constants: Constants) -> Scores:
    labels = selection(name).base.crowd.labels
    problem = Problem(labels, bc.Auto(), bc.Auto().bind(labels), 0)
    estimate = SHORT_RUN.sample(
        problem, Run(), replace(selection(name), constants=constants), np.random.default_rng(0)
    )
    return score(name, tables.items(labels, estimate), tables.workers(labels, estimate, 0.9))


def scaled(constants: Constants, scale: float) -> Constants:
    drifts = {name: round(scale * getattr(constants, name), 4) for name in ("drift", "class_drift")}
    return replace(constants, **drifts)


def trial(name: str) -> Trial:
    """The log loss at each point of the grid, and the width at each scale of the drifts."""
    chosen, truth = selection(name), pd.read_csv(folder_of(name) / "truth.csv", dtype=str)
    labels = chosen.base.crowd.labels
    right = labels.item_ids.get_indexer(truth["item"]), labels.classes.get_indexer(truth["truth"])
    chances = (
        replace(chosen, constants=constants).discount.probabilities(chosen.evidence)[right]
        for constants in GRID
    )
    # Widths are smooth in the scale, so three runs give those between them.
    tried = SCALES[[0, len(SCALES) // 2, -1]]
    widths = [scores(name, scaled(Constants(), scale))["width"] for scale in tried]
    return {
        "log_loss": [-np.log(chance.clip(1e-6)).mean() for chance in chances],
        "width": list(np.polyval(np.polyfit(tried, widths, 2), SCALES)),
    }


def mean_of(trials: list[Trial], measure: str) -> np.ndarray:
    return np.mean([one[measure] for one in trials], axis=0)


def choose(trials: dict[str, Trial]) -> Constants:
    widths = mean_of([trials[name] for name in set_names() if name in trials], "width")
    best = GRID[mean_of(list(trials.values()), "log_loss").argmin()]
    return scaled(best, float(SCALES[widths <= MOST_WIDTH].max(initial=0)))


def remembered(file: Path | None, key: str, compute: Callable[[], Any]) -> Any:
    if file is None:
        return compute()
    if key not in saved(file):
        file.write_text(json.dumps({key: compute()} | saved(file)))
    return saved(file)[key]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path)
    file, names = parser.parse_args().cache, set_names() + set_names(MORE_CROWDS)
    trials = {name: remembered(file, name, partial(trial, name)) for name in names}
    left_out = {}
    for name in names:
        constants = choose({other: trials[other] for other in names if other != name})
        found = remembered(file, f"{name} {constants}", partial(scores, name, constants))
        left_out[name] = found | asdict(constants)
    losses = np.quantile(mean_of(list(trials.values()), "log_loss"), [0, 0.5, 1]).round(4)
    result = {
        "credit": f"{CREDIT} {MORE_CREDIT}",
        "in_use": asdict(Constants()),
        "chosen_on_all_sets": asdict(choose(trials)),
        "log_loss_over_the_grid": dict(zip(("least", "median", "most"), losses, strict=True)),
        "left_out_means": {
            each.name: means({name: left_out[name] for name in set_names(each)})
            for each in (CROWDS, MORE_CROWDS)
        },
        "left_out": left_out,
    }
    text = json.dumps(result, indent=1)
    (RESULTS / "auto_constants.json").write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
