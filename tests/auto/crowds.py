"""Simulated crowds that share no code with the package's own simulator."""

import numpy as np

from bayescrowd.data.labels import from_codes


def independent(items, workers, shares, per_item, accuracy, seed=0):
    """Dawid-Skene with even errors. Returns the labels, the truth and the workers' accuracies."""
    rng, size = np.random.default_rng(seed), len(shares)
    truth, skill = rng.choice(size, items, p=shares), rng.uniform(*accuracy, workers)
    item, worker = _assign(rng, items, workers, per_item)
    wrong = (truth[item] + rng.integers(1, size, len(item))) % size
    label = np.where(rng.random(len(item)) < skill[worker], truth[item], wrong)
    return from_codes(item, worker, label, (items, workers, size)), truth, skill


def sharing_errors(items, workers, shares, per_item, seed=0):
    """Each item has its own clarity and its own pull towards each label."""
    rng, size = np.random.default_rng(seed), len(shares)
    truth = rng.choice(size, items, p=shares)
    clarity = 2.5 * np.exp(0.5 * rng.normal(size=(items, 1)))
    pull = clarity * np.eye(size)[truth] + 1.2 * rng.normal(size=(items, size))
    item, worker = _assign(rng, items, workers, per_item)
    care = np.exp(0.3 * rng.normal(size=(workers, 1)))
    label = (care[worker] * pull[item] + rng.gumbel(size=(len(item), size))).argmax(1)
    right = np.bincount(worker, label == truth[item]) / np.bincount(worker)
    return from_codes(item, worker, label, (items, workers, size)), truth, right


def accuracy(probabilities, truth):
    """Ties share the credit."""
    top = probabilities == probabilities.max(1, keepdims=True)
    return (top[np.arange(len(truth)), truth] / top.sum(1)).mean()


def _assign(rng, items, workers, per_item):
    worker = np.argsort(rng.random((items, workers)), axis=1)[:, :per_item]
    return np.repeat(np.arange(items), per_item), worker.ravel()
