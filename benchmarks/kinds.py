"""Auto on simulated crowds with kinds of worker. It is a part of `what_else_is_known.py`.

The crowds come from a probit model with one effect for each item and kind, which auto does not fit.
"""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

import bayescrowd as bc
from bayescrowd.arrays import log_loss
from bayescrowd.data.labels import NO_GOLD, Partition, from_codes


class Kind(NamedTuple):
    workers: int
    accuracy: tuple[float, float]  # the range, from which each worker's is drawn for each class
    loading: float = 0.0
    seen: float = 1.0  # the share of the items that it labels, the first ones
    per_item: int | None = None  # or else all its workers
    fooled: float = 0.0  # the share of the items that look like the next class to all of them


class Design(NamedTuple):
    kinds: list[Kind]  # The last is the one of interest, called the people.
    shares: tuple[float, ...] = (0.35, 0.65)
    items: int = 2000
    gold: int = 0


MODELS, PEOPLE = Kind(4, (0.72, 0.92), 1.8), Kind(3, (0.93, 0.93), seen=0.1)
DESIGNS = {
    "models and people": Design([MODELS, PEOPLE]),
    "with 100 gold items": Design([MODELS, PEOPLE], gold=100),
    "four classes": Design([MODELS, PEOPLE], (0.4, 0.3, 0.2, 0.1)),
    "three kinds": Design([MODELS, Kind(3, (0.75, 0.85), 1.0), PEOPLE]),
    "one person": Design([MODELS._replace(workers=5), Kind(1, (0.93, 0.93), seen=0.2)]),
    "the people share errors too": Design([MODELS, Kind(3, (0.85, 0.85), 1.0, 0.2)]),
    "models fooled all alike": Design(
        [MODELS._replace(accuracy=(0.9, 0.96), loading=0, fooled=0.15), PEOPLE]
    ),
    "a crowd of 300": Design([MODELS, Kind(300, (0.7, 0.95), seen=0.4, per_item=3)]),
    "independent, arbitrary kinds": Design(
        [Kind(12, (0.6, 0.9), per_item=2)] * 2, (0.5, 0.3, 0.2), 600
    ),
}
ALSO_WITHOUT = "models and people", "independent, arbitrary kinds"


def simulate(design: Design, rng: np.random.Generator):
    """The labels with their kinds, the true classes, and each worker's accuracy."""
    size, columns, accuracy = len(design.shares), [], []
    truth = rng.choice(size, design.items, p=design.shares)
    for kind in design.kinds:
        right = rng.uniform(*kind.accuracy, (kind.workers, size))
        seen, per_item = int(kind.seen * design.items), kind.per_item or kind.workers
        worker = np.argsort(rng.random((seen, kind.workers)), axis=1)[:, :per_item].ravel()
        item = np.repeat(np.arange(seen), per_item)
        noise = kind.loading * rng.normal(size=seen)[item] + rng.normal(size=len(item))
        is_wrong = noise / np.hypot(1, kind.loading) > ndtri(right[worker, truth[item]])
        # Workers who share their errors mostly give the same wrong answer too.
        follows = rng.random(len(item)) < kind.loading**2 / (1 + kind.loading**2)
        step = np.where(
            follows, rng.integers(1, size, seen)[item], rng.integers(1, size, len(item))
        )
        seems = truth + (np.arange(design.items) % 100 < 100 * kind.fooled)
        columns.append([item, worker + len(accuracy), (seems[item] + is_wrong * step) % size])
        own = right @ np.bincount(truth) / design.items
        accuracy += list((1 - kind.fooled) * own + kind.fooled * (1 - own) / (size - 1))
    labels = from_codes(*np.hstack(columns), (design.items, len(accuracy), size))
    codes = np.repeat(range(len(design.kinds)), [kind.workers for kind in design.kinds])
    kinds = Partition(codes.astype(np.int32), pd.RangeIndex(len(design.kinds)).astype("str"))
    gold = np.where(np.arange(design.items) >= design.items - design.gold, truth, NO_GOLD)
    return replace(labels, kinds=kinds, gold=gold.astype(np.int32)), truth, np.array(accuracy)


def score(design: Design, seed: int, told: bool) -> dict:
    labels, truth, accuracy = simulate(design, np.random.default_rng(seed))
    people = labels.kinds.codes == len(design.kinds) - 1
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bc.BayescrowdWarning)
        fit = bc.fit(labels if told else replace(labels, kinds=None), "auto", seed=seed)
    workers, p = fit.workers(), fit.reported.item_probabilities
    held = (workers["accuracy_low"] <= accuracy) & (accuracy <= workers["accuracy_high"])
    return {
        "others held": held[~people].mean(),
        "people held": held[people].mean(),
        "people's error": (workers["accuracy"] - accuracy)[people].mean(),
        "width": (workers["accuracy_high"] - workers["accuracy_low"]).mean(),
        "items right": np.mean(p.argmax(1) == truth),
        "log loss": log_loss(p[np.arange(len(p)), truth]),
    }


def measure(seeds: int = 3, names: tuple[str, ...] = tuple(DESIGNS)) -> list[dict]:
    """A row for each crowd. "Held" is the share of 90% intervals that hold the true accuracy."""
    rows = []
    for name in names:
        for told in (False, True) if name in ALSO_WITHOUT else (True,):
            runs = pd.DataFrame([score(DESIGNS[name], seed, told) for seed in range(seeds)])
            rows.append({"crowd": name, "kinds": "yes" if told else "no", **runs.mean().to_dict()})
    return rows
