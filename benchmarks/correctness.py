"""Published figures, interval coverage and simulation-based calibration.

Usage: python benchmarks/correctness.py. Writes results/correctness.md and its figures.
"""

import json
import warnings
from itertools import product

import numpy as np
import pandas as pd
from harness import CREDIT, CROWDS, RATERS, RESULTS, machine, markdown_table
from matplotlib.figure import Figure
from scipy.stats import binom, chisquare

import bayescrowd as bc

QUANTITIES = {"class_prior": (0,), "accuracy": (0,), "confusion": (0, 0, 1)}
SBC_CROWDS, SBC_DRAWS, BINS = 1000, 99, 10
SBC_SHAPE = {"items": 60, "workers": 5, "classes": 3, "per_item": 4}
# Workers, items, labels on an item, and crowds to simulate.
COVERAGE_SHAPES = [(3, 300, 3, 200), (10, 300, 4, 80), (300, 1500, 4, 8)]
FIRST_SEED = 100  # The seeds below it were in view when the learned prior was designed.
PAGE = """# Correctness

Made by `python benchmarks/correctness.py` on {machine}

## The anaesthesia ratings

The first row is Dawid and Skene's maximum-likelihood fit. The others use rater's prior, and the
last two compare class shares and confusion entries with a long run of Stan.

{anaesthesia}

## Coverage of 90% worker intervals

Independent workers are simulated, and fitted by Gibbs under the default model, auto. So few labels
cannot rule out shared errors, which makes the intervals wider than these crowds need.
"Dirichlet" workers come from `bc.simulate`, which draws each confusion row by itself. "One skill"
workers have one accuracy for all classes, uniform between 0.65 and 0.95, on equally common classes.
The figures are the share of intervals that hold the true accuracy, or the true confusion entry.

{coverage}

## Simulation-based calibration

{sbc_crowds} crowds are drawn from the prior that the fit uses. The rank of the true value among
{draws} thinned draws is uniform if the sampler is right. The band holds 99% of uniform bins.

![Histograms of ranks](sbc.png)

{sbc}

## EM against MCMC on dog

![MAP against posterior](dog_compare.png)

{verdict}

{credit}
"""


def anaesthesia():
    reference = json.loads((RATERS / "anesthesia_reference.json").read_text())
    flat = bc.DawidSkene(prior_diagonal=1, prior_off_diagonal=1)
    rater = bc.DawidSkene(prior_class=3, prior_diagonal=4.8, prior_off_diagonal=3.2 / 3)
    likelihood = bc.fit(RATERS / "anesthesia_1979.csv", flat, bc.EM(restarts=1)).trace().iloc[-1]
    mode = bc.fit(RATERS / "anesthesia.csv", rater, "em").trace().iloc[-1]
    rows = [
        ("log likelihood, 1979 data", f"{likelihood:.4f}", "-192.8909"),
        ("best log posterior", f"{mode:.4f}", reference["map"]["log_posterior_without_constants"]),
    ]
    stan = [np.ravel(reference["posterior"][name]["mean"]) for name in ("class_prior", "confusion")]
    for method in ("gibbs", "nuts"):
        fit = bc.fit(RATERS / "anesthesia.csv", rater, method)
        gaps = np.r_[fit.classes()["estimate"], fit.confusion()["estimate"]] - np.concatenate(stan)
        rows.append((f"{method}: largest gap from Stan's means", f"{np.abs(gaps).max():.4f}", "0"))
    return pd.DataFrame(rows, columns=["figure", "bayescrowd", "reference"]).astype(str)


def dirichlet_workers(workers, items, classes, per_item, seed):
    crowd = bc.simulate(items=items, workers=workers, classes=classes, per_item=per_item, seed=seed)
    return crowd.labels, crowd.parameters["accuracy"], crowd.parameters["confusion"]


def one_skill_workers(workers, items, classes, per_item, seed):
    rng = np.random.default_rng(seed)
    skill, item = rng.uniform(0.65, 0.95, workers), np.arange(items).repeat(per_item)
    worker = rng.random((items, workers)).argsort(1)[:, :per_item].ravel()
    slip = (rng.random(len(item)) > skill[worker]) * rng.integers(1, classes, len(item))
    label = (rng.integers(classes, size=items)[item] + slip) % classes
    right = skill[:, None, None]
    confusion = np.where(np.eye(classes), right, (1 - right) / (classes - 1))
    return pd.DataFrame({"item": item, "worker": worker, "label": label}), skill, confusion


