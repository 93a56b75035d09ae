"""Each worker over all the questions."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats
from bayescrowd.results import tables
from bayescrowd.results.fit import Fit

OVERALL = "(all)"
CROWD_WEIGHT = 5.0  # what the other workers tell of one, in labels


class Part(NamedTuple):
    """A rate on one question."""

    question: int  # its number
    worker_ids: pd.Index
    draws: Floats  # [chain, draw, worker]
    n_labels: Floats  # [worker]
    weight: float  # of each label
    is_tag: bool


class Pooled(NamedTuple):
    draws: Floats  # [1, draw, worker]; NaN for a worker with no weight
    n_labels: Floats
    weight: Floats
    answered: np.ndarray  # whether the worker is in any of the parts


def all_workers(fits: Iterable[Fit]) -> pd.Index:
    first, *others = (fit.labels.worker_ids for fit in fits)
    return first.append(others).unique()


def n_draws(parts: Iterable[Part]) -> int:
    return min(part.draws[..., 0].size for part in parts)


def pooled(parts: Sequence[Part], ids: pd.Index, size: int) -> Pooled:
    """The weighted mean of the rates. With a `size` of 1, it is that of their means."""
    total, (n_labels, weight, answered) = np.zeros((size, len(ids))), np.zeros((3, len(ids)))
    for part in parts:
        draws, own = part.draws.reshape(-1, len(part.worker_ids)), ids.get_indexer(part.worker_ids)
        # The fits are independent but share a seed, so their draws are paired at random.
        rows = np.random.default_rng(part.question).permutation(size) * len(draws) // size
        total[:, own] += (draws[rows] if size > 1 else draws.mean(0)) * part.weight * part.n_labels
        n_labels[own] += part.n_labels
        weight[own] += part.weight * part.n_labels
        answered[own] = 1
    mean = total / np.where(weight > 0, weight, np.nan)
    if size > 1 and any(part.is_tag for part in parts):
        mean = _widened(mean, n_labels)
    return Pooled(mean[None], n_labels, weight, answered > 0)


def overall_workers(
    fits: Mapping[str, Fit], weights: Mapping[str, float], tags: Collection[str], prob: float
) -> pd.DataFrame:
    """Accuracy over every answer; and over the tags, sensitivity and specificity too."""
    parts: dict[str, list[Part]] = {}
    for number, (name, fit) in enumerate(fits.items()):
        labels, measures = fit.labels, tables.worker_measures(fit.labels, fit.reported)
        shares = {"accuracy": 1.0}
        if is_tag := name in tags:
            absent, present = tables.mean(fit.reported.draws["class_prior"])
            shares |= {"sensitivity": present, "specificity": absent}
        for measure, share in shares.items():
            rate = measures[measure][1], labels.per_worker().astype(float) * share
            part = Part(number, labels.worker_ids, *rate, weights[name], is_tag)
            parts.setdefault(measure, []).append(part)
    ids = all_workers(fits.values())
    means = {measure: pooled(own, ids, n_draws(own)) for measure, own in parts.items()}
    table = pd.DataFrame({"worker": ids, "n_labels": means["accuracy"].weight.round().astype(int)})
    for measure, mean in means.items():
        table = table.assign(**tables.summarised(measure, mean.draws, prob))
    return table


def _widened(draws: Floats, n_labels: Floats) -> Floats:
    """Each tag's prior holds the other tags' answers, so a plain mean would count them again.

    This keeps the spread from falling below what so many labels can give.
    """
    mean = draws.mean(0)
    least = np.sqrt(mean * (1 - mean) / (n_labels + CROWD_WEIGHT))
    return (mean + (draws - mean) * np.maximum(least / (draws.std(0) + 1e-12), 1)).clip(0, 1)
