"""Items that set two systems side by side.

Each item has one order of its systems, and its classes refer to that. A label that was given with
the systems the other way round is turned to match, and is marked in `Labels.swapped`.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from bayescrowd.arrays import Floats, Integers

CLASSES = "first", "second", "tie"  # The last is left out if nobody used it.
TURNED = np.array([1, 0, 2], np.int32)
MOST_SYSTEMS = 1000  # Their covariance is a dense matrix.


@dataclass(frozen=True, eq=False)
class Pairs:
    codes: Integers  # [item, 2]: its first and second system
    order: Floats  # [item]: the share of its labels that saw them so, less the share that did not
    ids: pd.Index  # of the systems
    columns: pd.Index  # the two that named them, for reading gold and new batches

    def of_items(self, items: slice | Integers) -> "Pairs":
        return replace(self, codes=self.codes[items], order=self.order[items])

    def names(self, items: slice | Integers, swapped: ArrayLike = False) -> dict[str, pd.Index]:
        """The columns `first` and `second`."""
        codes = self.codes[items]
        codes = np.where(np.asarray(swapped)[..., None], codes[:, ::-1], codes)
        return {name: self.ids.take(own) for name, own in zip(CLASSES, codes.T, strict=False)}


def turned(classes: Integers, where: ArrayLike) -> NDArray[np.int32]:
    return np.where(where, TURNED[classes], classes)
