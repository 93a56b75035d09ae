"""Crowds with known workers, and fits that know the true parameters."""

import numpy as np

import bayescrowd as bc
from bayescrowd.data.labels import from_codes
from bayescrowd.models.estimate import Estimate


def even_confusion(accuracies, n_classes):
    right = np.asarray(accuracies, float)[:, None, None]
    return np.where(np.eye(n_classes, dtype=bool), right, (1 - right) / (n_classes - 1))


def draw_crowd(confusion, n_items, per_item, *, rho=0.0, seed=0):
    """Labels and true classes. With `rho`, an item has its own Dirichlet-drawn answer shares."""
    rng = np.random.default_rng(seed)
    n_workers, n_classes, _ = confusion.shape
    truth = rng.integers(n_classes, size=n_items)
    item = np.repeat(np.arange(n_items), per_item)
    worker = rng.random((n_items, n_workers)).argsort(1)[:, :per_item].ravel()
    rows = confusion[worker, truth[item]]
    if rho:
        own = rng.gamma(confusion.mean(0)[truth] * (1 / rho - 1))
        rows = (own / own.sum(1, keepdims=True))[item]
    label = (rows.cumsum(1)[:, :-1] < rng.random((len(item), 1))).sum(1)
    return from_codes(item, worker, label, (n_items, n_workers, n_classes)), truth


def exact_posterior(labels, confusion):
    joint = np.ones((labels.n_items, labels.n_classes))
    np.multiply.at(joint, labels.item, confusion[labels.worker, :, labels.label])
    return joint / joint.sum(1, keepdims=True)


def oracle_fit(labels, confusion, accuracy_draws=None):
    """A Dawid-Skene fit with uniform classes and these matrices. Draws are [draw, worker]."""
    accuracy = np.trace(confusion, axis1=1, axis2=2) / labels.n_classes
    accuracy = np.tile(accuracy, (2, 1)) if accuracy_draws is None else accuracy_draws
    draws = {
        "class_prior": np.full((1, len(accuracy), labels.n_classes), 1 / labels.n_classes),
        "confusion": confusion[None, None],
        "accuracy": accuracy[None],
    }
    posterior = exact_posterior(labels, confusion)
    estimate = Estimate(posterior, draws, confusion, len(accuracy), converged=True)
    return bc.Fit(labels, bc.DawidSkene(), bc.Gibbs(), 0, 0.0, {}, estimate)
