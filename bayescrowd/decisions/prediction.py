"""Labelling a new batch with what a fit has learned."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats, log
from bayescrowd.auxiliary.classifiers import evidence_under
from bayescrowd.data.classes import with_classes
from bayescrowd.data.labels import Labels
from bayescrowd.data.reading import read_labels
from bayescrowd.decisions.cautions import cautions
from bayescrowd.errors import InputError, warn
from bayescrowd.models.estimate import GROUP_SHARES, ITEM_PRIOR
from bayescrowd.models.prediction import Batch
from bayescrowd.results import tables
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.results.history import past_answers
from bayescrowd.text import counted, listed


def predict(
    fit: Fit, labels: Any, *, gold: Any = None, groups: Any = None, probabilities: Any = None
) -> pd.DataFrame:
    """Each new item's class probabilities, as in `Fit.items`, without refitting.

    labels: `Labels`, or anything that `read_labels` reads. Workers are matched by id, and one whom
        the fit has not seen counts as typical of those it has.
    gold: known classes for some of the new items.
    groups, probabilities: as in `fit`, for a fit that had them.
    """
    need_fit(fit, "predict")
    classes = list(fit.labels.classes)
    known = {"gold": gold, "groups": groups, "probabilities": probabilities}
    if isinstance(labels, Labels):
        labels = with_classes(labels, classes)
    elif probabilities is not None:  # They may name a class that this batch's labels lack.
        known["classes"] = classes
    batch = with_classes(read_labels(labels, **known), classes)
    batch = replace(batch, evidence=_evidence(fit, batch))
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


def _evidence(fit: Fit, batch: Labels) -> Floats | None:
    """What the new items' probabilities and groups say of their classes."""
    parts, fitted = [], fit.labels
    for name in ("probabilities", "groups"):
        if getattr(batch, name) and not getattr(fitted, name):
            raise InputError(
                f"This fit had no {name}, so it has learned nothing of them. Drop --{name}, or "
                "fit again with it."
            )
        if getattr(fitted, name) and not getattr(batch, name):
            warn(f"The fit had {name}, and these items have none. Give --{name} to use them here.")
    if batch.probabilities:
        parts.append(evidence_under(fit, batch))
    if batch.groups and fitted.groups:
        rows, draws = fitted.groups.ids.get_indexer(batch.groups.ids), fit.estimate.draws
        lifts = log(tables.mean(draws[GROUP_SHARES])) - log(tables.mean(draws["class_prior"]))
        parts.append(np.where(rows[:, None] >= 0, lifts[rows], 0)[batch.groups.codes])
        if len(new := batch.groups.ids[rows < 0]):
            warn(
                f"The fit has not seen {counted(len(new), 'group')} ({listed(new, 3)}). Each "
                "gets the class shares of all the fit's items."
            )
    return np.sum(parts, axis=0) if parts else None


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
