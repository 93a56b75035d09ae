"""The relabel queue, arranged for the page."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayescrowd.checks.calibration import Calibration
from bayescrowd.decisions.deciding import Decisions
from bayescrowd.report.page.formats import chance
from bayescrowd.report.page.lists import Listing, Shown, View

TOP_SHARE = 0.1


def overview(decisions: Decisions, calibration: Calibration | None) -> View:
    doubt, training = 1 - decisions.relabel()["confidence"], decisions.training()
    n_top = math.ceil(TOP_SHARE * len(doubt))
    best, is_sure = calibration.items() if calibration else training, ~training["abstain"]
    return {
        "n_top": n_top,
        "share_of_doubt": doubt.head(n_top).sum() / max(doubt.sum(), 1e-12),
        "n_sure": int(is_sure.sum()),
        "error_of_sure": 1 - best["confidence"][is_sure].mean(),
    }


def listing(decisions: Mapping[Any, Decisions]) -> Listing:
    tables = {name: each.relabel() for name, each in decisions.items()}
    return Listing.by_question("relabel", tables, lambda _, rows: _shown(rows))


def _shown(table: pd.DataFrame) -> Shown:
    return {
        "place": range(1, len(table) + 1),
        "item": table["item"],
        "label": table["score"].map("{:.2f}".format) if "score" in table else table["label"],
        "confidence_text": table["confidence"].map(chance),
        "n_labels": table["n_labels"].astype(str),
        "ask": table["ask"].fillna(""),
    }
