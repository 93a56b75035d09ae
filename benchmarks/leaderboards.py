"""Leaderboards from pairs and from paired groups, and what a panel of judges is worth.

    python benchmarks/leaderboards.py

It takes about a quarter of an hour, and writes results/leaderboards.md.
"""

import multiprocessing
import sys
import time
import warnings

import numpy as np
import pandas as pd
from crowdkit.aggregation import BradleyTerry, NoisyBradleyTerry
from harness import RESULTS, ROOT, SHARED, machine, markdown_table
from scipy.special import logit

import bayescrowd as bc

sys.path.append(str(ROOT))
from tests.crowds import arena, graded

PAIRS, SEEDS, GOLD = ("first", "second"), 10, 400
# Systems, comparisons, labels on each, judges, and the order of the answers.
ARENAS = [
    (5, 1000, 3, 12, "uneven"),
    (5, 3000, 1, 12, "uneven"),
    (20, 4000, 3, 12, "uneven"),
    (20, 2000, 2, 12, "both"),
    (20, 10_000, 1, 100, "uneven"),
    (100, 10_000, 3, 50, "uneven"),
    (100, 30_000, 1, 50, "uneven"),
]
LARGE = (100, 100_000, 1, 12), (100, 100_000, 1, 300), (100, 100_000, 3, 50)
PAGE = f"""\
# Leaderboards

Made by `python benchmarks/leaderboards.py` on {{machine}} Every fit has its default settings. [The
guide to judges](../docs/judges.md) explains the methods.

## Simulated arenas

True strengths are standard normal. A quarter of the judges look at 15% of their items, and the
others at 60% to 95%. One who does not look picks the first answer four times in five. In an
`uneven` order the system with the lower number is first four times in five, and in `both` each
judge sees both orders. The same simulator was used to develop the method.

Each row is the mean of {SEEDS} arenas. The errors are root mean squares in log odds, for our fit
and for crowd-kit's `BradleyTerry` and `NoisyBradleyTerry`, and `ratio` is ours over the better
peer's. `floor` is our error when every comparison's true winner is given. The next three columns
say how often the 90% intervals hold, and `width` is that of the strengths'.

{{arenas}}

## Judges who favour one system

Every judge takes the second best system, which trails by 0.5, for the winner in 60% of the
comparisons that it does not win. There are 4,000 comparisons with three labels each, and each row
is the mean of {2 * SEEDS} arenas. `right_first` is how often the best system is ranked first, and
`gold_alone` is the same for a fit to nothing but the gold. `favoured` is how often the favoured
system's own interval holds.

{{favoured}}

## PandaLM

Five systems were compared in 999 pairs by the three annotators of the PandaLM study, and the pairs
were model-labelled by two judges (Apache-2.0). Each side is fitted alone, with `--paired prompt`.

{{pandalm}}

## Time

These are the seconds from a table in memory to the strengths, compilation included.

{{times}}

## Paired groups

Two systems answer the same 300 prompts, which differ much in difficulty, and three judges grade
each answer independently. The table is about the 90% interval on the difference, over {10 * SEEDS}
fits of `dawid-skene`.

{{paired}}

## Panels

These panels are model-labelled, and their credit is in [the exam](exam.md). Each fit has {
    GOLD // 2
} random gold items. `chosen` is the size of the smallest set of judges that it names. `claimed`
is that set's accuracy less that of the whole fit, by cross-validation on the gold, in points.

{{panels}}
"""


def by_peer(peer: type, rows: pd.DataFrame) -> pd.Series:
    table = rows.rename(columns={"first": "left", "second": "right"})
    table["label"] = table["left"].where(table["label"] == "first", table["right"])
    scores = peer(n_iter=100).fit_predict(table)
    strengths = np.log(scores) if peer is BradleyTerry else logit(scores)
    return strengths - strengths.mean()


def scored(fit: bc.Fit, true: pd.Series) -> dict[str, float]:
    table, ranks = fit.systems().set_index("system").loc[true.index], true.rank(ascending=False)
    return {
        "error": np.sqrt(((table["strength"] - true) ** 2).mean()),
        "strengths": true.between(table["low"], table["high"]).mean(),
        "ranks": ranks.between(table["rank_low"], table["rank_high"]).mean(),
        "width": (table["high"] - table["low"]).mean(),
        "right_first": table["rank"][true.idxmax()] == 1,
    }


def one_arena(design: tuple, seed: int) -> dict:
    warnings.simplefilter("ignore")
    systems, items, per_item, judges, orders = design
    rows, true, winners, bias = arena(
        systems, items, per_item=per_item, judges=judges, orders=orders, seed=seed
    )
    fit = bc.fit(rows, pairs=PAIRS)
    workers, own = fit.workers(), scored(fit, true)
    peers = {
        name: np.sqrt(((by_peer(peer, rows) - true) ** 2).mean())
        for name, peer in (("BT", BradleyTerry), ("noisy BT", NoisyBradleyTerry))
    }
    bias = pd.Series(bias[workers["worker"].astype(int)])
    held = bias.between(workers["position_bias_low"], workers["position_bias_high"]).mean()
    names = dict(zip(("systems", "pairs", "labels", "judges", "order"), design, strict=True))
    known = bc.fit(rows, method="em", pairs=PAIRS, gold=winners, random_gold=True)
    return (
        names
        | {"error": own["error"], "floor": scored(known, true)["error"]}
        | peers
        | own
        | {"biases": held}
    )


