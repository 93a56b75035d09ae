"""Auto's scores when each data set is left out of choosing its four constants.

    python benchmarks/auto_constants.py

The three that shape item probabilities are chosen for the lowest mean log loss on the other sets.
The drift is then the largest that keeps the other sets' mean interval width within MOST_WIDTH.
Writes results/auto_constants.json.
"""

import json
from dataclasses import asdict, replace
from functools import cache
from itertools import product
from statistics import fmean

import numpy as np
import pandas as pd
from crowd_sets import CREDIT, CROWD, RESULTS, Scores, means, score, set_names

import bayescrowd as bc
from bayescrowd.auto.constants import Constants
from bayescrowd.auto.crowd import Crowd
from bayescrowd.auto.draws import sampled_estimate
from bayescrowd.auto.selection import Selection, select
from bayescrowd.results import tables

GRID = [
    Constants(*values) for values in product((0.3, 0.4, 0.5, 0.6), (0, 0.25, 0.5, 1), (0, 0.5, 1))
]
DRIFTS = (0.3, 0.15, 0.0)
MOST_WIDTH = 0.19
SHORT_RUN = bc.Gibbs(chains=2, warmup=50, draws=250, thin=1)


@cache
def selection(name: str) -> Selection:
    return select(Crowd(bc.read_labels(CROWD / name / "label.csv")), np.random.default_rng(0))


@cache
def log_losses(name: str) -> dict[Constants, float]:
    chosen, truth = selection(name), pd.read_csv(CROWD / name / "truth.csv", dtype=str)
    labels, evidence = chosen.crowd.labels, chosen.evidence()
    right = labels.item_ids.get_indexer(truth["item"]), labels.classes.get_indexer(truth["truth"])
    return {
        constants: -np.log(
            chosen.discount(constants).probabilities(evidence)[right].clip(1e-6)
        ).mean()
        for constants in GRID
    }


@cache
def scores(name: str, constants: Constants) -> Scores:
    labels = selection(name).crowd.labels
    estimate = sampled_estimate(selection(name), constants, SHORT_RUN, np.random.default_rng(0))
    return score(name, tables.items(labels, estimate), tables.workers(labels, estimate, 0.9))


def choose(names: list[str]) -> Constants:
    best = min(GRID, key=lambda constants: fmean(log_losses(name)[constants] for name in names))
    for drift in DRIFTS:
        best = replace(best, drift=drift)
        if fmean(scores(name, best)["width"] for name in names) <= MOST_WIDTH:
            break
    return best


def main() -> None:
    names = set_names()
    chosen = {name: choose([other for other in names if other != name]) for name in names}
    left_out = {name: scores(name, constants) for name, constants in chosen.items()}
    losses = [fmean(log_losses(name)[constants] for name in names) for constants in GRID]
    result = {
        "credit": CREDIT,
        "in_use": asdict(Constants()),
        "chosen_on_all_sets": asdict(choose(names)),
        "log_loss_over_the_grid": dict(
            zip(("least", "median", "most"), np.quantile(losses, [0, 0.5, 1]).round(4), strict=True)
        ),
        "left_out_means": means(left_out),
        "left_out": {name: left_out[name] | asdict(chosen[name]) for name in names},
    }
    text = json.dumps(result, indent=1)
    (RESULTS / "auto_constants.json").write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
