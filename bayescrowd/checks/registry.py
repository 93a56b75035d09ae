"""Every check. A new one is a function from a fit to findings, and an entry here."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from bayescrowd.checks import groups, identification, leaderboard, scales, symptoms
from bayescrowd.checks.blocs import blocs
from bayescrowd.checks.collapse import COLLAPSE, collapse
from bayescrowd.checks.copying import copied_ratings
from bayescrowd.checks.identification import FEW_TESTS, ONE_CLASS, REVERSAL, TWO_TESTS
from bayescrowd.checks.informedness import guessers_in_kinds
from bayescrowd.checks.overlap import overlap_findings
from bayescrowd.checks.shared_errors import shared_errors
from bayescrowd.findings import Finding
from bayescrowd.models.outcome import CLASSES, SCALE, Outcome
from bayescrowd.results.fit import Fit


class Entry(NamedTuple):
    check: Callable[[Fit], Iterable[Finding]]
    outcome: Outcome | None = None  # the only one that it suits
    unless: tuple[Finding, ...] = ()  # Any of these, from an earlier entry, says it all.


def _overlap(fit: Fit) -> Iterable[Finding]:
    return overlap_findings(fit.labels) if fit.history is None else ()


# These follow every fit, and so reach its warnings, every decision and the report.
CHECKS = [
    Entry(_overlap),
    Entry(guessers_in_kinds),
    Entry(scales.slider_as_classes, CLASSES),
    Entry(collapse, CLASSES),
    Entry(shared_errors, CLASSES, (COLLAPSE,)),
    Entry(identification.one_class_workers, CLASSES),
    Entry(identification.reversal, CLASSES, (ONE_CLASS,)),
    Entry(identification.two_tests, CLASSES, (ONE_CLASS, REVERSAL)),
    Entry(identification.few_tests, CLASSES, (ONE_CLASS, REVERSAL, TWO_TESTS)),
    Entry(
        identification.share_from_prior,
        CLASSES,
        (COLLAPSE, ONE_CLASS, REVERSAL, TWO_TESTS, FEW_TESTS),
    ),
    Entry(blocs, CLASSES, (COLLAPSE,)),
    Entry(scales.disorder, SCALE),
    Entry(scales.weak_ratings, SCALE, (scales.DISORDER,)),
    Entry(copied_ratings, SCALE),
    Entry(leaderboard.connections),
    Entry(leaderboard.one_order),
    Entry(groups.group_bias),
    Entry(groups.unlabelled_groups),
]
# These read the figures that `check` works out, and reach its result and the report.
SLOW_CHECKS = [
    symptoms.copying,
    symptoms.replicates,
    symptoms.confidence,
    symptoms.pareto_k,
    symptoms.other_priors,
]


def checked(fit: Fit) -> Fit:
    found: list[Finding] = []
    for check, outcome, unless in CHECKS:
        if outcome in (None, fit.model.outcome) and not any(each.among(found) for each in unless):
            found += check(fit)
    return replace(fit, checked=tuple(found))
