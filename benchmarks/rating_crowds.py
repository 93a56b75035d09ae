"""Simulated raters and taggers. They are drawn here, and not by the models that are tested."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Ratings(NamedTuple):
    frame: pd.DataFrame
    score: np.ndarray  # by item
    bias: np.ndarray  # by worker
    noise: np.ndarray


def ratings(seed, *, items=300, workers=12, per_item=5, low=1, high=5, spread="bell", shift=0.0):
    """Biases average to `shift`, and slopes to 1. Scores are a bell, even, or in two humps."""
    rng, unit = np.random.default_rng(seed), (high - low) / 4
    shapes = {
        "bell": lambda: rng.beta(3, 3, items),
        "even": lambda: rng.random(items),
        "humps": lambda: np.where(rng.random(items) < 0.6, *rng.beta([2, 9], [9, 3], (items, 2)).T),
    }
    score = low + (high - low) * shapes[spread]()
    bias, slope = rng.normal(0, 0.45 * unit, workers), rng.normal(0, 0.15, workers)
    bias, slope = bias - bias.mean() + shift, slope - slope.mean() + 1
    noise = unit * rng.uniform(0.35, 1.0, workers)
    item = np.repeat(np.arange(items), per_item)
    worker = np.argsort(rng.random((items, workers)), axis=1)[:, :per_item].ravel()
    seen = score.mean() + bias[worker] + slope[worker] * (score[item] - score.mean())
    label = np.rint(rng.normal(seen, noise[worker])).clip(low, high).astype(int)
    return Ratings(
        pd.DataFrame({"item": item, "worker": worker, "label": label}), score, bias, noise
    )


class Tags(NamedTuple):
    frame: pd.DataFrame
    truth: np.ndarray  # [item, tag]
    sensitivity: np.ndarray  # [worker, tag]
    names: list[str]


def tags(seed, *, items=600, workers=25, per_item=3, shares=(0.35, 0.25, 0.2, 0.03, 0.02, 0.015)):
    """A careful worker finds more of every tag, and ticks fewer wrongly."""
    rng, size = np.random.default_rng(seed), len(shares)
    truth, care = rng.random((items, size)) < shares, rng.normal(0, 1, (workers, 1))

    def rate(usual):
        log_odds = usual + care + rng.normal(0, 0.4, size) + rng.normal(0, 0.3, (workers, size))
        return 1 / (1 + np.exp(-log_odds))

    sensitivity, specificity = rate(1.0), rate(3.2)
    item = np.repeat(np.arange(items), per_item)
    worker = np.argsort(rng.random((items, workers)), axis=1)[:, :per_item].ravel()
    chance = np.where(truth[item], sensitivity[worker], 1 - specificity[worker])
    names = np.array([f"tag{number}" for number in range(size)])
    label = [";".join(names[row]) for row in rng.random(chance.shape) < chance]
    frame = pd.DataFrame({"item": item, "worker": worker, "label": label})
    return Tags(frame, truth, sensitivity, names.tolist())
