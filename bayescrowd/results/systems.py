"""The leaderboard of a fit of pairs, and its judges' position bias."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.arrays import Arrays, Floats
from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError
from bayescrowd.kernel.sparse import incidence
from bayescrowd.models.estimate import PAIR_SCORES
from bayescrowd.models.priors import Prior
from bayescrowd.results import tables
from bayescrowd.results.pairing import paired
from bayescrowd.results.record import Record
from bayescrowd.runtime.threads import one_blas_thread
from bayescrowd.truth import bradley_terry
from bayescrowd.truth.bradley_terry import POSITION, TIES

DRAWS = 4000
LEAST_VARIANCE = 0.01  # between the judges' position biases


@dataclass(frozen=True)
class Strengths:
    """What was learned before the model was fitted. The columns are those of `bradley_terry`."""

    point: Floats  # [column]
    spread: float  # of the strengths' prior
    scale: float  # the spread of a log factor on them all, which the judges' accuracy leaves open
    information: Floats  # [column, column]: what the labels add to the prior's precision
    shares: Floats  # [class]
    confusion: Floats  # [worker, class, label], for the answers as they were shown
    swapped: Floats  # [worker]: the share of their labels that are

    def to_arrays(self) -> Arrays:
        return {f"pairs_{name}": np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, saved: Arrays) -> "Strengths":
        own: Any = {name: saved[f"pairs_{name}"][()] for name in cls.__dataclass_fields__}
        return cls(**own)


def with_known_shares(prior: Prior, labels: Labels, extras: Arrays) -> Prior:
    """The strengths imply the class shares. Left free, those would trade with the position bias."""
    if labels.pairs is None:
        return prior
    return replace(prior, classes=1 + labels.n_items * Strengths.from_arrays(extras).shares)


def column_draws(fit: Record) -> Floats:
    """As [draw, column], by Laplace's approximation, and moved by each draw of the gap.

    Until gold shows the truth, the crowd as a whole may perceive the first answer as the better.
    """
    labels, rng = fit.labels, np.random.default_rng(fit.seed)
    if (pairs := labels.pairs) is None:
        raise InputError("This fit has no systems. Fit again with --pairs, or pairs= in Python.")
    learned = Strengths.from_arrays(fit.estimate.extras)
    # A gap that nothing has measured widens the strengths, but must not blur them towards zero.
    p = (fit.reported if fit.is_measured else fit.estimate).item_probabilities
    prior = bradley_terry.spreads(len(pairs.ids), learned.spread, not fit.is_measured)
    contests = bradley_terry.Contests(pairs, labels.n_classes)
    with one_blas_thread():
        centre, root, _ = contests.fitted(p, prior, learned.point)
        precision = prior[:, None] * learned.information * prior + np.eye(len(prior))
        noise = prior[:, None] * np.linalg.inv(np.linalg.cholesky(precision)).T
        draws = rng.standard_normal((DRAWS, len(prior))) @ noise.T
        if fit.gap:
            scores = fit.reported.extras[PAIR_SCORES].T
            moves = np.resize((scores - scores.mean(0)) @ root @ root.T, draws.shape)
            draws += moves * (rng.random((DRAWS, 1)) >= fit.gap.exact)
        level = np.eye(len(prior))  # It takes the mean strength from each.
        level[:TIES, :TIES] -= 1 / len(pairs.ids)
        draws = (centre + draws - draws.mean(0)) @ level
        if labels.paired:
            influence = bradley_terry.item_scores(pairs, p - contests.probabilities(centre))
            draws = paired(draws, influence, labels.paired, noise @ noise.T @ level, rng) @ level
    factor = rng.lognormal(-(learned.scale**2) / 2, learned.scale, (DRAWS, 1))
    draws[:, :TIES] *= factor / factor.mean()
    return draws


def leaderboard(fit: Record, columns: Floats, prob: float) -> pd.DataFrame:
    assert fit.labels.pairs is not None
    pairs, draws = fit.labels.pairs, columns[None, :, :TIES]
    low, high = tables.interval(draws, prob)
    figures = {"system": pairs.ids, "strength": tables.mean(draws), "low": low, "high": high}
    n_items = np.bincount(pairs.codes.ravel(), minlength=len(pairs.ids))
    table = pd.DataFrame(figures | tables.standings(draws, prob) | {"n_items": n_items})
    return table.sort_values("rank", ignore_index=True)


def position_bias(fit: Record, columns: Floats) -> Floats:
    """How much more often each judge picks the first of two equal systems than the second.

    That is the lead of the first in their labels, less the part that the strengths of the systems
    shown first explain. It is [chain, draw, worker].
    """
    labels, confusion, rng = (
        fit.labels,
        fit.reported.draws["confusion"],
        np.random.default_rng(fit.seed),
    )
    assert labels.pairs is not None and labels.swapped is not None
    sign, sizes = 1 - 2.0 * labels.swapped, labels.per_worker().clip(min=1)
    of_worker = incidence(labels.worker, labels.n_workers).multiply(1 / sizes[:, None]).tocsr()
    of_items = of_worker.multiply(sign) @ incidence(labels.item, labels.n_items).T
    centre = np.r_[columns.mean(0)[:POSITION], 0]
    p = bradley_terry.Contests(labels.pairs, labels.n_classes).probabilities(centre)
    lead, side = p[:, 0] - p[:, 1], np.array([1, -1, 0])[: labels.n_classes]
    slopes = of_items @ bradley_terry.item_scores(labels.pairs, p * (side - lead[:, None]))

    shape = confusion.shape[:3]
    moves = (columns - centre)[:, :POSITION] * (shape[1] > 1)
    moves = np.resize(moves, (shape[0] * shape[1], moves.shape[1])) @ slopes[:, :POSITION].T
    knows = (confusion[..., 0, :] - confusion[..., 1, :]) @ side / 2
    mean_knows = tables.mean(knows)
    surplus = sign * (side[labels.label] - mean_knows[labels.worker] * lead[labels.item])
    own = of_worker @ surplus
    # A judge with few labels is drawn towards the others, by as much as judges are alike.
    usual, noise = np.average(own, weights=sizes), surplus.var() / sizes
    between = max(np.average((own - usual) ** 2 - noise, weights=sizes), LEAST_VARIANCE)
    trust = between / (between + noise)
    errors = (
        rng.standard_normal(shape)
        * np.sqrt(trust * noise + (1 - trust) ** 2 / sizes.sum())
        * (shape[1] > 1)
    )
    explained = (knows - mean_knows) * (of_items @ lead) + knows * moves.reshape(shape)
    return (usual + trust * (own - usual) + errors - explained).clip(-1, 1)
