"""Every model as a NumPyro program, with each item's hidden state summed out by enumeration."""

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro.ops.indexing import Vindex

from bayescrowd.data.labels import Labels
from bayescrowd.kernel.differentiable import Observed, listed, log_evidence
from bayescrowd.models.base import Draw, Model, history_log_density
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.priors import Prior
from bayescrowd.models.simplex import Dirichlet


def numpyro_model(labels: Labels, model: Model | None = None) -> None:
    """The model as a NumPyro model function; Dawid-Skene unless `model` is another.

    Run it with `MCMC(NUTS(numpyro_model), ...).run(key, labels)`, or call it from a model of your
    own. Its sites include `class_prior`, `confusion`, `accuracy` and the enumerated `state`.
    NumPyro's default start does not guard against flipped classes.
    """
    model = model or DawidSkene()
    crowd(model, model.bind(labels), listed(labels))


def crowd(model: Model, prior: Prior, observed: Observed) -> None:
    """The program itself, with the data as arrays so that one compilation serves any of them."""
    parameters = model.sample_sites(prior, _Sites())
    sampled = set(parameters) - ({"class_prior"} if model.uniform_classes else set())
    for name, value in model.summarise(parameters).items():
        if name not in sampled:
            numpyro.deterministic(name, value)
    tables = model.tables(parameters)
    if prior.history is not None:
        numpyro.factor("history", history_log_density(tables, prior))

    evidence = log_evidence(tables.answer, observed)
    with numpyro.plate("items", len(evidence)) as item:
        state = numpyro.sample(
            "state", dist.Categorical(tables.state.ravel()), infer={"enumerate": "parallel"}
        )
        # A separate plate of labels, indexing the state by item, would run and be wrong.
        numpyro.factor("labels", Vindex(evidence)[item, state])


class _Sites(Draw):
    def dirichlet(self, name: str, concentration: Array) -> Array:
        rows = Dirichlet(jnp.asarray(concentration))
        return numpyro.sample(name, rows.to_event(len(rows.batch_shape)))

    def gamma(self, name: str, shape: Array, rate: float) -> Array:
        return numpyro.sample(name, dist.Gamma(shape, rate).to_event(shape.ndim))
