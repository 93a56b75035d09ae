"""Workers who rate items on a scale."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayescrowd.arrays import Arrays, Floats
from bayescrowd.data import scales
from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.variates import random_bits
from bayescrowd.models.generative import GenerativeModel, LogLikelihood, Parameters, equal_shares
from bayescrowd.models.ordinal import perceptions
from bayescrowd.models.ordinal.conditionals import Key, subkeys, update_shape, update_workers
from bayescrowd.models.ordinal.prior import (
    RatingPrior,
    Sites,
    rating_prior,
    regression,
    usual_raters,
)
from bayescrowd.models.ordinal.realignment import realign
from bayescrowd.models.ordinal.scale import (
    SHAPE_DEGREE,
    Raters,
    Scale,
    answer_table,
    n_slices,
    scale_of,
)
from bayescrowd.models.ordinal.walk import search, walk
from bayescrowd.models.outcome import SCALE
from bayescrowd.models.priors import Prior

SITES = {  # Each is standard normal.
    "shape_deviation": ("degree",),
    "centre_deviation": ("effect",),
    "spread_deviation": ("effect",),
    "worker_deviation": ("worker", "effect"),
}
SIMULATED_WIDTH = 0.05
OTHER_WIDTHS = {"weaker": 2.0, "stronger": 0.5}
REPORTED = ("class_prior", "accuracy", "bias", "slope", "noise", "within_one", "spread")


@dataclass(frozen=True, kw_only=True)
class Ordinal(GenerativeModel):
    """Each item has a score on a rating scale, which each worker perceives in their own way.

        score[item] ~ a smooth density on the scale, summed out on a grid
        perception = intercept[worker] + slope[worker] × score + Normal(0, noise[worker])
        label = the level nearest to the perception;  class = the level nearest to the score

    A worker's `bias` is their mean perception minus the mean score. The priors on biases, slopes
    and noises are learned from the crowd, as `models/ordinal/prior.py` describes. Of the shared
    options, it therefore takes only `uniform_classes`.

    Args:
        prior_width: A factor on the width of the priors on the crowd and on the scores' density.
        levels: The value of each class on the scale. `fit` sets it from the labels.
    """

    prior_width: float = 1.0
    levels: tuple[float, ...] = ()

    name: ClassVar = "ordinal"
    outcome: ClassVar = SCALE
    has_confusion_rows: ClassVar = False
    is_slow_to_sample: ClassVar = True
    can_flip: ClassVar = False
    relative_budget: ClassVar = 4  # A precise worker's noise mixes slowly.
    has_gibbs_step: ClassVar = True
    in_log_odds: ClassVar = True
    dims: ClassVar = {
        **SITES,
        "spread": ("effect",),
        "substate_shares": ("class", "substate"),
        **dict.fromkeys(("intercept", "slope", "noise", "bias", "within_one"), ("worker",)),
    }

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", tuple(self.levels))  # JSON gives a list.
        if not isinstance(self.prior_width, Real) or not 0 < self.prior_width < np.inf:
            raise InputError(f"prior_width must be above 0, but is {self.prior_width!r}.")
        for option in ("prior_class", "prior_diagonal", "prior_off_diagonal", "worker_priors"):
            if getattr(self, option) is not None:
                raise InputError(
                    f"The ordinal model learns its priors from the crowd, so it takes no "
                    f"--{option.replace('_', '-')}. Drop it, or use --model dawid-skene."
                )

    @property
    def scale(self) -> Scale:
        return scale_of(self.levels)

    @property
    def n_substates(self) -> int:
        return n_slices(len(self.levels) or 2)

    def structure(self) -> Self:
        return replace(self, prior_width=1.0)

    def for_labels(self, labels: Labels) -> Self:
        return replace(self, levels=scales.levels(labels.classes))

    def for_simulation(self, n_classes: int) -> Self:
        return replace(self, prior_width=SIMULATED_WIDTH * self.prior_width)

    def bind(self, labels: Labels, history: Floats | None = None) -> Prior:
        own = rating_prior(labels, self.scale, history, float(self.prior_width))
        return replace(super().bind(labels), own=own)

    def other_priors(self, prior: Prior) -> Mapping[str, Prior]:
        def widened(factor: float) -> Prior:
            names = "centre_width", "spread_width", "shape_width"
            widths = {name: factor * getattr(_own(prior), name) for name in names}
            return replace(prior, own=_own(prior)._replace(**widths))

        return {name: widened(factor) for name, factor in OTHER_WIDTHS.items()}

    def sample_parameters(self, prior: Prior) -> Parameters:
        from bayescrowd.models import sites

        centre = _origin(prior).items()
        drawn = {name: sites.normal(name, jnp.ones_like(zeros)) for name, zeros in centre}
        return self._derived(drawn, prior)

    def substate_shares(self, parameters: Parameters) -> Array:
        return parameters["substate_shares"]

    def answers(self, parameters: Parameters, n_classes: int) -> Array:
        return answer_table(_raters(parameters), self.scale)

    def summarise(self, parameters: Parameters) -> Parameters:
        summary, shares = super().summarise(parameters), parameters["class_prior"]
        mean = shares @ (parameters["substate_shares"] * self.scale.scores).sum(1)
        return summary | {
            "bias": parameters["intercept"] + (parameters["slope"] - 1) * mean,
            "within_one": (summary["confusion"] * self.scale.within_one).sum(2) @ shares,
        }

    def comparable(self, draws: Arrays) -> Arrays:
        """The rest follow from these, or are only a way of writing the prior."""
        return {name: draws[name] for name in draws if name not in {*self.dims, "confusion"}} | {
            name: draws[name] for name in REPORTED
        }

    def history_log_density(self, parameters: Parameters, prior: Prior) -> Array | None:
        if (past := _own(prior).history) is None:
            return None
        return perceptions.Sums(*past).log_likelihood(_raters(parameters)).sum()

    def prior_centre(self, prior: Prior) -> Parameters:
        return self._derived(_origin(prior), prior)

    def start(self, prior: Prior, counts: Tables) -> Parameters:
        own, usual = _own(prior), usual_raters(prior.n_workers, self.scale)
        effects = own.effects_of(regression(counts.answer, usual, self.scale)[0])
        deviation = jnp.clip(
            (effects - effects.mean(0)) / own.worker_spreads(_origin(prior)), -3, 3
        )
        return self._drawn(_origin(prior) | {"worker_deviation": deviation}, prior)

    def m_step(
        self, counts: Tables, parameters: Parameters, prior: Prior
    ) -> tuple[Parameters, Array]:
        sums = perceptions.expected_sums(counts.answer, _raters(parameters), self.scale)
        before, own = _sites(parameters), _own(prior)
        sites = self._updated(None, before, sums, counts.state, prior)
        sites = search(before, sites, counts.answer, own, self.scale)
        best = self._derived(sites, prior)
        volume = sum(own.log_volume(effect, spread) for effect, spread in enumerate(best["spread"]))
        return best, volume - sum((site**2).sum() for site in sites.values()) / jnp.array(2.0)

    def marginal_step(
        self, key: Array, parameters: Parameters, prior: Prior, log_likelihood: LogLikelihood
    ) -> Parameters:
        if (own := _own(prior)).n_gold is None:
            return parameters

        def with_history(sites: Sites) -> Array:
            tried = self._drawn(sites, prior)
            history = self.history_log_density(tried, prior)
            return log_likelihood(tried) + (0 if history is None else history)

        return self._drawn(realign(key, _sites(parameters), own, self.scale, with_history), prior)

    def gibbs_step(
        self, key: Array, counts: Tables, parameters: Parameters, prior: Prior
    ) -> Parameters:
        (walk_key, label_key, rest_key), own = random_bits(key, (3,)), _own(prior)
        labels = perceptions.Blocks(*own.blocks).scored(counts.answer, self.scale)
        sites = walk(walk_key, labels, _sites(parameters), own, self.scale)
        sums = labels.sampled_sums(label_key, own.raters(own.effects(sites)), prior.n_classes)
        return self._drawn(self._updated(rest_key, sites, sums, counts.state, prior), prior)

    def _updated(
        self, key: Key, sites: Sites, sums: perceptions.Sums, states: Array, prior: Prior
    ) -> Sites:
        """`states` counts the items at each score."""
        (worker_key, shape_key), own = subkeys(key, 2), _own(prior)
        shape = update_shape(
            shape_key,
            sites["shape_deviation"],
            lambda deviation: (self._log_states(deviation, own) * states).sum(),
            self._shape_information(states, own),
        )
        sites = update_workers(worker_key, sums.plus(own.history), sites, own)
        return sites | {"shape_deviation": shape}

    def _derived(self, sites: Sites, prior: Prior) -> Parameters:
        """The sites, and all that the tables need of them."""
        own = _own(prior)
        states = self._log_states(sites["shape_deviation"], own)
        shares = {"class_prior": jnp.exp(states).sum(1)}
        return {
            **sites,
            **(equal_shares(prior) if self.uniform_classes else shares),
            **own.raters(own.effects(sites))._asdict(),
            "substate_shares": jax.nn.softmax(states),
            "spread": own.spreads(sites["spread_deviation"]),
        }

    def _drawn(self, sites: Sites, prior: Prior) -> Parameters:
        """A chain's noises are in single precision, which makes its tables quick."""
        parameters = self._derived(sites, prior)
        return parameters | {"noise": parameters["noise"].astype(jnp.float32)}

    def _log_states(self, deviation: Array, own: RatingPrior) -> Array:
        """If the class shares are held, or left to groups, the density acts within each class."""
        return jax.nn.log_softmax(own.log_density(deviation, self.scale), self._normalised_axes)

    def _shape_information(self, counts: Array, own: RatingPrior) -> Array:
        weights, basis = counts[..., None] + 1e-9, self.scale.basis * own.shape_width
        total = partial(jnp.sum, axis=self._normalised_axes, keepdims=True)
        centred = basis - total(weights * basis) / total(weights)
        return jnp.einsum("kgi,kgj->ij", weights * centred, centred)

    @property
    def _normalised_axes(self) -> tuple[int, ...]:
        return (1,) if self.uniform_classes else (0, 1)


def _own(prior: Prior) -> RatingPrior:
    return RatingPrior(*prior.own)  # Another process gets it as a list.


def _raters(parameters: Parameters) -> Raters:
    return Raters(*(parameters[name] for name in Raters._fields))


def _sites(parameters: Parameters) -> Sites:
    return {name: parameters[name] for name in SITES}


def _origin(prior: Prior) -> Sites:
    """Every site, at the centre of its prior."""
    sizes = {"degree": SHAPE_DEGREE, "effect": 3, "worker": prior.n_workers}
    return {name: jnp.zeros([sizes[axis] for axis in axes]) for name, axes in SITES.items()}
