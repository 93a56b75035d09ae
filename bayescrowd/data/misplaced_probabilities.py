"""Notice probabilities that were given as labels, and name the flag that takes them."""

from decimal import Decimal

import numpy as np
import pyarrow as pa

from bayescrowd.data.classes import folded
from bayescrowd.data.columns import Column
from bayescrowd.data.names import PROBABILITY_PREFIX, is_bookkeeping, with_role
from bayescrowd.data.options import Options
from bayescrowd.data.scales import fit_a_scale
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed

_FINEST_SCALE = 21  # ratings from 0 to 1 in steps of 0.05
_MOST_SEEN = 500
_REMEDY = (
    "Give a classifier's or a judge's probabilities with --probabilities, as item and then a "
    "p_<class> column for each class, beside a file of labels."
)


def refuse_probable_labels(label: Column, options: Options) -> None:
    """Refuse labels that are many different numbers from 0 to 1, unless they are declared."""
    if options.classes is not None or len(label.values) <= _FINEST_SCALE:
        return
    values = label.compact().values
    if _are_probabilities(values) and not (options.ordered and _are_ratings(values)):
        numbers = [text for text in values[:_MOST_SEEN].to_pylist() if _share(text) is not None]
        raise InputError(
            f"The labels look like probabilities: they take {len(values):,} values, such as "
            f"{listed(numbers, 3)}. {_REMEDY} If they are classes, list them with --classes."
        )


def refuse_probability_table(table: Table, options: Options) -> None:
    """Refuse `p_<class>` columns that would be read as workers. Raters may be p_1, p_2 too."""
    positions = table.starting(PROBABILITY_PREFIX)
    is_told = options.worker or options.label or options.classes
    if not positions or is_told or any(with_role(table.names, r) for r in ("worker", "label")):
        return
    table.load(*positions)
    shares = np.array([[_share(text) for text in _head(table[p])] for p in positions], float)
    shares = shares[:, ~np.isnan(shares).any(0)]
    sums_to_one = len(positions) == 1 or (np.abs(shares.sum(0) - 1) < 0.05).all()
    if sums_to_one and ((shares > 0) & (shares < 1)).any():
        raise InputError(
            f"The columns {table.listing(positions)} hold probabilities, not labels. {_REMEDY}"
        )


def probability_hint(table: Table) -> str:
    """A sentence for the error on a table that names no worker, if it holds probabilities."""
    if with_role(table.names, "worker"):
        return ""
    spare = [p for p, name in enumerate(table.names[:50]) if not is_bookkeeping(name)]
    table.load(*spare)
    positions = [
        p
        for p in spare
        if _are_probabilities(table[p].values)
        or (p in table.starting(PROBABILITY_PREFIX) and any(map(_is_between, _head(table[p]))))
    ]
    if not positions:
        return ""
    return f" The numbers in {table.listing(positions)} look like probabilities. {_REMEDY}"


def _head(column: Column) -> list[str]:
    return column.values.take(column.codes[:_MOST_SEEN]).to_pylist()


def _is_between(text: str) -> bool:
    return _share(text) not in (None, 0, 1)


def _are_probabilities(values: pa.Array) -> bool:
    shares = [_share(text) for text in values[:_MOST_SEEN].to_pylist()]
    found = [share for share in shares if share is not None]
    return len(set(found)) > _FINEST_SCALE and len(found) >= 0.8 * len(shares)


def _are_ratings(values: pa.Array) -> bool:
    texts = values[:_MOST_SEEN].to_pylist()
    return fit_a_scale([text for text in texts if _share(text) is not None])


def _share(text: str) -> float | None:
    number = folded(text) if len(text) < 50 else None
    return float(number) if isinstance(number, Decimal) and 0 <= number <= 1 else None
