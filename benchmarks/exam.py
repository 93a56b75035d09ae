"""Is the default fit as sure as it should be? It runs ../shared/exam.py on 36 open crowds.

    python benchmarks/exam.py

Each set is scored under the prior that benchmarks/gap_prior.py fitted without its source.
"""

import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import open_crowds
import pandas as pd
from harness import RESULTS, machine, markdown_table

import bayescrowd as bc

GOLD, BAR, MARGIN, FEWEST_GRADED = 50, 0.6, 0.05, 20
RUNS = {
    "auto": ("auto", 0),
    f"auto, {GOLD} gold": ("auto", GOLD),
    "dawid-skene": ("dawid-skene", 0),
}
COUNTS = ["weak", "weak blocked", "good", "good blocked"]
METHOD = f"""\
Made by `python benchmarks/exam.py` on {{machine}} Every fit has its default settings. Each set is \
scored under a prior on [the gap](../docs/auto.md) that was fitted without that set's source. The \
form of the model and the centre of that fit were chosen with all the sets in view, so the figures \
are a little hopeful. The run with {GOLD} random gold items leaves out the sets with under \
{3 * GOLD} known classes, and scores the items that it was not given.

| column | meaning |
| --- | --- |
| accuracy, vote | The share of right labels, by the fit and by the majority vote |
| too_sure | Real wrong labels over expected ones, as a geometric mean. 1 is right |
| errors_held, shares_held | How often the 90% interval holds the wrong labels, or a class's share |
| coverage, width | Of the 90% intervals on the workers who have {FEWEST_GRADED} gold answers |
| kept, broken | The items that `training` keeps at an error of 10%, and how often that fails |"""


def verdicts(fit: bc.Fit, frame: pd.DataFrame, truth: pd.Series) -> dict[str, int]:
    graded = frame[frame["item"].isin(truth.index)]
    right = (graded["label"] == graded["item"].map(truth)).groupby(graded["worker"])
    accuracy = right.mean()[right.size() >= FEWEST_GRADED]
    verdict = bc.decide(fit, BAR).workers().set_index("worker")["verdict"][accuracy.index]
    weak, good, blocked = accuracy < BAR - MARGIN, accuracy > BAR + MARGIN, verdict == "block"
    counts = weak, weak & blocked, good, good & blocked
    return {name: int(each.sum()) for name, each in zip(COUNTS, counts, strict=True)}


def score(run: str, folder: Path) -> dict | None:
    warnings.simplefilter("ignore")
    (model, n_gold), (frame, truth) = RUNS[run], open_crowds.read(folder)
    if len(truth) < 3 * n_gold:
        return None
    with open_crowds.source_left_out(folder):
        found, fit = open_crowds.examined(frame, truth, n_gold, model=model)
    return {"run": run, "set": folder.name} | found | verdicts(fit, frame, truth)


def main() -> None:
    jobs = zip(*product(RUNS, open_crowds.folders()), strict=True)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        table = pd.DataFrame(filter(None, pool.map(score, *jobs)))
    scores, runs = table.drop(columns=COUNTS), table.groupby("run", sort=False)
    means = scores.drop(columns="set").groupby("run", sort=False)
    means = means.apply(open_crowds.script("exam")["means"], include_groups=False)
    parts = [
        "# Is a fit as sure as it should be?",
        METHOD.format(machine=machine()),
        "## Means",
        markdown_table(means.assign(sets=runs.size()).reset_index()),
        "## Whom it blocks",
        f"These are the verdicts at a bar of {BAR}, summed over the sets, on workers with "
        f"{FEWEST_GRADED} gold answers or more. A weak worker's accuracy on those is under "
        f"{BAR - MARGIN:.2f}, and a good one's is over {BAR + MARGIN:.2f}.",
        markdown_table(runs[COUNTS].sum().reset_index()),
    ]
    for run in list(RUNS)[:2]:
        rows = scores[scores["run"] == run].drop(columns="run")
        parts += [f"## By set: {run}", markdown_table(rows.round(3))]
    (RESULTS / "exam.md").write_text("\n\n".join([*parts, open_crowds.CREDIT]) + "\n")


if __name__ == "__main__":
    main()
