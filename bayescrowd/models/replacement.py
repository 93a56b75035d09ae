"""Putting a user's own priors and values in the place of a model's."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpyro.distributions as dist
from numpyro.distributions import constraints
from numpyro.primitives import Messenger
from numpyro.util import not_jax_tracer

from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError
from bayescrowd.kernel.differentiable import label_list
from bayescrowd.models.generative import GenerativeModel
from bayescrowd.models.priors import Prior
from bayescrowd.models.program import program
from bayescrowd.models.simplex import Dirichlet, Simplex


def run_with(model: GenerativeModel, prior: Prior, labels: Labels, own: Mapping[str, Any]) -> None:
    """The model's program, with the sites named in `own` replaced."""
    own, item_prior = dict(own), None
    shares = own.get("class_prior")
    if shares is not None:
        model = replace(model, uniform_classes=False)
        if not isinstance(shares, dist.Distribution) and jnp.ndim(shares) == 2:
            item_prior = jnp.asarray(shares)
            _need_shape("class_prior", item_prior.shape, (labels.n_items, labels.n_classes))
            _need_probabilities("class_prior", item_prior)
            own["class_prior"] = item_prior.mean(0)
    handler = _Replace(own, model.dims)
    with handler:
        program(model, prior, label_list(labels), item_prior)
    if unknown := own.keys() - handler.seen:
        raise InputError(
            f"The {model.name} model has no prior on {', '.join(sorted(unknown))}. "
            f"Replace any of: {', '.join(handler.seen)}."
        )


class _Replace(Messenger):
    def __init__(self, own: Mapping[str, Any], dims: Mapping[str, tuple[str, ...]]) -> None:
        super().__init__()
        self.own, self.dims, self.seen = own, dims, list[str]()

    def process_message(self, site: dict[str, Any]) -> None:
        if site["type"] != "sample" or site["cond_indep_stack"]:
            return
        self.seen.append(site["name"])
        given, shape = self.own.get(site["name"]), site["fn"].shape()
        if given is not None and "outcome" in self.dims.get(site["name"], ()) and shape[-1] == 2:
            _need_pairs(site["name"], given, shape)
        if given is not None and _is_on_simplex(site["fn"]):
            _need_probabilities(site["name"], given)
        if isinstance(given, dist.Distribution):
            site["fn"] = _expanded(site["name"], given, shape)
        elif given is not None:
            _need_shape(site["name"], jnp.shape(given), shape)
            site.update(type="deterministic", value=jnp.asarray(given, float))


def _expanded(name: str, prior: Any, shape: tuple[int, ...]) -> Any:
    """The prior for the whole site. One for a part of it, such as one matrix, serves for each."""
    _need_shape(name, shape[: max(len(shape) - len(prior.shape()), 0)] + prior.shape(), shape)
    if type(prior) is dist.Dirichlet:
        prior = Dirichlet(prior.concentration, validate_args=False)
    return prior.expand(shape[: len(shape) - prior.event_dim]).to_event()


def _is_on_simplex(prior: Any) -> bool:
    support = prior.support
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    return isinstance(support, Simplex | type(constraints.simplex))


def _need_pairs(name: str, given: Any, shape: tuple[int, ...]) -> None:
    own = given.event_shape if isinstance(given, dist.Distribution) else jnp.shape(given)[1:]
    if own[-1:] != (2,) or (isinstance(given, dist.Distribution) and not _is_on_simplex(given)):
        raise InputError(
            f"{name} has shape {shape}: each row is a probability p and then 1 - p. Give "
            "jnp.stack([p, 1 - p], axis=-1), or write the prior Beta(a, b) as Dirichlet([a, b])."
        )


def _need_probabilities(name: str, given: Any) -> None:
    """An array is checked where its values are known, as on NumPyro's first run of a model."""
    if isinstance(given, dist.Distribution):
        if not _is_on_simplex(given):
            raise InputError(
                f"Each row of {name} sums to 1, so its prior must be on the simplex. Write "
                "Beta(a, b) for the second class as Dirichlet([b, a]), or sample your own sites "
                "and give the array that they make."
            )
        return
    rows = jnp.atleast_1d(jnp.asarray(given))
    is_valid = (rows >= 0).all() & (jnp.abs(rows.sum(-1) - 1) < 1e-3).all()
    if not_jax_tracer(is_valid) and not is_valid:
        raise InputError(
            f"Each row of {name} must hold a probability for every class, and they must sum to 1. "
            "Apply a softmax to logits, and look for missing values in any covariates."
        )


def _need_shape(name: str, shape: tuple[int, ...], wanted: tuple[int, ...]) -> None:
    if shape != wanted:
        raise InputError(
            f"{name} has shape {shape}, but these labels need {wanted}. Its axes follow the order "
            "of the labels' item_ids, worker_ids and classes."
        )
