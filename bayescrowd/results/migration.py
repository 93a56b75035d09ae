"""Completing fits of earlier formats."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bayescrowd.arrays import expected_errors
from bayescrowd.findings import Finding, Topic
from bayescrowd.inference.convergence import NOT_CONVERGED
from bayescrowd.models.estimate import WRONG_LABELS
from bayescrowd.population.assignment import learn_assignment
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import fit_crowd
from bayescrowd.population.prior import learn_prior
from bayescrowd.results.correction import with_gap
from bayescrowd.results.history import past_answers
from bayescrowd.results.record import Record

EARLIER = Finding(
    "earlier-release", Topic.INPUT, "The release that made this fit gave a warning.", varies=True
)


def earlier_findings(header: Mapping[str, Any]) -> tuple[Finding, ...]:
    """Formats 1 to 4 kept only the texts, of which any may be why the fit did not converge."""
    kind = EARLIER if header["facts"]["converged"] else replace(NOT_CONVERGED, varies=True)
    return tuple(map(kind, header.get("warnings", ())))


def migrated(old: Record) -> Record:
    """Auto fits of formats 1 to 3 held a blend of models.

    Their tables and summary stay. Both layers are made again, to predict and to plan from.
    """
    if old.gap is not None or not old.model.has_gap:
        return old
    past = past_answers(old, old.labels.worker_ids)
    assignment = learn_assignment(old.labels, past)
    labels = assignment.added_to(old.labels)
    extras = {
        name: each for name, each in old.estimate.extras.items() if not name.startswith("auto_")
    }
    first = replace(
        old.estimate,
        item_probabilities=fit_crowd(Crowd(labels, past)).probabilities(),
        draws={name: each for name, each in old.estimate.draws.items() if name != "rho"},
        sample_stats={},
        extras=extras | assignment.to_arrays(),
    )
    prior = learn_prior(labels, past).concentration
    new = with_gap(replace(old, labels=labels, estimate=first, learned_prior=prior))
    draws = {name: old.reported.draws[name] for name in new.reported.draws}
    # The interval on the wrong labels must lie about the count that the old tables give.
    before, now = (expected_errors(each.reported.item_probabilities) for each in (old, new))
    wrong = new.reported.extras[WRONG_LABELS] * before / max(now, 1e-9)
    tables = replace(old.reported, draws=draws, extras={WRONG_LABELS: wrong})
    return replace(new, estimate=first, corrected=tables)
