"""Any generative model as a NumPyro program, with each item's state summed out by enumeration."""

import jax
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro import handlers
from numpyro.contrib.funsor import config_enumerate, enum
from numpyro.infer.util import potential_energy
from numpyro.ops.indexing import Vindex

from bayescrowd.kernel.differentiable import Observed, log_evidence
from bayescrowd.models.generative import GenerativeModel, Parameters, history_log_density
from bayescrowd.models.priors import Prior


def program(model: GenerativeModel, prior: Prior, observed: Observed) -> None:
    """The data are arrays, so that one compilation serves any labels of the same shape."""
    with handlers.trace() as sampled:
        parameters = model.sample_parameters(prior)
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


@jax.jit(static_argnums=0)  # So that it is traced once: tracing through funsor is slow.
def potential(
    model: GenerativeModel, prior: Prior, observed: Observed, position: Parameters
) -> Array:
    """Minus the log density at unconstrained `position`, with the states enumerated."""
    enumerated = enum(config_enumerate(handlers.seed(program, 0)), first_available_dim=-2)
    return potential_energy(enumerated, (model, prior, observed), {}, position, enum=True)
