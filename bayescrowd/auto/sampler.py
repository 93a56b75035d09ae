"""Auto's draws: a Gibbs step where errors are independent, and a scenario where they are shared."""

from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit, logit

from bayescrowd.arrays import Floats, normalise, pick, softmax
from bayescrowd.auto.conditionals import Conditionals, Draw, with_diagonal
from bayescrowd.auto.discount import offset_for
from bayescrowd.auto.selection import Selection
from bayescrowd.inference.chains import Block, Chain, Sampler
from bayescrowd.models.estimate import GROUP_SHARES, SCENARIO

COMMON_DRIFT = 0.25  # The part of the drift's variance that all workers share.
LEAST_THREADED_CELLS = 30_000  # On smaller arrays, threads only wait for the interpreter's lock.


def gibbs_step(
    conditionals: Conditionals, q: Floats, sweeps: int, rng: np.random.Generator
) -> tuple[Draw, Floats]:
    """Sweeps of the hierarchical member: the last draw, and the class probabilities under it.

    All but the last are collapsed. A run that needs no thinning therefore compiles nothing.
    """
    draw = conditionals.step(pick(q, rng), sweeps - 1, rng)
    return draw, conditionals.classes(draw)


class ScenarioSource(Protocol):
    q: Floats  # [item, class], averaged over the scenarios
    conditionals: Conditionals

    def draw(self, rng: np.random.Generator) -> Draw: ...


class Scenarios:
    """Independent draws, each under one ρ, one member, and one drift.

    Shared errors do not average out over a worker's items. The drift moves the doubtful ones
    together: towards some classes, and towards or away from each worker's answers.
    """

    def __init__(self, selection: Selection, beside_chain: bool, rng: np.random.Generator) -> None:
        """`beside_chain` says that a Gibbs chain makes the draws in which ρ is 0."""
        self._evidence, self._constants = selection.evidence, selection.constants
        left = selection.discount.rho_probability.copy()
        left[0] *= not beside_chain
        self._discount = replace(selection.discount, rho_probability=normalise(left))
        self.q, labels = self._discount.probabilities(self._evidence), selection.base.crowd.labels
        self.conditionals = Conditionals(selection.base, self.q, rng)
        self._shares = self._evidence.shares()
        self._offsets: dict[tuple[float, int], Floats] = {}
        # How far a worker's log odds move when those of all the worker's answers move by 1.
        given, tried = self.q[labels.item, labels.label], labels.per_worker() + 2
        doubt = np.bincount(labels.worker, given * (1 - given), labels.n_workers) / tried
        accuracy = (np.bincount(labels.worker, given, labels.n_workers) + 1) / tried
        self._leverage = doubt / (accuracy * (1 - accuracy))

    def draw(self, rng: np.random.Generator) -> Draw:
        discount, constants = self._discount, self._constants
        rho = rng.choice(discount.rho, p=discount.rho_probability)
        member = rng.choice(len(discount.weights), p=discount.weights)
        logits = discount.logits(self._evidence, rho, np.eye(len(discount.weights))[member])
        if (rho, member) not in self._offsets:
            self._offsets[rho, member] = offset_for(logits, self._shares[member])
        strength = min(1, 2 * rho / constants.typical_rho)
        logits += rng.normal(self._offsets[rho, member], strength * constants.class_drift)
        if groups := self.conditionals.crowd.labels.groups:  # Workers may lean another way in each.
            shape = len(groups.ids), logits.shape[1]
            logits += rng.normal(0, strength * constants.class_drift, shape)[groups.codes]
        draw = self.conditionals.parameters(pick(softmax(logits), rng), rng)
        own = rng.normal(size=len(self._leverage))
        shift = np.sqrt(1 - COMMON_DRIFT) * own + np.sqrt(COMMON_DRIFT) * rng.normal()
        shift[draw.guessers] = 0
        right = expit(
            logit(draw.right) + (strength * constants.drift * self._leverage * shift)[:, None]
        )
        return replace(draw, right=right, rho=rho)


class _State(NamedTuple):
    chain: int
    step: int  # counted from the start of the warm-up
    kept: int  # counted from its end
    q: Floats  # [item, class], where the Gibbs chain is


