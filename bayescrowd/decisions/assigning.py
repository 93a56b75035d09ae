"""Whom to ask next, and about which items."""

from collections.abc import Iterable
from numbers import Real

import numpy as np
import pandas as pd

from bayescrowd.arrays import Integers
from bayescrowd.data.labels import text_index
from bayescrowd.data.ledger import Ledger, log_notes
from bayescrowd.decisions.batch import SHARE, Batch
from bayescrowd.decisions.evidence import WorkerEvidence
from bayescrowd.decisions.market import Market
from bayescrowd.errors import InputError, warn
from bayescrowd.findings import Affects, affecting
from bayescrowd.options import whole_number
from bayescrowd.reading.columns import Column, id_codes
from bayescrowd.reading.inputs import SideTable, Table
from bayescrowd.reading.options import as_texts
from bayescrowd.reading.sides.availability import read_candidates, read_capacity
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.results.questions import QuestionFits
from bayescrowd.text import counted, listed


def assign(
    fit: Fit | QuestionFits,
    n: int,
    *,
    capacity: SideTable | None = None,
    candidates: Table | None = None,
    blocked: Iterable[object] = (),
    min_gain: float = 0.005,
) -> pd.DataFrame:
    """Choose the next labels to buy, by how much each is expected to gain.

    No worker gets an item that they have labelled, and no gold item is listed. Guessers and workers
    who are consistently wrong get no work. Items with no label come first, and each newcomer gets
    a trial. With several questions, a pair's gain is the sum over them.

    Args:
        fit: The result of `fit`, `fit_questions` or `load`.
        n: The most labels to buy.
        capacity: The most items that each available worker can take, as a mapping, or a file or
            table of `worker` and `capacity`. It may name newcomers. By default every worker is
            available, and none gets over a fifth of the batch while others are worth asking.
        candidates: The allowed pairs, as a file or table of `item` and `worker`. It may name new
            items and workers. With only an `item` column, any worker may label those items.
        blocked: The ids of further workers to skip, such as those whom `decide` blocks.
        min_gain: The least that a label must gain, which is about the price of a label over the
            cost of a wrong item. For ratings it is a share of the variance of the scores.

    Returns:
        Up to `n` rows of `item`, `worker` and `gain`, the largest gain first. There are fewer if no
        more pairs are available, or none is worth buying.
    """
    if not isinstance(fit, QuestionFits):
        need_fit(fit, "assign")
    whole_number(n, "n", least=1)
    if not isinstance(min_gain, Real) or not 0 <= float(min_gain) < 1:
        raise InputError(f"min_gain must be from 0 to 1, such as 0.005, but is {min_gain!r}.")
    fits, ledger = list(fit.by_question.values()), Ledger()
    items = _union(*(each.labels.item_ids for each in fits))
    workers = _union(*(each.labels.worker_ids for each in fits))
    seen = _union(workers, *(each.history.worker_ids for each in fits if each.history))
    most = None if capacity is None else read_capacity(capacity, seen, ledger)
    item, worker = (
        (None, None) if candidates is None else read_candidates(candidates, items, seen, ledger)
    )
    ledger.emit()
    (items, item_codes), (workers, worker_codes) = _with(items, item), _with(workers, worker)
    workers = workers if most is None else _union(workers, most.index)
    room = np.full(len(workers), np.inf) if most is None else most.reindex(workers, fill_value=0)
    names = as_texts(blocked)
    if strangers := [name for name in names if name not in workers and name not in seen]:
        raise InputError(
            f"There is no worker {listed(strangers)} to block. Ids here look like "
            f"{listed(workers, 3)}."
        )

    market = Market.of([(each, WorkerEvidence.of(each)) for each in fits], items, workers)
    is_wanted = ~market.is_gold
    if worker is not None:
        market = market.only(item_codes, worker_codes)
    elif item is not None:
        is_wanted &= np.bincount(item_codes, minlength=len(items)) > 0
    batch = Batch(market, np.where(workers.isin(names), 0.0, room), SHARE if most is None else 1)
    unserved = items[batch.fill(n, is_wanted, min_gain, np.random.default_rng(fits[0].seed))]
    if len(unserved) and len(batch.rows) < n:
        log_notes(
            f"Nobody who is available and allowed can label {counted(len(unserved), 'item')} "
            f"({listed(unserved, 3)}) that would gain from it. Add workers with --capacity."
        )

    pairs, gain = (
        np.array(list(batch.rows), int).reshape(-1, 2),
        np.fromiter(batch.rows.values(), float),
    )
    gain *= market.worths[0].gains.unit if isinstance(fit, Fit) else 1
    order = np.argsort(-gain, kind="stable")
    warn(*affecting(fit.findings, Affects.WORKERS | Affects.ITEMS))
    columns = items.take(pairs[order, 0]), workers.take(pairs[order, 1]), gain[order]
    return pd.DataFrame(dict(zip(("item", "worker", "gain"), columns, strict=True)))


def _union(first: pd.Index, *others: pd.Index) -> pd.Index:
    return first.append(list(others)).unique() if others else first


def _with(known: pd.Index, ids: Column | None) -> tuple[pd.Index, Integers]:
    """The known ids and then the new ones, and each row's place among them."""
    if ids is None:
        return known, np.zeros(0, int)
    if new := ids[id_codes(ids, known) < 0].distinct():
        known = known.append(text_index(new))
    return known, id_codes(ids, known)
