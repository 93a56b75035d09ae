"""The bars that a worker must meet: on accuracy, sensitivity, specificity and reliability."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.data.classes import positive_class
from bayescrowd.decisions.evidence import Rate, WorkerEvidence
from bayescrowd.errors import InputError
from bayescrowd.options import probability
from bayescrowd.results.fit import Fit
from bayescrowd.text import listed, quoted

BY_CLASS = {"sensitivity", "specificity"}


@dataclass(frozen=True)
class Bars:
    levels: dict[str, float]  # of those that were set
    positive: int | None  # the class to be found, if a bar needs one

    @classmethod
    def of(cls, fit: Fit, positive: object = None, **given: float | None) -> "Bars":
        levels = {name: level for name, level in given.items() if level is not None}
        for name, level in levels.items():
            probability(level, f"min_{name}", example=0.7)
        if not levels.keys() <= fit.model.outcome.bars.keys():
            raise InputError(fit.model.outcome.why_no_other_bar)
        if levels.keys() & BY_CLASS:
            return cls(levels, _positive(fit.labels.classes, positive))
        if positive is not None:
            raise InputError(
                "--positive names the class for --min-sensitivity or --min-specificity. Set one "
                "of those, or drop it."
            )
        return cls(levels, None)

    def rates(self, fit: Fit, evidence: WorkerEvidence) -> dict[str, Rate]:
        """What each bar is set on."""
        return {
            name: evidence.accuracy if name == "accuracy" else self._rate(fit, evidence, name)
            for name in self.levels
        }

    def _rate(self, fit: Fit, evidence: WorkerEvidence, name: str) -> Rate:
        if name == "reliability" and evidence.raters:
            return replace(evidence.accuracy, draws=evidence.raters.reliability[None])
        estimate, is_sensitivity = fit.reported, name == "sensitivity"
        classes = (np.arange(fit.labels.n_classes) == self.positive) == is_sensitivity
        shares = estimate.draws["class_prior"][:, :: estimate.stride] * classes
        named = np.einsum("cdk,cdwk->cdw", shares, estimate.draws["confusion"][..., self.positive])
        named = named / np.maximum(shares.sum(2, keepdims=True), np.finfo(np.float32).tiny)
        by_class = evidence.counts.sum(2)
        n_labels = evidence.n_labels * (by_class @ classes) / np.maximum(by_class.sum(1), 1)
        share = float(shares.sum(2).mean())
        rate = Rate(named if is_sensitivity else 1 - named, n_labels, evidence.efficiency, share)
        return rate.around_point(fit.seed + 1 + is_sensitivity)


def given_bars(*options: object) -> dict[str, Any]:
    """From the keywords that `decide` and the report share, in their order."""
    names = "accuracy", "sensitivity", "specificity", "reliability", "positive"
    return dict(zip(names, options, strict=True))


def _positive(classes: pd.Index, name: object) -> int:
    if name is None and len(classes) == 2:
        return positive_class(classes)
    if name is None or str(name) not in classes:
        cause = f"There is no class {quoted(name)}"
        if name is None:
            cause = (
                f"With {len(classes):,} classes, sensitivity and specificity need a class to find"
            )
        raise InputError(f"{cause}. Name one of {listed(classes)} with --positive.")
    return int(classes.get_loc(str(name)))
