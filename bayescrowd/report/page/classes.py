"""Class shares, and confusion matrices for the crowd and for each worker."""

from string import ascii_uppercase

import numpy as np
import pandas as pd

from bayescrowd import report
from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.classes import positive_class
from bayescrowd.decisions.deciding import Decisions
from bayescrowd.report.mistakes import confused_pairs, crowd_counts, row_shares
from bayescrowd.report.page.formats import chance, picture, span
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.report.page.workers import verdicts
from bayescrowd.results.fit import Fit
from bayescrowd.results.tables import interval
from bayescrowd.text import counted, for_terminal, listed, percent

MOST_CLASSES, MOST_PAIRS = 12, 10
MOST_WORKERS, MOST_CELLS = 5000, 250_000  # These keep the matrices to a few megabytes.
ALL_SHOWN_UP_TO, ELSE_SHOWN = 8, 2
ROW_WIDTH = 24  # characters. Longer names of classes are lettered.
FEW_LABELS = 10  # on one true class


def view(decisions: Decisions, prob: float, n_questions: int = 1) -> View:
    fit = decisions.fit
    labels, counts = fit.labels, crowd_counts(fit)
    mistakes = counts.sum(0) + counts.sum(1) - 2 * counts.diagonal()
    classes = np.sort(np.argsort(-mistakes, kind="stable")[:MOST_CLASSES])
    suspects = labels.worker_ids.get_indexer(verdicts(decisions)["worker"])
    suspects = suspects[: min(MOST_WORKERS, max(MOST_CELLS // n_questions // len(classes) ** 2, 1))]
    workers = np.sort(suspects)  # Codes follow the natural order of the ids.
    first = suspects if len(suspects) <= ALL_SHOWN_UP_TO else suspects[:ELSE_SHOWN]
    crowd = row_shares(counts)[np.ix_(classes, classes)]
    fits_in_a_column = labels.classes[classes].str.len().max() <= max(ROW_WIDTH // len(classes), 4)
    is_partial, is_binary = len(classes) < labels.n_classes, labels.n_classes == 2
    return {
        "pairs": confused_pairs(fit, MOST_PAIRS).to_dict("records"),
        "positive": labels.classes[positive_class(labels.classes)] if is_binary else None,
        "names": list(labels.classes[classes]),
        "letters": "" if fits_in_a_column else ascii_uppercase,
        "crowd": {"shares": _points(crowd), "intervals": [], "note": _source(labels.n_labels)},
        "maps": {
            "workers": _maps(decisions, workers, classes, prob),
            "first": np.flatnonzero(np.isin(workers, first)).tolist(),
        },
        "whole_map": picture(report.confusion_plot.confusion(fit)) if is_partial else None,
        "shares": _shares(fit, prob),
    }


def _maps(decisions: Decisions, workers: Integers, classes: Integers, prob: float) -> list[View]:
    fit, cells = decisions.fit, np.ix_(workers, classes, classes)
    labels, per_worker = fit.labels, fit.labels.per_worker()
    lows, highs = interval(fit.reported.draws["confusion"][:, :, *cells], prob)
    is_thin = decisions.evidence.counts.sum(2)[:, classes] < FEW_LABELS
    return [
        {
            "name": for_terminal(labels.worker_ids[worker]),
            "shares": _points(mean),
            "intervals": [span(*ends)[:-1] for ends in zip(low.flat, high.flat, strict=True)],
            "note": _note(per_worker[worker], fit, labels.classes[classes[is_thin[worker]]]),
        }
        for worker, mean, low, high in zip(
            workers, fit.reported.confusion_mean[cells], lows, highs, strict=True
        )
    ]


def _points(shares: Floats) -> list[str]:
    return [chance(share)[:-1] for share in shares.flat]


def _source(n_labels: int, has_history: bool = False) -> str:
    return f"From {counted(n_labels, 'label')}{', and earlier batches' if has_history else ''}."


def _note(n_labels: int, fit: Fit, thin: pd.Index) -> str:
    source = _source(n_labels, fit.history is not None)
    if thin.empty:
        return source
    rows = "That row leans" if len(thin) == 1 else "Those rows lean"
    return (
        f"{source} Few are on items of class {listed(thin, 4)}. {rows} on what the model assumes."
    )


def _shares(fit: Fit, prob: float) -> Listing:
    table = fit.classes(prob)
    if len(table) > MOST_CLASSES:
        table = table.sort_values("estimate", ascending=False, kind="stable")
    return Listing.of("classes", table, _shown_shares)


def _shown_shares(table: pd.DataFrame) -> Shown:
    return {
        "class": table["class"],
        "share": [percent(share, 1) for share in table["estimate"]],
        "interval": [span(row.low, row.high, 1) for row in table.itertuples()],
    }
