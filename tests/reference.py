"""Slow, plain versions of the mathematics, written apart from the package."""

import itertools
import warnings
from dataclasses import replace

import numpy as np
from scipy.special import gammaln, logsumexp

import bayescrowd as bc
from bayescrowd.checks.registry import checked
from bayescrowd.data.labels import from_codes
from bayescrowd.inference.convergence import flag_remedies, measured, with_verdict

# rater's default prior for four classes.
RATER_PRIOR = {"prior_class": 3, "prior_diagonal": 4.8, "prior_off_diagonal": 3.2 / 3}
# It fixes the prior, with the default 0.7 shared among the wrong answers.
FIXED = {"prior_diagonal": 1.8}


def fit_quietly(*arguments, **options):
    """A fit whose warnings the test reads from the result, if at all."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bc.BayescrowdWarning)
        return bc.fit(*arguments, **options)


def found(fit):
    """The text of what the checks find, by code. The fit may have been made by hand."""
    return {each.code: each.message for each in checked(fit).checked}


def judged(estimate, model, other_methods):
    remedies = flag_remedies(estimate.sampling, other_methods)
    return with_verdict(measured(replace(estimate, figures={}), model), remedies)


def ragged_labels(seed, items=30, workers=5, classes=3, size=120):
    """Uneven items, repeat ratings, and usually one item far longer than the rest."""
    rng = np.random.default_rng(seed)
    item = np.r_[np.arange(items), (items * rng.random(size - items) ** 3).astype(int)]
    truth = rng.integers(classes, size=items)
    label = np.where(rng.random(size) < 0.6, truth[item], rng.integers(classes, size=size))
    return from_codes(item, rng.integers(workers, size=size), label, (items, workers, classes))


def rows(labels):
    return zip(labels.item, labels.worker, labels.label, strict=True)


def joint_by_loop(labels, state, answer):
    """p(labels, gold, state) as [item, class, substate]."""
    joint = np.tile(state, (labels.n_items, 1, 1))
    for item, worker, label in rows(labels):
        joint[item] *= answer[worker, :, :, label]
    for item in np.flatnonzero(labels.gold >= 0):
        joint[item, np.arange(labels.n_classes) != labels.gold[item]] = 0
    return joint


def classic_em(labels, iterations):
    """Flat priors and equal classes, from vote shares. Yields (confusion, q, log likelihood)."""
    size = labels.n_classes
    q = labels.votes() / labels.per_item()[:, None]
    for _ in range(iterations):
        counts = np.zeros((labels.n_workers, size, size))
        for item, worker, label in rows(labels):
            counts[worker, :, label] += q[item]
        counts[counts.sum(2) == 0] = 1
        confusion = counts / counts.sum(2, keepdims=True)
        joint = joint_by_loop(labels, np.full((size, 1), 1 / size), confusion[:, :, None])[..., 0]
        q = joint / joint.sum(1, keepdims=True)
        yield confusion, q, np.log(joint.sum(1)).sum()


def exact_posterior(labels, alpha, beta):
    """Posterior means and variances, by a sum over every assignment of classes to items."""
    size = labels.n_classes
    weights, moments = [], []
    for z in itertools.product(range(size), repeat=labels.n_items):
        if any(gold not in (-1, k) for gold, k in zip(labels.gold, z, strict=True)):
            continue
        a = alpha + np.bincount(z, minlength=size)
        b = np.broadcast_to(beta, (labels.n_workers, size, size)).astype(float)
        for item, worker, label in rows(labels):
            b[worker, z[item], label] += 1
        weights.append(sum(gammaln(x).sum() - gammaln(x.sum(-1)).sum() for x in (a, b)))
        total = b.sum(2, keepdims=True)
        shares, confusion = a / a.sum(), b / total
        moments.append(
            {
                "items": np.eye(size)[list(z)],
                "class_prior": shares,
                "confusion": confusion,
                "confusion_squared": confusion * (b + 1) / (total + 1),
                "accuracy": np.einsum("k,akk->a", shares, confusion),
            }
        )
    weights = np.exp(weights - logsumexp(weights))
    return {name: np.tensordot(weights, [m[name] for m in moments], 1) for name in moments[0]}
