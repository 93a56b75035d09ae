"""Intervals from 200 random gold items, beside PPI++ and the gold alone.

It is a part of `what_else_is_known.py`. The truth of a public set is that of all its items.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from harness import SHARED

import bayescrowd as bc
from bayescrowd.data.labels import NO_GOLD, Labels, Partition, from_codes
from bayescrowd.results.tables import interval

GOLD, PROB, SAMPLES, FEWEST_LABELS = 200, 0.9, 100, 20
# Each set's folder, and its lowest positive label.
SETS = {
    "civilcomments": ("judges", 1),
    "llmjudge": ("judges", 2),
    "product": ("crowd", 1),
    "sp": ("crowd", 1),
    "zencrowd_us": ("crowd", 1),
}
PASS_RATES = np.array([0.67, 0.6])
# As [system, class]: the judges' chance of a right answer. They see a difference of -0.02.
RIGHT = np.array([[0.88, 0.82], [0.76, 0.88]])


def measure(samples: int = SAMPLES) -> list[dict]:
    rows = [public_set(name, samples) for name in SETS]
    return [*rows, summary("biased judges, difference", map(biased_judges, range(2 * samples)))]


def public_set(name: str, samples: int) -> dict:
    from ppi_py import classical_mean_ci, ppi_mean_ci

    labels, truth = read(name)
    votes = labels.votes()[:, 1] / labels.per_item()
    accuracy = np.bincount(labels.worker, labels.label == truth[labels.item]) / labels.per_worker()
    # No equal-tailed interval holds an accuracy of exactly 1.
    judged = (labels.per_worker() >= FEWEST_LABELS) & (accuracy < 1)

    def trial(seed: int) -> dict:
        graded, known = with_gold(labels, truth, np.random.default_rng([seed, 1]))
        draws, gold = corrected(graded, seed), truth[known].astype(float)
        ppi = ppi_mean_ci(gold, votes[known], votes[~known], alpha=1 - PROB)
        return (
            scored("", interval(draws["class_prior"][..., 1], PROB), truth.mean())
            | scored("PPI++ ", ppi, truth.mean())
            | scored("gold alone ", classical_mean_ci(gold, alpha=1 - PROB), truth.mean())
            | scored("worker ", interval(draws["accuracy"][..., judged], PROB), accuracy[judged])
        )

    return summary(name, map(trial, range(samples)))


def biased_judges(seed: int, items: int = 2000, judges: int = 3) -> dict:
    """The peers' two intervals, one for each system, are combined as independent."""
    from ppi_py import classical_mean_ci, ppi_mean_ci

    rng = np.random.default_rng([seed, 1])
    system = np.arange(items, dtype=np.int32) % 2
    truth = (rng.random(items) < PASS_RATES[system]).astype(int)
    shared, own = rng.random((items, 1)), rng.random((items, judges))
    luck = np.where(rng.random(own.shape) < 0.6, shared, own)
    answers = np.where(luck < RIGHT[system, truth, None], truth[:, None], 1 - truth[:, None])
    labels = from_codes(*np.indices(own.shape).reshape(2, -1), answers.ravel(), (*own.shape, 2))
    labels = replace(labels, groups=Partition(system, pd.Index(["a", "b"])))
    graded, known = with_gold(labels, truth, rng)
    shares, votes = corrected(graded, seed)["group_shares"][..., 1], answers.mean(1)

    ppi, alone = [], []
    for members in (system == 0, system == 1):
        gold, seen = truth[members & known].astype(float), votes[members & known]
        ppi.append(ppi_mean_ci(gold, seen, votes[members & ~known], alpha=1 - PROB))
        alone.append(classical_mean_ci(gold, alpha=1 - PROB))
    true = PASS_RATES[0] - PASS_RATES[1]
    return (
        scored("", interval(shares[..., 0] - shares[..., 1], PROB), true)
        | scored("PPI++ ", difference(*ppi), true)
        | scored("gold alone ", difference(*alone), true)
    )


def corrected(labels: Labels, seed: int) -> dict[str, np.ndarray]:
    """The default model's draws. Its first layer is fitted by EM, to afford many samples."""
    return bc.fit(labels, method=bc.EM(restarts=1), seed=seed).reported.draws


def read(name: str) -> tuple[Labels, np.ndarray]:
    folder, positive = SETS[name]
    frame = pd.read_csv(SHARED / "data" / folder / name / "label.csv")
    truth = pd.read_csv(SHARED / "data" / folder / name / "truth.csv", index_col="item")["truth"]
    item, (worker, workers) = truth.index.get_indexer(frame["item"]), pd.factorize(frame["worker"])
    label = (frame["label"] >= positive).to_numpy(int)
    labels = from_codes(item, worker, label, (len(truth), len(workers), 2))
    return labels, (truth >= positive).to_numpy(int)


def with_gold(labels: Labels, truth: np.ndarray, rng: np.random.Generator) -> tuple:
    known = rng.permutation(len(truth)) < GOLD
    return replace(
        labels, gold=np.where(known, truth, NO_GOLD).astype(np.int32), random_gold=True
    ), known


def difference(first: tuple, second: tuple) -> tuple[float, float]:
    centre = np.mean(first) - np.mean(second)
    half = np.hypot(np.ptp(first), np.ptp(second)) / 2
    return centre - half, centre + half


def scored(prefix: str, bounds: tuple, true: np.ndarray | float) -> dict:
    low, high = bounds
    held = (low <= true) & (true <= high)
    return {f"{prefix}coverage": np.mean(held), f"{prefix}width": np.mean(high - low)}


def summary(name: str, trials) -> dict:
    table = pd.DataFrame(trials)
    return {"set": name, "samples": len(table)} | table.mean().to_dict()
