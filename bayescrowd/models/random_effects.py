"""Workers whose errors are dependent given the class."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtr, ndtri

from bayescrowd.arrays import Floats
from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError
from bayescrowd.models.conjugate import right_and_wrong
from bayescrowd.models.effect_grids import MOST_EFFECTS, Grid, grid
from bayescrowd.models.estimate import Estimate
from bayescrowd.models.generative import GenerativeModel, Parameters
from bayescrowd.models.priors import Prior

# With one loading for all workers, intervals missed half of the time where the true ones differed.
LOADING_SPREAD = 0.4
TINY = 1e-30  # Keeps the probit finite, in single precision too.


@dataclass(frozen=True, kw_only=True)
class RandomEffects(GenerativeModel):
    """Qu, Tan and Kutner's model: an item's own effect makes it easier or harder for all workers.

        effect of an item ~ Normal(0, 1), summed out on a grid
        P(right | class, effect) = Φ(a[worker, class] + b[worker, class] × effect)
        b[worker, class] = loading[class] × exp(0.4 × loading_deviation[worker, class])
        loading[class] ~ HalfNormal(1);  loading_deviation[worker, class] ~ Normal(0, 1)
        confusion[worker, class] ~ Dirichlet(β[class])

    `confusion` is the mean over the effect, so its diagonal is Φ(a / √(1 + b²)): the marginal
    sensitivity and specificity. That fixes a. Wrong answers keep the proportions of their row.

    With kinds of worker, an item has an independent effect for each kind of two workers or more,
    and each kind has its own loadings.

    Args:
        kinds: The number of each worker's kind. `fit` sets it from `worker_kinds`.
    """

    kinds: tuple[int, ...] = ()

    name: ClassVar = "random-effects"
    has_item_effect: ClassVar = True
    least_labels: ClassVar = 4
    is_slow_to_sample: ClassVar = True
    # An item effect trades off against the error rates and the class shares, along a curved ridge.
    target_accept: ClassVar = 0.95
    can_use_kinds: ClassVar = True

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "kinds", tuple(self.kinds))  # JSON gives a list.
        if (n_effects := np.count_nonzero(self._has_effect)) > MOST_EFFECTS:
            raise InputError(
                f"The {self.name} model takes at most {MOST_EFFECTS} kinds with two workers or "
                f"more, and there are {n_effects}. Merge some kinds, or use --model auto."
            )

    @property
    def dims(self) -> Mapping[str, tuple[str, ...]]:  # type: ignore[override]
        loading = ("kind", "class") if self.kinds else ("class",)
        return {"loading": loading, "loading_deviation": ("worker", "class")}

    @property
    def n_substates(self) -> int:
        return len(self._grid.weights)

    def options(self) -> dict[str, Any]:
        options = super().options()
        return {name: options[name] for name in options if name != "kinds" or self.kinds}

    def for_labels(self, labels: Labels) -> Self:
        kinds = tuple(labels.kinds.codes.tolist()) if labels.kinds else ()
        return replace(self, kinds=kinds if len(set(kinds)) > 1 else ())

    def used_kinds(self, estimate: Estimate) -> bool:
        return bool(self.kinds)

    def bind(self, labels: Labels, history: Floats | None = None) -> Prior:
        if self.kinds and len(self.kinds) != labels.n_workers:
            raise InputError(
                f"This model holds the kinds of {len(self.kinds)} workers, but there are "
                f"{labels.n_workers}. Use RandomEffects(), and give the kinds with the labels."
            )
        # Earlier answers tell of the marginal confusion, and not of each value of the effect.
        prior = super().bind(labels)
        return prior if history is None else replace(prior, confusion=prior.confusion + history)

    def sample_parameters(self, prior: Prior) -> Parameters:
        from bayescrowd.models import sites

        shape = (len(self._has_effect), prior.n_classes) if self.kinds else prior.n_classes
        return self.sample_class_prior(prior) | {
            "confusion": sites.dirichlet("confusion", prior.per_worker),
            "loading": sites.half_normal("loading", jnp.ones(shape)),
            "loading_deviation": sites.normal(
                "loading_deviation", jnp.ones((prior.n_workers, prior.n_classes))
            ),
        }

    def substate_shares(self, parameters: Parameters) -> Array:
        return jnp.asarray(self._grid.weights)

    def answers(self, parameters: Parameters, n_classes: int) -> Array:
        confusion, deviation = parameters["confusion"], parameters["loading_deviation"]
        loading, effects = parameters["loading"], self._grid.effects[0]
        if self.kinds:
            kinds, has_effect = np.array(self.kinds), self._has_effect
            loading = (loading * has_effect[:, None])[kinds]
            effects = self._grid.effects[has_effect.cumsum()[kinds] - 1, None]
        loading = (loading * jnp.exp(LOADING_SPREAD * deviation))[..., None]
        right, wrong = jnp.unstack(jnp.maximum(right_and_wrong(confusion), TINY), axis=-1)
        is_good = right > wrong  # The smaller of the two keeps its precision.
        probit = jnp.where(is_good, -1, 1) * ndtri(jnp.where(is_good, wrong, right))
        level = (probit[..., None] * jnp.sqrt(1 + loading**2) + loading * effects)[..., None]
        errors = (confusion / wrong[..., None])[:, :, None]
        return jnp.where(np.eye(n_classes, dtype=bool)[:, None], ndtr(level), ndtr(-level) * errors)

    def marginal_confusion(self, parameters: Parameters) -> Array:
        return parameters["confusion"]

    @property
    def _has_effect(self) -> np.ndarray:
        """By kind. A lone worker's effect could not be told from their own noise."""
        return np.bincount(np.array(self.kinds, int)) > 1

    @property
    def _grid(self) -> Grid:
        return grid(max(int(self._has_effect.sum()), 1))
