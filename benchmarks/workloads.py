"""The inputs on which whole commands are timed, each at several sizes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import SHARED

ORDINAL = ("--model", "ordinal")
EM = ("--model", "dawid-skene", "--method", "em")


class Sample(NamedTuple):
    labels: pd.DataFrame
    classes: np.ndarray | None = None  # of the items, which are numbered from 0
    accuracy: np.ndarray | None = None  # of the workers, likewise


class Workload(NamedTuple):
    make: Callable[[int], Sample]
    sizes: tuple[int, ...]  # in labels
    flags: tuple[str, ...] = ()
    most_for_peer: int = 10**7  # labels


def panel(items: int, workers: int, per_item: int, rng: np.random.Generator) -> pd.DataFrame:
    """Each item gets different workers, at random."""
    gaps = rng.integers(1, workers // per_item + 1, (items, per_item), np.int32)
    worker = gaps.cumsum(1, np.int32) + rng.integers(workers, size=(items, 1), dtype=np.int32)
    item = np.arange(items, dtype=np.int32).repeat(per_item)
    return pd.DataFrame({"item": item, "worker": worker.ravel() % workers})


def crowd(size: int, workers: int, shares: list[float], per_item: int) -> Sample:
    """Accuracies are from 55% to 90%, and errors fall evenly on the other classes."""
    rng, n_classes = np.random.default_rng(0), len(shares)
    rows = panel(size // per_item, workers, per_item, rng)
    true = rng.choice(n_classes, size // per_item, p=shares).astype(np.int16)
    accuracy = rng.uniform(0.55, 0.9, workers)
    slip = rng.integers(1, n_classes, len(rows), np.int16)
    slip *= rng.random(len(rows)) > accuracy[rows["worker"]]
    rows["label"] = (true.repeat(per_item) + slip) % n_classes
    return Sample(rows.sample(frac=1, random_state=0), true, accuracy)


def even(workers: int, classes: int, per_item: int) -> Callable[[int], Sample]:
    return partial(crowd, workers=workers, shares=[1 / classes] * classes, per_item=per_item)


def ratings(size: int, levels: int | None) -> Sample:
    """The same perceptions, rounded to so many levels or not at all."""
    rng = np.random.default_rng(0)
    rows = panel(size // 5, 50, 5, rng)
    score, bias = rng.normal(0.5, 0.15, size // 5), rng.normal(0, 0.05, 50)
    noise = rng.uniform(0.08, 0.2, 50)[rows["worker"]] * rng.normal(size=size)
    seen = score[rows["item"]] + bias[rows["worker"]] + noise
    if levels:
        seen = np.rint(seen.clip(0, 1) * (levels - 1)).astype(int) - levels // 2
    return Sample(rows.assign(label=seen))


def movie_reviews(size: int) -> Sample:
    """Random items, or the whole set several times under new ids."""
    rows = pd.read_csv(SHARED / "data" / "ratings" / "movie_reviews" / "label.csv")
    item = pd.factorize(rows["item"])[0]
    item = np.random.default_rng(0).permutation(item.max() + 1)[item]
    copies = [rows.assign(item=item + n * len(rows)) for n in range(-(-size // len(rows)))]
    return Sample(pd.concat(copies).sort_values("item", kind="stable")[:size])


LARGE = even(10_000, 4, 5)
WORKLOADS = {
    "60 busy workers, uneven classes": Workload(
        partial(crowd, workers=60, shares=[0.8, 0.15, 0.05], per_item=3),
        (20_000, 200_000, 2_000_000),
    ),
    "10,000 workers": Workload(LARGE, (10**5, 10**6, 10**7)),
    "the same, Dawid-Skene by EM": Workload(LARGE, (10**5, 10**6, 10**7, 10**8), EM),
    "the same, in two processes": Workload(LARGE, (10**7,), (*EM, "--processes", "2")),
    "NUTS, 50 workers": Workload(even(50, 4, 5), (500, 5000, 50_000), ("--method", "nuts")),
    "ordinal, movie_reviews": Workload(movie_reviews, (744, 7440, 74_400), ORDINAL),
    **{
        f"ordinal, {levels or 'free numbers'}{' levels' * bool(levels)}": Workload(
            partial(ratings, levels=levels), (5000,), ORDINAL, 0
        )
        for levels in (5, 101, 201, None)
    },
    "20 classes": Workload(even(30, 20, 3), (4500,)),
    "200 classes": Workload(even(30, 200, 3), (4500,)),
    "950 classes": Workload(even(20, 950, 3), (9000,), (), 0),
    "950 classes, by EM": Workload(even(20, 950, 3), (9000,), ("--method", "em"), 0),
}
