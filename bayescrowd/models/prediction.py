"""Scoring new labels under a fit's draws."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, Integers, normalise, softmax
from bayescrowd.data.labels import Labels
from bayescrowd.kernel.sparse import in_pieces
from bayescrowd.kernel.tables import Tables

FEWEST_DRAWS, MOST_DRAWS, MOST_WORK = 20, 400, 200_000_000
WELL_KNOWN = 20  # With this many labels, a worker counts in full towards what a newcomer is like.
NEWCOMER_WEIGHT = 3.0  # in labels for each class, against the history of a worker who is back


class Batch(NamedTuple):
    """New labels in a fit's classes, and what the fit knows of their workers."""

    labels: Labels
    fitted_worker: Integers  # [worker]: the same worker's number in the fit, or -1
    history: Floats | None  # [worker, class, label]: answers in the fits before it
    fitted_labels: Integers  # [worker of the fit]: how many labels each gave there


def posterior_predictive(
    table_draws: Callable[[int], Iterator[Tables]],
    batch: Batch,
    n_substates: int,
    *,
    by_substate: bool = False,
) -> Floats:
    """Class probabilities from the joint probability of class and labels, summed over draws.

    They are [item, class], or with `by_substate` [item, class × substate].
    """
    labels, size = batch.labels, batch.labels.n_classes
    pieces = list(in_pieces(labels, size * n_substates))
    work = size * n_substates * (labels.n_labels + 10 * (labels.n_items + labels.n_workers * size))
    total = np.full((labels.n_items, size * (n_substates if by_substate else 1)), -np.inf)
    for draw in table_draws(int(np.clip(MOST_WORK // work, FEWEST_DRAWS, MOST_DRAWS))):
        tables = Tables(draw.state, answers_for(draw.answer, batch))
        for items, piece in pieces:
            joint = piece.log_joint(tables).reshape(*total[items].shape, -1)
            total[items] = np.logaddexp(total[items], np.logaddexp.reduce(joint, axis=2))
    return softmax(total)


def typical_weights(n_labels: Integers) -> Floats:
    return normalise(np.minimum(n_labels, WELL_KNOWN).astype(float))


def answers_for(fitted: Floats, batch: Batch) -> Floats:
    """The answer table for the batch's workers. One who is new to the fit counts as typical."""
    answer, new = fitted[batch.fitted_worker], batch.fitted_worker < 0
    counts = NEWCOMER_WEIGHT * np.tensordot(typical_weights(batch.fitted_labels), fitted, 1)
    if batch.history is not None:
        counts = counts + batch.history[new, :, None]
    answer[new] = normalise(counts)
    return answer
