"""How far workers share their errors, learned without gold.

A Dawid-Skene fit absorbs most of any correlation into its confusion matrices, and how much is
left in its residuals depends on who labelled what. So the residual correlation of the real labels
is compared with that of simulated copies of the same crowd, refitted in the same way: some with
independent errors, some with typically correlated ones. That gives a likelihood for ρ.
"""

from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from scipy.special import logsumexp, ndtri

from bayescrowd.arrays import Floats, log, pick, softmax
from bayescrowd.auto.discount import information
from bayescrowd.auto.members import Hierarchical
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.population.crowd import Crowd
from bayescrowd.runtime.threads import in_parallel

SIMULATED = 0.4  # How often two labels of a typical simulated crowd share their noise.
MULTIPLES = np.array([0, 0.05, 0.3, 0.6, 1, 1.4, 1.8])  # The values of ρ, over the typical one.
PRIOR = np.array([0.65, 0.02, 0.05, 0.07, 0.07, 0.07, 0.07])
# Real errors are not shared just as simulated ones are. An error that fools everyone leaves no
# residual at all, so the same ρ may show several times more, or less, than in the copies.
VISIBILITY = np.exp(1.2 * ndtri((np.arange(200) + 0.5) / 200))
FEWEST_COPIES, MOST_COPIES, LABELS_TO_SIMULATE = 2, 10, 400_000
LIKELIEST_CLASSES = 3
SURE_GUESSER = 0.99


@dataclass(frozen=True)
class Correlation:
    z: float  # the residual correlation, in standard errors above that of independent errors
    typical_z: float  # what z would be at the typical ρ

    @property
    def probability(self) -> Floats:
        """The posterior over `MULTIPLES`."""
        expected = self.typical_z * np.outer(MULTIPLES, VISIBILITY)
        fit = logsumexp(-((self.z - expected) ** 2) / 2, axis=1)
        return softmax(fit + log(PRIOR))

    @property
    def misfit(self) -> float:
        """The probability that errors are not independent."""
        return float(self.probability[1:].sum())


def learn_correlation(base: Hierarchical, rng: np.random.Generator) -> Correlation:
    crowd, (observed, error) = base.crowd, residual_correlation(base)
    if not error > 0:
        return Correlation(0.0, 0.0)
    shares, confusion = base.state[:, 0], base.tables().answer[:-1, :, 0]
    if len(base.known) > 1:
        shares = softmax(log(shares) + base.known)

    def simulated(sharing: float, copies: int) -> float:
        crowds = [simulate_copy(crowd, shares, confusion, sharing, rng) for _ in range(copies)]
        return fmean(in_parallel(lambda copy: residual_correlation(Hierarchical(copy))[0], crowds))

    work = crowd.labels.n_labels + crowd.n_classes * len(crowd.cell_label) // 4
    copies = int(np.clip(LABELS_TO_SIMULATE // work, FEWEST_COPIES, MOST_COPIES))
    baseline = simulated(0, copies)
    error *= np.sqrt(1 + 1 / copies)
    typical_z = (simulated(SIMULATED, -(-copies // 3)) - baseline) / error
    return Correlation(float((observed - baseline) / error), max(float(typical_z), 1.0))


def residual_correlation(base: Hierarchical) -> tuple[float, float]:
    """The correlation of residuals between the labels of one item, and its standard error.

    A residual is the given label, as a unit vector, less the worker's confusion row, times the
    root of the worker's information. Each item is averaged over its likeliest classes.
    """
    crowd, labels = base.crowd, base.crowd.labels
    confusion = base.tables().answer[:-1, :, 0]
    nats = information(base.state[:, 0], confusion)
    strength = np.sqrt(np.where(base.population.guessing < SURE_GUESSER, nats, 0))
    item, worker, label = labels.item, labels.worker, labels.label
    q, rows = softmax(crowd.with_gold(base.log_joint.copy())), np.arange(labels.n_labels)
    n_labels = np.maximum(labels.per_item(), 1)
    shared, total = np.zeros((2, labels.n_items))
    for true in np.argsort(-q, axis=1)[:, :LIKELIEST_CLASSES].T:
        residual = -confusion[worker, true[item]]
        residual[rows, label] += 1
        # Scaled to the residual from a row that leaves the label out.
        seen = base.by_worker[worker, true[item], 0]
        residual *= (strength[worker] * seen / (seen - base.q[item, true[item], 0]))[:, None]
        squares = crowd.per_item(np.einsum("lk,lk->l", residual, residual))
        chance = q[np.arange(len(q)), true] / n_labels
        shared += chance * ((crowd.per_item(residual) ** 2).sum(1) - squares)
        total += chance * squares * (n_labels - 1)
    if not total.sum() > 0:
        return 0.0, 0.0
    # One error's worth of noise is added, since labels with no error at all would correlate fully.
    paired, one_error = shared[n_labels > 1], 2 * np.mean(strength[worker] ** 2)
    scale = total.sum() + one_error
    return shared.sum() / scale, np.sqrt(len(paired) * paired.var() + one_error**2) / scale


def simulate_copy(
    crowd: Crowd, shares: Floats, confusion: Floats, sharing: float, rng: np.random.Generator
) -> Crowd:
    """The same workers on the same items. `sharing` is how often two labels have the same noise.

    `shares` may have a row for each item.
    """
    labels, size = crowd.labels, crowd.n_classes
    true = pick(np.broadcast_to(shares, (labels.n_items, size)), rng)
    noise = rng.exponential(size=(labels.n_items, size))[labels.item]
    alone = rng.random(labels.n_labels) >= np.sqrt(sharing)
    noise[alone] = rng.exponential(size=(alone.sum(), size))
    label = (confusion[labels.worker, true[labels.item]] / noise).argmax(1).astype(np.int32)
    gold = np.where(labels.gold == NO_GOLD, NO_GOLD, true).astype(np.int32)
    return Crowd(replace(labels, label=label, gold=gold), crowd.history, crowd.report)
