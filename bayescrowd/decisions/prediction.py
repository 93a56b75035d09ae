"""Labelling a new batch with what a fit has learned."""

from dataclasses import replace
from typing import Any

import pandas as pd

from bayescrowd.data.classes import with_classes
from bayescrowd.data.labels import Labels
from bayescrowd.data.reading import read_labels
from bayescrowd.decisions.cautions import cautions
from bayescrowd.errors import warn
from bayescrowd.models.estimate import ITEM_PRIOR
from bayescrowd.models.prediction import Batch
from bayescrowd.results import tables
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.results.history import past_answers
from bayescrowd.text import counted, listed


def predict(fit: Fit, labels: Any, *, gold: Any = None) -> pd.DataFrame:
    """Each new item's class probabilities, as in `Fit.items`, without refitting.

    labels: `Labels`, or anything that `read_labels` reads. Workers are matched by id, and one whom
        the fit has not seen counts as typical of those it has.
    gold: known classes for some of the new items.
    """
    need_fit(fit, "predict")
    batch = with_classes(read_labels(labels, gold=gold), list(fit.labels.classes))
    workers = batch.worker_ids
    rows, history = fit.labels.worker_ids.get_indexer(workers), past_answers(fit, workers)
    scores = fit.model.score(fit.estimate, Batch(batch, rows, history, fit.labels.per_worker()))
    warn(*cautions(fit), *_strangers(fit, batch))
    if ITEM_PRIOR in fit.estimate.draws:
        warn(
            "This fit gave each item its own class probabilities. The new items have none, so "
            "they get the mean class shares. To use their covariates, run your own model on them."
        )
    return tables.items(batch, replace(fit.estimate, item_probabilities=scores))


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
