"""Nested lists and dicts of arrays and JSON values, in a zip file. Nothing is pickled."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from zipfile import ZipFile

import numpy as np

from bayescrowd.errors import BayescrowdError

_ARRAY = "__array__"


def put(archive: ZipFile, name: str, value: Any) -> None:
    """Store `value` under `name`. Tuples come back as lists, and JAX arrays as NumPy's."""
    arrays: list[Any] = []

    def set_aside(array: Any) -> dict[str, int]:
        arrays.append(array)
        return {_ARRAY: len(arrays) - 1}

    archive.writestr(f"{name}.json", json.dumps(value, default=set_aside))
    for number, array in enumerate(arrays):
        with archive.open(f"{name}/{number}.npy", "w", force_zip64=True) as entry:
            np.lib.format.write_array(entry, np.asarray(array), allow_pickle=False)


def get(archive: ZipFile, name: str) -> Any:
    def fetch(node: dict[str, Any]) -> Any:
        if _ARRAY not in node:
            return node
        with archive.open(f"{name}/{node[_ARRAY]}.npy") as entry:
            return np.lib.format.read_array(entry, allow_pickle=False)

    return json.loads(archive.read(f"{name}.json"), object_hook=fetch)


def to_bytes(value: Any) -> memoryview:
    stream = io.BytesIO()
    with ZipFile(stream, "w") as archive:
        put(archive, "value", value)
    return stream.getbuffer()


def from_stream(stream: IO[bytes]) -> Any:
    """Read back what `to_bytes` made."""
    with ZipFile(stream) as archive:
        return get(archive, "value")


@contextmanager
def explaining_temporary_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BayescrowdError(
            f"Cannot write a temporary file: {error.strerror or error}. "
            "Free some space, or set TMPDIR to another folder."
        ) from error
