"""The memory layout that the likelihood kernel reads.

Items are sorted by their number of labels and cut into tiles small enough to stay in cache. A label
is stored as its cell, `worker * K + label`, which is its row in the kernel's table. Two kinds of
extra cell follow the workers': K for gold, which acts as a label from a perfect worker, and one
neutral cell for padding.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.typing import ArrayLike
from numpy.typing import NDArray

from bayescrowd.arrays import Integers, pad
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.kernel.tables import LOG_ZERO

MOST_HEAD_ROWS = 40  # Each is unrolled, so more of them lengthen compilation.
LARGE_TILE, MEDIUM_TILE, SMALL_TILE = 256, 128, 64


class Tiles(NamedTuple):
    """Each lane of a tile is a slot, which holds one item or one pattern of answers."""

    head: ArrayLike  # [tile, row, lane]: each slot's first cells
    tail: ArrayLike  # [row, lane]: further cells, for the tiles that have any
    tail_start: ArrayLike  # [tile + 1]: where each tile's rows begin in `tail`
    weight: ArrayLike  # [tile, lane]: how many items the slot stands for; 0 for padding
    used: ArrayLike  # how many tiles are not padding
    log_prior: ArrayLike | None = None  # [tile, lane, class]: added to each class's log share
    group: ArrayLike | None = None  # [tile, lane]: the slot's row in the state table


def lay_out(labels: Labels, *, collapse: bool = False) -> tuple[Tiles, Integers]:
    """Tile the labels, and give each item's slot.

    With `collapse`, items with the same answers, evidence and group share a slot. Array shapes are
    rounded up and follow from the size of the data, not its content, so that a compilation is
    reused.
    """
    cells, sizes = _cells_by_item(labels)
    starts = np.cumsum(sizes) - sizes
    padding = (labels.n_workers + 1) * labels.n_classes
    if collapse:
        items, pattern, weights = _distinct_patterns(labels, cells, sizes)
    else:
        items = pattern = np.arange(labels.n_items)
        weights = np.ones(labels.n_items, np.int64)
    order = np.argsort(-sizes[items], kind="stable")
    slot_of_pattern = np.empty(len(order), np.int32)
    slot_of_pattern[order] = np.arange(len(order))
    starts, sizes = starts[items[order]], sizes[items[order]]

    def cell_at(slot: Integers, depth: Integers | int) -> Integers:
        # Each slot starts at another of its labels: adding to one cell twice running stalls a CPU.
        return cells[starts[slot] + (slot + depth) % sizes[slot]]

    lanes = _lanes(labels.n_items)
    n_tiles = round_up(-(-labels.n_items // lanes))
    head_rows = int(np.clip(round(labels.n_labels / labels.n_items), 1, MOST_HEAD_ROWS))
    head = np.empty((n_tiles, head_rows, lanes), np.uint32)
    for row in range(head_rows):
        column = np.full(n_tiles * lanes, padding, np.uint32)
        filled = int((sizes > row).sum())
        column[:filled] = cell_at(np.arange(filled), row)
        head[:, row] = column.reshape(n_tiles, lanes)

    extra = np.maximum(sizes - head_rows, 0)
    tail_start = np.zeros(n_tiles + 1, np.int32)
    tail_start[1 : len(extra[::lanes]) + 1] = extra[::lanes]
    tail_start = np.cumsum(tail_start, dtype=np.int32)
    usual_rows = (labels.n_labels - head_rows * labels.n_items // 2) // lanes + 64
    tail = np.full((round_up(max(usual_rows, int(tail_start[-1]))), lanes), padding, np.uint32)
    slot = np.repeat(np.arange(len(extra)), extra)
    depth = np.arange(len(slot)) - (np.cumsum(extra) - extra)[slot]
    tail[tail_start[slot // lanes] + depth, slot % lanes] = cell_at(slot, head_rows + depth)

    weight = np.zeros(n_tiles * lanes)
    weight[: len(order)] = weights[order]
    used = np.int32(-(-len(order) // lanes))

    def by_slot(by_item: NDArray[Any]) -> NDArray[Any]:
        values = pad(by_item[items[order]], n_tiles * lanes)
        return values.reshape(n_tiles, lanes, *by_item.shape[1:])

    log_prior = None if labels.evidence is None else by_slot(np.maximum(labels.evidence, LOG_ZERO))
    group = by_slot(labels.groups.codes.astype(np.uint32)) if labels.groups else None
    tiles = Tiles(head, tail, tail_start, weight.reshape(n_tiles, lanes), used, log_prior, group)
    return tiles, slot_of_pattern[pattern]


def split_tiles(tiles: Tiles, n_shards: int, shard: int) -> Tiles:
    """Every `n_shards`-th tile, starting at `shard`: one shard of the items.

    Tiles run from the longest to the shortest, so the shards get about equal work. All of them have
    the same array shapes.
    """
    if n_shards == 1:
        return tiles
    head, tail, tail_start, weight, used, *by_slot = jax.tree.map(np.asarray, tiles)
    n_tiles = -(-len(head) // n_shards)
    depths = pad(np.diff(tail_start), n_tiles * n_shards).reshape(n_tiles, n_shards)
    own_start = np.cumsum(np.r_[0, depths[:, shard]], dtype=np.int32)
    shift = pad(tail_start[:-1][shard::n_shards], n_tiles) - own_start[:-1]
    rows = np.arange(own_start[-1]) + np.repeat(shift, depths[:, shard])
    return Tiles(
        pad(head[shard::n_shards], n_tiles),
        pad(tail[rows], round_up(max(int(depths.sum(0).max()), 1))),
        own_start,
        pad(weight[shard::n_shards], n_tiles),
        np.int32(len(range(shard, int(used), n_shards))),
        *(None if each is None else pad(each[shard::n_shards], n_tiles) for each in by_slot),
    )


def join_tiles(shards: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """From each shard's [tile, ...] to the tiles' order before the split, then padding."""
    if len(shards) == 1:
        return shards[0]
    return np.stack(shards, axis=1).reshape(-1, *shards[0].shape[1:])


def label_cells(labels: Labels) -> Integers:
    return labels.worker * np.int32(labels.n_classes) + labels.label


def distinct_items(labels: Labels) -> tuple[Integers, Integers, Integers]:
    """One item for each pattern of answers and all else, each item's pattern, and their counts."""
    return _distinct_patterns(labels, *_cells_by_item(labels))


