"""The relabel queue: items in order of what one more label would gain, and whom to ask."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.data.labels import Labels
from bayescrowd.decisions.outlook import Integers, Outlook
from bayescrowd.results.fit import Fit
from bayescrowd.results.tables import Floats

SHORTLIST = 32
CELLS_IN_CACHE = 2**18
NOBODY = -1


def relabel_queue(fit: Fit, eligible: NDArray[np.bool_]) -> pd.DataFrame:
    """All items, best first. Only `eligible` workers are asked, and never twice about one item."""
    labels, probabilities = fit.labels, fit.estimate.item_probabilities
    outlook = Outlook.of(labels, probabilities, fit.estimate.confusion_mean)
    shortlist = _shortlist(outlook.confusion, probabilities.mean(0), eligible)
    gain, ask = _best_offers(labels, probabilities, outlook, shortlist)
    confidence = probabilities.max(1)
    order = np.lexsort((confidence, -gain))
    return pd.DataFrame(
        {
            "item": labels.item_ids.take(order),
            "gain": gain[order],
            "ask": labels.worker_ids.array.take(ask[order], allow_fill=True),
            "label": labels.classes.take(probabilities.argmax(1)[order]),
            "confidence": confidence[order],
            "n_labels": labels.per_item()[order],
        }
    )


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


def _best_offers(
    labels: Labels, probabilities: Floats, outlook: Outlook, shortlist: Integers
) -> tuple[Floats, Integers]:
    askers = np.concatenate([outlook.confusion[shortlist], outlook.typical[None]])
    column = np.full(labels.n_workers, len(shortlist))
    column[shortlist] = np.arange(len(shortlist))
    gain, ask = np.empty(labels.n_items), np.empty(labels.n_items, np.int32)
    votes, names = labels.votes(), np.append(shortlist, NOBODY)
    step = max(16, CELLS_IN_CACHE // (len(askers) * labels.n_classes))
    starts = np.arange(0, labels.n_items + step, step)
    bounds = np.searchsorted(labels.item, starts)
    for start, first, last in zip(starts, bounds, bounds[1:], strict=False):
        part = slice(start, start + step)
        offers = outlook.gain(probabilities[part], votes[part], askers)
        gain[part] = offers[:, -1]
        offers[labels.item[first:last] - start, column[labels.worker[first:last]]] = -2
        offers[:, -1] = -1  # Someone new is asked only when the shortlist is used up.
        ask[part] = names[offers.argmax(1)]
    return gain, ask
