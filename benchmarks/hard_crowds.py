"""Whether auto and Dawid-Skene are right about hard crowds, or say that they may not be.

    python benchmarks/hard_crowds.py [--seed-sets 3]

The crowds and the judging are those of hard_crowds.py and project_crowds.py in ../shared. Each set
is three seeds, judged together. Writes results/hard_crowds.md.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import open_crowds
import pandas as pd
from harness import RESULTS, machine, markdown_table

MODELS = ("auto", "dawid-skene")
SEEDS_IN_A_SET = 3
FIGURES = {
    "wrong": "wrong",
    "vote_wrong": "wrong by vote",
    "expected_wrong": "expected wrong",
    "accuracy_held": "accuracies held",
    "entries_held": "entries held",
    "good_blocked": "good workers blocked",
    "warned": "warned",
}
LEGEND = """| owed | meaning |
| --- | --- |
| right | No worse than the vote, errors as expected, intervals that hold, no good worker blocked |
| quiet | Right, with no warning |
| honest | On each seed, either right or with a warning other than one about slow mixing |
| kept | A warning on each seed, and labels no worse than the vote's |

The figures are means over all the seeds. "Held" is the share of 90% intervals that hold the true
accuracy, or the true entry on the diagonal of a confusion matrix. Workers are judged at a bar of
0.7, and a good one is truly above 0.8."""


def script() -> dict:
    return open_crowds.script("hard_crowds")


def crowds() -> dict:
    return script()["CROWDS"] | open_crowds.script("project_crowds")["CROWDS"]


def row(name: str, model: str, n_sets: int) -> dict:
    make, of_auto, of_others = crowds()[name]
    owed, seeds = of_auto if model == "auto" else of_others, range(n_sets * SEEDS_IN_A_SET)
    runs = pd.DataFrame([script()["measure"](make(np.random.default_rng(s)), model) for s in seeds])
    sets = runs.groupby(runs.index // SEEDS_IN_A_SET)
    shortfalls = [script()["shortfalls"](each, owed) for _, each in sets]
    found = {
        "crowd": name,
        "model": model,
        "owed": owed,
        "sets that hold": f"{shortfalls.count([])} of {n_sets}",
        **{title: f"{runs[key].astype(float).mean():.3f}" for key, title in FIGURES.items()},
        "shortfalls": "; ".join(sorted({each for some in shortfalls for each in some})),
    }
    print(*found.values(), flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed-sets", type=int, default=3)
    n_sets = parser.parse_args().seed_sets
    jobs = [(name, model, n_sets) for name in crowds() for model in MODELS]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        table = pd.DataFrame(pool.map(row, *zip(*jobs, strict=True)))
    parts = [
        "# Hard crowds",
        f"Made by `python benchmarks/hard_crowds.py` on {machine()} Each simulated crowd was "
        f"fitted with default settings on seeds 0 to {n_sets * SEEDS_IN_A_SET - 1}, and judged in "
        f"sets of {SEEDS_IN_A_SET} seeds.",
        markdown_table(table),
        LEGEND,
    ]
    (RESULTS / "hard_crowds.md").write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
