"""The distribution of the labels, as the NumPyro program observes them."""

from typing import Any

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints
from numpyro.ops.indexing import Vindex

from bayescrowd.kernel.differentiable import LabelList, Observed, log_evidence
from bayescrowd.kernel.tables import safe_log


class Answers(dist.Distribution):
    """Each label is Categorical(answer[its worker, the state of its item]).

    A value is the vector of all labels, and `log_prob` has a term for each item: that of its own
    labels and gold. A plate of labels that indexed an enumerated state would run, and be wrong.

    `state` is each item's state, or else the Categorical that it is drawn from, to sum over.
    """

    support = constraints.independent(constraints.nonnegative_integer, 1)
    pytree_data_fields = ("state", "answer", "observed")

    def __init__(self, state: Any, answer: Array, observed: Observed) -> None:
        self.state, self.answer, self.observed = state, answer, observed
        items = jnp.shape(observed.gold)
        shape = items if self._is_summed else jnp.broadcast_shapes(jnp.shape(state), items)
        super().__init__(shape, jnp.shape(observed.given)[-1:], validate_args=False)

    def log_prob(self, value: Array) -> Array:
        evidence = log_evidence(self.answer, self.observed._replace(given=value))
        if self._is_summed:
            return jax.nn.logsumexp(jax.nn.log_softmax(self.state.logits) + evidence, axis=1)
        if jnp.shape(self.state)[-1:] == (1,):  # Enumeration takes whole columns, which is quicker.
            return evidence.T[self.state[..., 0]]
        return Vindex(evidence)[jnp.arange(len(evidence)), self.state]

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        assert isinstance(self.observed, LabelList)
        state, (state_key, label_key) = self.state, jax.random.split(key)
        if self._is_summed:
            state = state.expand(self.batch_shape).sample(state_key, sample_shape)
        by_state = self.answer.reshape(len(self.answer), -1, self.answer.shape[-1])
        rows = by_state[self.observed.worker, state[..., self.observed.item]]
        shape = sample_shape + self.event_shape
        return jax.random.categorical(label_key, safe_log(rows), shape=shape)

    @property
    def _is_summed(self) -> bool:
        return isinstance(self.state, dist.Distribution)
