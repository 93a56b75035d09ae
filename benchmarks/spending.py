"""What `assign` saves and what `release` certifies, on replays of the open crowds.

    python benchmarks/spending.py

It takes about half an hour, and writes results/spending.md.
"""

import multiprocessing
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import open_crowds
import pandas as pd
from harness import RESULTS, machine, markdown_table
from scipy.stats import binom

import bayescrowd as bc

DEEP, EVEN, FIRST, ROUNDS = 6, 5, 2, (2.25, 2.5, 2.75, 3)  # labels per item
SHUFFLES, SMALL = 3, 250  # Sets with fewer known classes are noisy, and get thrice the shuffles.
FEWEST_GOLD, AUDITS, MAX_ERROR, RUNS = 450, 150, 0.1, 200
PAGE = f"""\
# Spending less

Made by `python benchmarks/spending.py` on {{machine}} Every call has its default settings, and
each set is fitted under a prior on [the gap](../docs/auto.md) that was learned without its source.
The rules for `assign` and `audit` were chosen from about ten each with these sets in view, so the
figures are a little hopeful. [A labelling project](../docs/labelling-project.md) explains them.

## Buying labels

These are the open sets whose median item has {DEEP} labels or more. A replay starts with {FIRST}
random labels on each item. It then fits and calls `assign` four times, for a quarter of a label
per item, with the labels that really exist as its candidates. The table has the accuracy at 2.5
and 3 labels per item, beside that of a vote and of a fit with the same number of random labels on
every item. `bought` is the labels per item at the end, since `assign` may stop early. Each row is
the mean of {SHUFFLES} shuffles, or of {3 * SHUFFLES} for sets with under {SMALL} known classes.

{{buying}}

With 2.5 labels it loses over a point to the vote of five on {{worse_than_vote}}. With 3 it loses
over a point to the fit of five on {{worse_than_fit}}.

These are the means of [the exam's figures](exam.md) for the same fits.

{{exam}}

## Releasing

These are the open sets with {FEWEST_GOLD} known classes or more, cut to those items. Each is
fitted once, and audited {RUNS} times with {AUDITS} items, for a bound of {MAX_ERROR:.0%} with 90%
certainty.

| column | meaning |
| --- | --- |
| released | The mean share of the items that is released |
| broken | How often over {MAX_ERROR:.0%} of those are wrong |
| audited | The share that the expert labels, which is always released |
| plain | What binomial tests of the surest 30%, 35% and so on release, stopping at a failure |
| best | The largest share of the surest items whose labels really meet the bound, uncorrected |
| pool | The share of the items that the audit is drawn from |
| forecast, held | The share that `audit` expects, and how often its interval holds the outcome |

{{releasing}}

## The cost of `assign`

The crowds are simulated, with four classes and three labels on each item. Each time is the best of
three, and the memory is the peak that the call allocates.

{{cost}}

{open_crowds.CREDIT}
"""


def replay(folder: Path, shuffle: int) -> tuple[dict, dict]:
    """The accuracies, and the exam's figures."""
    warnings.simplefilter("ignore")
    frame, truth = open_crowds.read(folder)
    frame = frame.sample(frac=1, random_state=shuffle).drop_duplicates(["item", "worker"])
    place, n_items = frame.groupby("item").cumcount().to_numpy(), frame["item"].nunique()
    pairs, keep = pd.MultiIndex.from_frame(frame[["item", "worker"]]), place < FIRST
    with open_crowds.source_left_out(folder):
        exams = {f"even {n}": open_crowds.examined(frame[place < n], truth)[0] for n in (3, EVEN)}
        fit = bc.fit(frame[keep])
        for depth in ROUNDS:
            left = frame.loc[~keep, ["item", "worker"]]
            rows = bc.assign(fit, int(depth * n_items - keep.sum()), candidates=left)
            keep = keep | pairs.isin(pd.MultiIndex.from_frame(rows[["item", "worker"]]))
            exams[f"assign {depth}"], fit = open_crowds.examined(frame[keep], truth)
    exams = {name: exams[name] for name in ("assign 2.5", "assign 3", "even 3", "even 5")}
    accuracies = {"vote 5": exams["even 5"]["vote"]} | {k: v["accuracy"] for k, v in exams.items()}
    return accuracies | {"bought": keep.sum() / n_items}, exams