def _cells_by_item(labels: Labels) -> tuple[Integers, Integers]:
    cells, sizes = label_cells(labels), labels.per_item()
    if not labels.has_gold:
        return cells, sizes
    known = labels.gold != NO_GOLD
    gold_cells = labels.n_workers * labels.n_classes + labels.gold[known]
    return np.insert(cells, np.cumsum(sizes)[known], gold_cells), sizes + known


def _distinct_patterns(
    labels: Labels, cells: Integers, sizes: Integers
) -> tuple[Integers, Integers, Integers]:
    # A pattern's hash is the sum of its cells' random 64-bit codes. Among ten million
    # patterns, the chance of any collision is about three in a million.
    rng, starts = np.random.default_rng(0), np.cumsum(sizes) - sizes
    codes = rng.integers(0, 2**64, (labels.n_workers + 1) * labels.n_classes, dtype=np.uint64)
    hashes = np.zeros(len(sizes), np.uint64)
    hashes[sizes > 0] = np.add.reduceat(codes[cells], starts[sizes > 0])
    if labels.groups:
        hashes += rng.integers(0, 2**64, len(labels.groups.ids), np.uint64)[labels.groups.codes]
    if labels.evidence is not None:
        priors, prior_of_item = np.unique(labels.evidence, axis=0, return_inverse=True)
        hashes += rng.integers(0, 2**64, len(priors), dtype=np.uint64)[prior_of_item.ravel()]
    _, first, pattern, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    return first, pattern, counts


def _lanes(n_items: int) -> int:
    if n_items > 16 * LARGE_TILE:
        return LARGE_TILE
    return MEDIUM_TILE if n_items > 2 * MEDIUM_TILE else SMALL_TILE


def round_up(size: int) -> int:
    """The next number with at most three significant bits: at most a quarter more."""
    step = 1 << max(size.bit_length() - 3, 0)
    return -(-size // step) * step
