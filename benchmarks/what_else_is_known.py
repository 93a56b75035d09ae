"""Groups, random gold, kinds of worker, classifiers and change, beside cleanlab and ppi-python.

python benchmarks/what_else_is_known.py
"""

import warnings
from collections.abc import Iterator

import change
import kinds
import numpy as np
import pandas as pd
import random_gold
from hard_crowds import script
from harness import CREDIT, RATERS, RESULTS, SHARED, machine, markdown_table

import bayescrowd as bc

PUBLISHED = [0.0268, 0.7168, 0.9661, 0.9688, 0.9933, 0.9841]
OWN_CREDIT = (
    "`civilcomments` is model-labelled, from Zhao and others' CARE, with gold from Civil Comments' "
    "raters. `llmjudge` is model-labelled, from Rahmani and others (2025), with gold from TREC's "
    "assessors. `cifar10s` was labelled by the workers of Collins, Bhatt and Weller, and has "
    "cleanlab's probabilities. `leaves` is from the CEKA collection. "
    "`digits` has simulated workers."
)
FITS = {"default": {}, "dawid-skene": {"model": "dawid-skene"}, "EM": {"method": "em"}}


def hui_walter() -> pd.DataFrame:
    flat = bc.DawidSkene(prior_diagonal=1, prior_off_diagonal=1)
    fit = bc.fit(RATERS / "hui_walter.csv", flat, "em", groups="population")
    shares, workers = fit.groups().query("`class` == '1'")["estimate"], fit.workers()
    names = [f"{name} {n}" for name in ("prevalence", "sensitivity", "specificity") for n in "12"]
    found = [*shares, *workers["sensitivity"], *workers["specificity"]]
    return pd.DataFrame({"quantity": names, "published": PUBLISHED, "ours": np.round(found, 4)})


def judges(seeds: int = 10) -> Iterator[dict]:
    for told in (False, True):
        tables = []
        for seed in range(seeds):
            crowd = script()["judges"](np.random.default_rng(seed))
            fit = bc.fit(crowd.labels, "auto", worker_kinds=crowd.kinds if told else None)
            true = crowd.right @ np.bincount(crowd.truth) / len(crowd.truth)
            tables.append(fit.workers().assign(true=true, kind=list(crowd.kinds.values())))
        table = pd.concat(tables).eval("held = accuracy_low <= true <= accuracy_high")
        for kind, rows in table.groupby("kind"):
            figures = rows[["true", "accuracy", "held"]].mean().to_dict()
            yield {"kinds given": "yes" if told else "no", "workers": kind} | figures


def classifiers() -> pd.DataFrame:
    from cleanlab.multiannotator import get_label_quality_multiannotator

    rows = {}
    for folder in sorted(path for path in (SHARED / "data/classifier").iterdir() if path.is_dir()):
        labels, given = (pd.read_csv(folder / f"{name}.csv") for name in ("label", "probabilities"))
        wide = labels.pivot_table("label", "item", "worker", aggfunc="first")
        truth = pd.read_csv(folder / "truth.csv", index_col="item")["truth"][wide.index].to_numpy()
        p = given.set_index("item").loc[wide.index].to_numpy()
        peer = get_label_quality_multiannotator(wide, p, verbose=False)["label_quality"]
        chosen = {"classifier alone": p.argmax(1), "CROWDLAB": peer["consensus_label"]}
        for name, options in FITS.items():
            chosen[name] = bc.fit(labels, probabilities=given, **options).items()["label"]
        rows[folder.name] = {k: np.mean(np.array(v, int) == truth) for k, v in chosen.items()}
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    return table.reset_index(names="set")


def main() -> None:
    warnings.simplefilter("ignore")
    parts = [
        "# Using what else is known",
        "Made by `python benchmarks/what_else_is_known.py` on "
        f"{machine('cleanlab', 'ppi-python')} The guides to [judges](../docs/judges.md) and to "
        "[a labelling project](../docs/labelling-project.md) explain the methods. "
        '"Held" and "coverage" are the share of 90% intervals that hold the truth.',
        "## Groups",
        "Maximum-likelihood figures for the two tuberculosis tests of Hui and Walter (1980), in "
        "their two populations.",
        markdown_table(hui_walter(), 4),
        "## Random gold",
        "Each sample has 200 random gold items, and the interval is for the share of the positive "
        "class. PPI++ has the share of positive votes as its predictor. The last two columns are "
        "for the accuracy of workers with 20 labels or more. In the last row, two simulated "
        "systems differ by +0.07 and their judges see −0.02. The gap's prior was fitted to "
        "crowds that include these five. Its first layer is fitted by EM here.",
        markdown_table(pd.DataFrame(random_gold.measure(100))),
        "## Kinds of worker",
        "Four language models that share errors label 2,000 items, and three people each label a "
        "tenth. The crowd is `judges` in `../shared/hard_crowds.py`, fitted by auto on ten seeds.",
        markdown_table(pd.DataFrame(judges())),
        "Other simulated crowds, on three seeds each.",
        markdown_table(pd.DataFrame(kinds.measure())),
        "## A classifier's probabilities",
        "Accuracy on three sets with mostly one label on an item.",
        markdown_table(classifiers()),
        "## Workers who change",
        "Shares of workers, under Dawid-Skene by EM and a bar of 0.7. Unless a row says otherwise, "
        "20 simulated workers give 100 labels each, after 400 in their history. The real crowds "
        "are split into two batches, in which nobody has changed.",
        markdown_table(pd.DataFrame(change.measure())),
        f"{CREDIT} {OWN_CREDIT}",
    ]
    (RESULTS / "what_else_is_known.md").write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
