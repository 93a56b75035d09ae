"""The relabel queue: a batch with one row for every item that has no gold."""

import numpy as np
import pandas as pd

from bayescrowd.arrays import TINY, Mask
from bayescrowd.decisions.batch import Batch
from bayescrowd.decisions.evidence import WorkerEvidence
from bayescrowd.decisions.market import Market
from bayescrowd.decisions.worth import novelty
from bayescrowd.results.fit import Fit


def relabel_queue(fit: Fit, evidence: WorkerEvidence, is_blocked: Mask) -> pd.DataFrame:
    labels, probabilities = fit.labels, fit.reported.item_probabilities
    # The last worker stands for anyone new, and sets the gain where nobody is left to ask.
    market = Market.of(
        [(fit, evidence)], labels.item_ids, labels.worker_ids.insert(labels.n_workers, "")
    )
    batch = Batch(market, np.where(np.append(is_blocked, True), 0, np.inf))
    items = np.flatnonzero(~market.is_gold)
    gain = batch.best_gains(items)
    spent = items[is_spent := gain == 0]
    by_newcomer = market.gains(spent, np.full(len(spent), labels.n_workers))
    gain[is_spent] = by_newcomer * novelty(market.rho, market.held[spent])
    order = np.argsort(-gain, kind="stable")
    items, gain = items[order], gain[order]
    ask, _ = batch.serve(items, np.full(len(items), TINY), np.zeros(len(items)))
    columns = {
        "item": labels.item_ids.take(items),
        "gain": gain * market.worths[0].gains.unit,
        "ask": labels.worker_ids.array.take(ask, allow_fill=True),
        "label": labels.classes.take(probabilities.argmax(1)[items]),
        "confidence": probabilities.max(1)[items],
        "n_labels": labels.per_item()[items],
    }
    if fit.scores:
        columns["score"] = fit.scores.columns(0.9)["score"][items]
    return pd.DataFrame(columns | (labels.pairs.names(items) if labels.pairs else {}))
