"""Each item under each draw of the parameters: its likelihood, its class, and new labels for it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bayescrowd.arrays import Arrays, Floats, Integers, log, log_sum_exp, normalise, pick, softmax
from bayescrowd.data.labels import NO_GOLD, Labels, of_items
from bayescrowd.kernel.sparse import SparseLabels
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.tiles import distinct_items
from bayescrowd.models.estimate import GROUP_SHARES, ITEM_PRIOR, Estimate
from bayescrowd.models.generative import GenerativeModel
from bayescrowd.results.tables import mean


def distinct(labels: Labels, estimate: Estimate) -> tuple[Integers, Integers]:
    """One of each set of items that have the same likelihood, in order, and each item's set."""
    if ITEM_PRIOR in estimate.draws:
        return np.arange(labels.n_items), np.arange(labels.n_items)
    first, pattern, _ = distinct_items(labels)
    return np.unique(first[pattern], return_inverse=True)


def log_likelihood(
    model: GenerativeModel, draws: Iterable[Arrays], labels: Labels, items: Integers
) -> Floats:
    """log p(an item's labels and gold), as [draw, item], for the `items`, which are in order."""
    return np.array([log_sum_exp(joint) for joint in _log_joints(model, draws, labels, items)])


def state_probabilities(
    model: GenerativeModel, draws: Iterable[Arrays], labels: Labels, items: Integers
) -> Floats:
    """As [item, class, substate], from draws that were fitted to these labels."""
    total = sum(map(softmax, _log_joints(model, draws, labels, items)), np.zeros(()))
    return normalise(total).reshape(len(items), labels.n_classes, -1)


def class_probabilities(
    model: GenerativeModel, draws: Iterable[Arrays], labels: Labels, items: Integers
) -> Iterator[Floats]:
    """As [item, class], under each draw."""
    for joint in _log_joints(model, draws, labels, items):
        yield softmax(joint).reshape(len(items), labels.n_classes, -1).sum(2)


def item_tables(model: GenerativeModel, draw: Arrays, labels: Labels, items: Integers) -> Tables:
    """The tables of one draw. If items have their own priors, `state` is by item, for `items`."""
    tables, shares = model.tables_at(draw), _item_shares(draw, labels, items)
    if shares is None:
        return tables
    return Tables(shares[:, :, None] * normalise(tables.state), tables.answer)


def mean_item_shares(estimate: Estimate, labels: Labels) -> Floats | None:
    """Each item's prior at the posterior mean, as [item, class]. None if all have the same."""
    names = estimate.draws.keys() & {ITEM_PRIOR, GROUP_SHARES, "class_prior"}
    return _item_shares({name: mean(estimate.draws[name]) for name in names}, labels, slice(None))


def replicate(labels: Labels, tables: Tables, rng: np.random.Generator) -> Integers:
    """New labels from the same workers. Each item is drawn afresh, but keeps its gold class."""
    state = np.broadcast_to(tables.state, (labels.n_items, *tables.state.shape[-2:]))
    true = np.where(labels.gold == NO_GOLD, pick(state.sum(2), rng), labels.gold)
    substate = pick(state[np.arange(labels.n_items), true], rng)
    return pick(tables.answer[labels.worker, true[labels.item], substate[labels.item]], rng)


def _item_shares(draw: Arrays, labels: Labels, items: Integers | slice) -> Floats | None:
    if ITEM_PRIOR in draw:
        shares = draw[ITEM_PRIOR][items]
    elif labels.groups:
        shares = draw[GROUP_SHARES][labels.groups.codes[items]]
    elif labels.evidence is not None:
        shares = draw["class_prior"]
    else:
        return None
    return shares if labels.evidence is None else softmax(log(shares) + labels.evidence[items])


def _log_joints(
    model: GenerativeModel, draws: Iterable[Arrays], labels: Labels, items: Integers
) -> Iterator[Floats]:
    sparse = SparseLabels(replace(of_items(labels, items), evidence=None))  # It is in the tables.
    for draw in draws:
        yield sparse.log_joint(item_tables(model, draw, labels, items)).reshape(len(items), -1)
