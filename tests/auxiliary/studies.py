"""Small studies with a known truth, made without the product's simulator."""

import numpy as np
import pandas as pd
from scipy.special import softmax


def labels_for(truth, accuracies, rng, per_item=None, n_classes=2):
    """Workers err evenly. Each item gets `per_item` of them at random, or else all."""
    n_items, n_workers = len(truth), len(accuracies)
    order = rng.random((n_items, n_workers)).argsort(1)
    keep = order < np.reshape(n_workers if per_item is None else per_item, (-1, 1))
    item, worker = np.nonzero(keep)
    wrong = rng.random(len(item)) > np.asarray(accuracies)[worker]
    label = (truth[item] + wrong * rng.integers(1, n_classes, len(item))) % n_classes
    return pd.DataFrame({"item": item, "worker": worker, "label": label})


def grouped(shares, size, accuracies=(0.85, 0.8, 0.75), seed=0):
    """Labels with a column `site`. `shares` has each site's share of the class 1."""
    rng, site = np.random.default_rng(seed), np.repeat(np.arange(len(shares)), size)
    truth = (rng.random(len(site)) < np.asarray(shares)[site]).astype(int)
    table = labels_for(truth, accuracies, rng)
    return table.assign(site=site[table["item"]]), truth


def classified(n_items=1500, seed=0):
    """Three classes, one label on most items, and the logits of a calibrated classifier."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 2.5, (n_items, 3))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    per_item = np.where(rng.random(n_items) < 0.3, 3, 1)
    return labels_for(truth, np.linspace(0.6, 0.9, 6), rng, per_item, 3), truth, logits


def probabilities(logits):
    return pd.DataFrame(softmax(logits, axis=1)).add_prefix("p_").reset_index(names="item")
