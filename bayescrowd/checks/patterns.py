"""The table of answer patterns, observed against expected, for a few workers who label alike."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from bayescrowd.arrays import TINY, Floats, Integers, normalise
from bayescrowd.checks.item_shares import reweighted, share_ratios
from bayescrowd.data.labels import Labels
from bayescrowd.results.fit import Fit
from bayescrowd.results.tables import interval

MOST_PATTERNS, LEAST_COMPLETE = 4096, 0.5
DRAWS, REPLICATES = 200, 1000


@dataclass(frozen=True, eq=False)
class Patterns:
    table: pd.DataFrame
    n_items: int
    n_left_out: int  # items without exactly one label from each worker
    g_squared: float
    df: int | None
    p: float
    excess: float  # of G² over that of the replicates, for each item

    def summary(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("g_squared", "df", "p", "n_items", "n_left_out")
        }


def why_no_patterns(labels: Labels) -> str | None:
    if labels.n_workers * np.log(labels.n_classes) > np.log(MOST_PATTERNS + 0.5):
        return (
            f"{labels.n_workers:,} workers and {labels.n_classes:,} classes make more than "
            f"{MOST_PATTERNS:,} answer patterns, too many for a table. Use correlations() instead."
        )
    if _complete(labels)[labels.is_labelled].mean() < LEAST_COMPLETE:
        return (
            "The table of answer patterns needs half of the items to have exactly one label from "
            "each worker. Use correlations() instead; --repeats first drops repeated labels."
        )
    return None


def compare_patterns(fit: Fit, prob: float) -> Patterns:
    """`p` is posterior predictive, since G² is far from χ² where most patterns are rare."""
    labels, rng, complete = fit.labels, np.random.default_rng(fit.seed), _complete(fit.labels)
    shape = (labels.n_classes,) * labels.n_workers
    answers = labels.label[complete[labels.item]].reshape(-1, labels.n_workers)
    observed = np.bincount(np.ravel_multi_index(tuple(answers.T), shape), minlength=np.prod(shape))
    size = len(answers)
    ratios, draws = share_ratios(fit), fit.model.table_draws(fit.estimate, DRAWS)
    ratios = None if ratios is None else ratios[complete].sum(0)
    chances = np.array([_chances(reweighted(state, ratios), answer) for state, answer in draws])
    repeated = np.repeat(chances, -(-REPLICATES // len(chances)), axis=0)
    replicated = rng.multinomial(size, repeated)
    excess = g_squared(observed, size * repeated) - g_squared(replicated, size * repeated)

    given = zip(labels.worker_ids, np.indices(shape).reshape(len(shape), -1), strict=True)
    columns = {f"label_{worker}": labels.classes.take(codes) for worker, codes in given}
    expected, (low, high) = size * chances.mean(0), interval(replicated[None].astype(float), prob)
    figures = {
        "observed": observed,
        "expected": expected,
        "low": np.floor(low).astype(int),
        "high": np.ceil(high).astype(int),
    }
    return Patterns(
        table=pd.DataFrame(columns | figures),
        n_items=size,
        n_left_out=int(labels.is_labelled.sum()) - size,
        g_squared=float(g_squared(observed, expected)),
        df=_degrees_of_freedom(fit),
        p=float((excess <= 0).mean()),
        excess=float(excess.mean() / size),
    )


def g_squared(counts: Integers, expected: Floats) -> Floats:
    return 2 * xlogy(counts, counts / np.maximum(expected, TINY)).sum(-1)


def _complete(labels: Labels) -> np.ndarray:
    counts = np.zeros((labels.n_items, labels.n_workers), np.int32)
    np.add.at(counts, (labels.item, labels.worker), 1)
    return (counts == 1).all(1)


def _chances(state: Floats, answer: Floats) -> Floats:
    """Each pattern's probability, with the last worker's answer changing fastest."""

    def with_worker(so_far: Floats, answers: Floats) -> Floats:
        return (so_far[:, :, None] * answers[:, None]).reshape(len(so_far), -1)

    by_state = answer.reshape(len(answer), state.size, -1)
    return normalise(reduce(with_worker, by_state, state.reshape(-1, 1)).sum(0))


def _degrees_of_freedom(fit: Fit) -> int | None:
    """Only where each parameter is free. A shared prior ties the others together."""
    workers, classes = fit.labels.n_workers, fit.labels.n_classes
    free = (classes - 1) * (workers * classes + (not fit.model.uniform_classes))
    items_differ = fit.labels.groups or fit.labels.probabilities
    left = classes**workers - 1 - free
    return left if fit.model.has_free_rows and left >= 0 and not items_differ else None
