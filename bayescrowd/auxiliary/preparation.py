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
    calibration, warnings = {}, list(by_gold.warnings if by_gold else ())
    if probabilities := labels.probabilities:
        learned = classifiers.calibrate(labels, _past(history, labels), seed)
        labels = replace(labels, evidence=classifiers.evidence(learned, labels, labels))
        warnings += classifiers.reversal_warnings(learned, probabilities.sources)
        calibration = learned.to_arrays()
    if history is None:
        warnings += overlap_warnings(labels)
    else:
        history, changes = without_changed(history, labels, seed)
        history, warnings = faded(history, fade), warnings + changes
    return Prepared(labels, calibration, history, by_gold, warnings)


def _past(history: History | None, labels: Labels) -> Floats | None:
    return None if history is None else history.for_workers(labels.worker_ids)
