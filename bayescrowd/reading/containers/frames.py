"""Typed tables: pandas, Polars, Arrow, Parquet and arrays."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import text_array, text_of
from bayescrowd.reading.containers.json_text import table_from_object, table_from_records
from bayescrowd.reading.limits import check_unpacked
from bayescrowd.reading.names import ROLES, is_unnamed
from bayescrowd.reading.options import Options
from bayescrowd.reading.table import Table

_BATCH_ROWS = 2**18


def is_frame(source: Any) -> bool:
    return isinstance(source, pd.DataFrame | pa.Table) or _is_polars_frame(source)


def table_from_memory(source: Any, options: Options) -> Table:
    table = _table(source, options)
    table.in_memory = True
    return table


def read_parquet(stream: IO[bytes], packed_bytes: int) -> Table:
    import pyarrow.parquet

    metadata = pyarrow.parquet.read_metadata(stream)
    n_rows = metadata.num_rows
    sizes = _column_bytes(metadata)
    # A few bytes can state billions of equal rows. Each takes 12 bytes as a label.
    check_unpacked(max(12 * n_rows, sizes.total()), packed_bytes)
    # Text that repeats stays coded, rather than being spelled out for every row.
    coded = [name for name, size in sizes.items() if size < max(2**24, 4 * n_rows)]
    file = pyarrow.parquet.ParquetFile(
        stream,
        read_dictionary=[name for name in coded if "." not in name],
        buffer_size=2**20,
        page_checksum_verification=True,
    )
    stored = sorted(file.schema_arrow.names, key=lambda name: not is_unnamed(name))
    counter = _range_index(file.schema_arrow, n_rows)

    def batches(positions: list[int]) -> Iterator[list[pa.Array]]:
        names = [stored[p - len(counter)] for p in positions if p >= len(counter)]
        start = 0
        for batch in file.iter_batches(_BATCH_ROWS, columns=names or stored[:1], use_threads=False):
            index = [
                pa.array(steps[start : start + len(batch)], pa.int64())
                for steps in counter.values()
                if 0 in positions
            ]
            yield index + [batch.column(name) for name in names]
            start += len(batch)

    if len(set(stored)) < len(stored):
        raise InputError("Two of its columns have the same name. Rename one.")
    return Table([*counter, *stored], batches)


def _column_bytes(metadata: Any) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            sizes[chunk.path_in_schema] += chunk.total_uncompressed_size
    return sizes


def _range_index(schema: pa.Schema, n_rows: int) -> dict[str, range]:
    """pandas stores an index of consecutive ids in the metadata, not as a column."""
    try:
        (index,) = schema.pandas_metadata["index_columns"]
        steps = range(index["start"], index["stop"], index["step"])
        name = index["name"]
    except (TypeError, KeyError, ValueError):
        return {}
    wanted = len(steps) == n_rows and (name is not None or steps != range(n_rows))
    return {text_of(name): steps} if wanted else {}


def _is_polars_frame(source: Any) -> bool:
    kind = type(source)
    return kind.__module__.startswith("polars") and kind.__name__ in ("DataFrame", "LazyFrame")


def _table(source: Any, options: Options) -> Table:
    if _is_polars_frame(source):
        source = source.lazy().collect().to_arrow()
    if isinstance(source, pa.Table | pa.RecordBatch):
        return _from_columns(source.column_names, source.columns)
    if isinstance(source, pd.Series):
        source = source.to_frame("label")
    if isinstance(source, pd.DataFrame):
        return _from_pandas(source)
    if isinstance(source, Mapping):
        if source and all(map(_is_vector, source.values())) and not _holds_records(source):
            return _from_columns(list(source), list(source.values()))
        return table_from_object(source, options, Ledger())
    if isinstance(source, list | tuple):
        return _from_sequence(source)
    if hasattr(source, "__array__"):
        return _from_array(source if isinstance(source, np.ndarray) else np.asarray(source))
    raise InputError(
        f"Labels cannot be read from a {type(source).__name__}. Give a path, a DataFrame, "
        "an array, or a tuple of items, workers and labels."
    )


def _from_pandas(frame: pd.DataFrame) -> Table:
    names = list(frame.columns)
    if isinstance(frame.columns, pd.MultiIndex):  # a pivot: the last level names the workers
        names = [next((part for part in reversed(name) if part != ""), "") for name in names]
    columns: list[Any] = [column for _, column in frame.items()]
    index = frame.index
    is_bare = names == [0, 1, 2] and index.names == [None] and index.dtype.kind in "iu"
    if is_bare:  # an array in a frame, whose index says nothing
        return _from_columns(names, columns, has_header=False)
    if index.names != [None] or not index.equals(pd.RangeIndex(len(frame))):
        levels = [n for n, name in enumerate(index.names) if name is None or name not in names]
        names = [index.names[level] for level in levels] + names
        columns = [index.get_level_values(level) for level in levels] + columns
    return _from_columns(names, columns)


def _from_sequence(source: Sequence[Any]) -> Table:
    if not source:
        raise InputError("There are no labels: the list is empty.")
    if all(isinstance(row, Mapping) for row in source):
        return table_from_records(source, Ledger())
    if not all(map(_is_vector, source)):
        raise InputError(
            "A list must hold paths, frames or rows, and a tuple items, workers and labels."
        )
    plain_rows = all(isinstance(row, list | tuple) and len(row) == 3 for row in source)
    if len(source) == 3 and not (plain_rows and isinstance(source, list)):
        return _from_columns(ROLES, source)
    if len(set(map(len, source))) > 1:
        raise InputError("The rows differ in length. Give each an item, a worker and a label.")
    columns = list(zip(*source, strict=True))
    return _from_columns(range(len(columns)), columns, has_header=False)


def _from_array(array: np.ndarray) -> Table:
    if array.dtype.names:
        return _from_columns(array.dtype.names, [array[name] for name in array.dtype.names])
    if array.ndim != 2:
        raise InputError(
            f"An array of labels needs two dimensions, not shape {array.shape}: rows of item, "
            "worker and label, or one row for each item and one column for each worker."
        )
    array = np.asarray(array) if isinstance(array, np.matrix) else array
    return _from_columns(range(array.shape[1]), list(array.T), has_header=False)


def _from_columns(names: Any, columns: Sequence[Any], has_header: bool = True) -> Table:
    lengths = [len(column) for column in columns]
    if len(set(lengths)) > 1:
        raise InputError(f"The columns must have one length, but have lengths {lengths[:10]}.")

    def batches(positions: list[int]) -> Iterator[list[pa.Array]]:
        arrays = [_arrow(columns[position]) for position in positions]
        for start in range(0, lengths[0], 4 * _BATCH_ROWS):
            yield [array[start : start + 4 * _BATCH_ROWS] for array in arrays]

    return Table([text_of(name) for name in names], batches, has_header=has_header)


def _arrow(values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, list | tuple | range):
        return text_array(values)
    if hasattr(values, "to_arrow"):
        return values.to_arrow()
    if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        if isinstance(values, np.ma.MaskedArray):
            return text_array(values.tolist())
        values = np.asarray(values)
    if isinstance(values.dtype, pd.CategoricalDtype):
        coded = pd.Categorical(values)
        codes = pa.array(coded.codes, mask=coded.codes < 0)
        names = _arrow(coded.categories)
        names = names.combine_chunks() if isinstance(names, pa.ChunkedArray) else names
        return pa.DictionaryArray.from_arrays(codes, names)
    # Arrow would guess a type for a mix of objects, and knows pandas' own types only as storage.
    if values.dtype.kind in "iufbU" or isinstance(values.dtype, pd.StringDtype | pd.ArrowDtype):
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, TypeError, UnicodeError):
            pass
    return text_array(values)


def _is_vector(values: Any) -> bool:
    if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__len__"):
        return False
    return getattr(values, "ndim", 1) == 1 and not isinstance(values, set | frozenset)


def _holds_records(source: Mapping[Any, Any]) -> bool:
    return any(isinstance(v, list) and v and isinstance(v[0], Mapping) for v in source.values())
