"""The leaderboard of a fit of pairs, and its judges' position bias."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.arrays import Arrays, Floats, normalise, softmax
from bayescrowd.data.labels import Labels, select
from bayescrowd.data.pairs import TURNED
from bayescrowd.errors import InputError
from bayescrowd.inference.starts import answer_counts
from bayescrowd.models.estimate import PAIR_SCORES
from bayescrowd.models.priors import Prior
from bayescrowd.results import tables
from bayescrowd.results.pairing import paired
from bayescrowd.results.record import Record
from bayescrowd.runtime.threads import one_blas_thread
from bayescrowd.truth import bradley_terry
from bayescrowd.truth.bradley_terry import POSITION, TIES

DRAWS = 4000


@dataclass(frozen=True)
class Strengths:
    """What was learned before the model was fitted. The columns are those of `bradley_terry`."""

    point: Floats  # [column]
    spread: float  # of the strengths' prior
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
        # The prior's spread was learned from these strengths, so it says little of their scale.
        along = np.r_[centre[:TIES] / learned.spread, 0, 0]
        precision -= np.outer(along, along) / (1 + along @ along)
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

    It is [chain, draw, worker].
    """
    labels, confusion = fit.labels, fit.reported.draws["confusion"]
    assert labels.pairs is not None and labels.swapped is not None
    size = confusion.shape[0] * confusion.shape[1]
    ties, position = (
        np.resize(columns, (size, columns.shape[1])) if size > 1 else columns.mean(0)[None]
    )[:, [TIES, POSITION]].T
    lead = position * np.abs(labels.pairs.order).mean() / 2
    even = softmax(np.column_stack([lead, -lead, ties])[:, : labels.n_classes])
    bias = np.einsum("cdk,cdwk->cdw", even.reshape(*confusion.shape[:2], -1), _leaning(confusion))
    # The model's matrices are in each item's own order. Count the labels as shown in their place.
    p, turn = fit.reported.item_probabilities, TURNED[: labels.n_classes]
    own, swapped = answer_counts(labels, p), answer_counts(select(labels, labels.swapped), p)
    shown = own - swapped + swapped[:, turn][:, :, turn]
    before, after = (_leaning(normalise(n + 3 * normalise(n.sum(0) + 1))) for n in (own, shown))
    return bias + (after - before) @ even.mean(0)


def _leaning(confusion: Floats) -> Floats:
    return confusion[..., 0] - confusion[..., 1]
