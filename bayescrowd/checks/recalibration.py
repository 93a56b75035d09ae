"""Correcting a fit's confidence with gold items whose classes it was not told.

An item with n labels has its log probabilities multiplied by power / (1 + (n - 1)ρ), and a share
`lapse` of its probability spread evenly. That never changes its likeliest class. A hundred gold
items say little about three numbers, so the result is averaged over their posterior on a grid.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from bayescrowd.arrays import Floats, Integers, log, softmax

RHOS = np.array([0, *np.geomspace(0.02, 3, 16)])
POWERS = 2 ** np.linspace(-1.5, 1.5, 13)
LAPSES, LAPSE_PRIOR = np.array([0, 0.01, 0.04, 0.12]), np.array([0.85, 0.1, 0.04, 0.01])
POWER_SPREAD = 0.15  # of a log-normal prior
# By whether the cheap check found shared errors: the prior probability that ρ is above 0, and then
# the median and spread of its log-normal prior.
RHO_PRIOR = {True: (0.99, 0.45, 0.45), False: (0.4, 0.15, 1.2)}
UNCHANGED = 0.6  # Where ρ is 0, the prior probability that the fit is right as it is.
CURVES, MOST_CELLS, CELLS_AT_ONCE = 40, 2**24, 2**20
GRID = np.array(list(product(RHOS, POWERS, LAPSES)))


@dataclass(frozen=True)
class Recalibration:
    """Gold items' evidence about each point of the grid."""

    log_prior: Floats  # [point]
    given: Floats  # [point, gold item]: the probability of the true class
    confidence: Floats  # [point, gold item]

    @classmethod
    def learn(cls, p: Floats, n_labels: Integers, true: Integers, suspect: bool) -> "Recalibration":
        logs, each = log(p.T), np.arange(len(p))
        given: list[Floats] = []
        confidence: list[Floats] = []
        for rho, power in product(RHOS, POWERS):
            adjusted = _adjust(logs, n_labels, rho, power, 0)
            for rows, values in ((given, adjusted[true, each]), (confidence, adjusted.max(0))):
                rows.extend((1 - lapse) * values + lapse / len(logs) for lapse in LAPSES)
        return cls(_log_prior(suspect), np.array(given), np.array(confidence))

    def left_out(self) -> tuple[Floats, Floats]:
        """Each gold item's confidence and probability of its true class, by the others."""
        each = log(self.given)
        weights = softmax((self.log_prior + each.sum(1))[:, None] - each, axis=0)
        return (weights * self.confidence).sum(0), (weights * self.given).sum(0)

    def curves(self, most: int) -> Floats:
        """Equally likely rows of (ρ, power, lapse), from the most confident to the least."""
        weights = softmax(self.log_prior + log(self.given).sum(1))
        order = np.argsort(-self.confidence.mean(1), kind="stable")
        return GRID[order[np.searchsorted(weights[order].cumsum(), (np.arange(most) + 0.5) / most)]]

    def apply(self, p: Floats, n_labels: Integers) -> tuple[Floats, Floats]:
        """The adjusted probabilities, and the errors that each curve expects among these items."""
        curves = self.curves(int(np.clip(MOST_CELLS // max(p.size, 1), 9, CURVES)))
        adjusted, errors = np.zeros(p.shape), np.zeros(len(curves))
        step = max(1, CELLS_AT_ONCE // p.shape[1])
        for start in range(0, len(p), step):
            part = slice(start, start + step)
            logs = np.ascontiguousarray(log(p[part].T))
            for number, curve in enumerate(curves):
                one = _adjust(logs, n_labels[part], *curve)
                adjusted[part] += one.T / len(curves)
                errors[number] += (1 - one.max(0)).sum()
        return adjusted, errors


def _adjust(logs: Floats, n_labels: Integers, rho: float, power: float, lapse: float) -> Floats:
    scale = power / (1 + (n_labels - 1).clip(min=0) * rho)
    return (1 - lapse) * softmax((logs * scale).clip(min=-200), axis=0) + lapse / len(logs)


def _log_prior(suspect: bool) -> Floats:
    shared, median, spread = RHO_PRIOR[suspect]
    by_rho = np.array([1 - shared, *shared * _log_normal(RHOS[1:], median, spread)])
    prior = np.einsum("r,p,l->rpl", by_rho, _log_normal(POWERS, 1, POWER_SPREAD), LAPSE_PRIOR)
    prior[0] *= 1 - UNCHANGED
    prior[0, len(POWERS) // 2, 0] += UNCHANGED * by_rho[0]
    return log(prior.ravel())


def _log_normal(values: Floats, median: float, spread: float) -> Floats:
    return softmax(-0.5 * (np.log(values / median) / spread) ** 2)
