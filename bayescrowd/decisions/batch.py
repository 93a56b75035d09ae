"""Filling a batch: the item with most to gain chooses its worker first."""

import numpy as np

from bayescrowd.arrays import TINY, Floats, Integers, Mask
from bayescrowd.checks.informedness import FEWEST_LABELS
from bayescrowd.decisions.market import SHORTLIST, Market
from bayescrowd.decisions.worth import novelty
from bayescrowd.models.prediction import WELL_KNOWN

# The most of a batch for one worker whose capacity is unknown, and for all the newcomers' trials.
SHARE = 0.2
IN_DOUBT = 0.1  # The risk of an item that is wrong about one time in nine.
NOBODY = -1


class Batch:
    """`room` has the most items for each worker. With `share`, none takes more while others can."""

    def __init__(self, market: Market, room: Floats, share: float = SHARE) -> None:
        self.market, self.share = market, share
        self.rows: dict[tuple[int, int], float] = {}  # the gain of each item and worker
        self._room = np.where(np.all([w.is_unfit for w in market.worths], axis=0), 0, room)
        self._load = [0] * len(room)
        self._n_taken = np.zeros(len(market.item_ids), int)
        self._left = np.ones(len(market.item_ids))  # of its risk, once those labels are in

    def best_gains(self, items: Integers) -> Floats:
        """Of the next label on each item, from the best worker who has room."""
        best = [np.zeros(0)]
        for offers in self.market.offers(items, self._room > 0, self._n_taken):
            first = np.where(offers.starts < offers.ends, offers.starts, -1)
            best.append(np.append(offers.gain, 0)[first])
        return np.concatenate(best) * self._scale(items)

    def fill(self, n: int, is_wanted: Mask, least: float, rng: np.random.Generator) -> Mask:
        """With up to `n` rows that gain `least`. Returns the doubtful items that nobody can do."""
        market, wanted = self.market, np.flatnonzero(is_wanted)
        hope, floor = np.zeros(len(is_wanted)), np.where(market.is_new, TINY, max(least, TINY))
        hope[wanted] = self.best_gains(wanted)
        is_unserved = is_wanted & (hope == 0) & (market.risk > IN_DOUBT)
        if (hope >= floor).any():
            self._try_newcomers(n, is_wanted, rng)
        patience = 1
        while (left := n - len(self.rows)) > 0 and len(waiting := np.flatnonzero(hope >= floor)):
            # A part at a time, so that one item's second label can come before another's first.
            ahead = market.ranking[self._room[market.ranking] > 0][:SHORTLIST]
            size = patience * int(np.ceil(min(left, self._room[ahead].sum() + 1) / 4))
            is_bare = market.held[waiting] + self._n_taken[waiting] == 0
            order = -hope[waiting] - is_bare * hope.max()
            first = np.argpartition(order, size)[:size] if size < len(order) else slice(None)
            items = waiting[first][np.argsort(order[first], kind="stable")]
            # An item whose best workers have since run out of room goes back in line.
            served, best = self.serve(items, floor[items], hope[items] / 2, n)
            hope[items], floor[items[served != NOBODY]] = best, max(least, TINY)
            patience = 1 if (served != NOBODY).any() else 2 * patience
        return is_unserved

    def serve(
        self, items: Integers, floor: Floats, expected: Floats, n: float = np.inf
    ) -> tuple[Integers, Floats]:
        """One row for each item in turn, if it gains `floor` and the item's best is as `expected`.

        Returns each item's worker, and the most that its next label could gain.
        """
        rows, room, load, share = self.rows, self._room.data, self._load, self.share
        scale, found = self._scale(items), np.full((3, len(items)), [[NOBODY], [0.0], [0.0]])
        floors, least_best = (floor / scale).data, (expected / scale).data
        (chosen, gained, best), place = (each.data for each in found), -1
        for offers in self.market.offers(items, self._room > 0, self._n_taken):
            worker, gain, has_filled = offers.worker.data, offers.gain.data, False
            for item, start, end in zip(*(each.tolist() for each in offers[:3]), strict=True):
                place, first, pick, most = place + 1, NOBODY, NOBODY, share * len(rows)
                for offer in range(start, end):
                    if gain[offer] < floors[place]:
                        break
                    if room[worker[offer]] > 0 and (item, worker[offer]) not in rows:
                        first = offer if first == NOBODY else first
                        if load[worker[offer]] <= most:
                            pick = offer
                            break
                if first == NOBODY:  # The shortlist may have run out, with others still free.
                    best[place] = 2 * least_best[place] * has_filled
                    continue
                best[place], pick = gain[first], first if pick == NOBODY else pick
                if gain[first] >= least_best[place] and len(rows) < n:
                    chosen[place], gained[place] = worker[pick], gain[pick]
                    rows[item, worker[pick]] = gain[pick] * scale[place]
                    room[worker[pick]] -= 1
                    load[worker[pick]] += 1
                    has_filled = has_filled or room[worker[pick]] <= 0
        is_served = found[0] != NOBODY
        self._count(items[is_served], found[1, is_served])
        return found[0].astype(int), found[2] * self._scale(items)

    def _try_newcomers(self, n: int, is_wanted: Mask, rng: np.random.Generator) -> None:
        """On a fair sample of the labelled items: the doubtful ones could not show who is right."""
        market, allowed = self.market, self.market.allowed
        have = np.max([each.n_checked for each in market.worths], axis=0)
        can_check, most = is_wanted & (market.held > 0), np.minimum(self._room, WELL_KNOWN - have)
        if allowed is not None:
            item = np.repeat(allowed.items, allowed.ends - allowed.starts)
            item, worker = item[can_check[item]], allowed.worker[can_check[item]]
            most = np.minimum(most, np.bincount(worker, minlength=len(most)))
        new = np.flatnonzero((have < FEWEST_LABELS) & (have + most >= FEWEST_LABELS))
        budget = int(max(SHARE * n, min(n / 2, WELL_KNOWN)))
        labelled, checkable = market.given.tocsc() if len(new) else None, np.flatnonzero(can_check)
        for newcomer in new[np.lexsort((-most[new], have[new]))].tolist():
            size = int(min(most[newcomer], max(budget // len(new), FEWEST_LABELS - have[newcomer])))
            if labelled is None or len(self.rows) + size > budget:
                break
            done = labelled.indices[slice(*labelled.indptr[newcomer : newcomer + 2])]
            pool = checkable if allowed is None else item[worker == newcomer]
            items = rng.choice(pool, min(len(pool), size + len(done)), replace=False)
            items = items[~np.isin(items, done)][:size]
            gain = market.gains(items, np.full(len(items), newcomer))
            pairs = ((each, newcomer) for each in items.tolist())
            self.rows.update(zip(pairs, gain * self._scale(items), strict=True))
            self._room[newcomer] -= len(items)
            self._load[newcomer] += len(items)
            self._count(items, gain)

    def _scale(self, items: Integers) -> Floats:
        """What is left of a label's worth, after the labels in hand and in the batch."""
        n_labels = self.market.held[items] + self._n_taken[items]
        return np.maximum(self._left[items] * novelty(self.market.rho, n_labels), 1e-12)

    def _count(self, items: Integers, gain: Floats) -> None:
        self._left[items] -= gain * self._scale(items) / self.market.risk[items]
        self._n_taken[items] += 1
