"""All that is learned from what else is known before a model is fitted. It suits every model."""

from dataclasses import dataclass, replace

from bayescrowd.arrays import Arrays, Floats
from bayescrowd.auxiliary import classifiers
from bayescrowd.auxiliary.change import without_changed
from bayescrowd.auxiliary.strengths import learn_strengths, pair_evidence
from bayescrowd.data.labels import Labels
from bayescrowd.findings import Finding
from bayescrowd.models.base import Model
from bayescrowd.population.assignment import learn_assignment
from bayescrowd.results.history import faded
from bayescrowd.results.record import History


@dataclass(frozen=True)
class Prepared:
    labels: Labels  # with the evidence of classifiers, and of who labelled each item
    extras: Arrays  # to be saved, so that new items can be given their evidence
    history: History | None  # faded, and without the workers who have changed
    findings: list[Finding]

    @property
    def past(self) -> Floats | None:
        return _past(self.history, self.labels)


def prepare(
    labels: Labels, history: History | None, fade: float, seed: int, model: Model
) -> Prepared:
    labels = replace(labels, evidence=None)  # They may be an earlier fit's.
    known = _calibrated(labels, history, seed)
    if history is not None:
        whole = history.counts
        history, changes = without_changed(
            history, known.labels, seed, ordered=model.outcome.ordered
        )
        history = faded(history, fade)
        if (history.counts != whole).any():  # The calibration leaned on counts that are now gone.
            known = _calibrated(labels, history, seed)
        known = replace(known, history=history, findings=[*known.findings, *changes])
    if labels.pairs:
        strengths = learn_strengths(labels, known.past)
        labels = replace(labels, evidence=pair_evidence(strengths, labels))
        return replace(known, labels=labels, extras=strengths.to_arrays())
    if not model.has_gap:
        return known
    found = learn_assignment(known.labels, known.past)
    return replace(
        known, labels=found.added_to(known.labels), extras=known.extras | found.to_arrays()
    )


def _calibrated(labels: Labels, history: History | None, seed: int) -> Prepared:
    if not labels.probabilities:
        return Prepared(labels, {}, history, [])
    learned, findings = classifiers.calibrate(labels, _past(history, labels), seed)
    labels = replace(labels, evidence=classifiers.evidence(learned, labels, labels)[0])
    return Prepared(labels, learned.to_arrays(), history, findings)


def _past(history: History | None, labels: Labels) -> Floats | None:
    return None if history is None else history.for_workers(labels.worker_ids)
