"""Which workers no longer answer as their history says.

    component[worker] ~ a skill or a guesser's habit, as in `Population`
    unchanged: the history and the new labels share one component and one confusion matrix
    changed:   the new labels have a component and a matrix of their own

The Bayes factor scores a worker's labels against class probabilities that leave those labels out.
Harder or easier items move everyone at once, and that is not counted as a change.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from bayescrowd.arrays import CELLS_AT_ONCE, Floats, Integers, log, log_sum_exp, normalise, softmax
from bayescrowd.auxiliary.belief import Belief, ScoredLabels, ranks_within
from bayescrowd.data.classes import merged_classes
from bayescrowd.data.labels import NO_GOLD, Labels, of_items
from bayescrowd.data.sample import starts_run
from bayescrowd.data.scales import bands
from bayescrowd.findings import Affects, Finding, Topic
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import CrowdFit, chances, fit_crowd
from bayescrowd.results.record import History
from bayescrowd.text import counted, listed

LIKELY = 0.5  # A worker whose p_changed is above this is treated as changed.
# A prior for the share of workers who change at a batch, with mean 0.1. Learning the share keeps
# false alarms rare in a large crowd.
RATES = np.geomspace(0.01, 0.3, 12)
HISTORY_WEIGHT = 200.0  # The most labels that a history is worth here, so that workers may drift.
MOST_LABELS = 500  # of each worker. Against so light a history, more would add little.
EASES = 2.0 ** np.linspace(-1.5, 1.5, 9)  # What a batch may multiply everyone's log odds by.
EASE_SPREAD = 0.25  # of its prior, in logs
EASE_WORKERS = 50  # It is learned from at most this many.
BANDS = 5
MOST_ROUNDS, SHARE_STEPS = 3, 20
FEW_ITEMS = 10  # Too few to share with a changed worker for another round to matter.
LEAST_DIFFERENCE = 0.05  # in balanced accuracy, to be called better or worse
LEAST_EASE = 0.65  # Below this, the whole crowd may have slipped.
SLIPPED = Finding("crowd-slipped", Topic.HISTORY, "The crowd agrees much less than it used to.")
CHANGED = Finding(
    "workers-changed",
    Topic.HISTORY,
    "Some workers no longer answer as their history says.",
    affects=Affects.WORKERS,
)


class Change(NamedTuple):
    probability: Floats  # [worker]; NaN without both a history and new labels
    difference: Floats  # [worker]: in balanced accuracy, if they have changed
    ease: float = 1.0  # see `EASES`


def without_changed(
    history: History, labels: Labels, seed: int, *, ordered: bool = False
) -> tuple[History, list[Finding]]:
    """The history with `p_changed`, less the counts of those who likely have."""
    both = labels, history.for_workers(labels.worker_ids)
    change = detect_change(*(_in_bands(*both) if ordered else both), seed)
    rows = labels.worker_ids.get_indexer(history.worker_ids)
    p_changed = np.where(rows >= 0, change.probability[rows], np.nan)
    counts = np.where(p_changed[:, None, None] > LIKELY, 0.0, history.counts)
    return replace(history, counts=counts, p_changed=p_changed), list(_findings(labels, change))


def detect_change(labels: Labels, past: Floats, seed: int) -> Change:
    """`past` holds the earlier counts of these labels' workers, as [worker, class, label]."""
    rng = np.random.default_rng(seed)
    # The uncertainty of each row, and the drift allowed in it, add as variances.
    past = past / (1 + past.sum(2, keepdims=True) * labels.n_classes / HISTORY_WEIGHT)
    rows = _scored_rows(labels, past, rng)
    if not len(rows):
        return Change(*np.full((2, labels.n_workers), np.nan))
    labels = of_items(labels, np.unique(labels.item[rows]))
    rows = _scored_rows(labels, past, rng)  # again, since the rows have new numbers
    p_changed = np.zeros(labels.n_workers)
    for _ in range(MOST_ROUNDS):
        # Trusting a worker who has changed makes those on the same items look changed too.
        fit = fit_crowd(Crowd(labels, past * (1 - p_changed)[:, None, None]))
        change = _compare(fit, past, rows)
        earlier, p_changed = p_changed, np.nan_to_num(change.probability)
        if _most_shared(labels, (p_changed > LIKELY) != (earlier > LIKELY)) < FEW_ITEMS:
            break
    return change


def _in_bands(labels: Labels, past: Floats) -> tuple[Labels, Floats]:
    """A long scale in a few equally used parts. The test does not know that levels are near."""
    if labels.n_classes <= BANDS:
        return labels, past
    band = bands(np.bincount(labels.label, minlength=labels.n_classes) + past.sum((0, 1)), BANDS)
    member = np.eye(band.max() + 1)[band]
    return merged_classes(labels, list(map(str, np.unique(band))), band), member.T @ past @ member


def _most_shared(labels: Labels, workers: NDArray[np.bool_]) -> int:
    """The most labels that anyone has on items where another of these workers has one."""
    theirs = workers[labels.worker]
    beside = np.bincount(labels.item, theirs)[labels.item] > theirs
    return int(np.bincount(labels.worker, beside).max())