def one_favoured(systems: int, n_gold: int, seed: int) -> dict:
    warnings.simplefilter("ignore")
    rows, true, winners, _ = arena(systems, 4000, favour=0.6, seed=seed)
    gold, alone = winners.sample(n_gold, random_state=seed), np.nan
    fit = bc.fit(rows, pairs=PAIRS, **({"gold": gold, "random_gold": True} if n_gold else {}))
    if n_gold:
        known = bc.fit(rows[rows["item"].isin(gold.index)], method="em", pairs=PAIRS, gold=gold)
        alone = float(scored(known, true)["right_first"])
    second = true.nlargest(2).index[1]
    own = fit.systems().set_index("system").loc[second]
    more = {"gold_alone": alone, "favoured": own["low"] <= true[second] <= own["high"]}
    return {"systems": systems, "gold": n_gold} | scored(fit, true) | more


def one_time(design: tuple) -> dict:
    warnings.simplefilter("ignore")
    rows, seconds = arena(*design[:2], per_item=design[2], judges=design[3])[0], {}
    steps = {
        "noisy BT": lambda: by_peer(NoisyBradleyTerry, rows),
        "default": lambda: bc.fit(rows, pairs=PAIRS).systems(),
        "em": lambda: bc.fit(rows, method="em", pairs=PAIRS).systems(),
    }
    for name, step in steps.items():
        began = time.perf_counter()
        step()
        seconds[name] = time.perf_counter() - began
    names = dict(zip(("systems", "pairs", "labels", "judges"), design, strict=True))
    return names | seconds | {"default over peer": seconds["default"] / seconds["noisy BT"]}


def one_paired(paired: str | None, seed: int) -> dict:
    warnings.simplefilter("ignore")
    rows, difference = graded(300, seed)
    fit = bc.fit(rows, "dawid-skene", item="prompt,system", groups="system", paired=paired)
    row = fit.contrasts().query("`class` == 'pass'").squeeze()
    held = row["low"] <= difference <= row["high"]
    return {"paired": str(paired is not None), "held": held, "width": row["high"] - row["low"]}


def pandalm() -> pd.DataFrame:
    folder, sides = SHARED / "data/pairs/pandalm", {}
    rows = pd.read_csv(folder / "label.csv").merge(pd.read_csv(folder / "kinds.csv"))
    for kind, own in rows.groupby("kind"):
        table = bc.fit(own.drop(columns="kind"), pairs=PAIRS, paired="prompt").systems()
        figures = table[["rank", "strength", "low", "high"]].itertuples(index=False)
        texts = ["{}: {:+.2f} ({:+.2f} to {:+.2f})".format(*row) for row in figures]
        sides[f"rank and strength by {kind}"] = pd.Series(texts, table["system"])
    return pd.DataFrame(sides).sort_values("rank and strength by person").reset_index()


def panel(name: str) -> dict:
    folder = SHARED / "data" / name
    truth = pd.read_csv(folder / "truth.csv", dtype=str).set_index("item")["truth"]
    gold = truth.sample(GOLD // 2, random_state=0)
    fit = bc.fit(folder / "label.csv", gold=gold, random_gold=True)
    found, rest = bc.check(fit).summary()["panel"], truth.drop(gold.index)
    best, rows = found["smallest_set"], fit.labels.to_frame()
    own = bc.fit(rows[rows["worker"].isin(best["workers"])], gold=gold, random_gold=True)
    right = [
        each.items().set_index("item")["label"].reindex(rest.index) == rest for each in (own, fit)
    ]
    return {
        "set": folder.name,
        "judges": fit.labels.n_workers,
        "worth": found["independent_workers"],
        "chosen": len(best["workers"]),
        "claimed": 100 * (best["accuracy"] - best["accuracy_of_all"]),
        "on the other items": 100 * (right[0].mean() - right[1].mean()),
    }


def means(rows: list[dict], keys: int) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    return table.groupby(list(table)[:keys], sort=False).mean().reset_index()


def main() -> None:
    warnings.simplefilter("ignore")
    spawn, seeds = multiprocessing.get_context("spawn"), range(SEEDS)
    with spawn.Pool(2) as pool:
        arenas = pool.starmap(one_arena, [(each, seed) for each in ARENAS for seed in seeds], 1)
        jobs = [(s, n, seed) for s in (5, 20) for n in (0, GOLD) for seed in range(2 * SEEDS)]
        favoured = pool.starmap(one_favoured, jobs, 1)
        jobs = [(way, seed) for way in (None, "prompt") for seed in range(10 * SEEDS)]
        paired = pool.starmap(one_paired, jobs)
    with spawn.Pool(1, maxtasksperchild=1) as pool:
        times = pool.map(one_time, LARGE, 1)
    arenas = means(arenas, 5).drop(columns="right_first")
    arenas.insert(9, "ratio", arenas["error"] / arenas[["BT", "noisy BT"]].min(axis=1))
    arenas["width"] = arenas.pop("width")
    panels = (
        "judges/civilcomments",
        "judges/llmjudge",
        "model_panels/css_emotion",
        "model_panels/css_stance",
        "model_panels/css_discourse",
    )
    tables = {
        "arenas": arenas,
        "favoured": means(favoured, 2),
        "pandalm": pandalm(),
        "times": pd.DataFrame(times),
        "paired": means(paired, 1),
        "panels": pd.DataFrame(map(panel, panels)),
    }
    texts = {name: markdown_table(table.round(3)) for name, table in tables.items()}
    (RESULTS / "leaderboards.md").write_text(PAGE.format(machine=machine("crowd-kit"), **texts))


if __name__ == "__main__":
    main()
