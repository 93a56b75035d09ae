"""Labelling a new batch with what a fit has learned."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats, log
from bayescrowd.auxiliary.classifiers import evidence_under
from bayescrowd.auxiliary.strengths import pair_evidence
from bayescrowd.data.classes import with_classes
from bayescrowd.data.labels import Labels, select
from bayescrowd.data.sample import starts_run
from bayescrowd.errors import InputError
from bayescrowd.findings import Affects, Finding, Severity, Topic, affecting
from bayescrowd.models.estimate import GROUP_SHARES, ITEM_PRIOR
from bayescrowd.models.prediction import Batch
from bayescrowd.population.assignment import Assignment
from bayescrowd.reading.api import read_labels
from bayescrowd.results import tables
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.results.history import past_answers
from bayescrowd.results.systems import Strengths
from bayescrowd.text import counted, listed
from bayescrowd.truth.bradley_terry import TIES
from bayescrowd.truth.prediction import corrected_prediction

UNLIKE = Finding(
    "unlike-the-fit",
    Topic.ACTION,
    "The new batch has something that the fit did not, or lacks something that it had.",
    Severity.MINOR,
    Affects.ITEMS,
    varies=True,
)
SENT_TWICE = Finding(
    "sent-twice",
    Topic.ACTION,
    "The new batch has identical rows, which count once.",
    Severity.MINOR,
    Affects.ITEMS,
)


def predict_one(
    fit: Fit, labels: Any, prob: float, **known: Any
) -> tuple[pd.DataFrame, list[Finding]]:
    """`known` has keywords of `read_labels`."""
    need_fit(fit, "predict")
    classes = list(fit.labels.classes)
    if isinstance(labels, Labels):
        labels = with_classes(labels, classes)
    elif known.get("probabilities") is not None:
        # They may name a class that this batch's labels lack.
        known["classes"] = classes
    if fit.model.outcome.ordered:  # The fit's levels, to which any gold is then rounded.
        known |= {"classes": classes, "ordered": True}
    if fit.labels.pairs and not isinstance(labels, Labels) and known.get("pairs") is None:
        known["pairs"] = tuple(fit.labels.pairs.columns)
    batch = with_classes(read_labels(labels, **known), classes)
    batch, resent = (batch, []) if known.get("repeats") == "all" else _sent_once(batch)
    evidence, findings = _evidence(fit, batch)
    batch = replace(batch, evidence=evidence)
    workers = batch.worker_ids
    rows, history = fit.labels.worker_ids.get_indexer(workers), past_answers(fit, workers)
    batch = Assignment.from_arrays(fit.estimate.extras).added_to(batch, rows)
    new = Batch(batch, rows, history, fit.labels.per_worker())
    if fit.scores:
        by_class, scores = fit.scores.of_batch(new, prob)
    else:
        by_class, scores = fit.model.score(fit.estimate, new), {}
    if gap := fit.gap_of_items:
        new = new._replace(labels=_in_fitted_systems(fit, batch))
        by_class = corrected_prediction(gap, fit.labels.groups, new, by_class)
    table = tables.items(batch, replace(fit.estimate, item_probabilities=by_class), scores)
    return table, [
        *affecting(fit.findings, Affects.ITEMS),
        *resent,
        *findings,
        *_strangers(fit, batch),
    ]


def _sent_once(batch: Labels) -> tuple[Labels, list[Finding]]:
    """A retry repeats a row, and would count as a second vote."""
    is_first = starts_run(batch)
    is_first[1:] |= np.diff(batch.label) != 0
    if batch.swapped is not None:
        is_first[1:] |= batch.swapped[1:] != batch.swapped[:-1]
    if is_first.all():
        return batch, []
    finding = SENT_TWICE(
        f"Left out {counted(int(np.sum(~is_first)), 'row')} with the same item, worker and label "
        "as another. If such rows are separate judgements, give --repeats all."
    )
    return select(batch, is_first), [finding]


def _evidence(fit: Fit, batch: Labels) -> tuple[Floats | None, list[Finding]]:
    """What the new items' probabilities and groups say of their classes."""
    parts, findings, fitted = [], [], fit.labels
    if ITEM_PRIOR in fit.estimate.draws:
        findings.append(
            UNLIKE(
                "This fit gave each item its own class probabilities. The new items have none, so "
                "they get the mean class shares. To use their covariates, run your own model on "
                "them."
            )
        )
    for name in ("probabilities", "groups"):
        if getattr(batch, name) and not getattr(fitted, name):
            raise InputError(
                f"This fit had no {name}, so it has learned nothing of them. Drop --{name}, or "
                "fit again with it."
            )
        if getattr(fitted, name) and not getattr(batch, name):
            findings.append(
                UNLIKE(
                    f"The fit had {name}, and these items have none. Give --{name} to use them "
                    "here."
                )
            )
    if bool(batch.pairs) != bool(fitted.pairs):
        raise InputError(
            "Only one of the fit and this batch has pairs. Give --pairs to both, or neither."
        )
    if batch.pairs and fitted.pairs:
        found = Strengths.from_arrays(fit.estimate.extras)
        found = replace(found, point=np.insert(found.point, TIES, 0))
        workers = fitted.worker_ids.get_indexer(batch.worker_ids)
        parts.append(pair_evidence(found, _in_fitted_systems(fit, batch), workers))
        if len(new := batch.pairs.ids.difference(fitted.pairs.ids)):
            findings.append(
                UNLIKE(
                    f"The fit has not seen {listed(new, 3)}, and takes each for an average system."
                )
            )
    if batch.probabilities:
        by_classifiers, mismatches = evidence_under(fit, batch)
        parts.append(by_classifiers)
        findings += mismatches
    if batch.groups and fitted.groups:
        rows, draws = fitted.groups.ids.get_indexer(batch.groups.ids), fit.estimate.draws
        lifts = log(tables.mean(draws[GROUP_SHARES])) - log(tables.mean(draws["class_prior"]))
        parts.append(np.where(rows[:, None] >= 0, lifts[rows], 0)[batch.groups.codes])
        if len(new := batch.groups.ids[rows < 0]):
            findings.append(
                UNLIKE(
                    f"The fit has not seen {counted(len(new), 'group')} ({listed(new, 3)}). Each "
                    "gets the class shares of all the fit's items."
                )
            )
    return np.sum(parts, axis=0) if parts else None, findings


def _in_fitted_systems(fit: Fit, batch: Labels) -> Labels:
    """With the fit's codes for them, and one more for any new system."""
    if not (batch.pairs and fit.labels.pairs):
        return batch
    ids = fit.labels.pairs.ids.insert(len(fit.labels.pairs.ids), "")
    codes = ids.get_indexer(batch.pairs.ids)[batch.pairs.codes] % len(ids)
    return replace(batch, pairs=replace(batch.pairs, codes=codes, ids=ids))


def _strangers(fit: Fit, batch: Labels) -> list[Finding]:
    ids = batch.worker_ids
    known = ids.isin(fit.labels.worker_ids)
    if fit.history is not None:
        known |= ids.isin(fit.history.worker_ids)
    if known.all():
        return []
    share = batch.per_worker()[~known].sum() / batch.n_labels
    new = ids[~known]
    return [
        UNLIKE(
            f"The fit has not seen {counted(len(new), 'worker')} ({listed(new, 3)}), with "
            f"{share:.0%} of these labels. Each counts as a typical worker. To learn about them, "
            "fit this batch with --history.",
            new,
        )
    ]
