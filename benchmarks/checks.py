"""How often the checks are right: on real crowds, on simulated ones, and against gold.

    python benchmarks/checks.py [--parts real null copying gold cost] [--shared ../shared]

Each row is written to results/checks.json as it arrives, so the parts can run apart.
"""

import argparse
import json
import time
import tracemalloc
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from harness import machine

import bayescrowd as bc
from bayescrowd.checks.calibration import calibrate
from bayescrowd.checks.check import Check, predictive_checks
from bayescrowd.checks.patterns import compare_patterns, why_no_patterns
from bayescrowd.checks.registry import SLOW_CHECKS, checked
from bayescrowd.checks.symptoms import Figures
from bayescrowd.findings import Topic

DESIGNS = (
    {"items": 300, "workers": 20, "classes": 3, "per_item": 5},
    {"items": 1000, "workers": 5, "classes": 2, "per_item": 5},
    {"items": 600, "workers": 200, "classes": 4, "per_item": 3, "activity": 1.0},
)
# The concentration on the right answer, and on all the wrong ones together.
CROWDS = {"usual": (4.5, 1.5), "expert": (30, 1.5), "weak": (3, 2), "varied": (1.5, 0.3)}
SHORT = bc.Gibbs(chains=2, warmup=200, draws=200)
POINT = bc.EM(restarts=1)
N_GOLD = 100

Rows = Iterator[tuple[str, dict]]


def verdict(fit: bc.Fit) -> Check:
    """`check` without LOO and sensitivity, which are slow and cannot move its verdict."""
    patterns = None if why_no_patterns(fit.labels) else compare_patterns(fit, 0.9)
    figures = Figures(fit, 0.9, *predictive_checks(fit), patterns, None, None, None)
    found = [*fit.findings, *(each for test in SLOW_CHECKS for each in test(figures))]
    return Check(fit, 0.9, {}, None, figures, found)


def real(shared: Path) -> Rows:
    files = {path.parent.name: path for path in sorted(shared.glob("data/crowd/*/label.csv"))}
    files |= {name: shared / f"data/raters/{name}.csv" for name in ("caries", "anesthesia")}
    for name, path in files.items():
        fit = bc.fit(path, "dawid-skene", method=POINT)
        summary = verdict(fit).summary()
        yield (
            name,
            {
                "misfit": summary["misfit"],
                "warns": any(each.is_misfit for each in fit.findings),
                "z": round(summary["shared_errors"]["z"], 1),
                "copying_pairs": len(summary["pairs"]["copying"]),
            },
        )


def null(_: Path) -> Rows:
    """Crowds from Dawid-Skene under four priors, all fitted with the default one."""
    for name, (right, wrong) in CROWDS.items():
        count = {"crowds": 0, "misfit": 0, "warns": 0, "unidentified": 0}
        for design, seed in product(DESIGNS, range(8)):
            off = wrong / (design["classes"] - 1)
            model = bc.DawidSkene(prior_diagonal=right, prior_off_diagonal=off)
            labels = bc.simulate(**design, model=model, seed=seed).labels
            fit = bc.fit(labels, "dawid-skene", method=SHORT if seed % 4 == 0 else POINT, seed=seed)
            count["crowds"] += 1
            count["misfit"] += verdict(fit).misfit
            count["warns"] += any(each.is_misfit for each in fit.findings)
            count["unidentified"] += any(each.topic is Topic.UNIDENTIFIED for each in fit.findings)
        yield name, count


def copying(_: Path) -> Rows:
    """Worker 1 copies worker 0 on a share of the items that they have in common."""
    for design, share in product(DESIGNS[:2], (1.0, 0.7)):
        count = {"crowds": 0, "pair_named": 0, "called_copying": 0, "others_called_copying": 0}
        for seed in range(10):
            labels = with_copier(bc.simulate(**design, seed=seed).labels, share, seed)
            pairs = verdict(bc.fit(labels, "dawid-skene", method=POINT)).pairs()
            planted = (pairs["worker_a"] == "0") & (pairs["worker_b"] == "1")
            count["crowds"] += 1
            count["pair_named"] += bool((planted & (pairs["copying"] | pairs["excessive"])).any())
            count["called_copying"] += bool((planted & pairs["copying"]).any())
            count["others_called_copying"] += bool((~planted & pairs["copying"]).any())
        yield f"{design['workers']} workers, {share:.0%} copied", count


