"""Accuracy against spending: for each way of buying labels, and as the model itself expects."""

from itertools import product

import numpy as np
import pandas as pd

from bayescrowd.arrays import TINY, Floats, Integers, pick
from bayescrowd.decisions.subsampling import LearningCurve
from bayescrowd.results.fit import Fit

ITEMS, MOST_DRAWS = 8000, 8
WAYS, STARTS = ("queue", "even"), ("now", "scratch")
THRESHOLDS = 200
LEAST_REAL_SHARE = 0.9


def spending_curve(learning: LearningCurve, way: str, start: str) -> pd.DataFrame:
    """Points by rising spend: labels_per_item, bought (per item), accuracy, real_share.

    `simulated_gain` is the part of the accuracy that is owed to simulated labels.
    From "now", each item keeps the labels it has. From "scratch", all are paid for.
    """
    depths, held = learning.depths, learning.held
    last_real, everyone = learning.last_real, np.arange(len(held))
    owned, floor = (held, last_real) if start == "now" else np.zeros((2, len(held)), int)

    def point(stop: Integers) -> tuple[float, ...]:
        total = np.maximum(depths[stop], owned)
        real = np.minimum(total, held).sum() / total.sum()
        accuracy = learning.right[stop, everyone].mean()
        simulated_gain = accuracy - learning.right[np.minimum(stop, last_real), everyone].mean()
        return total.mean(), (total - owned).mean(), accuracy, real, max(simulated_gain, 0)

    if way == "even":
        stops = (np.maximum(floor, level) for level in range(len(depths)))
    else:
        # An item is bought for until its gain first falls below a threshold that all share.
        passed = np.arange(len(depths) - 1)[:, None] < floor
        lowest = np.minimum.accumulate(np.where(passed, np.inf, learning.gain[:-1]))
        levels = np.quantile(learning.gain, np.linspace(1, 0, THRESHOLDS))
        stops = ((lowest > level).sum(0) for level in (*levels, -1))
    columns = ["labels_per_item", "bought", "accuracy", "real_share", "simulated_gain"]
    points = pd.DataFrame(map(point, stops), columns=columns).drop_duplicates("labels_per_item")
    as_now = held.max() if (way, start) == ("even", "scratch") else held.mean()
    has_enough = points["labels_per_item"].to_numpy() >= as_now
    return points.assign(accuracy=learning.rising(points["accuracy"].to_numpy(), has_enough))


def cheapest_ways(
    learning: LearningCurve, target: float, price: float, held: float, current: float
) -> pd.DataFrame:
    """The least spend of each way that reaches the target.

    `price` buys one label on every item. The fit has `held` labels per item and is at `current`.
    """
    rows = []
    for start, way in product(STARTS, WAYS):
        if start == "now" and current >= target:
            rows.append((start, way, held, current, 0.0, False))
            continue
        points = spending_curve(learning, way, start)
        for found in points[points["accuracy"] >= target].head(1).itertuples():
            simulated = found.real_share < (1 if start == "now" else LEAST_REAL_SHARE)
            cost = found.bought * price
            rows.append((start, way, found.labels_per_item, found.accuracy, cost, simulated))
    columns = ["start", "way", "labels_per_item", "accuracy", "cost", "extrapolated"]
    return pd.DataFrame(rows, columns=columns).sort_values(["start", "cost"], ignore_index=True)


def model_accuracy(fit: Fit, most: int, rng: np.random.Generator) -> Floats:
    """With 1 to `most` labels on items simulated from the model, and its parameters known."""
    n_items = ITEMS // min(MOST_DRAWS, fit.estimate.kept_draws)
    curves = []
    for weight, answer in fit.model.table_draws(fit.estimate, MOST_DRAWS):
        by_state = np.asarray(answer).reshape(len(answer), weight.size, -1)
        belief = np.tile(np.ravel(weight), (n_items, 1))
        state, accuracy = pick(belief, rng), []
        for _ in range(most):
            worker = rng.choice(fit.labels.worker, n_items)
            belief *= by_state[worker, :, pick(by_state[worker, state], rng)] + TINY
            belief /= belief.sum(1, keepdims=True)
            accuracy.append(belief.reshape(n_items, *weight.shape).sum(2).max(1).mean())
        curves.append(accuracy)
    return np.maximum.accumulate(np.mean(curves, axis=0))
