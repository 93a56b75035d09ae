"""Who can be compared with whom. Worker quality is learned only from items that workers share."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.findings import Affects, Finding, Severity, Topic
from bayescrowd.text import counted, listed

FEW_LABELS = 0.05  # as a share of all
OVERLAP = Finding(
    "little-overlap", Topic.DESIGN, "The workers share too few items to be compared well."
)
NO_OVERLAP = Finding(
    "no-overlap", Topic.DESIGN, "No item has two labels, so no worker can be judged.", Severity.STOP
)
ISOLATED = Finding(
    "isolated-workers",
    Topic.DESIGN,
    "A few workers share no item with the rest, and so cannot be compared with them.",
    Severity.MINOR,
    Affects.WORKERS,
)


def worker_groups(labels: Labels) -> NDArray[np.int32]:
    """A group number for each worker, the largest group first, or -1 for one with no labels.

    Two workers are in one group if a chain of shared items joins them.
    """
    # Importing SciPy costs more than reading a small file, and most crowds are one group.
    first, second = _links(labels)
    active = labels.per_worker() > 0
    if _is_connected_in_few_steps(first, second, active):
        return np.where(active, 0, -1).astype(np.int32)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(labels.n_workers,) * 2)
    _, group = connected_components(graph, directed=False)
    rank = np.argsort(np.argsort(-np.bincount(group, weights=active), kind="stable"))
    return np.where(active, rank[group], -1).astype(np.int32)


def overlap_findings(labels: Labels) -> Iterator[Finding]:
    """What the pattern of shared items makes it impossible to learn."""
    if labels.random_gold:  # Quality is then learned from the gold.
        return
    if labels.pairs:  # Their systems link the judges.
        if not labels.has_gold and labels.per_item().max() == 1:
            yield OVERLAP(
                "Every comparison has one label, so judges are scored only against the systems' "
                "strengths. So the level of the judges' accuracy, and the scale of the "
                "strengths, are rough. Give some --gold, or a second label on some items.",
                severity=Severity.MINOR,
            )
        return
    if not labels.probabilities:  # Any evidence is then from who labels what, which links nobody.
        labels = replace(labels, evidence=None)
    is_bare = not labels.has_gold and labels.per_item().max(initial=0) == 1
    if is_bare and labels.is_classified.any():
        yield NO_OVERLAP(
            "Every item has only one label, so a worker's errors can hardly be told from the "
            "classifier's. Workers can be compared, but the level of their accuracy, and of the "
            "items' confidence, is rough. Give some --gold, or a second label on some items."
        )
        return
    group = worker_groups(labels)
    sizes = np.bincount(group[group >= 0])
    if len(sizes) == 0 or (len(sizes) == 1 and sizes[0] > 1):
        return
    tested = np.zeros(labels.n_workers, bool)
    tested[labels.worker[(labels.gold != NO_GOLD)[labels.item]]] = True
    if sizes[0] == 1:
        yield (NO_OVERLAP if is_bare else OVERLAP)(
            _nothing_shared(labels, len(sizes), tested.any())
        )
        return
    kind = ISOLATED if np.mean(group[labels.worker] > 0) < FEW_LABELS else OVERLAP
    if len(alone := labels.worker_ids[(group >= 0) & (sizes[group] == 1) & ~tested]):
        yield kind(
            f"Quality cannot be learned for {counted(len(alone), 'worker')} with no item in "
            f"common with anyone else ({listed(alone, 5)}): their estimates "
            "reflect the prior. Have others label some of their items.",
            alone,
        )
    if len(apart := labels.worker_ids[(group > 0) & (sizes[group] > 1)]):
        yield kind(
            f"The workers fall into {(sizes > 1).sum():,} groups with no item in common (the "
            f"largest has {sizes[0]:,} workers, and not {listed(apart, 5)}). Quality is learned "
            "within each group, but cannot be learned or compared across groups unless their items "
            "are equally hard. Have some items labelled by workers from different groups.",
            apart,
        )


def _nothing_shared(labels: Labels, n_workers: int, has_gold: np.bool_) -> str:
    if n_workers == 1:
        cause = "There is only one worker"
    elif labels.per_item().max() == 1:
        cause = "Every item has only one label"
    else:
        cause = "No two workers have an item in common"
    if has_gold:
        return (
            f"{cause}, so worker quality cannot be learned from agreement and rests on the gold "
            "items alone. Have several workers label the same items."
        )
    message = (
        f"{cause}, so worker quality cannot be learned: the estimates reflect the prior. "
        "Give known classes with --gold, or have several workers label the same items."
    )
    if n_workers > 1:
        message += " If they did, under different ids, name a field that they share with --item."
    return message


def _links(labels: Labels) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Pairs of workers who are neighbours among one item's labels.

    A classifier is in effect a worker, and so links all who label its items.
    """
    linked = (labels.item[1:] == labels.item[:-1]) & (labels.worker[1:] != labels.worker[:-1])
    first, second = labels.worker[:-1][linked], labels.worker[1:][linked]
    if labels.evidence is None:
        return first, second
    beside = np.unique(labels.worker[labels.is_classified[labels.item]])
    return np.append(first, beside[:1].repeat(len(beside))), np.append(second, beside)


def _is_connected_in_few_steps(
    first: NDArray[np.int32], second: NDArray[np.int32], active: NDArray[np.bool_]
) -> bool:
    """Whether a few steps from one worker reach all of them."""
    reached = np.zeros_like(active)
    reached[first[:1]] = True
    for _ in range(8):
        reached[second[reached[first]]] = True
        reached[first[reached[second]]] = True
        if np.array_equal(reached, active):
            return True
    return False
