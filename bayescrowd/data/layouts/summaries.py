"""A column of a wide table that is worked out from the workers' columns."""

import numpy as np
from numpy.typing import NDArray

from bayescrowd.data.classes import GAP_MARKS, Key, folded
from bayescrowd.data.layouts.wide_values import are_numbers
from bayescrowd.data.table import Table

_FEWEST_OTHERS, _MOST_OTHERS = 3, 20
_MOST_ROWS = 1_000
_BAD_LUCK = 0.002


def warn_of_summary(table: Table, positions: list[int]) -> None:
    if not _FEWEST_OTHERS < len(positions) <= _MOST_OTHERS + 1:
        return
    cells, is_scale = _coded(table, positions)
    for number, position in enumerate(positions):
        own, others = cells[:, number], np.delete(cells, number, 1)
        rows = ~np.isnan(own) & ((~np.isnan(others)).sum(1) >= _FEWEST_OTHERS)
        own, others = own[rows], others[rows]
        if not rows.any():
            continue
        found = {"median": np.nanmedian(others, 1)} if is_scale else {}
        for name, summary in (found | {"vote": _vote(others)}).items():
            if _always_equals(own, summary, others):
                table.ledger.warn(
                    f"Read {table.listing([position])} as a worker, though it always equals the "
                    f"{name} of the others. If it is worked out from them, list the workers' "
                    "columns as --worker a,b,c."
                )
                return


def _coded(table: Table, positions: list[int]) -> tuple[NDArray[np.float64], bool]:
    """Some rows as [row, column] of ranks, with NaN for a gap, and whether they are numbers."""
    step = max(1, len(table[positions[0]]) // _MOST_ROWS)
    columns = [table[position][::step].compact() for position in positions]
    keys = [list(map(folded, column.values.to_pylist())) for column in columns]
    values: set[Key] = {key for own in keys for key in own} - GAP_MARKS - {""}
    is_scale = are_numbers(values)
    rank = {key: n for n, key in enumerate(sorted(values, key=float if is_scale else str))}
    cells = [
        np.array([rank.get(key, np.nan) for key in own], float)[column.codes]
        for own, column in zip(keys, columns, strict=True)
    ]
    return np.column_stack(cells), is_scale and len(values) > 2


def _vote(cells: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each row's commonest value, or NaN at a tie."""
    votes = (cells[:, :, None] == cells[:, None, :]).sum(2)
    most = votes.max(1)
    is_clear = (votes == most[:, None]).sum(1) == most
    return np.where(is_clear, cells[np.arange(len(cells)), votes.argmax(1)], np.nan)


def _always_equals(
    own: NDArray[np.float64], summary: NDArray[np.float64], others: NDArray[np.float64]
) -> bool:
    """Whether it does so on more disputed rows than a worker like the others could."""
    matches = others == summary[:, None]
    rows = matches.any(1)  # not the ties
    if not rows.any() or (own != summary)[rows].any():
        return False
    matches, filled = matches[rows], ~np.isnan(others[rows])
    n_disputed = (matches != filled).any(1).sum()
    return bool((matches.sum() / filled.sum()) ** n_disputed < _BAD_LUCK)
