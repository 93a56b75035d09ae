"""Published figures, interval coverage and simulation-based calibration.

Usage: python benchmarks/correctness.py. Writes results/correctness.md and its figures.
"""

import json
import warnings

import numpy as np
import pandas as pd
from harness import CREDIT, CROWDS, RATERS, RESULTS, machine, markdown_table
from matplotlib.figure import Figure
from scipy.stats import binom, chisquare

import bayescrowd as bc

QUANTITIES = {"class_prior": (0,), "accuracy": (0,), "confusion": (0, 0, 1)}
SBC_CROWDS, SBC_DRAWS, BINS = 1000, 99, 10
SBC_SHAPE = {"items": 60, "workers": 5, "classes": 3, "per_item": 4}
COVERAGE_CROWDS = 200
COVERAGE_SHAPES = [(300, 20, 3, 5), (300, 30, 2, 3), (300, 30, 5, 4)]
PAGE = """# Correctness

Made by `python benchmarks/correctness.py` on {machine}

## The anaesthesia ratings

The first row is Dawid and Skene's maximum-likelihood fit. The others use rater's prior, and the
last two compare class shares and confusion entries with a long run of Stan.

{anaesthesia}

## Coverage of 90% worker intervals

{crowds} simulated crowds for each row, fitted by Gibbs under the default prior, which is not the
prior that they were drawn from.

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


def coverage():
    rows = []
    for shape in COVERAGE_SHAPES:
        sizes, held, widths = dict(zip(SBC_SHAPE, shape, strict=True)), [], []
        for seed in range(100, 100 + COVERAGE_CROWDS):  # Seeds below 100 chose the default prior.
            crowd = bc.simulate(**sizes, seed=seed)
            workers = bc.fit(crowd.labels, method=bc.Gibbs(chains=1, thin=2), seed=seed).workers()
            low, high = workers["accuracy_low"], workers["accuracy_high"]
            held.extend((low <= crowd.accuracy.to_numpy()) & (crowd.accuracy.to_numpy() <= high))
            widths.extend(high - low)
        rows.append(
            sizes | {"intervals": len(held), "coverage": np.mean(held), "width": np.mean(widths)}
        )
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
    comparison = bc.compare(bc.fit(labels, method="em"), bc.fit(labels))
    bc.plots.comparison(comparison).savefig(RESULTS / "dog_compare.png", dpi=100)
    return " ".join(comparison.summary()["verdict"])


if __name__ == "__main__":
    warnings.simplefilter("ignore", bc.BayescrowdWarning)
    (RESULTS / "correctness.md").write_text(
        PAGE.format(
            machine=machine("numpyro"),
            anaesthesia=markdown_table(anaesthesia()),
            crowds=COVERAGE_CROWDS,
            coverage=markdown_table(coverage()),
            sbc_crowds=SBC_CROWDS,
            draws=SBC_DRAWS,
            sbc=markdown_table(calibration(), 2),
            verdict=dog(),
            credit=CREDIT,
        )
    )
