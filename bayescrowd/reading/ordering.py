"""The canonical order of ids, which makes results independent of the order of the rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayescrowd.reading.columns import Column

_CHUNK = 100_000
_LONGEST_NUMBER = 31  # its length has to sort before every printable character


def natural_order(texts: pa.Array) -> NDArray[np.int64]:
    """The positions that sort distinct texts with `w2` before `w10`."""
    starts = range(0, len(texts), _CHUNK)
    keys = pa.chunked_array([_keys(texts[s : s + _CHUNK]) for s in starts], pa.large_binary())
    return pc.sort_indices(keys.combine_chunks()).to_numpy().view(np.int64)


def in_natural_order(column: Column) -> tuple[NDArray[np.int32], pa.Array]:
    """Each row's code, and the sorted values that the codes index."""
    column = column.compact()
    order = natural_order(column.values)
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order), dtype=np.int32)
    return rank[column.codes], column.values.take(order)


def _keys(texts: pa.Array) -> pa.Array:
    """Each text with a byte before every run of digits that holds the run's length."""
    offsets = np.frombuffer(texts.buffers()[1], np.int64)[texts.offset :][: len(texts) + 1]
    data = np.frombuffer(texts.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    offsets = offsets - offsets[0]
    digit = (data >= ord("0")) & (data <= ord("9"))
    continues = np.zeros(len(data) + 1, bool)
    continues[1:-1] = digit[1:] & digit[:-1]
    continues[offsets] = False
    first = np.flatnonzero(digit & ~continues[:-1])
    last = np.flatnonzero(digit & ~continues[1:])
    keys = np.insert(data, first, np.minimum(last - first + 1, _LONGEST_NUMBER).astype(np.uint8))
    buffers = [None, pa.py_buffer(offsets + np.searchsorted(first, offsets)), pa.py_buffer(keys)]
    return pa.Array.from_buffers(pa.large_binary(), len(texts), buffers)
