"""Draws of the gap: from its prior, or from its posterior given gold."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescrowd.arrays import CELLS_AT_ONCE, Arrays, Floats, Integers, Mask, normalise, softmax
from bayescrowd.runtime.threads import one_blas_thread
from bayescrowd.truth.design import Design
from bayescrowd.truth.prior import Mixture
from bayescrowd.truth.regression import informative_columns, regress
from bayescrowd.truth.voices import Perception, Voices

FEWEST_DRAWS, MOST_DRAWS, MOST_WORK = 64, 400, 200_000_000  # Work is draws × labels × classes.
MOST_GOLD_CELLS = 20_000  # gold items × classes. From more, a sample is used.
LOOSE, CLEAR = 3.0, 1.5  # a spread in log odds, and a number of standard errors


@dataclass(frozen=True)
class Gap:
    """Only the columns that gold informs are kept. The others are drawn again when needed."""

    design: Design
    exact: float  # the probability that there is no gap, so that the first layer stands as it is
    columns: Integers
    values: Floats  # [draw, one of the `columns`]
    scales: Floats  # [draw, effect]
    seed: int
    n_gold: int  # the items that measured it
    pooled: Floats | None = None  # [worker, class, label], for new labels if there is no gap

    @property
    def n_draws(self) -> int:
        return len(self.values)

    def probabilities(self, seen: Perception) -> Iterator[tuple[slice, Floats]]:
        """Ranges of the items, each with its probabilities as [item, class, draw], without gold."""
        weights, (n_items, size) = self._weights(), seen.base.shape
        step = max(1, CELLS_AT_ONCE // (size * self.n_draws))
        for start in range(0, n_items, step):
            items = slice(start, start + step)
            rows = self.design.rows(seen, items).astype(np.float32)
            odds = (rows @ weights).reshape(-1, size, self.n_draws)
            odds += seen.base[items, :, None]
            odds -= odds.max(1, keepdims=True)
            np.exp(odds, out=odds)
            odds /= odds.sum(1, keepdims=True)
            yield items, odds

    def mixed(self, first: Floats, seen: Perception) -> Floats:
        """The mean over the draws, mixed with the `first` layer's probabilities."""
        mean = np.concatenate([p.mean(2, float) for _, p in self.probabilities(seen)])
        return normalise(self.exact * first + (1 - self.exact) * mean)

    def to_arrays(self) -> Arrays:
        own = (
            vars(self.design.voices)
            | vars(self)
            | {"design": self.design.n_groups, "n_systems": self.design.n_systems}
        )
        return {name: np.asarray(value) for name, value in own.items() if value is not None}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> "Gap":
        voices = Voices(*(saved[name] for name in Voices.__dataclass_fields__))
        own = {name: saved[name][()] for name in cls.__dataclass_fields__ if name in saved}
        own["design"] = Design(voices, int(own["design"]), int(saved.get("n_systems", 0)))
        return cls(**own)

    def _weights(self) -> Floats:
        """As [column, draw]."""
        effects, rng = self.design.effects, np.random.default_rng([self.seed, 1])
        weights: Any = np.zeros((self.design.n_slopes + len(effects), self.n_draws), np.float32)
        weights[self.design.n_slopes :] = _mirrored(len(effects), self.n_draws, rng)
        weights[self.design.n_slopes :] *= self.scales.T.astype(np.float32)[effects]
        weights[self.columns] = self.values.T
        return weights


def draw_gap(
    design: Design, seen: Perception, prior: Mixture, gold: Integers, exact: float, seed: int
) -> Gap:
    """`gold` lists the items whose known classes measure the gap."""
    labels, rng, n_slopes = seen.labels, np.random.default_rng(seed), design.n_slopes
    columns, chances = np.arange(n_slopes), np.full(len(prior.means), 1 / len(prior.means))
    normals = list(zip(prior.means, map(np.diag, prior.spreads), strict=True))
    if len(gold):
        gold = np.sort(rng.permutation(gold)[: MOST_GOLD_CELLS // labels.n_classes])
        rows, usual = design.rows(seen, gold), np.median(prior.scales, axis=0)
        chosen = informative_columns(rows[:, n_slopes:], usual[design.effects])
        columns, effects = np.r_[columns, n_slopes + chosen], design.effects[chosen]
        problem = rows[:, columns], seen.base[gold], np.eye(labels.n_classes)[labels.gold[gold]]
        means = np.pad(prior.means, ((0, 0), (0, len(effects))))
        spreads = np.hstack([prior.spreads, prior.scales[:, effects]])
        with one_blas_thread():
            if design.n_systems:
                is_system = columns >= n_slopes + len(design.effects) - design.n_systems
                spreads = _with_outliers(problem, means, spreads, is_system)
            found = [regress(*problem, *each) for each in zip(means, spreads, strict=True)]
        normals = [(each.mode, each.root) for each in found]
        chances = softmax(np.array([each.log_evidence for each in found]))

    work = labels.n_classes * (labels.n_labels + labels.n_items)
    pairs = int(np.clip(MOST_WORK // work, FEWEST_DRAWS, MOST_DRAWS)) // 2
    pairs = min(pairs, 1 + int(2 * MOST_DRAWS * (1 - exact)))  # An unlikely gap fills few places.
    component = np.repeat(chances.cumsum().searchsorted((np.arange(pairs) + 0.5) / pairs), 2)
    values = _mirrored(len(columns), 2 * pairs, rng).T.astype(float)
    for number, (mean, root) in enumerate(normals):
        values[component == number] = mean + values[component == number] @ root.T
    return Gap(
        design, exact, columns, values.astype(np.float32), prior.scales[component], seed, len(gold)
    )


def _with_outliers(
    problem: tuple[Any, Floats, Floats], means: Floats, spreads: Floats, which: Mask
) -> Floats:
    """Judges tend to favour one system, their own, and a shared scale would shrink that away.

    So an effect that stands clear of its noise under a loose prior keeps that prior.
    """
    loose = np.where(which, LOOSE, np.median(spreads, axis=0))
    mode, root, _ = regress(*problem, means.mean(0), loose)
    is_clear = which & (mode**2 > CLEAR**2 * np.vecdot(root, root))
    return np.where(is_clear, np.maximum(spreads, LOOSE), spreads)


def _mirrored(size: int, draws: int, rng: np.random.Generator) -> Floats:
    """Normal draws in opposite pairs, as [size, draw], so that their noise favours no class."""
    half: Any = rng.standard_normal((size, draws // 2), np.float32)
    return np.stack([half, -half], axis=2).reshape(size, draws)
