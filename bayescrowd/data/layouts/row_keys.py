"""Two columns that together tell the rows apart, as the item and the worker of a long table do."""

from itertools import combinations

from bayescrowd.data.layouts.roles import spare_columns
from bayescrowd.data.layouts.wide_values import are_numbers, vocabulary
from bayescrowd.data.table import Table

_FEWEST_ROWS, _MOST_COLUMNS = 12, 5


def row_keys(table: Table) -> list[int]:
    """The first such pair, or none. In a wide table, one column names the rows or none does."""
    spare = spare_columns(table, ())
    first = spare[:_MOST_COLUMNS]
    table.load(*first)
    if len(spare) < 3 or len(table[first[0]]) < _FEWEST_ROWS:
        return []
    full = [p for p in first if not table[p].is_empty().any()]
    recurring = [p for p in full if 2 * len(table[p].values) <= len(table[p])]
    for pair in combinations(recurring, 2):
        n_rows, n_pairs = len(table[pair[0]]), len(table.ids(pair).values)
        one, other = (vocabulary(table[position]) for position in pair)
        # Ratings on a long scale seldom repeat as pairs either, but they fill little of the grid.
        is_grid = are_numbers(one | other) and 2 * n_pairs > len(one) * len(other)
        if 10 * n_pairs >= 9 * n_rows and (is_grid or one.isdisjoint(other)):
            return list(pair)
    return []


def keys_hint(table: Table, keys: list[int]) -> str:
    first, second = (table.listing([position]) for position in keys)
    return f"{first} and {second} together tell the rows apart, as an item and a worker do."
