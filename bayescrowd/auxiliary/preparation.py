"""All that is learned from what else is known before a model is fitted. It suits every model."""

from dataclasses import dataclass, replace

from bayescrowd.arrays import Arrays, Floats
from bayescrowd.auxiliary import classifiers
from bayescrowd.auxiliary.change import without_changed
from bayescrowd.auxiliary.random_gold.correction import corrected
from bayescrowd.data.labels import Labels
from bayescrowd.data.overlap import overlap_warnings
from bayescrowd.models.estimate import Estimate
from bayescrowd.results.history import faded
from bayescrowd.results.record import History


@dataclass(frozen=True)
class Prepared:
    labels: Labels  # with the classifiers' evidence
    calibration: Arrays  # of the classifiers, to be saved
    history: History | None  # faded, and without the workers who have changed
    corrected: Estimate | None  # by random gold
    warnings: list[str]

    @property
    def past(self) -> Floats | None:
        return _past(self.history, self.labels)


def prepare(labels: Labels, history: History | None, fade: float, seed: int) -> Prepared:
    by_gold = corrected(labels, seed) if labels.random_gold else None
    known = _calibrated(labels, history, seed)
    if history is None:
        warnings = overlap_warnings(known.labels)
    else:
        whole = history.counts
        history, warnings = without_changed(history, known.labels, seed)
        history = faded(history, fade)
        if (history.counts != whole).any():  # The calibration leaned on counts that are now gone.
            known = _calibrated(labels, history, seed)
    warnings = [*(by_gold.warnings if by_gold else ()), *known.warnings, *warnings]
    return replace(known, history=history, corrected=by_gold, warnings=warnings)


def _calibrated(labels: Labels, history: History | None, seed: int) -> Prepared:
    if not labels.probabilities:
        return Prepared(labels, {}, history, None, [])
    learned, warnings = classifiers.calibrate(labels, _past(history, labels), seed)
    labels = replace(labels, evidence=classifiers.evidence(learned, labels, labels))
    return Prepared(labels, learned.to_arrays(), history, None, warnings)


def _past(history: History | None, labels: Labels) -> Floats | None:
    return None if history is None else history.for_workers(labels.worker_ids)
