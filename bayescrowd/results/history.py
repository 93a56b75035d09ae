"""What earlier fits learned about workers, carried into the next as its prior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class History:
    """Expected answers of everyone seen before, whether or not they worked on this batch."""

    worker_ids: pd.Index
    counts: NDArray[np.float64]  # [worker, class, label], in the classes of the fit that holds it

    def for_workers(self, worker_ids: pd.Index) -> NDArray[np.float64]:
        """The counts in the order of `worker_ids`; zeros for a newcomer."""
        rows = self.worker_ids.get_indexer(worker_ids)
        return np.where(rows[:, None, None] >= 0, self.counts[rows], 0.0)
