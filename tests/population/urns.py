"""The Dirichlet-multinomial by loops, apart from the package."""

import numpy as np

from bayescrowd.population.workers import HABITS


def dense_counts(labels, q):
    counts = np.zeros((labels.n_workers, labels.n_classes, labels.n_classes))
    for item, worker, label in zip(labels.item, labels.worker, labels.label, strict=True):
        counts[worker, :, label] += q[item]
    return counts


def sequence_log_probability(counts, concentration):
    """Of one sequence with these counts, by a Pólya urn."""
    seen = [a + np.arange(n) for n, a in zip(counts, concentration, strict=True)]
    totals = concentration.sum() + np.arange(counts.sum())
    return np.log(np.concatenate(seen)).sum() - np.log(totals).sum()


def log_probability_by_kind(counts, population):
    """Of one worker's labels, from counts as [class, label]."""
    skills = [sum(map(sequence_log_probability, counts, rows)) for rows in population.rows]
    habits = [sequence_log_probability(counts.sum(0), np.full(3, habit)) for habit in HABITS]
    return np.log(population.shares) + np.array([*skills, *habits])
