"""The relabel queue: items in order of what one more label would gain, and whom to ask."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.arrays import TINY, Floats, Integers
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.decisions.next_label import NextLabel
from bayescrowd.decisions.raters import RaterEvidence
from bayescrowd.results.fit import Fit
from bayescrowd.results.scores import Scores

SHORTLIST = 32
CELLS_IN_CACHE = 2**18
NOBODY = -1
LEAST_DOUBT = 1e-6  # so that even a certain item is given to a good worker


def relabel_queue(
    fit: Fit, eligible: NDArray[np.bool_], raters: RaterEvidence | None = None
) -> pd.DataFrame:
    """All items, best first. Only `eligible` workers are asked, and never twice about one item."""
    labels, probabilities = fit.labels, fit.reported.item_probabilities
    next_label = NextLabel.of(labels, probabilities, fit.reported.confusion_mean)
    shortlist = _shortlist(next_label.confusion, probabilities.mean(0), eligible)
    ask = _best_askers(labels, probabilities, next_label.confusion, shortlist)
    if fit.scores and raters:
        gain = _score_gain(fit.scores, raters)
    else:
        gain = next_label.gain(probabilities, labels.votes())
    gain = np.where(labels.gold == NO_GOLD, gain, 0)
    confidence = probabilities.max(1)
    order = np.lexsort((confidence, labels.gold != NO_GOLD, -gain))
    columns = {
        "item": labels.item_ids.take(order),
        "gain": gain[order],
        "ask": labels.worker_ids.array.take(ask[order], allow_fill=True),
        "label": labels.classes.take(probabilities.argmax(1)[order]),
        "confidence": confidence[order],
        "n_labels": labels.per_item()[order],
    }
    if fit.scores:
        columns["score"] = fit.scores.columns(0.9)["score"][order]
    return pd.DataFrame(columns)


def _score_gain(fit: Scores, raters: RaterEvidence) -> Floats:
    """How much a usual worker's rating would lower the variance of each item's score."""
    grid, scale = fit.grid.reshape(fit.labels.n_items, -1), fit.scale
    scores = scale.scores.ravel().clip(*scale.levels[[0, -1]])
    variance = np.maximum(grid @ scores**2 - (grid @ scores) ** 2, 0)
    return variance**2 / (variance + raters.usual(raters.score_noise) ** 2)


def _shortlist(confusion: Floats, shares: Floats, eligible: NDArray[np.bool_]) -> Integers:
    """The workers who tell most, overall and about each class, so that specialists are heard."""
    workers = np.flatnonzero(eligible)
    if len(workers) <= SHORTLIST:
        return workers
    given = (shares @ confusion)[:, None]
    by_class = ((confusion - given) ** 2 / np.maximum(given, 1e-12)).sum(2)[workers] * shares**2
    scores = np.column_stack([by_class.sum(1), by_class])
    places = np.argsort(np.argsort(-scores, axis=0, kind="stable"), axis=0)
    return workers[np.lexsort((places[:, 0], places.min(1)))[:SHORTLIST]]


def _best_askers(
    labels: Labels, probabilities: Floats, confusion: Floats, shortlist: Integers
) -> Integers:
    """For each item, the worker on the shortlist who has not labelled it and would tell most."""
    column = np.full(labels.n_workers, len(shortlist))
    column[shortlist] = np.arange(len(shortlist))
    ask, names = np.empty(labels.n_items, np.int32), np.append(shortlist, NOBODY)
    table = np.ascontiguousarray(confusion[shortlist].transpose(1, 2, 0))
    step = max(16, CELLS_IN_CACHE // (len(names) * labels.n_classes))
    starts = np.arange(0, labels.n_items + step, step)
    bounds = np.searchsorted(labels.item, starts)
    for start, first, last in zip(starts, bounds, bounds[1:], strict=False):
        part = slice(start, start + step)
        worth = expected_agreement(probabilities[part] + LEAST_DOUBT, table)
        offers = np.column_stack([worth, np.full(len(worth), -1.0)])
        offers[labels.item[first:last] - start, column[labels.worker[first:last]]] = -2
        offers[:, -1] = -1  # Nobody is named only when the shortlist is used up.
        ask[part] = names[offers.argmax(1)]
    return ask


def expected_agreement(probabilities: Floats, table: Floats) -> Floats:
    """The expected Σ p² after one more label, as [item, asker]: 1 less the expected Brier score.

    `table` is [class, label, asker].
    """
    squares = np.tensordot(probabilities**2, table**2, 1)
    return (squares / (np.tensordot(probabilities, table, 1) + TINY)).sum(1)
