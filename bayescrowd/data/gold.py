"""Known classes for some items."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.data.labels import Labels


def with_gold(labels: Labels, source: Any) -> Labels:
    if isinstance(source, dict | pd.Series):
        source = pd.Series(source).reset_index()
    elif not isinstance(source, pd.DataFrame):
        source = pd.read_csv(source, dtype=str)
    item = labels.item_ids.get_indexer(source.iloc[:, 0].astype("str"))
    gold = np.array(labels.gold)
    gold[item[item >= 0]] = labels.classes.get_indexer(source.iloc[:, 1].astype("str"))[item >= 0]
    return replace(labels, gold=gold)
