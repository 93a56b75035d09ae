"""Labelling a new batch with what a fit has learned."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import logsumexp

from bayescrowd.data.classes import with_classes
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.data.reading import read_labels
from bayescrowd.decisions.cautions import cautions, check_is_fit, emit
from bayescrowd.decisions.next_label import TINY
from bayescrowd.inference.method import Estimate
from bayescrowd.kernel.tiled import Tables
from bayescrowd.results import tables
from bayescrowd.results.fit import Fit
from bayescrowd.results.predictive import blend_scores, is_blend, table_draws
from bayescrowd.results.tables import CELLS_AT_ONCE, Floats
from bayescrowd.text import counted, listed

FEWEST_DRAWS, MOST_DRAWS, MOST_WORK = 20, 400, 200_000_000
WELL_KNOWN = 20  # With this many labels, a worker counts in full towards what a newcomer is like.
NEWCOMER_WEIGHT = 3.0  # in labels for each class, against the history of a worker who is back


def predict(fit: Fit, labels: Any, *, gold: Any = None) -> pd.DataFrame:
    """Each new item's class probabilities, as in `Fit.items`, without refitting.

    labels: `Labels`, or anything that `read_labels` reads. Workers are matched by id, and one whom
        the fit has not seen counts as typical of those it has.
    gold: known classes for some of the new items.
    """
    check_is_fit(fit)
    batch = with_classes(read_labels(labels, gold=gold), list(fit.labels.classes))
    scores = blend_scores(fit, batch) if is_blend(fit) else _table_scores(fit, batch)
    emit(cautions(fit) + _strangers(fit, batch))
    return tables.items(batch, Estimate(scores, {}, fit.estimate.confusion_mean))


def _table_scores(fit: Fit, batch: Labels) -> Floats:
    """The posterior predictive: the joint of class and labels, summed over draws."""
    size = batch.n_classes
    given = csr_array(
        (np.ones(batch.n_labels), (batch.item, batch.worker.astype(np.int64) * size + batch.label)),
        shape=(batch.n_items, batch.n_workers * size),
    )
    n_states = size * fit.model.n_substates
    step = max(1, CELLS_AT_ONCE // n_states)
    parts = [(slice(at, at + step), given[at : at + step]) for at in range(0, batch.n_items, step)]
    work = n_states * (batch.n_labels + 10 * batch.n_items + 10 * batch.n_workers * size)
    rows = fit.labels.worker_ids.get_indexer(batch.worker_ids)
    past = None if fit.history is None else fit.history.for_workers(batch.worker_ids[rows < 0])
    known = np.minimum(fit.labels.per_worker(), WELL_KNOWN)

    total = np.full((batch.n_items, size), -np.inf)
    for draw in table_draws(fit, int(np.clip(MOST_WORK // work, FEWEST_DRAWS, MOST_DRAWS))):
        answer = np.asarray(draw.answer)[rows]
        answer[rows < 0] = _newcomers(draw, known / known.sum(), past)
        by_cell = np.log(answer + TINY).transpose(0, 3, 1, 2).reshape(-1, n_states)
        for items, cells in parts:
            joint = (cells @ by_cell).reshape(-1, *draw.state.shape) + np.log(draw.state + TINY)
            total[items] = np.logaddexp(total[items], np.logaddexp.reduce(joint, axis=2))
    graded = np.flatnonzero(batch.gold != NO_GOLD)
    total[graded] = np.where(np.arange(size) == batch.gold[graded, None], 0, -np.inf)
    return np.exp(total - logsumexp(total, axis=1, keepdims=True))


def _newcomers(draw: Tables, weights: Floats, past: Floats | None) -> Floats:
    typical = np.tensordot(weights, draw.answer, 1)
    if past is None:
        return typical
    counts = past[:, :, None] + NEWCOMER_WEIGHT * typical
    return counts / counts.sum(3, keepdims=True)


def _strangers(fit: Fit, batch: Labels) -> list[str]:
    ids = batch.worker_ids
    known = ids.isin(fit.labels.worker_ids)
    if fit.history is not None:
        known |= ids.isin(fit.history.worker_ids)
    if known.all():
        return []
    share = batch.per_worker()[~known].sum() / batch.n_labels
    new = ids[~known]
    return [
        f"The fit has not seen {counted(len(new), 'worker')} ({listed(new, 3)}), with {share:.0%} "
        "of these labels. Each counts as a typical worker. To learn about them, fit this batch "
        "with --history."
    ]
