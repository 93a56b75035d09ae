"""Whether labels behave like ratings: on a scale, workers who disagree choose neighbours.

Both tests read the coincidence matrix, which counts the pairs of labels on one item. With nominal
classes its cells off the diagonal are near quasi-independence: some classes are confused more than
others, but with no particular partner. Standard errors come from a jackknife over items.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.labels import Labels, of_items
from bayescrowd.data.rounding import MOST_EXACT
from bayescrowd.data.scales import are_numbers, bands, scale_classes
from bayescrowd.errors import InputError

_MOST_LABELS, _FEWEST_ITEMS, _FOLDS = 100_000, 15, 30
_MOST_LEVELS, _BINS = 12, 8  # a longer scale is cut into bins
_MOST_NAMES = 12
_PRIOR_LABELS = 10  # of the whole crowd, in each worker's own shares of the classes


class Evidence(NamedTuple):
    """What an order must show. One that was searched for must show more."""

    errors: float  # standard errors
    closeness: float
    concordance: float
    contrast: float


_GIVEN, _FOUND = Evidence(3, 0.04, 0.65, 0.35), Evidence(5, 0.15, 0.95, 1.3)


class Pairs(NamedTuple):
    """Coincidences as [sample, class, class]: all items, and then all but each fold."""

    seen: Floats
    chance: Floats  # if each worker drew from their own shares, whatever the item

    def ordered(self, order: Integers) -> "Pairs":
        return Pairs(*(each[:, order][:, :, order] for each in self))

    @property
    def log_ratio(self) -> Floats:
        return np.log((self.seen + 0.5) / (self.chance + 0.5))


def scale_order(labels: Labels) -> list[str] | None:
    """The order in which the classes behave like a scale, or None if they do not.

    Numbers and given classes are tested in their own order. For other names one is searched for,
    and either end may come first.
    """
    names = list(labels.classes)
    try:
        order = names if is_slider(labels) else scale_classes(labels)
        place = {name: number for number, name in enumerate(order)}
    except InputError:
        pairs = _pairs(labels, np.arange(len(names))) if len(names) <= _MOST_NAMES else None
        if pairs is None or pairs.seen.shape[1] < len(names):
            return None
        axis = _first_axis(pairs)
        return [names[n] for n in axis] if _is_scale(pairs.ordered(axis), _FOUND) else None
    views = _views(labels, np.array([place.get(name, 0) for name in names]))
    if not any(pairs is not None and _is_scale(pairs, _GIVEN) for pairs in views):
        return None
    return sorted(filter(place.__contains__, names), key=place.__getitem__)


def is_slider(labels: Labels) -> bool:
    """Whether the classes are many numbers, which reading has put in order."""
    is_read = not labels.account.classes_given
    return is_read and labels.n_classes > MOST_EXACT and are_numbers(list(labels.classes))


def defies_order(labels: Labels) -> bool:
    """Whether the labels clearly show that the classes, in their present order, are no scale."""
    views = _views(labels, np.arange(labels.n_classes))
    return all(pairs is not None and _defies(pairs) for pairs in views)


def _views(labels: Labels, place: Integers) -> Iterator[Pairs | None]:
    """Spammers disagree with no regard to order, so careful workers get a hearing of their own."""
    return (_pairs(labels, place, careful) for careful in (False, True))


def _is_scale(pairs: Pairs, least: Evidence) -> bool:
    if pairs.seen.shape[1] == 3:  # Quasi-independence fits any three classes.
        ratio, count = pairs.log_ratio, np.log(pairs.seen + 0.5)
        gaps = [each[:, 1, end] - each[:, 0, 2] for each in (ratio, count) for end in (0, 2)]
        is_clear = _bounds(gaps[0] + gaps[1], least.errors)[0] > 0
        return is_clear and min(gap[0] for gap in gaps) > least.contrast
    closeness = _closeness(pairs)
    is_close = closeness[0] > least.closeness and _bounds(closeness, least.errors)[0] > 0
    return is_close and _concordance(pairs) > least.concordance and not _has_break(pairs)


def _defies(pairs: Pairs) -> bool:
    if pairs.seen.shape[1] == 3:  # The ends are confused far more than two neighbours are.
        ratio, count = pairs.log_ratio, np.log(pairs.seen + 0.5)
        return any(
            all(_bounds(each[:, 0, 2] - each[:, 1, end], 3)[0] > 0.4 for each in (ratio, count))
            for end in (0, 2)
        )
    closeness, better = _closeness(pairs), pairs.ordered(_first_axis(pairs))
    if _is_scale(better, _GIVEN) and _bounds(_closeness(better) - closeness, 3)[0] > 0.03:
        return True
    agreement, chance = (np.trace(each[0]) / each[0].sum() for each in pairs)
    has_signal = agreement - chance > 0.15 * (1 - chance)
    return bool(has_signal and closeness[0] < 0.03 and _bounds(closeness, 2.5)[1] < 0.06)


def _closeness(pairs: Pairs) -> Floats:
    """How much shorter disagreements are than under quasi-independence, as a share."""
    level = np.arange(pairs.seen.shape[1])
    distance = np.abs(level[:, None] - level)
    seen, fitted = ((each + 1e-6) * (distance > 0) for each in pairs)
    for _ in range(60):
        factor = np.sqrt(seen.sum(2) / fitted.sum(2))
        fitted *= factor[:, :, None] * factor[:, None, :]
    return 1 - (seen * distance).sum((1, 2)) / (fitted * distance).sum((1, 2))


def _concordance(pairs: Pairs) -> float:
    """From -1 to 1: whether confusion, against chance, falls with each step from the diagonal."""
    ratio, variance = pairs.log_ratio[0], 1 / (pairs.seen[0] + 0.5)
    own, near, far = np.indices(ratio.shape[:1] * 3)
    between = (near - own) * (far - near) > 0
    falls = (ratio[own, near] - ratio[own, far]) / (variance[own, near] + variance[own, far]) ** 0.5
    return float(falls[between].sum() / (np.abs(falls[between]).sum() + 1e-12))


def _has_break(pairs: Pairs) -> bool:
    """Families of look-alike classes, listed side by side, have neighbours that are never mixed."""
    links = np.diagonal(pairs.log_ratio[0], 1)
    return bool((links[1:-1] < np.minimum(links[:-2], links[2:]) - np.log(5)).any())


def _first_axis(pairs: Pairs) -> Integers:
    """The classes in order along the first axis of a correspondence analysis."""
    seen = pairs.seen[0] + 1e-6
    root = np.sqrt(seen.sum(0))
    order = np.argsort(np.linalg.eigh(seen / np.outer(root, root))[1][:, -2] / root)
    return order if order[0] < order[-1] else order[::-1]


def _bounds(samples: Floats, errors: float) -> tuple[float, float]:
    margin = errors * samples[1:].std() * np.sqrt(len(samples) - 2)
    return float(samples[0] - margin), float(samples[0] + margin)


def _pairs(labels: Labels, place: Integers, careful: bool = False) -> Pairs | None:
    """Among the levels in use, where `place` orders the classes. None if there is too little."""
    if labels.n_classes < 3:
        return None
    items = np.flatnonzero(labels.per_item() > 1)
    if labels.n_labels > _MOST_LABELS:
        share = _MOST_LABELS / max(int(labels.per_item()[items].sum()), 1)
        items = items[np.random.default_rng(0).random(len(items)) < share]
    if len(items) < _FEWEST_ITEMS:
        return None
    some = of_items(labels, items)
    _, rank, used = np.unique(place[some.label], return_inverse=True, return_counts=True)
    level = rank if len(used) <= _MOST_LEVELS else bands(used, _BINS)[rank]
    if (n_levels := level.max() + 1) < 3:
        return None
    given = np.eye(n_levels)[level]
    shares = _sums(some.worker, given, some.n_workers) + _PRIOR_LABELS * given.mean(0)
    usual = (shares / shares.sum(1, keepdims=True))[some.worker]
    weight = _care(some, given, usual) if careful else np.ones(some.n_labels)
    return Pairs(*(_coincidences(some, each * weight[:, None]) for each in (given, usual)))


def _care(labels: Labels, given: Floats, usual: Floats) -> Floats:
    """For each label, how far its worker agrees with others beyond chance, with the best near 1."""
    others = _sums(labels.item, given, labels.n_items)[labels.item] - given
    excess = ((given - usual) * others).sum(1) / others.sum(1)
    care = np.bincount(labels.worker, excess)[labels.worker] / labels.per_worker()[labels.worker]
    return np.clip(care / max(np.quantile(care, 0.9), 1e-6), 0, 1) ** 2


def _coincidences(labels: Labels, rows: Floats) -> Floats:
    totals = _sums(labels.item, rows, labels.n_items)
    others = (totals[labels.item] - rows) / (labels.per_item()[labels.item, None] - 1)
    n_folds = min(_FOLDS, labels.n_items)
    fold = np.random.default_rng(0).permutation(labels.n_items)[labels.item] % n_folds
    folds = np.stack([rows[fold == n].T @ others[fold == n] for n in range(n_folds)])
    return np.maximum(np.concatenate([folds.sum(0)[None], folds.sum(0) - folds]), 0)


def _sums(codes: Integers, rows: Floats, size: int) -> Floats:
    return np.column_stack([np.bincount(codes, column, size) for column in rows.T])
