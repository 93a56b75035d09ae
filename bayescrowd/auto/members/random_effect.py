"""Two classes, and a normal effect for each item on every worker (Qu, Tan and Kutner).

    P(right | class k, effect z) = Φ(Φ⁻¹(accuracy) √(1 + loading[k]²) + loading[k] z)

`accuracy` is the mean over z, so it is counted just as the hierarchical member counts it. Each
class has its own loading: errors may be shared among the positives and not among the negatives.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from bayescrowd.arrays import Floats, normalise
from bayescrowd.auto.members.base import Member
from bayescrowd.auto.members.hierarchical import Hierarchical

EFFECTS, EFFECT_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
LOADING, LOADING_SPREAD = 0.7, 0.7  # The start, and the prior spread of the two about their mean.
# At 0 a loading could not grow. Far above the top, the grid of effects is too coarse.
LEAST_LOADING, MOST_LOADING = 0.02, 2.5
EDGE = 1e-9


class RandomEffect(Hierarchical):
    name, summary_key = "random-effect", "difficulty"

    def __init__(self, base: Hierarchical) -> None:
        self.population, self.loading = base.population, np.full(2, LOADING)
        self.state = base.state * normalise(EFFECT_WEIGHTS)
        self.by_cell, self.by_worker = base.by_cell, base.by_worker
        Member.__init__(self, base.crowd, base.used)

    def resume(self) -> None:
        Member.resume(self)

    def m_step(self) -> None:
        super().m_step()
        self.state = self.state * normalise(EFFECT_WEIGHTS)
        self.loading = (self.loading + self._scoring_step()).clip(LEAST_LOADING, MOST_LOADING)

    def answers_at_cells(self) -> Floats:
        return self._by_effect(super().answers_at_cells(), self.crowd.is_own_class)

    def left_out(self, rows: slice) -> Floats:
        crowd = self.crowd
        own = self.q[crowd.labels.item[rows]].sum(2, keepdims=True)
        chance = crowd.left_out(self.by_cell, self.by_worker, own, rows)
        return self._by_effect(chance, crowd.is_own_class[crowd.cell[rows]])

    def answers(self) -> Floats:
        rows, is_right = super().answers(), np.eye(2, dtype=bool)
        return np.stack([self._by_effect(rows[..., c], is_right[c]) for c in range(2)], axis=3)

    def sharing(self) -> Floats:
        correlation = self.loading**2 / (1 + self.loading**2)
        return np.minimum(correlation / (correlation @ self.state.sum(1)), 1)

    def _probit(self, chance: Floats, is_right: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """From a label's chance as [..., class, 1]: its probit by effect, and slope by loading."""
        loading, effect = self.loading[:, None], np.where(is_right[..., None], EFFECTS, -EFFECTS)
        overall, scale = ndtri(chance.clip(EDGE, 1 - EDGE)), np.sqrt(1 + loading**2)
        return overall * scale + loading * effect, overall * loading / scale + effect

    def _by_effect(self, chance: Floats, is_right: NDArray[np.bool_]) -> Floats:
        return ndtr(self._probit(chance, is_right)[0])

    def _scoring_step(self) -> Floats:
        """One step of Fisher scoring for the loadings."""
        crowd = self.crowd
        probit, slope = self._probit(super().answers_at_cells(), crowd.is_own_class)
        chance, density = (
            ndtr(probit).clip(EDGE, 1 - EDGE),
            np.exp(-(probit**2) / 2) / np.sqrt(2 * np.pi),
        )
        counts = (
            crowd.counts(self.q) * (1 - self.population.guessing)[crowd.cell_worker, None, None]
        )
        score = (counts * density * slope / chance).sum((0, 2))
        information = (counts * (density * slope) ** 2 / (chance * (1 - chance))).sum((0, 2))
        pull = (self.loading - self.loading.mean()) / LOADING_SPREAD**2
        return (score - pull) / (information + 1 / LOADING_SPREAD**2)
