"""Any generative model as a NumPyro program."""

from typing import Any

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro import handlers
from numpyro.contrib.funsor import config_enumerate, enum
from numpyro.infer.util import potential_energy
from numpyro.primitives import _PYRO_STACK, Messenger

from bayescrowd.kernel.differentiable import Observed, gold_allows
from bayescrowd.kernel.tables import safe_log
from bayescrowd.models.answers import Answers
from bayescrowd.models.estimate import ITEM_PRIOR
from bayescrowd.models.generative import GenerativeModel, Parameters
from bayescrowd.models.priors import Prior


def program(
    model: GenerativeModel, prior: Prior, observed: Observed, item_prior: Array | None = None
) -> None:
    """The generative story. An item's state is its class, and any substate within the class.

    parameters ~ the model's prior
    state[i]   ~ Categorical(state probabilities)
    label      ~ Categorical(answer[worker, state[i]])    for each label of item i

    `item_prior` is [item, class], and stands in for the class shares. The data are arrays, so that
    one compilation serves any labels of the same shape.
    """
    parameters = _sample_parameters(model, prior)
    shares, answer = model.tables(parameters)
    if item_prior is not None:
        numpyro.deterministic(ITEM_PRIOR, item_prior)
        shares = item_prior[:, :, None] * model.substate_shares(parameters)
    logits = safe_log(shares).reshape(*shares.shape[:-2], -1)
    if observed.group is not None:
        logits = logits[observed.group]

    simulating = numpyro.get_mask() is False  # as under `Predictive`
    if simulating:  # A gold item keeps its class.
        logits = jnp.where(gold_allows(observed.gold, answer), logits, -jnp.inf)
    with numpyro.plate("items", jnp.size(observed.gold)):
        state = dist.Categorical(logits=logits, validate_args=False)
        if observed.weight is None and _state_is_a_site():
            state = numpyro.sample("state", state, infer={"enumerate": "parallel"})
        labels = Answers(state, answer, observed)
        with handlers.scale(scale=1.0 if observed.weight is None else observed.weight):
            given = None if simulating else observed.given
            numpyro.sample("labels", labels, obs=given, infer={"model": model})  # for from_numpyro


@jax.jit(static_argnums=0)  # So that it is traced once: tracing through funsor is slow.
def potential(
    model: GenerativeModel, prior: Prior, observed: Observed, position: Parameters
) -> Array:
    """Minus the log density at unconstrained `position`, with the states enumerated."""
    enumerated = enum(config_enumerate(handlers.seed(program, 0)), first_available_dim=-2)
    return potential_energy(enumerated, (model, prior, observed), {}, position, enum=True)


class _SiteNames(Messenger):
    """Unlike a trace, it hears the names before any `scope` of the caller's has changed them."""

    def __enter__(self) -> "_SiteNames":
        self.names: set[str] = set()
        super().__enter__()
        return self

    def process_message(self, site: dict[str, Any]) -> None:
        if site["type"] == "sample":
            self.names.add(site["name"])


def _sample_parameters(model: GenerativeModel, prior: Prior) -> Parameters:
    """The model's own sites, then what every fit reports, and any history."""
    with _SiteNames() as sampled:
        parameters = model.sample_parameters(prior)
    for name, value in model.summarise(parameters).items():
        if name not in sampled.names:
            numpyro.deterministic(name, value)
    if (history := model.history_log_density(parameters, prior)) is not None:
        numpyro.factor("history", history)
    return parameters


def _state_is_a_site() -> bool:
    """Whether the caller enumerates the state, sets it, or draws from the model.

    Other callers only score parameters: `log_likelihood`, SVI, and the set-up of stock MCMC. They
    cannot handle a discrete site, so `Answers` sums over the states for them.
    """

    def handles_it(handler: Any) -> bool:
        return isinstance(handler, enum) or "state" in (getattr(handler, "data", None) or ())

    scoring = handlers.substitute, handlers.replay, handlers.condition
    if numpyro.get_mask() is not None or any(map(handles_it, _PYRO_STACK)):
        return True
    return not any(isinstance(handler, scoring) for handler in _PYRO_STACK)
