"""The one loop of the NumPy fits. Each of them is a pure step."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from bayescrowd.arrays import Floats

State = TypeVar("State")


def settle(
    step: Callable[[State], tuple[State, float]],
    state: State,
    tolerance: float,
    most: int,
    fewest: int = 1,
) -> State:
    """Repeat a step, which also says how much it changed, until that is under the tolerance."""
    for iteration in range(1, most + 1):
        state, change = step(state)
        if iteration >= fewest and change < tolerance:
            break
    return state


def moved(before: Floats, after: Floats) -> float:
    """The share of an item's probability that has moved, on average over the items."""
    return float(np.abs(after - before).sum() / (2 * len(after)))
