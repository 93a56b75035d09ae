"""Probabilities from classifiers or judges, in a fit and in a prediction.

They are calibrated once, under the hierarchical model. Every model then takes the result as
fixed `Labels.evidence`.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats, Integers, log, softmax
from bayescrowd.auxiliary.calibration import Calibration, regress
from bayescrowd.auxiliary.screening import unusable_sources
from bayescrowd.data.labels import Labels, of_items
from bayescrowd.errors import InputError
from bayescrowd.findings import Finding, Topic
from bayescrowd.inference.method import Problem
from bayescrowd.models.estimate import Estimate
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import fit_crowd
from bayescrowd.population.loop import moved
from bayescrowd.results.pointwise import mean_item_shares
from bayescrowd.results.record import Record
from bayescrowd.text import listed

MOST_ROUNDS, SETTLED = 12, 0.01  # in the share of an item's probability that a round moves
MOST_CELLS, FEWEST_ITEMS = 500_000, 1000  # From more labels × classes, a sample is used.
FEWEST_IN_GROUP = 30  # labelled items, for a constant of its own. Fewer would be overfitted.
HIGHEST_FLOOR = 0.01
REVERSED = -0.25  # A weight below this is no accident.
PROBABILITIES = Finding(
    "probabilities",
    Topic.INPUT,
    "A classifier's probabilities could not be taken as they were given.",
    varies=True,
)


def calibrate(
    labels: Labels, history: Floats | None, seed: int
) -> tuple[Calibration, list[Finding]]:
    """Fit the workers given the calibration, and the calibration given the workers, in turn.

    The first fit is of the workers alone, so a reversed classifier cannot swap the classes.
    """
    assert labels.probabilities is not None
    values, own_groups = labels.probabilities.values, _large_groups(labels)
    # A 0 is a small probability that was rounded, or a hard vote.
    floor = np.minimum(np.where(values > 0, values, 1).min((0, 2)) / 2, HIGHEST_FLOOR)
    items = np.flatnonzero(labels.is_labelled)
    size = max(MOST_CELLS * len(items) // (labels.n_labels * labels.n_classes), FEWEST_ITEMS)
    sample = of_items(labels, np.sort(np.random.default_rng(seed).permutation(items)[:size]))
    sample, given, before = replace(sample, evidence=None), sample.probabilities, np.zeros(1)
    assert given is not None
    group, fit = _rows(sample, own_groups), fit_crowd(Crowd(sample, history))
    unusable = unusable_sources(sample, softmax(fit.log_joint - fit.known))
    used = ~np.isin(np.arange(len(floor)), list(unusable))
    given = replace(given, values=np.where(used[:, None], given.values, np.nan))
    for _ in range(MOST_ROUNDS):
        by_labels = fit.crowd.with_gold(fit.log_joint - fit.known) - log(fit.rates.shares)
        calibration = regress(given, floor, group, len(own_groups), by_labels)
        sample = replace(sample, evidence=calibration.evidence(given, group))
        now = np.exp(calibration.log_probabilities(given, group))
        if moved(before, now) < SETTLED:
            break
        before, fit = now, fit_crowd(Crowd(sample, history))
    calibration = replace(calibration, weight=calibration.weight * used)
    messages = list(unusable.values())
    if len(contrary := given.sources[calibration.weight < REVERSED]):
        messages.append(
            f"The probabilities of {listed(contrary)} go against the labels, so the fit reads them "
            "in reverse. Check that each column p_<class> is for the class that it names."
        )
    return calibration, list(map(PROBABILITIES, messages))


def evidence(
    calibration: Calibration, fitted: Labels, batch: Labels
) -> tuple[Floats, list[Finding]]:
    """For a fit's items or new ones. Sources are matched by name, or else in order."""
    assert fitted.probabilities and batch.probabilities
    known, given = fitted.probabilities.sources, batch.probabilities
    place, messages = known.get_indexer(given.sources), []
    if (place < 0).all() and len(place) == len(known):
        place = np.arange(len(place))
        if len(place) > 1:
            messages.append(
                f"The fit knows the probabilities {listed(known)}, and these are named "
                f"{listed(given.sources)}. They are matched in that order: check that it is right."
            )
    if (place < 0).any():
        raise InputError(
            f"The fit learned how far to trust {listed(known)}, and knows nothing of "
            f"{listed(given.sources[place < 0])}. Give --probabilities the same names as then."
        )
    if len(place) < len(known):
        messages.append(
            f"The fit weighed the probabilities {listed(known)} together, and these items have "
            f"only {listed(given.sources)}. Give them all to --probabilities, as in the fit."
        )
    values = np.full((batch.n_items, len(known), batch.n_classes), np.nan)
    values[:, place] = given.values
    found = calibration.evidence(replace(given, values=values), _rows(batch, _large_groups(fitted)))
    return found, list(map(PROBABILITIES, messages))


def evidence_under(fit: Record, batch: Labels) -> tuple[Floats, list[Finding]]:
    return evidence(Calibration.from_arrays(fit.estimate.extras), fit.labels, batch)


def with_unlabelled(run: Callable[[Problem], Estimate], problem: Problem) -> Estimate:
    """Fit the labelled items, and then score those that have only probabilities.

    In the fit, these would slow it, and would make the class shares surer than the calibration is.
    """
    labels = problem.labels
    if labels.evidence is None or (labelled := labels.is_labelled).all():
        return run(problem)
    estimate = run(replace(problem, labels=of_items(labels, np.flatnonzero(labelled))))
    scores = mean_item_shares(estimate, labels)
    assert scores is not None
    scores[labelled] = estimate.item_probabilities
    return replace(estimate, item_probabilities=scores)


def _large_groups(labels: Labels) -> pd.Index:
    if not (groups := labels.groups):
        return pd.Index([])
    return groups.ids[labels.labelled_by_group() >= FEWEST_IN_GROUP]


def _rows(labels: Labels, own_groups: pd.Index) -> Integers:
    if not labels.groups:
        return np.full(labels.n_items, -1)
    return own_groups.get_indexer(labels.groups.ids)[labels.groups.codes]
