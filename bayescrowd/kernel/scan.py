"""The memory layout that the collapsed sweep reads, and the order in which it visits the items."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats, Integers, pad, softmax
from bayescrowd.data.labels import Labels
from bayescrowd.data.sample import starts_run
from bayescrowd.kernel.tiles import label_cells, round_up

DIGITS = 280  # A product of probabilities may fall this many powers of ten without underflow.
TINY = 1e-20  # A floor on `odds`, so that they use up few of those powers of ten.
LEAST_PRIOR = 1e-12  # A smaller concentration would be lost when a count is added to it.
PIECE = 1024  # items
LONGEST_PERIOD = 8  # sweeps
LEAST_TALLY, MOST_PADDED = 2**11, 2**13  # entries
SWAP_ITEMS = 256  # A sweep ends with SWAP_ITEMS // items swaps, so only small crowds have any.


class Tally(NamedTuple):
    """Counts given the items' classes, or the prior's concentrations on the same entries."""

    by_cell: Any  # [cell and then spares, class]
    by_worker: Any  # [worker and then spares, class]
    by_class: Any  # [class]


class Scan(NamedTuple):
    """The labels in item order. Shapes are rounded up, so that a compilation is reused."""

    n_items: Any
    periods: Any  # [piece]: it is visited in one sweep of so many. They rise, and 0 is padding.
    start: Any  # [item + 1]: where each item's labels begin
    gold: Any  # [item]
    cell: Any  # [label]
    worker: Any  # [label]
    diagonal: Any  # [worker, class]: where the right answers are in `by_cell`, when it is flat
    alpha: Any  # [class]
    learns_shares: Any  # 0 if the class shares are held equal, or else 1
    # Each of these is None where it is not needed, and is then not compiled.
    repeats: Any  # [label, 2]: how many earlier labels of the item have this cell, and this worker
    run: Any  # how many labels' probabilities are multiplied before a logarithm is taken
    swaps: Any
    odds: Any  # [item, class]: what is known besides the labels, as a factor on the shares


def number_cells(labels: Labels) -> Integers:
    """As [worker, label]: each cell's row in a `Tally`. All that never occur share the next row."""
    occurs = np.bincount(label_cells(labels), minlength=labels.n_workers * labels.n_classes) > 0
    return np.where(occurs, occurs.cumsum() - 1, occurs.sum()).reshape(labels.n_workers, -1)


def bucket(size: int, least: int, most: int) -> int:
    """A size that other data will share: `least` times a power of 4, or finer past `most`."""
    while least < size:
        least *= 4
    return least if least <= most else round_up(size)


def visiting_periods(q: Floats) -> Integers:
    """Sweeps between visits to each item, from rough probabilities as [item, class].

    Visits in proportion to an item's standard deviation give the most mixing for their cost. It is
    measured against the items that make up each class's doubt, or rare classes would be neglected.
    Any periods that are fixed beforehand leave the posterior as it is.
    """
    variance = q * (1 - q) + TINY
    usual = np.vecdot(variance.T, variance.T) / variance.sum(0)
    rate = np.sqrt(2 * (variance / usual).max(1)).clip(1 / LONGEST_PERIOD, 1)
    return 2 ** np.log2(1 / rate).astype(np.int32)


def scan_of(
    labels: Labels, periods: Integers, cells: Integers, alpha: Floats | None, beta: Floats
) -> tuple[Scan, Tally]:
    """With β as a `Tally`. The items' `periods` must rise, and `alpha` is None for equal shares."""
    sizes, cell = labels.per_item(), cells.ravel()[label_cells(labels)].astype(np.int32)
    longest_odds = np.log10(labels.n_labels + beta.sum(2).max()) - np.log10(beta.min())
    beta = np.maximum(beta, LEAST_PRIOR)
    # Draws copy these tables, so large ones get little padding.
    least, most = (max(1, entries // labels.n_classes) for entries in (LEAST_TALLY, MOST_PADDED))
    by_cell = np.ones((bucket(min(cells.size, labels.n_labels), least, most) + 1, labels.n_classes))
    by_cell[cells] = beta.transpose(0, 2, 1)
    by_worker = pad(beta.sum(2), bucket(labels.n_workers, -(-least // 4), most) + 1, 1)
    diagonal = cells * labels.n_classes + np.arange(labels.n_classes)
    run = max(1, int(DIGITS / longest_odds))
    swaps = min(SWAP_ITEMS // labels.n_items, labels.n_items // 2)
    n_items = -(-bucket(labels.n_items, 4 * PIECE, 64 * PIECE) // PIECE) * PIECE
    n_labels, repeats = bucket(labels.n_labels, 2**17, 2**19), None
    if not starts_run(labels).all():
        frame = pd.DataFrame({"item": labels.item, "cell": cell, "worker": labels.worker})
        earlier = [frame.groupby(["item", key]).cumcount() for key in ("cell", "worker")]
        repeats = pad(np.stack(earlier, axis=1).astype(np.int32), n_labels)
    scan = Scan(
        n_items=np.int32(labels.n_items),
        periods=pad(periods[::PIECE], n_items // PIECE),
        start=pad(np.r_[0, sizes.cumsum()], n_items + 1).astype(np.int32),
        gold=pad(labels.gold, n_items),
        cell=pad(cell, n_labels),
        worker=pad(labels.worker, n_labels),
        diagonal=pad(diagonal.astype(np.int32), len(by_worker)),
        alpha=np.ones(labels.n_classes) if alpha is None else alpha,
        learns_shares=np.float64(alpha is not None),
        repeats=repeats,
        run=np.int32(run) if sizes.max() > run else None,
        swaps=np.int32(swaps) if swaps else None,
        odds=None if labels.evidence is None else pad(softmax(labels.evidence) + TINY, n_items),
    )
    return scan, Tally(by_cell, by_worker, np.zeros(labels.n_classes))


def tally(labels: Labels, scan: Scan, like: Tally, classes: Integers) -> Tally:
    """The counts for these classes."""
    true = classes[labels.item]

    def count(rows: Any, table: Floats) -> Floats:
        entries = np.asarray(rows)[: labels.n_labels] * np.int64(labels.n_classes) + true
        return np.bincount(entries, minlength=table.size).reshape(table.shape).astype(float)

    by_class = np.bincount(classes, minlength=labels.n_classes).astype(float)
    return Tally(count(scan.cell, like.by_cell), count(scan.worker, like.by_worker), by_class)
