"""The bars that a crowd sets for itself, where the user gave none."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayescrowd.decisions.evidence import WorkerEvidence
from bayescrowd.results.fit import Fit

MARGIN, STEPS = 0.1, 20


def usual_bars(fit: Fit) -> dict[str, float]:
    """Ten points under the average label's accuracy, and above chance.

    Ratings are held to half of the usual reliability, which suits any scale.
    """
    if raters := fit.scores and WorkerEvidence.of(fit).raters:
        return {"reliability": _rounded(raters.standard / 2)}
    usual = np.average(fit.workers()["accuracy"], weights=fit.labels.per_worker())
    above_chance = (math.floor(STEPS / fit.labels.n_classes) + 1) / STEPS
    return {"accuracy": max(_rounded(usual - MARGIN), above_chance)}


def tag_bars(tags: Iterable[Fit]) -> dict[str, float]:
    """For every tag. Most tags are rare, so even a worker who ticks none would be accurate."""
    table = pd.concat(fit.workers().assign(share=fit.classes()["estimate"][1]) for fit in tags)
    finds = np.average(table["sensitivity"], weights=table["n_labels"] * table["share"])
    spares = np.average(table["specificity"], weights=table["n_labels"] * (1 - table["share"]))
    return {"sensitivity": _rounded(finds / 2), "specificity": _rounded(spares - MARGIN)}


def _rounded(level: float) -> float:
    return max(round(level * STEPS), 1) / STEPS
