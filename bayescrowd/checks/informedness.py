"""Telling a worker who guesses from one who is consistently wrong, and so informative.

Both are read from the worker's expected counts of (true class, given label), so they can be told
apart even under a model that has no parameter for the difference.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from bayescrowd.arrays import Floats, Mask
from bayescrowd.checks.collapse import COLLAPSE
from bayescrowd.checks.identification import ONE_CLASS
from bayescrowd.checks.rater_evidence import RaterEvidence
from bayescrowd.data.labels import Labels
from bayescrowd.findings import Affects, Finding, Topic
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import answers_so_far
from bayescrowd.text import listed

# With fewer labels, a verdict would be about the prior or the crowd, and not about the worker.
FEWEST_LABELS = 5
# Informedness runs from 0, for answers that ignore the item, to 1, for perfect ones.
GUESSING_BELOW, WELL = 0.25, 0.5
LEAST_GAIN_FROM_REREADING = 0.1
FALSE_ALARM = 0.005  # of calling a guesser consistently wrong, for each of the two tests
SURE = ndtri(0.9)
LEAST_MISSED = 10  # items of other classes, before one answer throughout counts as guessing
# What a point fit assumes of a worker before any label: right two times in three, loosely.
PRIOR_RIGHT, PRIOR_WRONG = 2.0, 1.0
LEAST_EFFICIENCY = 0.05
GUESSERS = Finding(
    "guessers-in-kind",
    Topic.DESIGN,
    "Workers who guess pull down the mean accuracy of their kind.",
    affects=Affects.WORKERS,
)


def classify_workers(counts: Floats, efficiency: float) -> NDArray[np.str_]:
    """Each worker's kind, from counts as [worker, class, label].

    `efficiency` is what one label is worth as evidence, next to one on an item of known class.
    """
    n_classes = counts.shape[1]
    true, given = counts.sum(2), counts.sum(1)
    total = np.maximum(true.sum(1), 1e-9)
    surplus = counts - true[:, :, None] * (given / total[:, None])[:, None]
    # The surplus of a perfect worker. It is small if the worker's items are nearly all one class.
    perfect = np.maximum(total - (true**2).sum(1) / total, 1e-9)
    own = np.diagonal(surplus, axis1=1, axis2=2)
    informedness = own.sum(1) / perfect
    shares = (true + 1) / (total + n_classes)[:, None]
    chance = (shares**2).sum(1)
    error = np.sqrt(chance / ((1 - chance) * np.minimum(total * efficiency, 2 * perfect)))

    # What would be gained by reading each label as the class that it clearly goes with.
    meant = surplus.argmax(1)[:, None]
    lead = surplus.max(1) - own
    seen = np.take_along_axis(counts, meant, 1)[:, 0] + np.diagonal(counts, axis1=1, axis2=2)
    clear = lead > -ndtri(FALSE_ALARM / (n_classes * (n_classes - 1))) * np.sqrt(seen + 1)
    gain = lead.sum(1, where=clear) / perfect

    reread = (gain >= LEAST_GAIN_FROM_REREADING) & (informedness + gain >= GUESSING_BELOW)
    contrary = informedness < np.minimum(ndtri(FALSE_ALARM) * error, -GUESSING_BELOW)
    margin = (informedness - GUESSING_BELOW) / error
    usual = np.take_along_axis(true, given.argmax(1)[:, None], 1)[:, 0]
    constant = (total - given.max(1) < 0.5) & (total - usual >= LEAST_MISSED)
    guesses = constant | ((margin < -SURE) & (informedness > -GUESSING_BELOW))
    tells, may_tell = _tells_a_class(counts, efficiency)
    return np.select(
        [reread | contrary, (margin > SURE) | tells, guesses & ~may_tell],
        ["consistently-wrong", "informative", "guesser"],
        "unclear",
    )


def _tells_a_class(counts: Floats, efficiency: float) -> tuple[Mask, Mask]:
    """Whether a worker surely tells some one class from the rest, and whether probably well.

    Among many classes, that adds too little to the informedness over all of them to show there.
    """
    inside, hits = counts.sum(2), np.diagonal(counts, axis1=1, axis2=2)
    outside, given = inside.sum(1, keepdims=True) - inside, counts.sum(1)
    sizes = np.maximum([inside, outside], 1e-9)
    lead, rate = hits / sizes[0] - (given - hits) / sizes[1], (given + 1) / (inside + outside + 2)
    noise = np.sqrt(rate * (1 - rate) * (1 / sizes).sum(0) / efficiency)
    beyond = -ndtri(FALSE_ALARM / counts.shape[1]) * noise
    return (lead > GUESSING_BELOW + beyond).any(1), (lead > beyond.clip(WELL)).any(1)


def workers_unknown(fit: Fit) -> bool:
    """Whether the workers' accuracies are no ground for any verdict."""
    return not fit.is_measured and (COLLAPSE.among(fit.findings) or ONE_CLASS.among(fit.findings))


def can_be_named(fit: Fit, n_checked: Floats) -> Mask:
    """Whose kind may be said. One who uses one class looks like a guesser, however good."""
    is_lost = workers_unknown(fit) or ONE_CLASS.among(fit.findings)
    return (n_checked >= FEWEST_LABELS) & (not is_lost)


def checked_labels(labels: Labels, counts: Floats) -> Floats:
    """Each worker's labels, less those on items with no other worker and nothing else known."""
    checked = labels.has_other_evidence
    checked[labels.item[1:][(np.diff(labels.item) == 0) & (np.diff(labels.worker) != 0)]] = True
    alone = np.bincount(labels.worker[~checked[labels.item]], minlength=labels.n_workers)
    return counts.sum((1, 2)).round() - alone


def judged_by(fit: Fit) -> Floats:
    """The items' probabilities. A gap that nothing has measured would only blur all workers."""
    return (fit.reported if fit.is_measured else fit.estimate).item_probabilities


def efficiency(fit: Fit) -> float:
    """The share of the variance of being right that the items' probabilities reveal."""
    labels = fit.labels
    right, tried = judged_by(fit)[labels.item, labels.label], labels.per_worker()
    hits = np.bincount(labels.worker, right, labels.n_workers)
    accuracy = (hits + PRIOR_RIGHT) / (tried + PRIOR_RIGHT + PRIOR_WRONG)
    hidden = (right @ (1 - right)) / (tried @ (accuracy * (1 - accuracy)))
    return float(np.clip(1 - hidden, LEAST_EFFICIENCY, 1))


def guessers_in_kinds(fit: Fit) -> Iterator[Finding]:
    """One person who clicks at random makes every language model look as good as people."""
    kinds = fit.labels.kinds
    if kinds is None:
        return
    counts = answers_so_far(fit, judged_by(fit))
    n_checked = checked_labels(fit.labels, counts)
    raters = fit.scores and RaterEvidence.of(fit.scores, n_checked, fit.seed)
    found = raters.kinds() if raters else classify_workers(counts, efficiency(fit))
    guesses = (found == "guesser") & can_be_named(fit, n_checked)
    # A kind in which everyone guesses is described rightly by its mean.
    guesses &= np.isin(kinds.codes, kinds.codes[~guesses])
    if not guesses.any():
        return
    yield GUESSERS(
        f"The answers of {listed(fit.labels.worker_ids[guesses], 5)} hardly depend on the item, "
        "and pull down the mean accuracy of their kind. Before you compare kinds, fit again "
        "without them, or give them a kind of their own.",
        fit.labels.worker_ids[guesses],
    )
