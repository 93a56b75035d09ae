"""Read labels from files, frames and arrays."""

from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.data.gold import with_gold
from bayescrowd.data.labels import Labels, from_codes


def read_labels(source: Any, *, gold: Any = None, **options: Any) -> Labels:
    from dataclasses import replace

    if not isinstance(source, Labels):
        if isinstance(source, tuple) and len(source) == 3:
            source = pd.DataFrame(dict(enumerate(source)))
        elif isinstance(source, np.ndarray):
            source = pd.DataFrame(source)
        elif not isinstance(source, pd.DataFrame):
            paths = source if isinstance(source, list) else [source]
            source = pd.concat(pd.read_csv(p, dtype=str, keep_default_na=False) for p in paths)
        columns = [source.iloc[:, position].astype("str") for position in range(3)]
        ids = [
            pd.Index(sorted(c.unique(), key=lambda s: (s.isdigit() and len(s), s))) for c in columns
        ]
        codes = [index.get_indexer(c) for index, c in zip(ids, columns, strict=True)]
        source = from_codes(*codes, tuple(map(len, ids)))
        source = replace(source, item_ids=ids[0], worker_ids=ids[1], classes=ids[2])
    return source if gold is None else with_gold(source, gold)