def _scored_rows(labels: Labels, past: Floats, rng: np.random.Generator) -> Integers:
    """Returning workers' labels, one an item, by worker. Those that can be checked come first."""
    rows = np.flatnonzero(starts_run(labels) & past.any((1, 2))[labels.worker])
    alone = (labels.per_item() == 1) & (labels.gold == NO_GOLD)
    within = (alone[labels.item[rows]] + rng.random(len(rows))) / 2
    rows = rows[np.argsort(labels.worker[rows] + within)]
    return rows[ranks_within(labels.worker[rows]) < MOST_LABELS]


def _left_out_probabilities(fit: CrowdFit, rows: Integers) -> Floats:
    """As [row, class]: its item's class, from all but that worker's labels."""
    crowd, labels = fit.crowd, fit.crowd.labels
    own = log(chances(crowd, fit.rates))
    starts = np.flatnonzero(starts_run(labels))
    own = np.add.reduceat(own, starts)[starts.searchsorted(rows, side="right") - 1]
    # The fit learns nothing from lone labels, but with a history they do show the class shares.
    shares, prior = fit.rates.shares, fit.population.class_prior(crowd)
    likelihood = crowd.with_gold(fit.log_joint - log(shares))
    scaled = softmax(likelihood)
    for _ in range(SHARE_STEPS):
        shares = normalise(shares * (1 / (scaled @ shares) @ scaled) + prior)
    return softmax(likelihood[labels.item[rows]] + log(shares) - own)


def _compare(fit: CrowdFit, past: Floats, rows: Integers) -> Change:
    """Score the labels in `rows` with each worker's history, and without it."""
    labels = fit.crowd.labels
    classes = _left_out_probabilities(fit, rows)
    answers = ScoredLabels(labels.worker[rows], labels.label[rows], classes)
    population = fit.population
    workers, n_labels = np.unique(answers.worker, return_counts=True)
    at_once = max(1, CELLS_AT_ONCE // population.rows.size)
    best_known = np.argsort(-np.minimum(n_labels, past.sum((1, 2))[workers]), kind="stable")
    some = np.sort(workers[best_known[: min(EASE_WORKERS, at_once)]])
    ease = _likeliest_ease(Belief.of_anyone(population, len(some)), past[some], answers.of(some))

    log_factors, difference = np.full((2, labels.n_workers), np.nan)
    for some in np.split(workers, range(at_once, len(workers), at_once)):
        anyone, theirs = Belief.of_anyone(population, len(some)), answers.of(some)
        before = anyone.given(past[some]).eased(ease)
        (changed, now), (same, _) = anyone.after_change().observe(theirs), before.observe(theirs)
        log_factors[some] = changed - same
        difference[some] = now.balanced_accuracy() - before.balanced_accuracy()
    rates = softmax(_log_likelihood_of_rates(0.0, log_factors[workers]))
    return Change(expit(log_factors[:, None] + logit(RATES)) @ rates, difference, ease)


def _log_likelihood_of_rates(same: Floats | float, changed: Floats) -> Floats:
    """From each worker's log likelihood if unchanged, and if changed."""
    rates = RATES[:, None]
    return np.logaddexp(same + np.log1p(-rates), changed + np.log(rates)).sum(1)


def _likeliest_ease(anyone: Belief, past: Floats, answers: ScoredLabels) -> float:
    """Any worker may have changed instead, so a few who have do not move it."""
    changed, before = anyone.after_change().observe(answers)[0], anyone.given(past)
    same = (before.eased(ease).observe(answers)[0] for ease in EASES)
    fits = log_sum_exp(np.array([_log_likelihood_of_rates(each, changed) for each in same]))
    return float(EASES[np.argmax(fits - (np.log(EASES) / EASE_SPREAD) ** 2 / 2)])


def _findings(labels: Labels, change: Change) -> Iterator[Finding]:
    if change.ease < LEAST_EASE:
        yield SLIPPED(
            "The labels of this batch agree much less than the history implies. Either its items "
            "are harder, or many workers got worse at once, and the labels cannot tell which. The "
            "accuracies lean on the history, so they may be too high. Fit this batch without "
            "--history too, or add gold."
        )
    workers = np.flatnonzero(change.probability > LIKELY)
    if not len(workers):
        return
    workers = workers[np.argsort(-change.probability[workers], kind="stable")]
    ids, difference = labels.worker_ids[workers], change.difference[workers]
    directions = {
        "Worse": difference <= -LEAST_DIFFERENCE,
        "Better": difference >= LEAST_DIFFERENCE,
        "About as good, with other mistakes": np.abs(difference) < LEAST_DIFFERENCE,
    }
    named = " ".join(
        f"{name}: {listed(ids[who])}." for name, who in directions.items() if who.any()
    )
    yield CHANGED(
        f"{counted(len(ids), 'worker')} probably changed since the history. {named} Their history "
        "is dropped, so they are judged on this batch alone. See p_changed in workers.csv.",
        ids,
    )
