"""The relabel queue, arranged for the page."""

import math
from functools import partial

import pandas as pd

from bayescrowd.checks.calibration import Calibration
from bayescrowd.decisions.deciding import Decisions
from bayescrowd.report.page.contents import Contents
from bayescrowd.report.page.formats import chance, scores
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.results.fit import Fit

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


def listing(contents: Contents) -> Listing:
    show = partial(_shown, fit=contents.fit, prob=contents.prob)
    return Listing.of("relabel", contents.decisions.relabel(), show, contents.n_questions)


def _shown(table: pd.DataFrame, fit: Fit, prob: float) -> Shown:
    shown = {
        "place": range(1, len(table) + 1),
        "item": table["item"],
        "label": table["label"],
        "confidence_text": table["confidence"].map(chance),
        "n_labels": table["n_labels"].astype(str),
        "ask": table["ask"].fillna(""),
    }
    if fit.scores:
        items = fit.labels.item_ids.get_indexer(table["item"])
        shown["score_text"], shown["score_interval"] = scores(fit, prob, items)
    return shown
