"""The types of what users may pass for labels, and for the tables beside them."""

from collections.abc import Iterable, Sequence
from typing import IO, Protocol, TypeAlias, TypedDict

import numpy as np
import pandas as pd

from bayescrowd.data.labels import Labels
from bayescrowd.files import FilePath


class ArrowFrame(Protocol):
    """Such as a Polars frame."""

    def __arrow_c_stream__(self) -> object: ...


class ById(Protocol):
    """A mapping, whatever the type of its ids."""

    def items(self) -> Iterable[tuple[object, object]]: ...


Table: TypeAlias = FilePath | IO[str] | IO[bytes] | pd.DataFrame | ArrowFrame | np.ndarray
LabelSource: TypeAlias = Labels | Table | Sequence[Table | Sequence[object]]
SideTable: TypeAlias = Table | pd.Series | ById


class Reading(TypedDict, total=False):
    """The keywords of `read_labels` that other functions pass on."""

    item: str | int | None
    worker: str | int | None
    label: str | int | None
    missing: object
    layout: str | None
    repeats: str | None
    exact_labels: bool
    sheet: str | Iterable[str] | None
    encoding: str | None


class Comparing(TypedDict, total=False):
    pairs: str | Sequence[str] | None
    paired: str | None
