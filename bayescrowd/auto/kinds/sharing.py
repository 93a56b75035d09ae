"""Which kinds share their errors?

Where two kinds differ, the labels cannot say which one was misled. But workers who are misled
together often leave correlated residuals among themselves, which auto's usual test finds.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats, log, softmax
from bayescrowd.auto.correlation import PRIOR, learn_correlation
from bayescrowd.auto.kinds.em import ITERATIONS, KindsEM
from bayescrowd.auto.kinds.likelihood import KindLabels
from bayescrowd.auto.kinds.priors import expected_counts
from bayescrowd.auto.members import Hierarchical
from bayescrowd.auto.selection import SAMPLE_LABELS
from bayescrowd.data.labels import Labels, of_items
from bayescrowd.population.crowd import Crowd

MOST_TESTED = 3  # kinds, the largest. With more, the agreement between kinds tells enough.
UNSEEN = 0.5  # How often shared errors fool a whole kind alike, and so leave no residual.


class Sharing(NamedTuple):
    shares_errors: NDArray[np.bool_]  # [configuration, kind]
    probability: Floats  # [configuration]

    @property
    def by_kind(self) -> Floats:
        return self.probability @ self.shares_errors


def learn_sharing(em: KindsEM, rng: np.random.Generator) -> Sharing:
    """The configurations are that all kinds share errors, none does, or all but one do."""
    labels, misfit = em.crowd.labels, np.zeros(em.n_kinds)
    paired = [_paired(KindLabels.of(labels, em.kinds, kind)) for kind in range(em.n_kinds)]
    sizes = np.array([each.n_labels for each in paired])
    possible = sizes > 0  # A kind with one label on each item has nobody to share an error with.
    tested = np.argsort(-sizes, kind="stable")[: min(MOST_TESTED, possible.sum())]
    misfit[possible] = 1 - PRIOR[0]
    for kind in tested:
        most = SAMPLE_LABELS // len(tested)
        crowd = Crowd(_sample(paired[kind], most, rng), report=em.crowd.report)
        misfit[kind] = _sharing(learn_correlation(Hierarchical(crowd), rng).misfit)
    if possible.sum() == 1:  # The others' own errors could then hide all that this kind shares.
        misfit[possible] = misfit[possible].clip(min=0.5)
    all_but_one = possible & (np.arange(em.n_kinds) != tested[:, None])
    shares_errors = np.unique(np.vstack([possible, all_but_one, np.zeros_like(possible)]), axis=0)
    log_prior = log(np.where(shares_errors, misfit, 1 - misfit).clip(min=1e-6)).sum(1)

    # Configurations may fit equally well with fewer parameters, which are then not identified. So
    # fewer earn no reward, and only a loss of fit beyond their number counts against them.
    fit = em.log_likelihood(em.fit(expected_counts(em, shares_errors), 2 * ITERATIONS)[0])
    fewer = (possible & ~shares_errors).sum(1) * labels.n_classes * (labels.n_classes - 1)
    return Sharing(shares_errors, softmax(log_prior + np.minimum(fit - fit.max() + fewer, 0)))


def _sharing(misfit: float) -> float:
    """The probability that a kind shares errors, from that of the sharing which a test can see."""
    shared = (1 - UNSEEN) * misfit + UNSEEN * (1 - misfit) * (1 - PRIOR[0]) / PRIOR[0]
    return shared / (shared + 1 - misfit)


def _paired(own: KindLabels) -> Labels:
    labels = replace(own.sums.labels, groups=None, probabilities=None, evidence=None)
    return of_items(labels, np.flatnonzero(labels.per_item() > 1))


def _sample(labels: Labels, most: int, rng: np.random.Generator) -> Labels:
    size = min(labels.n_items, -(-labels.n_items * most // labels.n_labels))
    return of_items(labels, np.sort(rng.choice(labels.n_items, size, replace=False)))
