"""Workers on a rating scale: how much each tells of the scores, and what kind of fault they have.

A fit corrects a bias, so a strict worker's ratings are as useful as anyone's. Noise it cannot
correct. So workers are judged by their reliability: the share of the scores' variance that one of
their ratings reveals.
"""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from bayescrowd.arrays import Floats
from bayescrowd.models.ordinal.scale import Raters, answer_table, scale_of
from bayescrowd.results.scores import Scores

FEWEST_DRAWS, MOST_DRAWS, MOST_WORK = 100, 1000, 100_000_000
SURE = 0.9
NOTABLE_BIAS = 0.07  # of the scale's span: a third of a point on 1 to 5
NOISY, GUESSING = 1.5, 0.2  # times the usual worker's noise, and times their reliability
NOISES = np.geomspace(10, 1e-3, 80)  # as shares of the span


@dataclass(frozen=True)
class RaterEvidence:
    """Each array is [draw, worker]."""

    bias: Floats
    slope: Floats
    noise: Floats
    reliability: Floats
    corrected_accuracy: Floats  # that of an unbiased worker who is as reliable
    n_labels: Floats  # [worker]
    span: float

    @classmethod
    def of(cls, fit: Scores, n_labels: Floats, seed: int) -> "RaterEvidence":
        scale, shares = fit.scale, fit.shares
        bias, slope, noise = _draws(fit, n_labels, seed)
        intercept = bias + (1 - slope) * (shares * scale.scores).sum()
        unbiased = np.stack([0 * NOISES, 1 + 0 * NOISES, scale.span * NOISES])[:, None]
        with jax.enable_x64(True):
            measure = partial(_reliability_and_accuracy, tuple(scale.levels), shares)
            reliability = np.asarray(measure(Raters(intercept, slope, noise))[0])
            (levels,), (accuracies,) = map(np.asarray, measure(Raters(*unbiased)))
        corrected = np.interp(reliability, np.maximum.accumulate(levels), accuracies)
        return cls(bias, slope, noise, reliability, corrected, n_labels, scale.span)

    def usual(self, draws: Floats) -> float:
        """The median over the labels."""
        means, weights = np.median(draws, axis=0), self.n_labels + 1e-9
        return float(np.quantile(means, 0.5, weights=weights, method="inverted_cdf"))

    @property
    def score_noise(self) -> Floats:
        """The noise in units of the score, which a worker with a low slope sees as smaller."""
        return self.noise / np.maximum(np.abs(self.slope), 1e-6)

    @property
    def standard(self) -> float:
        """The usual reliability, or that of the better workers if most labels are guesses."""
        return max(self.usual(self.reliability), np.quantile(self.reliability.mean(0), 0.75))

    def kinds(self) -> NDArray[np.str_]:
        """A fault that the fit cannot correct is named before one that it can."""
        guesses = self.reliability < GUESSING * self.standard
        kinds = {
            "guesser": guesses,
            "consistently-wrong": (self.slope < 0) & ~guesses,
            "noisy": self.score_noise > NOISY * self.usual(self.score_noise),
            "strict": self.bias < -NOTABLE_BIAS * self.span,
            "lenient": self.bias > NOTABLE_BIAS * self.span,
            "informative": ~guesses,
        }
        return np.select([each.mean(0) >= SURE for each in kinds.values()], list(kinds), "unclear")

    def leanings(self) -> NDArray[np.str_]:
        """Strict or lenient, even if noisy too: probably by much, and surely by some."""
        low, middle, high = np.quantile(self.bias, [(1 - SURE) / 2, 0.5, (1 + SURE) / 2], axis=0)
        leans = (np.abs(middle) > NOTABLE_BIAS * self.span) & (low * high > 0)
        leans &= self.kinds() != "guesser"
        return np.where(leans, np.where(middle < 0, "strict", "lenient"), "")


def _draws(fit: Scores, n_labels: Floats, seed: int) -> list[Floats]:
    """Of the bias, slope and noise. A point fit gets those of a regression on so many labels."""
    labels, scale = fit.labels, fit.scale
    size = MOST_WORK // (labels.n_workers * labels.n_classes * scale.scores.size)
    size = int(np.clip(size, FEWEST_DRAWS, MOST_DRAWS))
    draws = [
        fit.estimate.draws[name].reshape(-1, labels.n_workers).astype(float)
        for name in ("bias", "slope", "noise")
    ]
    if fit.estimate.draws["bias"].shape[1] > 1:
        return [each[:: -(-len(each) // size)] for each in draws]
    (bias, slope, noise), shares, scores = draws, fit.shares.ravel(), scale.scores.ravel()
    spread = np.sqrt(shares @ (scores - shares @ scores) ** 2)
    errors = np.random.default_rng(seed).standard_normal((3, size, labels.n_workers))
    errors /= np.sqrt(n_labels / 2 + 1)  # The scores are uncertain too, which costs about half.
    of_bias, of_slope, of_noise = errors[0] * noise, errors[1] * noise / spread, errors[2] / 2**0.5
    return [bias + of_bias, slope + of_slope, noise * np.exp(of_noise)]


@jax.jit(static_argnums=0)
def _reliability_and_accuracy(
    levels: tuple[float, ...], shares: Array, draws: Raters
) -> tuple[Array, Array]:
    scale = scale_of(levels)
    centred = scale.scores - (shares * scale.scores).sum()

    def measure(raters: Raters) -> tuple[Array, Array]:
        joint = shares[..., None] * answer_table(raters, scale)
        revealed = jnp.einsum("wkgl,kg->wl", joint, centred) ** 2 / joint.sum((1, 2))
        return revealed.sum(1) / (shares * centred**2).sum(), jnp.einsum("wkgk->w", joint)

    return jax.lax.map(measure, draws)
