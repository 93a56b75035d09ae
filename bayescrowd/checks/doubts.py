"""The checks that follow every fit, and that every decision inherits."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from bayescrowd.checks.blocs import bloc_warning
from bayescrowd.checks.collapse import collapse_warning
from bayescrowd.checks.groups import group_bias_warning, unlabelled_groups_warning
from bayescrowd.checks.identification import (
    few_tests_warning,
    one_class_warning,
    reversal_warning,
    shares_warning,
    two_tests_warning,
)
from bayescrowd.checks.reference import Reference
from bayescrowd.checks.scales import copies_warning, order_warning, weak_ratings_warning
from bayescrowd.checks.shared_errors import describe, shared_errors
from bayescrowd.results.fit import Fit
from bayescrowd.truth.shared_errors import SharedErrors


@dataclass(frozen=True)
class Doubts:
    shared_errors: SharedErrors | None
    collapse: str | None
    misfit: str | None  # the collapse, or else shared errors that the model does not allow for
    one_class: str | None
    unidentified: tuple[str, ...]  # what the labels cannot tell, `one_class` included
    workers_unknown: bool  # whether the workers' accuracies are no ground for any verdict

    @property
    def warnings(self) -> list[str]:
        return [*filter(None, [self.misfit]), *self.unidentified]

    def also_in(self, other: "Doubts") -> list[str]:
        """The warnings that another fit of these labels has too, though with its own figures."""
        same_misfit = other.misfit and bool(other.collapse) == bool(self.collapse)
        misfit = [self.misfit] if self.misfit and same_misfit else []
        as_many = len(other.unidentified) >= len(self.unidentified)
        return [*misfit, *(self.unidentified if as_many else ())]


_known: WeakKeyDictionary[Fit, Doubts] = WeakKeyDictionary()


def doubts(fit: Fit) -> Doubts:
    """Worked out once for each fit, and not saved, so that an older fit gets today's checks."""
    if fit not in _known:
        _known[fit] = _find(fit)
    return _known[fit]


def with_warnings(fit: Fit, first: list[str]) -> Fit:
    """A new fit with its doubts among its warnings, and those `first` before all."""
    found = doubts(fit)
    messages = (*first, *fit.estimate.warnings, *found.warnings)
    warned = replace(fit, estimate=replace(fit.estimate, warnings=messages))
    _known[warned] = found
    return warned


def _find(fit: Fit) -> Doubts:
    of_groups = group_bias_warning(fit), unlabelled_groups_warning(fit)
    if fit.model.is_ordinal:  # The other checks compare with models of unordered classes.
        disorder = order_warning(fit)
        own = None if disorder else weak_ratings_warning(fit), copies_warning(fit)
        weak = tuple(filter(None, (*own, *of_groups)))
        return Doubts(None, None, disorder, None, weak, workers_unknown=False)
    reference, shared = Reference.of(fit), shared_errors(fit)
    collapse, one_class = collapse_warning(fit, reference), one_class_warning(fit, reference)
    misfit = collapse or (describe(shared, fit) if shared and shared.found else None)
    unidentified = one_class or reversal_warning(fit)
    unidentified = unidentified or two_tests_warning(fit) or few_tests_warning(fit)
    # With one label on each item, the warning about overlap has said it all.
    if not (unidentified or collapse or fit._is_measured) and fit.labels.per_item().max() > 1:
        unidentified = shares_warning(fit, reference)
    blocs = None if collapse or fit._is_measured else bloc_warning(fit, reference, bool(misfit))
    found = unidentified, blocs, *of_groups
    workers_unknown = bool(collapse or one_class) and not fit._is_measured
    return Doubts(shared, collapse, misfit, one_class, tuple(filter(None, found)), workers_unknown)
