"""From classifiers' probabilities to calibrated ones, by a multinomial logistic regression.

    log p(class | probabilities) = Σ (weight × log p + bias) over the sources + a constant

The class is not seen, so the regression maximises the likelihood of the labels and the gold.
"""

from dataclasses import dataclass, fields

import numpy as np

from bayescrowd.arrays import Arrays, Floats, Integers, log, log_sum_exp, normalise, softmax
from bayescrowd.data.labels import Probabilities
from bayescrowd.kernel.sparse import incidence

WEIGHT_SPREAD, BIAS_SPREAD, CONSTANT_SPREAD = 1.5, 1.0, 3.0  # of priors about "as given"


@dataclass(frozen=True)
class Calibration:
    """A classifier may see an item's group, which must not count twice. So each group can have its
    own constant. `group` is each item's row in those, and -1, the last, is for any other item.
    """

    floor: Floats  # [source]: what a probability of 0 stands for
    weight: Floats  # [source]
    bias: Floats  # [source, class], on the items that the source has
    constant: Floats  # [group, class]
    shares: Floats  # [group, class]: the mean calibrated probability of the labelled items

    def log_probabilities(self, given: Probabilities, group: Integers) -> Floats:
        logits = _logits(*_features(given, self.floor), self.weight, self.bias)
        logits += self.constant[group]
        return logits - log_sum_exp(logits)[:, None]

    def evidence(self, given: Probabilities, group: Integers) -> Floats:
        """A log likelihood ratio, so that a fit still learns the class shares."""
        return self.log_probabilities(given, group) - log(self.shares)[group]

    def to_arrays(self) -> Arrays:
        return {f"classifier_{name}": value for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, saved: Arrays) -> "Calibration":
        return cls(*(saved[f"classifier_{own.name}"] for own in fields(cls)))


def regress(
    given: Probabilities, floor: Floats, group: Integers, n_groups: int, by_labels: Floats
) -> Calibration:
    """`by_labels` is the log likelihood of each item's labels and gold, as [item, class]."""
    from scipy.optimize import minimize

    (logs, present), n_sources, n_classes = _features(given, floor), len(floor), by_labels.shape[1]
    sizes = n_sources, n_sources * n_classes, n_groups * n_classes, n_classes
    centre = np.repeat([1 / n_sources, 0, 0, 0], sizes)
    spread = np.repeat([WEIGHT_SPREAD, BIAS_SPREAD, BIAS_SPREAD, CONSTANT_SPREAD], sizes)
    # The search is in units of each source's own spread, which may be tiny or huge.
    unit = np.ones(len(centre))
    unit[:n_sources] = 1 / np.maximum(logs.std(2).mean(0), 0.1)

    def parts(position: Floats) -> tuple[Floats, Floats, Floats]:
        weight, bias, own, common = np.split(position * unit, np.cumsum(sizes)[:-1])
        constant = np.append(own, np.zeros(n_classes)).reshape(-1, n_classes) + common
        return weight, bias.reshape(n_sources, -1), constant

    def logits(weight: Floats, bias: Floats, constant: Floats) -> Floats:
        return _logits(logs, present, weight, bias) + constant[group]

    members = incidence(group % (n_groups + 1), n_groups + 1)[:-1]  # [group, item]

    def loss(position: Floats) -> tuple[float, Floats]:
        own, pull = logits(*parts(position)), (position * unit - centre) / spread
        gap = softmax(own) - softmax(own + by_labels)
        slopes = np.einsum("isk,ik->s", logs, gap), present.T @ gap, members @ gap, gap.sum(0)
        value = (log_sum_exp(own) - log_sum_exp(own + by_labels)).sum() + pull @ pull / 2
        return value, (np.concatenate(slopes, axis=None) + pull / spread) * unit

    best = parts(minimize(loss, np.zeros(len(centre)), jac=True, method="L-BFGS-B").x)
    p = softmax(logits(*best))
    return Calibration(floor, *best, normalise(np.vstack([members @ p, p.sum(0)]) + p.mean(0)))


def _features(given: Probabilities, floor: Floats) -> tuple[Floats, Floats]:
    """Log probabilities as [item, source, class], and whether each source has each item."""
    logs = np.log(np.maximum(given.values, floor[:, None]))
    return np.nan_to_num(logs), np.isfinite(logs[:, :, 0]).astype(float)


def _logits(logs: Floats, present: Floats, weight: Floats, bias: Floats) -> Floats:
    return np.einsum("isk,s->ik", logs, weight) + present @ bias
