"""Collapsed Gibbs for Dawid-Skene: a chain on the items' classes alone.

The parameters are drawn from their Dirichlet conditionals only for the draws that are kept. They
never feed back into the chain, so a rare confusion cannot stick near zero.
"""

from typing import NamedTuple

import jax
import numpy as np

from bayescrowd.arrays import Arrays, Floats, Integers, dirichlets, normalise, pad, pick
from bayescrowd.data.labels import NO_GOLD, Labels, of_items
from bayescrowd.inference import starts
from bayescrowd.inference.chains import Block, Chain
from bayescrowd.inference.mcmc import MCMC
from bayescrowd.inference.method import Problem
from bayescrowd.inference.orientation import OrientedSampler, anchor_of
from bayescrowd.inference.recorder import storage_plan
from bayescrowd.kernel import collapsed
from bayescrowd.kernel.collapsed import Assignment, Counts, Stretch, less_prior
from bayescrowd.kernel.scan import Tally, number_cells, scan_of, tally, visiting_periods
from bayescrowd.kernel.sparse import SparseLabels

# Where an item has more labels than a class has items, a chain under a light prior can settle at
# once in a poor mode. There the prior fades from this many times its weight, over the first half of
# the warm-up. Elsewhere it does not: a heavy prior collapses a crowd with many constant workers.
FIRST_WEIGHT, FADING_BLOCK = 4.0, 32  # It falls after each block of draws.
START_STEPS = 5


class _State(NamedTuple):
    chain: int
    step: int  # draws made, counted from the start of the warm-up
    assignment: Assignment


class _Sums(NamedTuple):
    items: collapsed.Sums  # on the device
    # The parts of the expected confusion entry, (count + concentration) / row total:
    by_cell: Floats  # [cell, class]: count / row total
    inverse: Floats  # [worker, class]: 1 / row total


