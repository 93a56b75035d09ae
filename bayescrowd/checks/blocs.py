"""Do some workers share errors that the others do not?

Then the labels cannot say who is right. A few accurate people among language models that err
together look just like a few people who err together among accurate models.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, xlogy

from bayescrowd.arrays import Floats, Integers, pick
from bayescrowd.checks.reference import Reference, reference_for
from bayescrowd.checks.shared_errors import shared_errors
from bayescrowd.data.labels import NO_GOLD, Partition
from bayescrowd.findings import Finding, Topic
from bayescrowd.results.fit import Fit
from bayescrowd.text import listed

MOST_WORKERS, LEAST_COMMON, FALSE_ALARMS = 40, 20, 0.002
LEAST_EXCESS = 0.2  # in the correlation of a pair's errors, over that of the median pair
LEAST_IN_BLOCS = 0.2  # the share of the workers who must be in such pairs
LEAST_LOADING, LEAST_SET_Z = 0.4, 5.5  # The loading is a share of the largest.
SURE, MOST_ITEMS, LEAST_BLOC = 0.9, 0.8, 3
SELDOM_MISLED, OFTEN_MISLED = 0.02, 0.05  # shares of the items
SMALL_KIND = 0.7  # its labels, as a share of the largest kind's
GOLD = "score both against gold, on a random sample of the items that they share."
BLOC = Finding(
    "bloc",
    Topic.UNIDENTIFIED,
    "Some workers side together, and the labels cannot say who is right.",
)


def blocs(fit: Fit) -> Iterator[Finding]:
    """Gold that is not random does not silence this, unless most items have it."""
    if fit.is_measured or np.mean(fit.labels.gold != NO_GOLD) > 0.5:
        return
    reference, misfit = reference_for(fit), any(shared_errors(fit))
    used = fit.labels.kinds if fit.model.used_kinds(fit.estimate) else None
    found = _outvoted_kind(fit)
    if misfit or fit.estimate.figures.get("shared_errors_probability", 0) > SURE:
        found = found or _outvoted(fit, reference, used)
    if not misfit:  # Shared errors that the fit leaves over would set pairs apart by themselves.
        found = found or _apart(fit, reference, used)
    if found:
        yield found


def _outvoted_kind(fit: Fit) -> Finding | None:
    """A small kind is blamed only because other witnesses, who may be alike, always agree."""
    kinds, labels = fit.estimate.figures.get("kinds", {}), fit.labels
    sound = [name for name, found in kinds.items() if found["misled"] < SELDOM_MISLED]
    blamed = [name for name, found in kinds.items() if found["misled"] > OFTEN_MISLED]
    if not (labels.kinds and len(sound) + bool(labels.probabilities) > 1 and blamed):
        return None
    if labels.kinds.ids.isin(sound)[labels.kinds.codes[labels.worker]].mean() <= 0.5:
        return None
    others, remedy = f"The kinds {listed(sound)}", "give them all one kind"
    if len(sound) == 1:
        others, remedy = f"The probabilities and {listed(sound)}", "leave the probabilities out"
    return BLOC(
        f"{others} agree with each other and outvote {listed(blamed)}, so the fit trusts them. "
        "That is wrong if they share their errors, as language models of different makers do. If "
        f"they may, {remedy}. Or {GOLD}",
        blamed,
    )


def _remedy(fit: Fit) -> str:
    if fit.labels.kinds is None:
        model = "" if fit.model.has_gap else " and --model auto"
        return f"If they are different kinds of worker, use --worker-kinds{model}. Or {GOLD}"
    if not fit.model.can_use_kinds:
        return (
            f"The {fit.model.name} model only summarises by kind: use --model auto, which lets "
            f"each kind share its errors. Or {GOLD}"
        )
    if not fit.model.has_gap:
        return f"Check the --worker-kinds, and use --model auto, which weighs both. Or {GOLD}"
    return f"The --worker-kinds do not account for this. Check them, or {GOLD}"


def _outvoted(fit: Fit, reference: Reference, kinds: Partition | None) -> Finding | None:
    """Errors are shared, and the same few workers are the majority wherever the others label."""
    labels = fit.labels
    in_bloc = (labels.per_worker() >= MOST_ITEMS * labels.n_items) & ~reference.guessers
    others = ~in_bloc & ~reference.guessers & (labels.per_worker() < labels.n_items / 2)
    if kinds and (kinds.sizes()[kinds.codes[in_bloc]] > 1).any():
        others &= np.isin(kinds.codes, kinds.codes[in_bloc])  # Other kinds are not outvoted.
    if not (in_bloc.sum() >= LEAST_BLOC and others.any()):
        return None
    beside = np.bincount(labels.item, others[labels.worker])[labels.item] > 0
    if not beside.any() or in_bloc[labels.worker[beside]].mean() <= 0.5:
        return None
    return BLOC(
        f"The workers {listed(labels.worker_ids[in_bloc], 5)} label nearly every item, share their "
        f"errors, and outvote the rest ({listed(labels.worker_ids[others], 5)}). A worker who is "
        f"right where they all err is rated too low, and the labels cannot show it. {_remedy(fit)}",
        labels.worker_ids[in_bloc],
    )


def _apart(fit: Fit, reference: Reference, kinds: Partition | None) -> Finding | None:
    """Some pairs go against the fit together, far more than the usual pair does."""
    rng = np.random.default_rng(fit.seed)
    sample = reference.sample.one_for_each_worker(rng)
    busy = sample.per_worker() * ~reference.guessers
    workers = np.argsort(-busy, kind="stable")[: min(MOST_WORKERS, np.count_nonzero(busy))]
    place = np.full(sample.n_workers, -1)
    place[workers] = np.arange(len(workers))
    # The reference knows nothing of kinds, and would set two good ones against a third.
    q = fit.estimate.item_probabilities[sample.codes] if kinds else reference.probabilities
    true, rows = pick(q, rng), place[sample.worker] >= 0
    item, column = sample.item[rows], place[sample.worker[rows]]
    outcome = np.zeros((2, sample.n_items, len(workers)))  # right, and wrong
    outcome[(sample.label[rows] != true[item]).astype(int), item, column] = 1
    tables = _pair_tables(outcome, np.eye(sample.n_classes)[true])
    tested = np.triu(tables.sum((2, 3)) >= LEAST_COMMON, 1)
    if kinds:
        kind = kinds.codes[workers]
        tested &= (kind[:, None] != kind) | ~_may_share(fit, kinds)[kind, None]
    least, bloc = max(LEAST_IN_BLOCS * len(workers), 1), _in_close_pairs(tables, tested)
    if len(bloc) < least and not kinds and len(workers):
        bloc = _in_close_set(tables)
    if len(bloc) < least:
        return None
    ids = fit.labels.worker_ids[np.sort(workers[bloc])]
    return BLOC(
        f"The workers {listed(ids, 5)} go against the rest together. Either they share errors, or "
        "they are right and the rest share errors: the labels cannot tell which, so the accuracies "
        f"of both may be wrong. {_remedy(fit)}",
        ids,
    )


def _in_close_pairs(tables: Floats, tested: NDArray[np.bool_]) -> Integers:
    if not tested.any():
        return np.zeros(0, int)
    correlation, g = _association(tables[tested])
    close = correlation > max(np.median(correlation), 0) + LEAST_EXCESS
    return np.unique(np.argwhere(tested)[close & (g > ndtri(FALSE_ALARMS / len(g)) ** 2)])


def _in_close_set(tables: Floats) -> Integers:
    """Where each pair has few items, the leading eigenvector finds a set whose pairs are pooled.

    Chance alone gives that set a z of a little over half the root of the number of workers.
    """
    size = len(tables)
    common = tables.sum((2, 3)) * (1 - np.eye(size))
    correlation = _association(tables.reshape(-1, 2, 2))[0].reshape(size, size)
    loading = np.linalg.eigh(correlation * np.sqrt(common))[1][:, -1]
    loading *= np.sign(loading.sum())
    is_in = loading > LEAST_LOADING * loading.max()
    parts = [common * (np.outer(is_in, is_in) == side) for side in (True, False)]
    inside, outside = ((part * correlation).sum() / (part.sum() + 1) for part in parts)
    error = np.sqrt(sum(2 / (part.sum() + 1) for part in parts))
    return np.flatnonzero(
        is_in & (inside - outside > max(LEAST_EXCESS, max(np.sqrt(size), LEAST_SET_Z) * error))
    )


def _may_share(fit: Fit, kinds: Partition) -> NDArray[np.bool_]:
    """The kinds whose shared errors need no warning.

    Auto weighs which kind is misled. Another model would sooner blame a small kind than a large.
    """
    n_labels = np.bincount(kinds.codes, fit.labels.per_worker(), len(kinds.ids))
    return (n_labels > SMALL_KIND * n_labels.max()) | fit.model.has_gap


def _pair_tables(outcome: Floats, true: Floats) -> Floats:
    """Each pair's 2 × 2 table of right and wrong, less what comes of a class that both find hard.

    `outcome` is [right or wrong, item, worker], and `true` is [item, class].
    """
    tried, wrong = outcome.sum(0), outcome[1]
    overall = wrong.sum(0) / tried.sum(0)
    by_class = tried * (true @ ((true.T @ wrong + overall) / (true.T @ tried + 1)) - overall)
    from_class = (by_class.T @ by_class)[..., None, None] * np.array([[1, -1], [-1, 1]])
    return np.maximum(np.einsum("aiv,biw->vwab", outcome, outcome, optimize=True) - from_class, 0)


def _association(tables: Floats) -> tuple[Floats, Floats]:
    """The correlation and the G statistic of each 2 × 2 table."""
    rows, columns = tables.sum(2, keepdims=True), tables.sum(1, keepdims=True)
    expected = np.maximum(rows * columns / rows.sum(1, keepdims=True).clip(min=1e-9), 1e-9)
    spread = np.sqrt(np.maximum(rows.prod((1, 2)) * columns.prod((1, 2)), 1))
    return np.linalg.det(tables) / spread, 2 * xlogy(tables, tables / expected).sum((1, 2))
