"""Simulated crowds that share no code with the package's own simulator."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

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


def with_guessers(items, honest, habits, per_item, seed=0):
    """Equal classes. The honest workers come first, then a guesser for each row of `habits`."""
    rng, (guessers, size) = np.random.default_rng(seed), np.shape(habits)
    shares = np.full(size, 1 / size)
    labels, truth, skill = independent(
        items, honest + guessers, shares, per_item, (0.85, 0.95), seed
    )
    rows = np.asarray(habits)[np.maximum(labels.worker - honest, 0)]
    guess = (rows / rng.exponential(size=rows.shape)).argmax(1)
    label = np.where(labels.worker < honest, labels.label, guess)
    skill[honest:] = habits @ np.bincount(truth) / items
    return (
        from_codes(labels.item, labels.worker, label, (items, honest + guessers, size)),
        truth,
        skill,
    )


def rules(items, own, shares, seed=0):
    """Each rule votes for its `own` class on half of that class's items, and on few others."""
    rng, own = np.random.default_rng(seed), np.array(own)
    truth = rng.choice(len(shares), items, p=shares)
    fires = rng.random((items, len(own))) < np.where(truth[:, None] == own, 0.5, 0.04)
    truth, (item, worker) = truth[fires.any(1)], np.nonzero(fires[fires.any(1)])
    return from_codes(item, worker, own[worker], (len(truth), len(own), len(shares))), truth


def panel(items, prevalence, right, loading=0.0, seen=1.0, seed=0):
    """Binary tests with one normal effect for each item. `right` and `loading` are [test, class].

    Each test is given a share `seen` of the items, the first ones.
    """
    rng, right = np.random.default_rng(seed), np.array(right)
    truth = (rng.random(items) < prevalence).astype(int)
    tied = np.broadcast_to(loading, right.shape).T[truth]
    noise = tied * rng.normal(size=(items, 1)) + rng.normal(size=tied.shape)
    is_wrong = ndtr(noise / np.hypot(1, tied)) > right.T[truth]
    given = np.arange(items)[:, None] < items * np.broadcast_to(seen, len(right))
    item, worker = np.nonzero(given)
    label = truth[item] ^ is_wrong[item, worker]
    return from_codes(item, worker, label, (items, len(right), 2)), truth


def judges(seed=0):
    """Four models that share their errors label everything, and three good people a tenth."""
    right = [(0.75, 0.9)] * 4 + [(0.93, 0.93)] * 3
    return panel(2000, 0.65, right, np.c_[[1.8] * 4 + [0] * 3], [1] * 4 + [0.1] * 3, seed)


def accuracy(probabilities, truth):
    """Ties share the credit."""
    top = probabilities == probabilities.max(1, keepdims=True)
    return (top[np.arange(len(truth)), truth] / top.sum(1)).mean()


def _assign(rng, items, workers, per_item):
    worker = np.argsort(rng.random((items, workers)), axis=1)[:, :per_item]
    return np.repeat(np.arange(items), per_item), worker.ravel()


def arena(systems, items, *, per_item=3, judges=12, orders="uneven", favour=0.0, ties=0.0, seed=0):
    """Pairs, with their true strengths and winners. A quarter of the judges are careless.

    A judge who does not look picks the first answer four times in five. With `uneven` orders, the
    system with the lower number is first four times in five; with `both`, each judge sees both.
    `favour` is the share of its losses in which every judge takes the second best for the winner.
    The best then leads it by 0.5.
    """
    rng = np.random.default_rng(seed)
    strength = rng.standard_normal(systems)
    if favour:
        strength[strength.argmax()] = np.sort(strength)[-2] + 0.5
    strength -= strength.mean()
    one = rng.permutation(items) % systems
    pair = np.sort([one, (one + rng.integers(1, systems, items)) % systems], axis=0).T
    is_turned = rng.random(items) < {"uneven": 0.2, "both": 0.5, "fixed": 0}[orders]
    pair[is_turned] = pair[is_turned, ::-1]
    lead = strength[pair[:, 0]] - strength[pair[:, 1]]
    odds = np.column_stack([np.exp(lead / 2), np.exp(-lead / 2), np.full(items, ties)])
    true = (odds.cumsum(1) < rng.random((items, 1)) * odds.sum(1, keepdims=True)).sum(1)
    is_favoured = (pair == np.argsort(strength)[-2]) & (rng.random((items, 1)) < favour)
    seen = np.where(is_favoured.any(1), is_favoured.argmax(1), true)

    care = np.where(np.arange(judges) % 4 == 3, 0.15, rng.uniform(0.6, 0.95, judges))
    item = np.arange(items).repeat(per_item)
    worker = rng.random((items, judges)).argsort(1)[:, :per_item].ravel()
    is_swapped = np.zeros(len(item), bool)
    if orders == "both":
        item, worker, is_swapped = (
            np.tile(item, 2),
            np.tile(worker, 2),
            np.r_[is_swapped, ~is_swapped],
        )
    looked = np.where(is_swapped, np.array([1, 0, 2])[seen[item]], seen[item])
    label = np.where(rng.random(len(item)) < care[worker], looked, rng.random(len(item)) > 0.8)
    names, words = np.array([f"s{n}" for n in range(systems)]), np.array(["first", "second", "tie"])
    first, second = names[np.where(is_swapped[:, None], pair[item, ::-1], pair[item])].T
    rows = {"item": item, "first": first, "second": second, "worker": worker, "label": words[label]}
    winners = np.where(true == 2, "tie", names[pair[np.arange(items), true % 2]])
    return pd.DataFrame(rows), pd.Series(strength, names), pd.Series(winners), 0.6 * (1 - care)


def graded(prompts, seed=0):
    """Three judges grade two systems on the same prompts. Also the true lead of a over b."""
    rng, skill = np.random.default_rng(seed), np.array([0.6, 0.3])
    passes = skill + 3 * rng.normal(size=(prompts, 1)) + rng.normal(size=(prompts, 2)) > 0
    prompt, system, worker = np.indices((prompts, 2, 3)).reshape(3, -1)
    label = np.where(passes[prompt, system] == (rng.random(len(prompt)) < 0.92), "pass", "fail")
    rows = {"prompt": prompt, "system": np.array(["a", "b"])[system], "worker": worker}
    return pd.DataFrame(rows | {"label": label}), -np.diff(ndtr(skill / np.sqrt(10))).item()