def sweep_work(labels: Labels) -> int:
    """In labels of four classes."""
    return -(-labels.n_labels * (8 + labels.n_classes) // 12)


class CollapsedSampler(OrientedSampler):
    def __init__(self, method: MCMC, problem: Problem) -> None:
        super().__init__(problem.labels.per_worker(), anchor_of(problem), oriented=method.oriented)
        self._labels, self._seed, prior = problem.labels, problem.seed, problem.prior
        few_items = self._labels.n_items / prior.n_classes < self._labels.per_item().mean()
        self._fading = method.warmup // 2 if method.oriented and few_items else 0
        self._alpha = None if problem.model.uniform_classes else prior.classes
        shape = prior.n_workers, prior.n_classes, prior.n_classes
        beta = prior.confusion if prior.history is None else prior.confusion + prior.history
        self._beta = np.broadcast_to(beta, shape)
        self._right, self._totals = np.einsum("wkk->wk", beta), self._beta.sum(2)
        self._wrong = beta.sum(2, where=~np.eye(prior.n_classes, dtype=bool))
        self._start = problem.start or starts.vote_start(self._labels)
        periods = visiting_periods(self._settled(SparseLabels(self._labels), self._start))
        self._order = np.argsort(periods, kind="stable")
        self._labels = of_items(self._labels, self._order)
        self._sparse, self._cells = SparseLabels(self._labels), number_cells(self._labels)
        periods = periods[self._order]
        scan, self._prior = scan_of(self._labels, periods, self._cells, self._alpha, self._beta)
        self._scan = jax.device_put(scan)
        self._cell_worker = np.zeros(self._cells.max() + 1, np.intp)
        self._cell_worker[self._cells] = np.arange(prior.n_workers)[:, None]
        self._stride = storage_plan(method.chains, method.draws, problem.table_size)[1]
        cells = problem.table_size // self._stride + self._totals.size  # that a draw gives
        self.block = method.block(cells, sweep_work(self._labels))
        self.block = min(self.block, FADING_BLOCK) if self._fading else self.block
        self._most_parts = min(-(-self.block // self._stride) + 1, self.block)

    def init(self, number: int) -> _State:
        rng = np.random.default_rng([self._seed, number])
        classes = pick(self._settled(self._sparse, starts.dispersed(rng, self._start)), rng)
        if not self.oriented:
            renamed = rng.permutation(self._labels.n_classes)[classes]
            classes = np.where(self._labels.gold == NO_GOLD, renamed, classes)
        return _State(
            number, 0, self._assign(classes, rng.integers(collapsed.TICKS, size=len(classes)))
        )

    def empty_sums(self) -> _Sums:
        q = np.zeros((len(self._scan.gold), self._labels.n_classes))
        items = jax.device_put(collapsed.Sums(q, np.int32(0)))
        return _Sums(
            items, np.zeros((len(self._cell_worker), q.shape[1])), np.zeros(self._totals.shape)
        )

    def advance(self, chain: Chain, draws: int, thin: int, in_full: slice | None) -> Block:
        (number, step, assignment), sums = chain
        rng = np.random.default_rng([self._seed, number, step, 1])
        weight = FIRST_WEIGHT ** (max(self._fading - step, 0) / max(self._fading, 1))
        prior = Tally(*(weight * each for each in self._prior))
        # A part ends with each draw that is kept in full, and with the block.
        full = np.arange(draws)[in_full or slice(0, None, self._stride)]
        ends = np.unique(np.r_[0, full + 1, draws])
        key, parts = rng.integers(2**64, dtype=np.uint64), np.int64(len(ends) - 1)
        stretch = Stretch(key, np.int64(thin), parts, pad(ends, self._most_parts + 1))
        assignment, items, rows = collapsed.sweeps_under(
            prior, self.block, self._scan, assignment, sums.items, stretch
        )
        counts = self._unpadded(rows, prior, len(ends) - 1, draws)
        # Each part's last draw stands for all of its draws.
        inverse = np.diff(ends)[:, None, None] / (counts.by_worker[ends[1:] - 1] + self._totals)
        chance = np.einsum("dck,dck->ck", counts.by_cell, inverse.take(self._cell_worker, axis=1))
        sums = _Sums(items, sums.by_cell + chance, sums.inverse + inverse.sum(0))
        drawn = self._parameters(counts._replace(by_cell=counts.by_cell[: len(full)]), in_full, rng)
        return Block(Chain(_State(number, step + draws, assignment), sums), drawn, {})

    def means(self, sums: list[_Sums], draws: int) -> tuple[Floats, Floats]:
        q = sum((np.asarray(each.items.q) for each in sums), np.zeros(()))[np.argsort(self._order)]
        return normalise(q), sum(map(self.confusion_sum, sums), np.zeros(())) / draws

    def confusion_sum(self, sums: _Sums) -> Floats:
        return sums.by_cell[self._cells].transpose(0, 2, 1) + self._beta * sums.inverse[..., None]

    def renamed(self, number: int, chain: Chain, class_prior: Floats, order: Integers) -> _State:
        classes, phases = (
            np.asarray(a)[: self._labels.n_items] for a in chain.state.assignment[:2]
        )
        return chain.state._replace(assignment=self._assign(np.argsort(order)[classes], phases))

    def _unpadded(self, rows: Counts, prior: Tally, parts: int, draws: int) -> Counts:
        """Without the spare rows, and without the prior."""
        by_cell, right, by_worker, by_class = map(np.asarray, rows)
        cells, workers = slice(len(self._cell_worker)), slice(self._labels.n_workers)
        diagonal = prior.by_cell[self._cells, np.arange(self._labels.n_classes)]
        return Counts(
            less_prior(by_cell[:parts, cells], prior.by_cell[cells]),
            less_prior(right[:draws, workers], diagonal),
            less_prior(by_worker[:draws, workers], prior.by_worker[workers]),
            by_class[:draws],
        )

    def _settled(self, sparse: SparseLabels, start: starts.Counts) -> Floats:
        """After a few EM steps. Classes drawn from a weak vote would hide the good workers."""
        beta, by_class, counts = sparse.at_cells(self._beta), *start
        counts = sparse.at_cells(counts)
        for _ in range(START_STEPS):
            totals = sparse.per_worker(counts) + self._totals
            shares = np.ones(len(by_class)) if self._alpha is None else by_class + self._alpha
            q = sparse.e_step(shares, (counts + beta) / totals[sparse.cell_worker])
            by_class, counts = q.sum(0), sparse.counts(q)
        return q

    def _assign(self, classes: Integers, phases: Integers) -> Assignment:
        counts = tally(self._labels, self._scan, self._prior, classes)
        size = len(self._scan.gold)
        classes, phases = (jax.device_put(pad(a.astype(np.int32), size)) for a in (classes, phases))
        return Assignment(classes, phases, counts)

    def _parameters(
        self, counts: Counts, in_full: slice | None, rng: np.random.Generator
    ) -> Arrays:
        """One draw given each row of the counts."""
        size = self._labels.n_classes
        shares = np.full(counts.by_class.shape, 1 / size)
        if self._alpha is not None:
            shares = dirichlets((counts.by_class + self._alpha).T, rng).T
        if in_full is None:
            return {"class_prior": shares}
        diagonal, rest = np.empty(counts.by_worker.shape), np.ones(len(shares), bool)
        rest[in_full] = False
        # As [label, draw, worker, class].
        seen = counts.by_cell.take(self._cells.T, axis=1).swapaxes(0, 1)
        beta = self._beta.transpose(2, 0, 1)[:, None]
        confusion = np.moveaxis(dirichlets(np.add(seen, beta, order="C"), rng), 0, 3)
        diagonal[in_full] = np.einsum("dwkk->dwk", confusion)
        # An accuracy needs only each row's diagonal, which has a beta distribution.
        right = counts.right[rest]
        wrong = counts.by_worker[rest] - right
        diagonal[rest] = rng.beta(right + self._right, wrong + self._wrong)
        accuracy = np.einsum("dwk,dk->dw", diagonal, shares)
        return {"class_prior": shares, "accuracy": accuracy, "confusion": confusion}