def coverage():
    rows, makers = [], {"Dirichlet": dirichlet_workers, "one skill": one_skill_workers}
    for name, classes, shape in product(makers, (2, 3, 8), COVERAGE_SHAPES):
        (workers, items, per_item, crowds), figures = shape, []
        for seed in range(FIRST_SEED, FIRST_SEED + crowds):
            labels, accuracy, confusion = makers[name](workers, items, classes, per_item, seed)
            fit = bc.fit(
                labels, method=bc.Gibbs(chains=1, warmup=100, draws=500, thin=2), seed=seed
            )
            low, high = fit.workers()[["accuracy_low", "accuracy_high"]].T.to_numpy()
            entries = fit.confusion()
            held = pd.Series(confusion.ravel()).between(entries["low"], entries["high"])
            figures.append(
                [((low <= accuracy) & (accuracy <= high)).mean(), (high - low).mean(), held.mean()]
            )
        means = zip(("accuracy held", "width", "entries held"), np.mean(figures, 0), strict=True)
        sizes = {
            "classes": classes,
            "workers": workers,
            "labels": items * per_item,
            "crowds": crowds,
        }
        rows.append({"kind": name} | sizes | dict(means))
        print(rows[-1], flush=True)
    return pd.DataFrame(rows)


def calibration():
    model = bc.DawidSkene(prior_class=5, prior_diagonal=8, prior_off_diagonal=1)
    methods = {
        "gibbs": (bc.Gibbs(chains=1, warmup=200, draws=SBC_DRAWS, thin=10), 1),
        "nuts": (bc.NUTS(chains=1, warmup=150, draws=2 * SBC_DRAWS), 2),
    }
    figure, rows = Figure(figsize=(9, 4.5), layout="constrained"), []
    for axes, (name, (method, thin)) in zip(
        figure.subplots(2, 3, sharey=True), methods.items(), strict=True
    ):
        ranks = {quantity: [] for quantity in QUANTITIES}
        for seed in range(SBC_CROWDS):
            crowd = bc.simulate(**SBC_SHAPE, model=model, seed=seed)
            draws = bc.fit(crowd.labels, model, method, seed=seed).estimate.draws
            for quantity, index in QUANTITIES.items():
                below = draws[quantity][0, ::thin] < crowd.parameters[quantity]
                ranks[quantity].append(below.sum(0)[index])
        for panel, (quantity, index) in zip(axes, QUANTITIES.items(), strict=True):
            counts = np.bincount(
                np.array(ranks[quantity]) * BINS // (SBC_DRAWS + 1), minlength=BINS
            )
            panel.axhspan(*binom.interval(0.99, SBC_CROWDS, 1 / BINS), color="0.9")
            panel.bar(np.arange(BINS) * 10 + 5, counts, width=9)
            panel.set(title=f"{name}: {quantity}{list(index)}", xlabel="rank")
            rows.append(
                (
                    name,
                    f"{quantity}{list(index)}",
                    " ".join(map(str, counts)),
                    chisquare(counts).pvalue,
                )
            )
    figure.savefig(RESULTS / "sbc.png", dpi=100)
    return pd.DataFrame(
        rows, columns=["sampler", "quantity", "ranks in ten bins", "p, chi-squared"]
    )


def dog():
    labels = bc.read_labels(CROWDS / "dog" / "label.csv")
    comparison = bc.compare(
        bc.fit(labels, "dawid-skene", method="em"), bc.fit(labels, "dawid-skene")
    )
    bc.plots.comparison(comparison).savefig(RESULTS / "dog_compare.png", dpi=100)
    return " ".join(comparison.summary()["verdict"])


if __name__ == "__main__":
    warnings.simplefilter("ignore", bc.BayescrowdWarning)
    (RESULTS / "correctness.md").write_text(
        PAGE.format(
            machine=machine("numpyro"),
            anaesthesia=markdown_table(anaesthesia()),
            coverage=markdown_table(coverage()),
            sbc_crowds=SBC_CROWDS,
            draws=SBC_DRAWS,
            sbc=markdown_table(calibration(), 2),
            verdict=dog(),
            credit=CREDIT,
        )
    )
