"""Crowds drawn from a model, with the truth known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import jax
import numpy as np
import pandas as pd

from bayescrowd.arrays import CELLS_AT_ONCE, Floats, Integers, normalise, pick
from bayescrowd.catalogue import choose_generative
from bayescrowd.data.labels import Labels, from_codes, text_index
from bayescrowd.data.limits import check_size
from bayescrowd.data.pairs import CLASSES, Pairs
from bayescrowd.errors import InputError
from bayescrowd.kernel.tables import Tables
from bayescrowd.models.base import Model
from bayescrowd.models.sites import prior_draw
from bayescrowd.options import whole_number
from bayescrowd.truth.bradley_terry import Contests

TIES = -1.4  # See `truth.bradley_terry`.


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated crowd, with the truth behind it. Make one with `simulate`.

    Attributes:
        labels: The `Labels` that the workers gave.
        truth: Each item's true class, as a Series indexed by item.
        parameters: The true `class_prior`, `confusion` and `accuracy`, and the model's own
            parameters, as arrays by name.
    """

    labels: Labels
    truth: pd.Series
    parameters: dict[str, Floats]

    @property
    def accuracy(self) -> pd.Series:
        """Each worker's true accuracy, as a Series indexed by worker."""
        workers = self.labels.worker_ids.rename("worker")
        return pd.Series(self.parameters["accuracy"], index=workers, name="accuracy")


def simulate(
    *,
    items: int = 300,
    workers: int = 20,
    classes: int = 3,
    per_item: int = 5,
    model: Model | str = "dawid-skene",
    class_shares: Sequence[float] | None = None,
    activity: float = 0.0,
    seed: int = 0,
    systems: int | None = None,
) -> Simulation:
    """Draw workers from a model's prior, and then draw their labels.

    Args:
        items: The number of items.
        workers: The number of workers.
        classes: The number of classes.
        per_item: The number of labels on each item, each from a different worker.
        model: A model or its name. Priors that it leaves unset are those of a plausible
            crowd: 10 on each class, 4.5 on the right answer, and 1.5 shared among the wrong
            answers.
        class_shares: The share of each class. By default the shares are drawn from the prior.
        activity: How unevenly the work is shared. Worker number r is picked in proportion to (r +
            1)^-activity, so above 0 a few workers do most of the work.
        seed: The random seed. The same seed gives the same crowd.
        systems: If given, each item is a random pair of this many systems, whose true `strength` is
            drawn from a standard normal. `classes` is then 2, or 3 for ties on about a tenth of
            the items.

    Returns:
        A `Simulation`, with the labels, the true classes and the true parameters.
    """
    for name, value in {"items": items, "workers": workers, "per_item": per_item}.items():
        whole_number(value, name, least=1)
    whole_number(classes, "classes", least=2)
    whole_number(seed, "seed", least=0)
    if per_item > workers:
        raise InputError(
            f"per_item is {per_item}, but there are only {workers} workers to ask. "
            "Lower per_item or raise workers."
        )
    if systems is not None:
        whole_number(systems, "systems", least=2)
        if classes > len(CLASSES) or class_shares is not None or items < systems:
            raise InputError(
                "Pairs have 2 or 3 classes, whose shares follow from the strengths, and need at "
                "least as many items as systems. Change classes or items, or drop class_shares."
            )
    shape, nothing = (items, workers, classes), np.zeros(0, np.int32)
    empty = from_codes(nothing, nothing, nothing, shape)
    check_size(empty)
    chosen = choose_generative(model, "it has no crowd of its own")
    chosen = chosen.for_labels(empty).for_simulation(classes)
    rng = np.random.default_rng(seed)
    if systems is not None:
        pairs, strength, chances = _arena(rng, items, systems, classes)
        class_shares = chances.mean(0).tolist()
    with jax.enable_x64(True):
        parameters = prior_draw(partial(chosen.sample_parameters, chosen.bind(empty)), rng)
        if class_shares is not None:
            parameters["class_prior"] = jax.numpy.asarray(_shares(class_shares, classes))
        tables = jax.device_get(chosen.tables(parameters))
        known = {name: np.asarray(value) for name, value in chosen.summarise(parameters).items()}

    item = np.repeat(np.arange(items), per_item)
    worker = _distinct_workers(rng, items, workers, per_item, activity).ravel()
    if systems is None:
        state = rng.choice(tables.state.size, items, p=normalise(tables.state.ravel()))
    else:
        state = pick((chances[..., None] * normalise(tables.state)).reshape(items, -1), rng)
    labels = from_codes(item, worker, _draw_answers(tables, state, item, worker, rng), shape)
    if systems is not None:
        known["strength"], swapped = strength, np.zeros(labels.n_labels, bool)
        labels = replace(
            labels, classes=text_index(CLASSES[:classes]), pairs=pairs, swapped=swapped
        )
    truth = labels.classes.take(state // chosen.n_substates)
    return Simulation(labels, pd.Series(truth, labels.item_ids.rename("item"), name="truth"), known)


def _arena(
    rng: np.random.Generator, items: int, systems: int, classes: int
) -> tuple[Pairs, Floats, Floats]:
    """The pairs, the true strengths, and each item's class probabilities. Every system plays."""
    first, strength = rng.permutation(items) % systems, rng.standard_normal(systems)
    codes = np.column_stack([first, (first + rng.integers(1, systems, items)) % systems])
    ids = text_index(f"system-{number}" for number in range(systems))
    pairs = Pairs(codes, np.ones(items), ids, text_index(CLASSES[:2]))
    strength -= strength.mean()
    return pairs, strength, Contests(pairs, classes).probabilities(np.r_[strength, TIES, 0])


def _draw_answers(
    tables: Tables, state: Integers, item: Integers, worker: Integers, rng: np.random.Generator
) -> Integers:
    """The label of each (item, worker) pair, given each item's state."""
    by_state = tables.answer.reshape(len(tables.answer), tables.state.size, -1)
    step = CELLS_AT_ONCE // by_state.shape[2]
    parts = (slice(start, start + step) for start in range(0, len(item), step))
    return np.concatenate([pick(by_state[worker[at], state[item[at]]], rng) for at in parts])


def _shares(values: Sequence[float], n_classes: int) -> Floats:
    shares = np.asarray(values, np.float64)
    if shares.shape != (n_classes,) or not (shares >= 0).all() or not shares.sum() > 0:
        raise InputError(
            f"class_shares must be {n_classes} numbers, one for each class and none negative, "
            f"but is {list(values)}."
        )
    return shares / shares.sum()


def _distinct_workers(
    rng: np.random.Generator, items: int, workers: int, per_item: int, activity: float
) -> Integers:
    busy = np.arange(1.0, workers + 1) ** -activity
    busy /= busy.sum()
    chosen = rng.choice(workers, (items, per_item), p=busy)
    # Rows with a repeat are drawn again without replacement, by the smallest exponential keys.
    # That is exact, but takes one random number for every worker.
    repeats = np.flatnonzero((np.diff(np.sort(chosen, axis=1), axis=1) == 0).any(1))
    for rows in np.array_split(repeats, len(repeats) * workers // CELLS_AT_ONCE + 1):
        keys = rng.exponential(size=(len(rows), workers)) / busy
        chosen[rows] = np.argsort(keys, axis=1)[:, :per_item]
    return chosen
