"""Putting the second layer on a fit."""

from dataclasses import replace
from typing import TypeVar

from bayescrowd.arrays import Floats
from bayescrowd.models.estimate import WRONG_LABELS, WRONG_WITHOUT_GAP
from bayescrowd.population.prior import learn_prior
from bayescrowd.results.history import past_answers, prior_of
from bayescrowd.results.record import Record
from bayescrowd.truth.description import description
from bayescrowd.truth.layer import Layer, correct, layer_over

AnyRecord = TypeVar("AnyRecord", bound=Record)


def layer_of(fit: Record) -> Layer:
    past, q = past_answers(fit, fit.labels.worker_ids), fit.estimate.item_probabilities
    return layer_over(fit.labels, q, _workers_prior(fit, past), past, fit.seed)


def with_gap(fit: AnyRecord, layer: Layer | None = None) -> AnyRecord:
    """With the corrected draws beside its own."""
    layer, first = layer or layer_of(fit), fit.estimate
    gap, corrected = correct(layer, first, fit.seed)
    figures = layer.figures()
    first = replace(first, figures=first.figures | figures, description=description(figures))
    return replace(fit, estimate=first.with_findings(*layer.findings), gap=gap, corrected=corrected)


def as_reported(fit: AnyRecord) -> AnyRecord:
    """With the second layer, if its model has one or its gold is random."""
    if not (fit.model.has_gap or fit.labels.random_gold):
        return fit
    fit = with_gap(fit)
    if fit.gap_of_items:
        return fit
    own, extras = fit.estimate.item_probabilities, dict(fit.reported.extras)
    del extras[WRONG_LABELS], extras[WRONG_WITHOUT_GAP]
    return replace(fit, corrected=replace(fit.reported, item_probabilities=own, extras=extras))


def _workers_prior(fit: Record, past: Floats | None) -> Floats:
    """Under another model, random gold is meant to hold whatever that model's prior says."""
    if fit.model.has_gap or fit.learned_prior is not None:
        return prior_of(fit).confusion
    return learn_prior(fit.labels, past).concentration