def with_copier(labels: bc.Labels, share: float, seed: int) -> bc.Labels:
    original = np.full(labels.n_items, -1, np.int32)
    original[labels.item[labels.worker == 0]] = labels.label[labels.worker == 0]
    copies = (labels.worker == 1) & (original[labels.item] >= 0)
    copies &= np.random.default_rng(seed).random(labels.n_labels) < share
    return replace(labels, label=np.where(copies, original[labels.item], labels.label))


def gold(shared: Path) -> Rows:
    """Implied against real errors among the other items, over random choices of the gold."""
    for name, model, method, draws in (
        ("dog", "dawid-skene", POINT, 60),
        ("dog", "dawid-skene", bc.Gibbs(), 10),
        ("rte", "dawid-skene", POINT, 30),
    ):
        folder = shared / "data/crowd" / name
        labels = bc.read_labels(folder / "label.csv", gold=folder / "truth.csv")
        runs = []
        for seed in range(draws):
            told = np.random.default_rng(seed).permutation(labels.n_items) < N_GOLD
            partial = replace(labels, gold=np.where(told, labels.gold, np.int32(-1)))
            fit = bc.fit(partial, model, method)
            wrong = fit.estimate.item_probabilities.argmax(1) != labels.gold
            calibration = calibrate(fit)
            summary, errors = calibration.summary(), wrong.sum()
            left = (
                calibration.corrected.reported.item_probabilities.argmax(1) != labels.gold
            ).sum()
            runs.append(
                (
                    summary["model_expected_errors"] / errors,
                    summary["expected_errors"] / left,
                    summary["gold_errors"] / N_GOLD * summary["n_other_items"] / errors,
                    summary["expected_errors_low"] <= left <= summary["expected_errors_high"],
                )
            )
        alone, mended, counted, covered = np.array(runs).T
        yield (
            f"{name}, {model} by {method.name}",
            {
                "draws": draws,
                "model_median_ratio": round(np.median(alone), 2),
                "median_ratio": round(np.median(mended), 2),
                "ratio_range": [round(mended.min(), 2), round(mended.max(), 2)],
                "within_30_percent": int((abs(mended - 1) <= 0.3).sum()),
                "counting_within_30_percent": int((abs(counted - 1) <= 0.3).sum()),
                "interval_holds": int(covered.sum()),
            },
        )


def cost(shared: Path) -> Rows:
    """CPU time and peak memory of the checks that follow every fit."""
    cases = {
        "rte": lambda: bc.read_labels(shared / "data/crowd/rte/label.csv"),
        "10,000,000 labels": lambda: bc.simulate(items=2_000_000, workers=10_000, classes=4).labels,
        "200 classes": lambda: bc.simulate(items=20_000, workers=100, classes=200).labels,
    }
    for name, make in cases.items():
        fit = bc.fit(make(), "dawid-skene", method=bc.EM(restarts=1, max_iter=10, tol=0))
        began = time.process_time()
        warns = bool(checked(replace(fit)).checked)  # A copy, since each fit's are remembered.
        seconds = time.process_time() - began
        tracemalloc.start()
        checked(replace(fit))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield name, {"seconds": round(seconds, 2), "peak_mb": round(peak / 1e6), "warns": warns}


PARTS = {part.__name__: part for part in (real, null, copying, gold, cost)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--out", type=Path, default=Path("results/checks.json"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", bc.BayescrowdWarning)
    for name in arguments.parts:
        for key, row in PARTS[name](arguments.shared):
            saved = json.loads(arguments.out.read_text()) if arguments.out.exists() else {}
            saved.setdefault(name, {})[key] = row
            saved["machine"] = machine("numpy")
            arguments.out.parent.mkdir(exist_ok=True)
            arguments.out.write_text(json.dumps(saved, indent=2) + "\n")
            print(name, key, json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