def releases(folder: Path) -> dict:
    warnings.simplefilter("ignore")
    frame, truth = open_crowds.read(folder)
    with open_crowds.source_left_out(folder):
        fit = bc.fit(frame[frame["item"].isin(truth.index)])
    ranked = fit.items().sort_values("confidence", ascending=False, kind="stable")
    is_wrong, size, runs = (ranked["label"] != ranked["item"].map(truth)).to_numpy(), len(truth), []
    for seed in range(RUNS):
        audit = bc.audit(fit, AUDITS, max_error=MAX_ERROR, seed=seed)
        done = audit.assign(truth=audit["item"].map(truth))
        items = bc.release(fit, done, max_error=MAX_ERROR).items().query("released")
        runs.append(
            {
                "released": len(items) / size,
                "broken": (items["label"] != items["item"].map(truth)).mean() > MAX_ERROR,
                "audited": AUDITS / size,
                "plain": plain_test(is_wrong, seed),
                "best": np.flatnonzero(is_wrong.cumsum() <= MAX_ERROR * np.arange(1, size + 1)).max(
                    initial=0
                )
                / size,
                "pool": AUDITS / audit["probability"][0] / size,
                "forecast": audit.attrs["released"] / size,
                "held": audit.attrs["released_low"] <= len(items) <= audit.attrs["released_high"],
            }
        )
    return pd.DataFrame(runs).mean().to_dict()


def plain_test(is_wrong: np.ndarray, seed: int) -> float:
    places = np.random.default_rng(seed).choice(len(is_wrong), AUDITS, replace=False)
    passed = 0.0
    for share in np.linspace(0.3, 1, 15):
        seen = is_wrong[places[places < share * len(is_wrong)]]
        if binom.cdf(seen.sum(), len(seen), MAX_ERROR) > 0.1:
            break
        passed = share
    return passed


def costs(n_items: int, n_workers: int) -> list[dict]:
    crowd = bc.simulate(items=n_items, workers=n_workers, classes=4, per_item=3)
    fit, rng = bc.fit(crowd.labels, method="em"), np.random.default_rng(0)
    items, workers = fit.labels.item_ids.repeat(10), fit.labels.worker_ids
    some = pd.DataFrame({"item": items, "worker": rng.choice(workers, len(items))})
    limits = {
        "none": {},
        "capacity of 100": {"capacity": dict.fromkeys(workers, 100)},
        "10 candidates an item": {"candidates": some},
    }
    found = []
    for name, options in limits.items():
        times = []
        for _ in range(3):
            began = time.perf_counter()
            rows = bc.assign(fit, n_items // 2, **options)
            times.append(time.perf_counter() - began)
        tracemalloc.start()
        bc.assign(fit, n_items // 2, **options)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        size = {"items": n_items, "workers": n_workers, "limit": name, "rows": len(rows)}
        found.append(size | {"seconds": min(times), "MB": peak})
    return found


def with_mean(table: pd.DataFrame) -> str:
    table = pd.concat([table, table.mean().to_frame("**mean**").T])
    return markdown_table(table.round(3).rename_axis("set").reset_index())


def main() -> None:
    warnings.simplefilter("ignore")
    sets = {folder: open_crowds.read(folder) for folder in open_crowds.folders()}
    jobs = [
        (folder, shuffle)
        for folder, (frame, truth) in sets.items()
        if frame.groupby("item").size().median() >= DEEP
        for shuffle in range(SHUFFLES * (3 if len(truth) < SMALL else 1))
    ]
    graded = [folder for folder, (_, truth) in sets.items() if len(truth) >= FEWEST_GOLD]
    # Compiled code piles up in a process.
    with multiprocessing.get_context("spawn").Pool(2, maxtasksperchild=9) as pool:
        accuracies, exams = zip(*pool.starmap(replay, jobs, 1), strict=True)
        releasing = pd.DataFrame(pool.map(releases, graded, 1), [each.name for each in graded])
    names = pd.Index([folder.name for folder, _ in jobs])
    buying = pd.DataFrame(accuracies).groupby(names, sort=False).mean()
    means = open_crowds.script("exam")["means"]
    exam = {
        way: means(pd.DataFrame(each[way] for each in exams).groupby(names).apply(means))
        for way in exams[0]
    }

    def worse(own: str, other: str) -> str:
        return ", ".join(f"`{name}`" for name in buying.index[buying[own] < buying[other] - 0.01])

    sizes = (10_000, 1000), (100_000, 1000), (100_000, 10_000), (1_000_000, 1000)
    page = PAGE.format(
        machine=machine(),
        buying=with_mean(buying),
        worse_than_vote=worse("assign 2.5", "vote 5"),
        worse_than_fit=worse("assign 3", "even 5"),
        exam=markdown_table(
            pd.DataFrame(exam).T.drop(columns="vote").rename_axis("labels").reset_index()
        ),
        releasing=with_mean(releasing),
        cost=markdown_table(pd.DataFrame(row for size in sizes for row in costs(*size))),
    )
    (RESULTS / "spending.md").write_text(page)


if __name__ == "__main__":
    main()
