"""The corrected draws: every item's class under a draw of the gap, and then the parameters."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import TINY, Arrays, Floats, dirichlets, normalise
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.kernel.sparse import incidence, product
from bayescrowd.models.estimate import GROUP_SHARES, PAIR_SCORES, WRONG_LABELS, Estimate
from bayescrowd.population.groups import mean_pool
from bayescrowd.truth.bradley_terry import design
from bayescrowd.truth.gap import Gap
from bayescrowd.truth.hearing import Heard
from bayescrowd.truth.sampling import group_codes

# Drawn classes make small groups and small workers look too alike. So a prior is worth this many
# items at most, over all of a worker's rows.
MOST_WEIGHT = 20.0
RIDGE, LEAST_COUNT = 0.01, 1e-3


class Tally(NamedTuple):
    """What is counted of the drawn classes."""

    probabilities: Floats  # [item, class]
    by_cell: Floats  # [cell, class, draw]
    by_group: Floats  # [group or 1, class, draw]
    wrong: Floats  # [draw]
    pair_scores: Floats  # [column of `bradley_terry.design`, draw]: its sums over the probabilities


def tally(
    gap: Gap, heard: Heard, first: Floats, counted: NDArray[np.bool_], rng: np.random.Generator
) -> Tally:
    """`first` has the first layer's probabilities. Only `counted` items count in the shares."""
    sums, seen = heard.crowd, heard.seen
    labels, size = seen.labels, seen.labels.n_classes
    group = group_codes(labels)
    groups = (
        incidence(group, len(labels.groups.ids) if labels.groups else 1).multiply(counted).tocsc()
    )
    cells = (
        incidence(sums.cell, len(sums.cell_label), labels.item, labels.n_items)
        .astype(np.float32)
        .tocsc()
    )
    by_cell: Any = np.zeros((cells.shape[0], size, gap.n_draws), np.float32)
    by_group = np.zeros((groups.shape[0], size, gap.n_draws))
    scores = np.zeros((len(labels.pairs.ids) + 2 if labels.pairs else 0, gap.n_draws))
    found = Tally(np.empty(first.shape), by_cell, by_group, np.zeros(gap.n_draws), scores)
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
        found.wrong[:] += (true != mean.argmax(1)[:, None]).sum(0)
        p[:] = true[:, None] == np.arange(size, dtype=np.int16)[:, None]
        found.by_cell[:] += product(cells[:, items], p)
        found.by_group[:] += product(groups[:, items], p)
    return found


def corrected(
    chain: Estimate,
    found: Tally,
    gap: Gap,
    heard: Heard,
    shape: tuple[int, int, int],
    rng: np.random.Generator,
) -> Estimate:
    """The gap's `exact` share are the chain's own. `shape` is chains, draws and stride."""
    sums, voices, (chains, length, stride) = heard.crowd, heard.voices, shape
    labels = sums.labels
    prior = _lightened(heard.prior, MOST_WEIGHT / labels.n_classes)
    prior = prior if sums.history is None else prior + sums.history
    n_draws, size, exact = gap.n_draws, labels.n_classes, gap.exact
    # Each place is filled from one draw of the gap, or from the chain, which is -1.
    source: Any = np.arange(chains * length) - round(exact * chains * length)
    source = np.where(source < 0, -1, rng.permutation(n_draws)[source % n_draws])
    source = rng.permutation(source).reshape(chains, length)

    dtype = chain.draws["confusion"].dtype
    draws: Arrays = {
        "class_prior": np.empty((chains, length, size)),
        "accuracy": np.empty((chains, length, labels.n_workers), dtype),
        "confusion": np.empty((chains, -(-length // stride), *prior.shape), dtype),
    }
    if labels.groups:
        draws[GROUP_SHARES] = np.empty((*draws["confusion"].shape[:2], *found.by_group.shape[:2]))
    for name, values in draws.items() if exact else ():
        values[:] = chain.draws[name]

    members = [voices.voice[:-1] == number for number in range(voices.n_voices)]
    answers = voices.confusion[:-1] * labels.per_worker()[:, None, None]
    perceived = [normalise(answers[own].sum(0)) for own in members]
    mean, sizes = np.zeros(prior.shape), normalise(found.by_group[..., 0].sum(1) + LEAST_COUNT)
    # Gold scores a worker on their own items. Given at random, those have the crowd's shares.
    pool = mean_pool(sums.per_worker(found.by_cell[..., 0])).sum() if gap.n_gold else None
    for number in range(n_draws):
        counts = sums.table(found.by_cell[..., number])
        tried = counts.sum(2)
        for own, usual in zip(members, perceived, strict=True):
            counts[own] += _for_true_classes(prior[own], usual, counts[own].sum(0))
        mean += normalise(counts)
        which, place = np.nonzero(source == number)
        by_group = found.by_group[..., number]
        by_group = _repeated(
            by_group + _lightened(mean_pool(by_group), MOST_WEIGHT), len(place), rng
        )
        draws["class_prior"][which, place] = shares = sizes @ by_group

        full, right = place % stride == 0, np.einsum("wkk->wk", counts)
        kept, confusion = (which[full], place[full] // stride), _repeated(counts, full.sum(), rng)
        draws["confusion"][kept] = confusion
        if labels.groups:
            draws[GROUP_SHARES][kept] = by_group[full]
        # An accuracy needs only each row's diagonal, which has a beta distribution.
        diagonal = np.empty((len(place), *right.shape))
        diagonal[full] = np.einsum("dwkk->dwk", confusion)
        diagonal[~full] = rng.beta(right, counts.sum(2) - right, diagonal[~full].shape)
        mix = shares[:, None] if pool is None else _dirichlets(tried + pool * shares[:, None], rng)
        draws["accuracy"][which, place] = (diagonal * mix).sum(2)
    mean = exact * chain.confusion_mean + (1 - exact) * mean / n_draws
    extras = {WRONG_LABELS: found.wrong} | (
        {PAIR_SCORES: found.pair_scores} if labels.pairs else {}
    )
    return Estimate(found.probabilities, draws, mean, stride, extras=extras)


def _lightened(concentration: Floats, most: float) -> Floats:
    return concentration * np.minimum(most / concentration.sum(-1, keepdims=True), 1)


def _for_true_classes(prior: Floats, before: Floats, true: Floats) -> Floats:
    """The prior, with its rows mixed as the crowd's answers to the true classes mix them.

    `before` has the crowd's rows for the classes that it perceives, and `true` counts its answers
    to the true ones. A guesser's equal rows stay equal.
    """
    identity = np.eye(len(true))
    change = (true - true.sum(1, keepdims=True) * before) / (true.sum(1, keepdims=True) + 1)
    mixing = identity + np.linalg.solve(before @ before.T + RIDGE * identity, before @ change.T).T
    rows = np.maximum(mixing @ normalise(prior), LEAST_COUNT / len(true))
    return normalise(rows) * prior.sum(2, keepdims=True)


def _repeated(concentration: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Dirichlet draws along the last axis, as [draw, ...]."""
    return _dirichlets(np.broadcast_to(concentration, (size, *concentration.shape)), rng)


def _dirichlets(concentration: Floats, rng: np.random.Generator) -> Floats:
    return np.moveaxis(dirichlets(np.moveaxis(concentration + TINY, -1, 0), rng), 0, -1)
