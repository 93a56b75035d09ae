"""Where a draw comes from: a Gibbs chain if errors are independent, and a scenario if not."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from bayescrowd.auto.conjugate import Conjugate, Draw, pick
from bayescrowd.auto.constants import Constants
from bayescrowd.auto.crowd import Floats, Integers, normalise, softmax
from bayescrowd.auto.selection import Selection

COMMON_DRIFT = 0.25  # The part of the drift's variance that all workers share.


class Chain:
    """Gibbs sampling of pooled Dawid-Skene, started from the point fit."""

    def __init__(self, conjugate: Conjugate, q: Floats) -> None:
        self.conjugate, self.q = conjugate, q

    def step(self, sweeps: int = 1) -> Draw:
        skill: Integers | None = None
        for _ in range(sweeps):
            draw = self.conjugate.draw(pick(self.q, self.conjugate.rng), skill)
            self.q, skill = self.conjugate.classes(draw), draw.skill
        return draw


class Scenarios:
    """Independent draws, each under one ρ above 0, one member, and one drift.

    Shared errors do not average out over a worker's items. The drift moves the doubtful ones
    together: towards some classes, and towards or away from each worker's answers.
    """

    def __init__(
        self, selection: Selection, constants: Constants, rng: np.random.Generator
    ) -> None:
        self._evidence, self._constants = selection.evidence(), constants
        either = selection.discount(constants)
        self._discount = replace(
            either, rho=either.rho[1:], rho_probability=normalise(either.rho_probability[1:])
        )
        self.q, labels = self._discount.probabilities(self._evidence), selection.crowd.labels
        self.conjugate = Conjugate(selection.crowd, selection.pool.population, self.q, rng)
        # How far a worker's log odds move when those of all the worker's answers move by 1.
        given, tried = self.q[labels.item, labels.label], labels.per_worker() + 2
        doubt = np.bincount(labels.worker, given * (1 - given), labels.n_workers) / tried
        accuracy = (np.bincount(labels.worker, given, labels.n_workers) + 1) / tried
        self._leverage = doubt / (accuracy * (1 - accuracy))

    def step(self) -> Draw:
        rng, discount = self.conjugate.rng, self._discount
        rho = rng.choice(discount.rho, p=discount.rho_probability)
        drift = self._constants.drift * min(1, 2 * rho / self._constants.typical_rho)
        one_member = rng.multinomial(1, discount.weights).astype(np.float64)
        logits = discount.logits(self._evidence, rho, one_member)
        logits += rng.normal(0, drift, logits.shape[1])
        draw = self.conjugate.draw(pick(softmax(logits), rng))
        own = rng.normal(size=len(self._leverage))
        lean = np.sqrt(1 - COMMON_DRIFT) * own + np.sqrt(COMMON_DRIFT) * rng.normal()
        right = expit(logit(draw.right) + (drift * self._leverage * lean)[:, None])
        return replace(draw, right=right, rho=rho)
