"""Telling when a fit has its classes flipped.

Renaming the hidden classes leaves the likelihood as it is, and R-hat sees nothing when all chains
agree on the wrong names. The right names are those under which workers agree with the truth most,
unless gold, a history or workers' own priors say otherwise. Only random gold overrules the vote.
"""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats, Integers, log, normalise
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.inference.chains import Chain, Sampler
from bayescrowd.inference.method import Problem
from bayescrowd.models.priors import Prior

# A renaming counts when it raises the share of right answers by this much. Less than that is two
# classes that workers hardly tell apart, where neither naming is the wrong one.
LEAST_GAIN = 0.02
LEAST_LOG_ODDS = 5.0  # The same for a renaming by what is known, in the posterior's log odds.


def better_order(answers: Floats) -> NDArray[np.int64] | None:
    """From all answers as [class, label]: the class that each label should name, or None."""
    least = float(np.trace(answers)) + LEAST_GAIN * answers.sum()
    if min(answers.max(0).sum(), answers.max(1).sum()) <= least:
        return None
    return _best_order(answers.T, least)


def flipped_chains(answers: Iterable[Floats], *, anchored: bool) -> list[int]:
    """From each chain's expected answers as [class, label]."""
    flipped = [better_order(each) is not None for each in answers]
    if anchored and all(flipped):
        return []  # Gold or a prior has shown that these workers are mostly wrong.
    return np.flatnonzero(flipped).tolist()


class Anchor(NamedTuple):
    """What says which class is which, besides the workers' agreement."""

    answers: Floats  # [worker, class, label]: counts whose class is known
    overrules_vote: bool


def anchor_of(problem: Problem) -> Anchor | None:
    if problem.gold_overrules and problem.start is not None:
        return Anchor(problem.start.answers, True)
    return Anchor(known_answers(problem.labels, problem.prior), False) if problem.anchored else None


def known_answers(labels: Labels, prior: Prior) -> Floats:
    """As [worker, class, label], all the counts whose class is known: gold, history and prior."""
    known = np.zeros((labels.n_workers, labels.n_classes, labels.n_classes))
    gold = labels.gold[labels.item]
    rows = gold != NO_GOLD
    np.add.at(known, (labels.worker[rows], gold[rows], labels.label[rows]), 1)
    return known + prior.confusion + (0 if prior.history is None else prior.history)


def likelier_order(known: Floats, confusion: Floats) -> NDArray[np.int64] | None:
    """The renaming of the confusion rows that explains `known_answers` clearly better, or None."""
    fits = np.tensordot(known, log(normalise(confusion)), ((0, 2), (0, 2)))
    return _best_order(fits, float(np.trace(fits)) + LEAST_LOG_ODDS)


def is_oriented(answers: Floats, anchor: Anchor | None) -> bool:
    """From a point fit's counts, as [worker, class, label]. Its objective weighs other anchors."""
    if anchor is None:
        return better_order(answers.sum(0)) is None
    return not anchor.overrules_vote or likelier_order(anchor.answers, answers + 1) is None


def _best_order(scores: Floats, least: float) -> NDArray[np.int64] | None:
    """`scores` is [new name, class]."""
    from scipy.optimize import linear_sum_assignment

    names, order = linear_sum_assignment(scores, maximize=True)
    return order if scores[names, order].sum() > least else None


class OrientedSampler(Sampler):
    """One that guards against flipped classes. `class_prior` is a chain's draws in this phase."""

    can_flip = True

    def __init__(self, per_worker: Integers, anchor: Anchor | None, *, oriented: bool) -> None:
        self.oriented, self._per_worker, self._anchor = oriented, per_worker, anchor

    @abstractmethod
    def confusion_sum(self, sums: Any) -> Floats:
        """One chain's confusion matrices, added up over this phase."""

    @abstractmethod
    def renamed(self, number: int, chain: Chain, class_prior: Floats, order: Integers) -> Any:
        """A state near the chain's, in which class `order[k]` has become class k."""

    def reorient(self, number: int, chain: Chain, class_prior: Floats) -> Any:
        if not self.can_flip:
            return chain.state
        answers = self._answers(chain, class_prior)
        # Other gold never turns a chain against the vote: it may hold only the crowd's mistakes.
        least = np.trace(answers) - LEAST_GAIN * answers.sum()
        if self._anchor is None:
            order = better_order(answers)
        else:
            order = likelier_order(self._anchor.answers, self.confusion_sum(chain.sums))
            least = -np.inf if self._anchor.overrules_vote else least
        if order is None or not self.oriented or np.trace(answers[order]) < least:
            return chain.state
        return self.renamed(number, chain, class_prior, order)

    def flipped_chains(self, chains: list[Chain], class_prior: Floats) -> list[int] | None:
        if not self.can_flip:
            return None
        answers = map(self._answers, chains, class_prior)
        return flipped_chains(answers, anchored=self._anchor is not None)

    def _answers(self, chain: Chain, class_prior: Floats) -> Floats:
        """All workers' expected answers in this phase, as [class, label], up to a factor."""
        confusion = np.tensordot(self._per_worker, self.confusion_sum(chain.sums), 1)
        return class_prior.mean(0)[:, None] * confusion
