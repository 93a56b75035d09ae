"""Dirichlet concentrations: from the user's options to arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayescrowd.arrays import Floats
from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError

DEFAULT_CLASS = 1.0
DEFAULT_DIAGONAL = 1.8
# Shared among the wrong answers, so that the prior's mean accuracy is the same for any K.
DEFAULT_ERROR_TOTAL = 0.7

ClassPrior = float | Sequence[float] | Mapping[str, float]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Prior:
    """A model's prior, bound to one data set. Its arrays are NumPy's or JAX's."""

    classes: Any  # [class]
    confusion: Any  # [worker or 1, class, label]
    mode_shift: Any  # 1 for the mode on the simplex, 0 for the mode in log-odds coordinates
    history: Any | None  # [worker, class, label]: answers carried over from earlier fits
    n_workers: int = field(metadata={"static": True})
    group_sizes: Any = None  # [group], if the items are in groups
    is_learned: bool = field(
        default=False, metadata={"static": True}
    )  # `confusion`, from the crowd
    own: Any = None  # further arrays, for a model whose prior is not made of Dirichlets

    @property
    def n_classes(self) -> int:
        return self.classes.shape[0]

    def with_learned(self, confusion: Floats | None) -> "Prior":
        """EM then finds the mode in log odds, whether or not some entry came out below 1."""
        if confusion is None:
            return self
        return replace(self, confusion=confusion, mode_shift=np.float64(0), is_learned=True)

    @property
    def per_worker(self) -> jax.Array:
        """`confusion`, with a matrix for every worker."""
        return jax.numpy.broadcast_to(self.confusion, (self.n_workers, *self.confusion.shape[1:]))


def positive(value: ArrayLike, name: str) -> Floats:
    try:
        array = np.asarray(value, np.float64)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if not (np.isfinite(array) & (array > 0)).all():
        raise InputError(
            f"{name} is a Dirichlet concentration and must be a number above 0, but is "
            f"{value!r}. Use 1 for a flat prior."
        )
    return array


def class_concentration(prior: ClassPrior | None, classes: pd.Index) -> Floats:
    if isinstance(prior, Mapping):
        by_name = {str(name): value for name, value in prior.items()}
        _require_classes(by_name, classes, "prior_class")
        prior = [by_name[name] for name in classes]
    values = positive(DEFAULT_CLASS if prior is None else prior, "prior_class")
    if values.shape not in {(), (len(classes),)}:
        raise InputError(
            f"prior_class has {values.size} values for {len(classes)} classes. "
            "Give one number, or one for each class."
        )
    return np.broadcast_to(values, len(classes))


def confusion_concentration(
    diagonal: float | None, off_diagonal: float | None, n_classes: int
) -> Floats:
    if off_diagonal is None:
        off_diagonal = DEFAULT_ERROR_TOTAL / (n_classes - 1)
    on = DEFAULT_DIAGONAL if diagonal is None else diagonal
    return np.where(np.eye(n_classes, dtype=bool), float(on), float(off_diagonal))


def by_worker(shared: Floats, priors: Mapping[str, ArrayLike], labels: Labels) -> Floats:
    """The shared concentration matrix, replaced for the workers named in `priors`."""
    if not priors:
        return shared[None]
    names = [str(name) for name in priors]
    codes = labels.worker_ids.get_indexer(names)
    if (codes < 0).any():
        unknown = [name for name, code in zip(names, codes, strict=True) if code < 0]
        raise InputError(
            f"worker_priors names workers who gave no labels: {unknown[:5]}. "
            f"Remove them or check the spelling; ids here look like {list(labels.worker_ids[:3])}."
        )
    matrices = np.repeat(shared[None], labels.n_workers, axis=0)
    for code, (name, prior) in zip(codes, priors.items(), strict=True):
        matrices[code] = _worker_matrix(prior, labels.classes, f"worker_priors[{name!r}]")
    return matrices


def _worker_matrix(prior: ArrayLike, classes: pd.Index, name: str) -> Floats:
    values, size = positive(prior, name), len(classes)
    if values.shape == (2,):
        return confusion_concentration(values[0], values[1], size)
    if values.shape != (size, size):
        raise InputError(
            f"{name} has shape {values.shape}. Give (diagonal, off_diagonal), or a {size} × {size} "
            f"matrix with a row for each true class in the order {list(classes[:10])}."
        )
    return values


def _require_classes(given: Mapping[str, float], classes: pd.Index, name: str) -> None:
    if set(given) != set(classes):
        raise InputError(
            f"{name} names {sorted(given)[:10]}, but the classes are {list(classes[:10])}. "
            "Give a value for each class."
        )
