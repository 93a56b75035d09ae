"""What a fit holds. Tables, history, storage and ArviZ read this, and `Fit` ties them to it."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.arrays import Floats
from bayescrowd.data.classes import positive_class
from bayescrowd.data.form import Tags
from bayescrowd.data.labels import Account, Labels
from bayescrowd.findings import Finding, texts
from bayescrowd.inference.method import Method
from bayescrowd.models.base import Model
from bayescrowd.models.estimate import Estimate
from bayescrowd.results.errors import WrongLabels, wrong_labels
from bayescrowd.truth.gap import Gap

Hashes = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class History:
    """Expected answers of everyone seen before, whether or not they worked on this batch."""

    worker_ids: pd.Index
    counts: Floats  # [worker, class, label], in the classes of the fit that holds it
    # Of a sample of the labels behind the counts, to notice if they are given again.
    hashes: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))
    # [worker]: NaN for those not in this batch. Older fits have none.
    p_changed: Floats | None = None

    def for_workers(self, worker_ids: pd.Index) -> Floats:
        """The counts in the order of `worker_ids`; zeros for a newcomer."""
        rows = self.worker_ids.get_indexer(worker_ids)
        return np.where(rows[:, None, None] >= 0, self.counts[rows], 0.0)


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    labels: Labels
    model: Model
    method: Method
    seed: int
    seconds: float | None  # None if the draws were made elsewhere
    versions: Mapping[str, str]
    estimate: Estimate
    history: History | None = None
    corrected: Estimate | None = None  # for the gap to the truth
    learned_prior: Floats | None = None  # [worker, class, label]; None if the prior was fixed
    gap: Gap | None = None  # Fits of formats 2 and 3 may be corrected, by random gold, without one.
    checked: tuple[Finding, ...] = ()  # by the checks that follow every fit

    @property
    def reported(self) -> Estimate:
        """Where the tables come from."""
        return self.corrected or self.estimate

    @property
    def is_measured(self) -> bool:
        """Whether gold has measured the gap to the truth."""
        return self.labels.random_gold if self.gap is None else self.gap.n_gold > 0

    @property
    def gap_of_items(self) -> Gap | None:
        """The gap knows no order of classes, and an item's level must agree with its score."""
        return None if self.model.outcome.ordered else self.gap

    @cached_property
    def wrong_labels(self) -> WrongLabels:
        exact = self.gap.exact if self.gap else 1.0
        return wrong_labels(self.labels, self.model, self.estimate, self.reported, exact, self.seed)

    @property
    def has_intervals(self) -> bool:
        """Whether the tables have intervals, which come from a sampler or from random gold."""
        return self.reported.draws["accuracy"].shape[1] > 1

    @property
    def has_draws(self) -> bool:
        """Whether the fit holds draws from the posterior, and so is not a point fit."""
        return self.estimate.draws["accuracy"].shape[1] > 1

    @property
    def converged(self) -> bool:
        """Whether inference converged. This does not say whether the model suits the labels."""
        return self.estimate.converged

    @property
    def findings(self) -> tuple[Finding, ...]:
        return *self.labels.account.findings, *self.estimate.findings, *self.checked

    @property
    def warnings(self) -> list[str]:
        """The text of every warning about this fit, and about how its labels were read."""
        return texts(self.findings)

    def summary(self, prob: float = 0.9) -> dict[str, Any]:
        """What was read, what ran, whether it converged, and how many labels are probably wrong.

        Args:
            prob: The probability that the interval on the wrong labels covers.

        Returns:
            The contents of `summary.json`, as a dictionary.
        """
        labels = self.labels
        summary = {
            "model": self.model.name,
            "method": self.method.name,
            "learned_prior": self.learned_prior is not None,
            **self.estimate.summary(),
            **self.wrong_labels.figures(prob),
            "warnings": self.warnings,
            "codes": [each.code for each in self.findings],
            "seconds": self.seconds,
            "seed": self.seed,
            "n_labels": labels.n_labels,
            "n_items": labels.n_items,
            "n_workers": labels.n_workers,
            "n_classes": labels.n_classes,
            "n_gold": int((labels.gold >= 0).sum()),
            "layout": labels.account.layout,
            "left_out": dict(labels.account.left_out),
            "notes": list(labels.account.notes),
            "versions": dict(self.versions),
        }
        if labels.groups:
            summary["n_groups"] = len(labels.groups.ids)
        if labels.pairs:
            summary["n_systems"] = len(labels.pairs.ids)
        if labels.kinds:
            summary["n_kinds"] = len(labels.kinds.ids)
        if labels.probabilities:
            summary["n_unlabelled"] = int((~labels.is_labelled).sum())
        if labels.random_gold:
            summary["random_gold"] = True
        if labels.n_classes == 2:
            summary["positive_class"] = labels.classes[positive_class(labels.classes)]
        return deepcopy(summary)


@dataclass(frozen=True, eq=False, repr=False)
class FormRecord:
    by_question: Mapping[str, Any]  # each question's `Record`
    failed: Mapping[str, str]
    pick_all: Tags
    account: Account
    asked: Mapping[str, Any]  # the keywords that found the questions, for reading a new batch
    unanimous: Sequence[str]  # the tags that were not fitted because every answer has them
    own_findings: tuple[Finding, ...] = ()  # about the form as a whole
