"""Crowds that break Dawid-Skene in a known way."""

import warnings
from dataclasses import replace

import numpy as np

import bayescrowd as bc

QUICK_EM = bc.EM(restarts=2)


def with_hard_items(seed=0):
    """Experts on most items, and guessers on the rest. It has the default crowd's shapes."""
    crowd, rng = bc.simulate(seed=seed), np.random.default_rng(seed)
    labels = crowd.labels
    hard = (rng.random(labels.n_items) < 0.45)[labels.item]
    true = crowd.truth.astype(int).to_numpy()[labels.item]
    label = np.where(hard, rng.integers(3, size=labels.n_labels), true).astype(np.int32)
    return replace(crowd, labels=replace(labels, label=label))


def relabelled(labels, worker, by_item):
    label = np.where(labels.worker == worker, by_item[labels.item], labels.label)
    return replace(labels, label=label.astype(np.int32))


def quiet_fit(labels, model="dawid-skene", method=QUICK_EM, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bc.BayescrowdWarning)
        return bc.fit(labels, model, method, **options)
