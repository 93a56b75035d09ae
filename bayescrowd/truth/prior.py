"""The gap's prior: how the truth has stood to the crowd's view, over real crowds.

`benchmarks/gap_prior.py` fits the table in prior.json. The prior is a mixture of normal
distributions whose scales differ widely, as they do from crowd to crowd.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from bayescrowd.arrays import Floats, softmax
from bayescrowd.truth.design import EFFECTS
from bayescrowd.truth.shared_errors import SharedErrors
from bayescrowd.truth.voices import FEATURES, Voices

TABLE = Path(__file__).with_name("prior.json")
COMPONENTS, TRACES, N_SIZES = 32, 400, 1 + len(EFFECTS)
# No open crowd is known to err independently, so they cannot say how often other crowds do.
INDEPENDENT = 2 / 3
MOST_ERROR = 0.25  # of a test that has seen enough wrong labels to say anything
LEAST_SPARE = 0.05  # Workers who differ leave a trace of shared errors even in three labels.


class Mixture(NamedTuple):
    """Equally likely normal distributions."""

    means: Floats  # [component, slope]
    spreads: Floats  # [component, slope]
    scales: Floats  # [component, effect]: the spread of each of its columns, about 0


class GapPrior(NamedTuple):
    """The first feature has a slope of 1 where errors are independent, and the others where not."""

    slopes: Floats  # [trait, other feature]: their means, as a linear function of the `traits`
    spreads: Floats  # [other feature]: the log of their spread
    scales: Floats  # [3, effect]: the log scale's mean, its slope on 1 / classes, and its spread
    sharpness: Floats  # the spread of the log of a factor on the slopes' means
    trace: Floats  # the median correlation left among many labels, and its log's spread, as logs

    def sharing(self, test: SharedErrors | None) -> float:
        """The probability that workers share their errors."""
        if test is None or test.error > MOST_ERROR:
            return 1.0
        alone = np.log(INDEPENDENT) - (test.correlation / test.error) ** 2 / 2
        shared = np.log(1 - INDEPENDENT) + trace_likelihood(test, self.trace)
        return float(softmax(np.array([alone, shared]))[1])

    def means(self, voices: Voices) -> Floats:
        """As [voice, feature], if its workers share their errors."""
        return np.pad(traits(voices) @ self.slopes, ((0, 0), (1, 0)))

    def sizes(self, normals: Floats, n_classes: int, exp: Any = np.exp) -> tuple[Floats, ...]:
        """A factor on the means, and the scales, from normals as [component, `N_SIZES`]."""
        mean, slope, spread = self.scales
        scales = exp(mean + slope / n_classes + spread * normals[:, 1:])
        return exp(self.sharpness * normals[:, :1]), scales

    def mixture(self, voices: Voices, sharing: Floats) -> Mixture:
        """`sharing` is each voice's probability of sharing its errors."""
        chances, quantiles = np.hsplit(strata(COMPONENTS, len(sharing) + N_SIZES), [len(sharing)])
        factors, scales = self.sizes(ndtri(quantiles), len(voices.shares))
        means = np.where(
            (chances < sharing)[..., None],
            factors[..., None] * self.means(voices),
            np.eye(len(FEATURES))[0],
        )
        spreads = np.tile(np.pad(np.exp(self.spreads), (1, 0)), (COMPONENTS, len(sharing)))
        return Mixture(means.reshape(COMPONENTS, -1), spreads, scales)


@cache
def gap_prior() -> GapPrior:
    table = json.loads(TABLE.read_text(encoding="utf-8"))
    return GapPrior(*(np.array(table[name]) for name in GapPrior._fields))


def traits(voices: Voices) -> Floats:
    """As [voice, trait]: 1, one over the classes, and how few the workers are among many classes.

    Workers are counted by Kish's rule. No open crowd has fewer than four, and hardly any has both
    few workers and two classes.
    """
    member, per_worker = np.eye(voices.n_voices)[voices.voice], voices.given.sum(1)
    workers = np.maximum((per_worker @ member) ** 2 / (per_worker**2 @ member + 1), 4)
    size = len(voices.shares)
    return np.column_stack(np.broadcast_arrays(1, 1 / size, (1 - 2 / size) / np.sqrt(workers)))


def trace_likelihood(test: SharedErrors, trace: Floats) -> float:
    """The log likelihood of the test's correlation under shared errors, less a constant."""
    sizes = np.exp(trace[0] + np.exp(trace[1]) * ndtri(strata(TRACES, 1)))
    misses = (test.correlation - sizes * (test.spare + LEAST_SPARE)) / test.error
    return float(np.logaddexp.reduce(-(misses**2) / 2, None) - np.log(TRACES))


def strata(size: int, dimensions: int) -> Floats:
    """A fixed Latin hypercube of quantiles, as [point, dimension]."""
    return (np.argsort(np.random.default_rng(0).random((dimensions, size))).T + 0.5) / size
