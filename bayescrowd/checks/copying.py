"""Does one worker copy another, or are both just good?

The likelihood ratio of two small models: Dawid-Skene, and Dawid-Skene in which one of the pair
repeats the other's label on some share of their common items. Two experts agree when the rest of
the crowd does. A copy agrees also when the rest of the crowd is against it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, xlog1py

from bayescrowd.arrays import Floats, log, log_sum_exp, normalise, softmax
from bayescrowd.data.sample import sample_items
from bayescrowd.findings import Finding, Topic
from bayescrowd.kernel.sparse import incidence
from bayescrowd.population.copies import near_copies
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import fit_crowd
from bayescrowd.population.loop import settle
from bayescrowd.population.prior import skilled_rows
from bayescrowd.results.fit import Fit
from bayescrowd.text import listed

MOST_LABELS, MOST_CELLS, MOST_PER_ITEM = 8000, 400_000, 40  # Cells are labels × classes.
MOST_ITERATIONS, SETTLED = 40, 1e-4  # in the log posterior
PAIR_STRENGTH = 0.1  # The pair's rows are left nearly free, so that the two can be experts.
COPYING = Finding("copying", Topic.MISFIT, "One worker seems to copy another.")
NEAR_COPIES = Finding(
    "near-copies", Topic.UNIDENTIFIED, "Some workers nearly always agree, and may be copies."
)


@dataclass(frozen=True)
class Copying:
    share: float  # of their common items
    p: float


class _Pair(NamedTuple):
    crowd: Crowd
    prior: Floats  # [cell, class]: counts
    prior_total: Floats  # [worker, class]
    matching: NDArray[np.intp]  # the copier's labels that are the source's too
    n_common: int


class _State(NamedTuple):
    q: Floats  # [item, class]
    copied: Floats  # [matching label, class]: the probability that it is a copy
    share: float = 0.0
    log_posterior: float = -np.inf


def copied_ratings(fit: Fit) -> Iterator[Finding]:
    """Two experts can agree on nearly every class, but hardly on every point of a scale."""
    if len(found := fit.labels.worker_ids[np.unique(near_copies(fit.labels))]):
        yield NEAR_COPIES(
            f"Each of the workers {listed(found)} nearly always gives the same rating as another "
            "of them, far more often than other workers agree. Their noise is therefore measured "
            "against the rest of the crowd. If they are copies, their ratings still count several "
            "times and the intervals are too narrow: keep one of each, and fit again.",
            found,
        )


def copying_evidence(fit: Fit, first: int, second: int, least_share: float) -> Copying | None:
    """None if they seem to copy on less than `least_share` of their common items."""
    labels, rng, size = fit.labels, np.random.default_rng(fit.seed), fit.labels.n_classes
    items = {worker: labels.item[labels.worker == worker] for worker in (first, second)}
    common, most = np.intersect1d(items[first], items[second]), min(MOST_LABELS, MOST_CELLS // size)
    sample = sample_items(labels, rng, most, most_per_item=MOST_PER_ITEM, first=common)
    sample = sample.one_for_each_worker(rng)
    copier, source = (sample.worker == each for each in sorted(items, key=lambda w: len(items[w])))

    original = np.full(sample.n_items, -1)
    original[sample.item[source]] = sample.label[source]
    could_copy = copier & (original[sample.item] >= 0)
    matching = np.flatnonzero(could_copy & (original[sample.item] == sample.label))
    if not len(matching):
        return None
    crowd = Crowd(sample.of_present_workers())
    prior, both = (
        skilled_rows(fit_crowd(crowd), rng),
        np.unique(crowd.labels.worker[copier | source]),
    )
    prior[both] = PAIR_STRENGTH * normalise(prior[both])
    pair = _Pair(crowd, crowd.at_cells(prior), prior.sum(2), matching, could_copy.sum())

    def optimum(q: Floats, share: float) -> _State:
        start = _State(q, np.full((len(matching), size), share))
        return settle(partial(_step, pair), start, tolerance=SETTLED, most=MOST_ITERATIONS)

    with_copy = optimum(softmax(crowd.with_gold(log(sample.votes().astype(float) + 0.1))), 0.9)
    if with_copy.share < least_share:
        return None
    starts = with_copy.q, fit.estimate.item_probabilities[sample.codes]
    gain = with_copy.log_posterior - max(optimum(start, 0.0).log_posterior for start in starts)
    return Copying(with_copy.share, float(ndtr(-np.sqrt(2 * max(gain, 0)))))


def _step(pair: _Pair, state: _State) -> tuple[_State, float]:
    """EM for Dawid-Skene and the share copied. A share of 0 stays 0."""
    crowd, n_own = pair.crowd, pair.n_common - len(pair.matching)
    item, cell = crowd.labels.item[pair.matching], crowd.cell[pair.matching]
    copies = state.q[item] * state.copied
    share = min(float(copies.sum()) / pair.n_common, 1.0)
    counts = crowd.counts(state.q) - incidence(cell, len(pair.prior)) @ copies
    totals = crowd.per_worker(counts) + pair.prior_total
    answers = (counts + pair.prior) / totals[crowd.cell_worker]
    shares = normalise(state.q.sum(0) + 1)

    matched = share + (1 - share) * answers[cell]
    joint = crowd.per_item_from_cells(log(answers)) + log(shares)
    joint[item] += log(matched / answers[cell])
    joint = crowd.with_gold(joint)
    # Up to a constant, with the answers that a worker never gave.
    log_prior = (pair.prior * log(counts + pair.prior)).sum() - (
        pair.prior_total * log(totals)
    ).sum()
    own_work = xlog1py(n_own, -share)
    objective = float(log_sum_exp(joint).sum() + own_work + log_prior + log(shares).sum())
    return _State(
        softmax(joint), share / matched, share, objective
    ), objective - state.log_posterior
