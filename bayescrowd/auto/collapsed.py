"""Collapsed sweeps for auto's chain. Given the workers' kinds, the member is plain Dawid-Skene."""

import jax
import numpy as np

from bayescrowd.arrays import Floats, Integers, pad
from bayescrowd.data.labels import of_items
from bayescrowd.kernel import collapsed
from bayescrowd.kernel.collapsed import Tally
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.workers import SKILLS, Population

OVERWHELMING = 1e15  # A guesser's prior: no count moves it, so the labels favour no class.


class CollapsedSweeps:
    """They move only the checked items, since no other item's labels are counted."""

    def __init__(self, crowd: Crowd, population: Population) -> None:
        self._items, self._rows = np.flatnonzero(crowd.checked), population.rows
        self._labels = labels = of_items(crowd.labels, self._items)
        cells = collapsed.number_cells(labels)
        least = np.broadcast_to(self._rows.min(0), (labels.n_workers, *self._rows.shape[1:]))
        self._scan = collapsed.scan_of(labels, cells, population.class_prior(crowd), least)
        self._worker, self._label = np.nonzero(cells < len(self._scan.prior.by_cell) - 1)
        past = crowd.history
        self._past = 0 if past is None else past[self._worker, :, self._label]
        self._totals = np.zeros(cells.shape) + population.concentration + crowd.past_by_worker

    def __call__(
        self,
        true: Integers,
        kind: Integers,
        alpha: Floats,
        group_shares: Floats | None,
        sweeps: int,
        rng: np.random.Generator,
    ) -> Integers:
        """New classes for all the items. `alpha` is the prior of the checked items' classes.

        With groups, their shares stand in its place, and are held as they are.
        """
        skill, guesses = kind.clip(max=len(SKILLS) - 1), kind[:, None] >= len(SKILLS)
        beta = self._rows[skill[self._worker], :, self._label] + self._past
        by_cell = self._scan.prior.by_cell.copy()
        by_cell[: len(beta)] = np.where(guesses[self._worker], OVERWHELMING, beta)
        by_worker = pad(np.where(guesses, OVERWHELMING, self._totals), len(kind) + 1, 1)
        prior = Tally(by_cell, by_worker, alpha)
        scan, key = self._scan._replace(prior=prior), rng.integers(2**64, dtype=np.uint64)
        if self._labels.groups and group_shares is not None:
            odds = pad(group_shares[self._labels.groups.codes] + collapsed.TINY, len(scan.gold))
            scan = scan._replace(
                prior=prior._replace(by_class=np.ones(len(alpha))),
                learns_shares=np.float64(0),
                odds=odds if scan.odds is None else odds * scan.odds,
            )
        state = collapsed.assign(self._labels, scan, true[self._items])
        sums = np.zeros((len(scan.gold), len(alpha)))
        with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
            state, *_ = collapsed.sweeps(1, scan, state, sums, key, np.ones(1), np.int64(sweeps))
        moved = true.copy()
        moved[self._items] = np.asarray(state.classes)[: len(self._items)]
        return moved
