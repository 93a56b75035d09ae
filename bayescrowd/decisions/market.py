"""The pairs that could be bought, and what each would gain over all the questions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from bayescrowd.arrays import Floats, Integers, Mask
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.decisions.evidence import WorkerEvidence
from bayescrowd.decisions.worth import Worth
from bayescrowd.kernel.sparse import Sparse
from bayescrowd.results.fit import Fit

SHORTLIST = 32  # workers who are weighed for an item, when any worker is allowed
CELLS_IN_CACHE = 2**17


class Offers(NamedTuple):
    """Some items, each with a run of workers who could label it, the best first."""

    items: Integers
    starts: Integers  # [item]
    ends: Integers
    worker: Integers  # [offer]
    gain: Floats


@dataclass(frozen=True)
class Market:
    item_ids: pd.Index
    worker_ids: pd.Index
    worths: Sequence[Worth]
    weights: Floats  # [question, item]: 0 where the item does not have the question
    given: Sparse  # [item, worker]: the pairs that have a label
    is_gold: Mask  # [item]
    is_new: Mask  # [item]: nothing is known of it
    allowed: Offers | None = None  # of every item in order, unless any pair is allowed

    @classmethod
    def of(
        cls, judged: Sequence[tuple[Fit, WorkerEvidence]], item_ids: pd.Index, worker_ids: pd.Index
    ) -> "Market":
        """The ids include those of every fit."""
        worths, codes, pairs, is_gold = [], [], [], np.zeros(len(item_ids), bool)
        for fit, evidence in judged:
            labels, code = fit.labels, np.full(len(item_ids), -1)
            place = item_ids.get_indexer(labels.item_ids)
            code[place] = np.arange(labels.n_items)
            codes.append(code)
            worths.append(Worth.of(fit, evidence, code, worker_ids))
            pairs.append(
                [place[labels.item], worker_ids.get_indexer(labels.worker_ids)[labels.worker]]
            )
            is_gold[place[labels.gold != NO_GOLD]] = True
        has, (item, worker) = np.array(codes) >= 0, np.hstack(pairs)
        given = csr_array(
            (np.ones(len(item), bool), (item, worker)), (len(item_ids), len(worker_ids))
        )
        weights = (has | ~has.any(0)) / np.array([[each.gains.unit] for each in worths])
        return cls(item_ids, worker_ids, worths, weights, given, is_gold, ~has.any(0))

    def only(self, item: Integers, worker: Integers) -> "Market":
        """With these pairs allowed, and no others."""
        wanted = (
            csr_array((np.ones(len(item), bool), (item, worker)), self.given.shape) > self.given
        )
        item, worker = wanted.tocoo().coords
        gain, everyone = self.gains(item, worker), np.arange(len(self.item_ids))
        order, bounds = np.lexsort((-gain, item)), wanted.indptr
        return replace(
            self, allowed=Offers(everyone, bounds[:-1], bounds[1:], worker[order], gain[order])
        )

    @cached_property
    def held(self) -> Integers:
        """How many workers have labelled each item."""
        return np.diff(self.given.indptr)

    @cached_property
    def risk(self) -> Floats:
        return np.sum(self.weights * [each.gains.risk for each in self.worths], axis=0)

    @cached_property
    def rho(self) -> float:
        return float(np.mean([each.gains.rho for each in self.worths]))

    def gains(self, item: Integers, worker: Integers) -> Floats:
        """Of each pair."""
        gain = np.zeros(len(item))
        for weight, worth in zip(self.weights, self.worths, strict=True):
            for part in _pieces(len(item), worth.gains.width**2):
                own = item[part], worker[part]
                gain[part] += weight[own[0]] * ~worth.is_unfit[own[1]] * worth.gains.pairs(*own)
        return gain

    def offers(self, items: Integers, is_free: Mask, n_taken: Integers) -> Iterator[Offers]:
        """For these items in order, a piece at a time, from the workers who are then free.

        `n_taken` counts each item's workers who are already chosen, and will be passed over.
        """
        if (allowed := self.allowed) is not None:
            yield allowed._replace(
                items=items, starts=allowed.starts[items], ends=allowed.ends[items]
            )
            return
        for part in _pieces(len(items), 2 * SHORTLIST):
            own = items[part]
            size = SHORTLIST + np.max(self.held[own] + n_taken[own])
            workers = self.ranking[is_free[self.ranking]][:size]
            gain = np.zeros((len(own), len(workers)))
            for weight, worth in zip(self.weights, self.worths, strict=True):
                gain += (
                    weight[own, None] * ~worth.is_unfit[workers] * worth.gains.table(own, workers)
                )
            gain[self.given[own][:, workers].toarray()] = 0
            order, starts = np.argsort(-gain, axis=1), len(workers) * np.arange(len(own))
            gain = gain.ravel()[order + starts[:, None]].ravel()
            yield Offers(own, starts, starts + len(workers), workers[order].ravel(), gain)

    @cached_property
    def ranking(self) -> Integers:
        """First those who tell most, overall or of one class, so that specialists are heard."""
        skills = np.hstack([each.gains.skills() * ~each.is_unfit[:, None] for each in self.worths])
        skills = np.column_stack([skills.sum(1), skills])
        places = np.argsort(np.argsort(-skills, axis=0, kind="stable"), axis=0)
        return np.lexsort((places[:, 0], places.min(1)))


def _pieces(size: int, cells_each: int) -> Iterator[slice]:
    step = max(1, CELLS_IN_CACHE // cells_each)
    return (slice(start, start + step) for start in range(0, size, step))
