"""The corrected draws: every item's class under a draw of the gap, and then the parameters."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import TINY, Arrays, Floats, Integers, dirichlets, normalise
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.models.estimate import (
    GROUP_SHARES,
    PAIR_SCORES,
    WRONG_LABELS,
    WRONG_WITHOUT_GAP,
    Estimate,
)
from bayescrowd.population.groups import mean_pool
from bayescrowd.runtime.threads import in_parallel, one_blas_thread
from bayescrowd.truth.bradley_terry import design
from bayescrowd.truth.gap import Gap
from bayescrowd.truth.hearing import Heard
from bayescrowd.truth.pooling import widen
from bayescrowd.truth.sampling import group_codes
from bayescrowd.truth.workers import LEAST_COUNT, MOST_WEIGHT, Counts, TrueWorkers, lightened

STREAMS = 4  # of random numbers, whatever the number of cores


class Tally(NamedTuple):
    """The drawn classes, and what is counted of them."""

    probabilities: Floats  # [item, class]
    classes: Integers  # [draw, item]
    counted: NDArray[np.bool_]  # [item]: whether it counts in the shares
    wrong: Floats  # [draw]
    wrong_without_gap: Floats  # [1]: expected
    pair_scores: Floats  # [column of `bradley_terry.design`, draw]: its sums over the probabilities


def tally(
    gap: Gap, heard: Heard, first: Floats, counted: NDArray[np.bool_], rng: np.random.Generator
) -> Tally:
    """`first` has the first layer's probabilities."""
    seen = heard.seen
    labels, size = seen.labels, seen.labels.n_classes
    classes = np.empty((gap.n_draws, labels.n_items), np.min_scalar_type(size))
    scores = np.zeros((len(labels.pairs.ids) + 2 if labels.pairs else 0, gap.n_draws))
    wrong = np.zeros(gap.n_draws), np.zeros(1)
    found = Tally(np.empty(first.shape), classes, counted, *wrong, scores)
    for items, p in gap.probabilities(seen):
        known = labels.gold[items] != NO_GOLD
        p[known] = (labels.gold[items][known, None] == np.arange(size))[..., None]
        mean = gap.exact * first[items] + (1 - gap.exact) * p.mean(2, dtype=float)
        found.probabilities[items] = normalise(mean)
        if labels.pairs:
            scores += design(labels.pairs.of_items(items), size).T @ p.reshape(-1, gap.n_draws)
        for k in range(1, size):
            p[:, k] += p[:, k - 1]
        chance = rng.random((len(p), 1, gap.n_draws), np.float32)
        true = (p[:, :-1] <= chance).sum(1, dtype=np.int16)
        chosen = mean.argmax(1)[:, None]
        found.wrong[:] += (true != chosen).sum(0)
        found.wrong_without_gap[:] += np.sum(1 - np.take_along_axis(first[items], chosen, 1))
        classes[:, items] = true.T
    return found


def corrected(
    chain: Estimate,
    doubt: Floats | None,
    found: Tally,
    gap: Gap,
    heard: Heard,
    shape: tuple[int, int, int],
    rng: np.random.Generator,
) -> Estimate:
    """The gap's `exact` share are the chain's own, widened by any `doubt`.

    `shape` is chains, draws and stride.
    """
    labels, (chains, length, stride) = heard.crowd.labels, shape
    n_draws, size, exact = gap.n_draws, labels.n_classes, gap.exact
    workers = TrueWorkers(heard)
    # Each place is filled from one draw of the gap, or from the chain, which is -1.
    source: Any = np.arange(chains * length) - round(exact * chains * length)
    source = np.where(source < 0, -1, rng.permutation(n_draws)[source % n_draws])
    source = rng.permutation(source).reshape(chains, length)

    dtype = chain.draws["confusion"].dtype
    draws: Arrays = {
        "class_prior": np.empty((chains, length, size)),
        "accuracy": np.empty((chains, length, labels.n_workers), dtype),
        "confusion": np.empty((chains, -(-length // stride), *chain.confusion_mean.shape), dtype),
    }
    n_groups = len(labels.groups.ids) if labels.groups else 1
    if labels.groups:
        draws[GROUP_SHARES] = np.empty((*draws["confusion"].shape[:2], n_groups, size))
    for name, values in draws.items() if exact else ():
        values[:] = chain.draws[name]
    if doubt is not None:
        widen(draws, doubt, stride, rng)

    group = group_codes(labels)[found.counted]
    sizes = normalise(np.bincount(group, minlength=n_groups).astype(float) + size * LEAST_COUNT)
    # Gold scores a worker on their own items. Given at random, those have the crowd's shares.
    pool = mean_pool(workers.count(found.classes[0]).tried).sum() if gap.n_gold else None

    def fill(number: int, counts: Counts, rng: np.random.Generator) -> None:
        which, place = np.nonzero(source == number)
        entries = group * size + found.classes[number][found.counted]
        by_group = np.bincount(entries, minlength=n_groups * size).reshape(-1, size).astype(float)
        by_group = _repeated(
            by_group + lightened(mean_pool(by_group), MOST_WEIGHT), len(place), rng
        )
        draws["class_prior"][which, place] = shares = sizes @ by_group

        full, diagonal = place % stride == 0, np.empty((len(place), labels.n_workers, size))
        kept = which[full], place[full] // stride
        if full.any():
            draws["confusion"][kept] = confusion = _repeated(workers.rows(counts), full.sum(), rng)
            diagonal[full] = np.einsum("dwkk->dwk", confusion)
        if labels.groups:
            draws[GROUP_SHARES][kept] = by_group[full]
        if not full.all():  # An accuracy needs only each row's diagonal, which is a beta.
            diagonal[~full] = rng.beta(*workers.right_and_wrong(counts), diagonal[~full].shape)
        mix = shares[:, None]
        mix = mix if pool is None else _dirichlets(counts.tried + pool * mix, rng)
        draws["accuracy"][which, place] = (diagonal * mix).sum(2)

    def fill_stream(stream: tuple[int, np.random.Generator]) -> list[Floats]:
        sums = [np.zeros(())] * 3
        for number in range(stream[0], n_draws, STREAMS):
            fill(number, counts := workers.count(found.classes[number]), stream[1])
            sums = list(map(np.add, sums, workers.terms_of_mean(counts)))
        return sums

    with one_blas_thread():
        streams = in_parallel(fill_stream, list(enumerate(rng.spawn(STREAMS))))
    mean = workers.mean(*(sum(each, np.zeros(())) / n_draws for each in zip(*streams, strict=True)))
    mean = exact * chain.confusion_mean + (1 - exact) * mean
    extras = {WRONG_LABELS: found.wrong, WRONG_WITHOUT_GAP: found.wrong_without_gap}
    extras |= {PAIR_SCORES: found.pair_scores} if labels.pairs else {}
    return Estimate(found.probabilities, draws, mean, stride, extras=extras)


def _repeated(concentration: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Dirichlet draws along the last axis, as [draw, ...]."""
    return _dirichlets(np.broadcast_to(concentration, (size, *concentration.shape)), rng)


def _dirichlets(concentration: Floats, rng: np.random.Generator) -> Floats:
    return np.moveaxis(dirichlets(np.moveaxis(concentration + TINY, -1, 0), rng), 0, -1)