class _Sums(NamedTuple):
    scenarios: int = 0
    q: Floats | float = 0.0  # [item, class], over the Gibbs steps alone
    counts: Floats | float = 0.0  # [cell, class]
    right: Floats | float = 0.0  # [worker, class]


class AutoSampler(Sampler):
    """`is_scenario` is by kept draw, and repeats. The Gibbs chains start at the point fit."""

    def __init__(
        self,
        selection: Selection,
        is_scenario: np.ndarray,
        block: int,
        rng: np.random.Generator,
        scenarios: ScenarioSource | None = None,
    ) -> None:
        self._is_scenario, self.block, self._start = is_scenario, block, selection.base.q[..., 0]
        self._crowd = selection.base.crowd
        self._cells = self._start.size + selection.base.by_cell.size
        # Each takes long to set up, so only those that some step needs are.
        self._scenarios = scenarios
        if scenarios is None and is_scenario.any():
            self._scenarios = Scenarios(selection, not is_scenario.all(), rng)
        self._gibbs = None if is_scenario.all() else Conditionals(selection.base, self._start, rng)
        self._seed = int(rng.integers(2**63))

    def suits_threads(self, thin: int) -> bool:
        # Collapsed sweeps are compiled, and run without the interpreter's lock.
        return self._cells + (thin - 1) * self._crowd.labels.n_labels >= LEAST_THREADED_CELLS

    def init(self, number: int) -> _State:
        return _State(number, 0, 0, self._start)

    def empty_sums(self) -> _Sums:
        return _Sums()

    def advance(self, chain: Chain, draws: int, thin: int, in_full: slice | None) -> Block:
        (number, first, kept, q), sums = chain
        is_scenario = np.zeros(draws, bool)
        if in_full is not None:
            is_scenario = self._is_scenario.take(kept + np.arange(draws), mode="wrap")
            kept += draws
        size, n_workers = self._crowd.n_classes, self._crowd.labels.n_workers
        full = range(draws)[in_full or slice(0)]
        rows = {
            "class_prior": np.empty((draws, size)),
            "accuracy": np.empty((draws, n_workers)),
            "confusion": np.empty((len(full), n_workers, size, size)),
            "rho": np.empty(len(full)),
        }
        if groups := self._crowd.labels.groups:
            rows[GROUP_SHARES] = np.empty((len(full), len(groups.ids), size))
        for index in range(draws):
            rng = np.random.default_rng([self._seed, number, first + index])
            if self._scenarios and is_scenario[index]:
                conditionals, draw = self._scenarios.conditionals, self._scenarios.draw(rng)
            else:
                assert self._gibbs is not None
                conditionals, (draw, q) = self._gibbs, gibbs_step(self._gibbs, q, thin, rng)
                sums = sums._replace(q=sums.q + q)
            sums = sums._replace(counts=sums.counts + draw.counts, right=sums.right + draw.right)
            rows["class_prior"][index] = draw.shares
            rows["accuracy"][index] = draw.right @ draw.shares
            if index in full:  # With many classes, whole matrices cost more than all the rest.
                rows["confusion"][full.index(index)] = conditionals.confusion(draw, rng)
                rows["rho"][full.index(index)] = draw.rho
                if groups:
                    rows[GROUP_SHARES][full.index(index)] = draw.group_shares
        sums = sums._replace(scenarios=sums.scenarios + int(is_scenario.sum()))
        state = _State(number, first + draws, kept, q)
        return Block(Chain(state, sums), rows, {SCENARIO: is_scenario})

    def means(self, sums: list[_Sums], draws: int) -> tuple[Floats, Floats]:
        """The errors within a confusion row come from the mean counts, which is a little rough."""
        scenarios, q, counts, right = (np.asarray(sum(each)) for each in zip(*sums, strict=True))
        conditionals = self._gibbs
        if self._scenarios:
            q = q + scenarios * self._scenarios.q
            conditionals = self._scenarios.conditionals
        assert conditionals is not None
        table = self._crowd.table(counts / draws) + conditionals.population.table()
        return normalise(q), with_diagonal(table, right / draws)
