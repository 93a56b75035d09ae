"""A model with a prior and a likelihood. EM, NUTS, the simulator and every check work on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
from jax import Array

from bayescrowd.arrays import Arrays
from bayescrowd.kernel.tables import Tables, across_last, safe_log
from bayescrowd.models.base import Model
from bayescrowd.models.estimate import Estimate
from bayescrowd.models.priors import Prior, confusion_concentration

Parameters = dict[str, Array]
LogLikelihood = Callable[[Parameters], Array]  # of the labels, with the states summed out

# Simulated workers are right three times in four, give or take.
SIMULATED_CLASS, SIMULATED_DIAGONAL, SIMULATED_ERRORS = 10.0, 4.5, 1.5
# What multiplies the concentration on the right answer, and what multiplies all the others.
OTHER_PRIORS = {
    "weaker": (0.25, 0.25),
    "stronger": (4, 4),
    "doubting": (0.5, 1),
    "trusting": (2, 1),
}


@dataclass(frozen=True, kw_only=True)
class GenerativeModel(Model, ABC):
    """`models.sites` is imported where it is used, since NumPyro would slow every command."""

    why_not_generative: ClassVar[str | None] = None

    @abstractmethod
    def sample_parameters(self, prior: Prior) -> Parameters:
        """The prior, as NumPyro sites. It gives `sample_class_prior` and every site, by name."""

    @abstractmethod
    def answers(self, parameters: Parameters, n_classes: int) -> Array:
        """Answer probabilities as [worker, class, substate, label]."""

    def substate_shares(self, parameters: Parameters) -> Array:
        """Probabilities of the substates, broadcastable to [class, substate]."""
        return jnp.ones(1)

    def sample_class_prior(self, prior: Prior) -> Parameters:
        from bayescrowd.models import sites

        if self.uniform_classes:
            return equal_shares(prior)
        return {"class_prior": sites.dirichlet("class_prior", prior.classes)}

    def tables(self, parameters: Parameters) -> Tables:
        shares = parameters["class_prior"]
        state = shares[:, None] * self.substate_shares(parameters)
        return Tables(state, self.answers(parameters, len(shares)))

    def check_definition(self, parameters: Parameters, prior: Prior) -> None:
        """Explain a new model's slips. The kernel would read past a table of the wrong shape."""
        state = prior.n_classes, self.n_substates
        wanted = [state, (prior.n_workers, *state, prior.n_classes)]
        if (shapes := [table.shape for table in self.tables(parameters)]) != wanted:
            raise TypeError(f"The tables of {self.name} must have shapes {wanted}, not {shapes}.")
        has_confusion = self.n_substates == 1 or self.has_item_effect
        usual = {"class_prior", "confusion"} if has_confusion else {"class_prior"}
        if odd := set(parameters) - usual - (set(self.dims) - {"confusion", "accuracy"}):
            raise TypeError(f"The parameters {odd} need entries in `dims`, or unreserved names.")

    def marginal_confusion(self, parameters: Parameters) -> Array:
        """The answer table averaged over the substates, as [worker, class, label]."""
        answers = self.answers(parameters, len(parameters["class_prior"]))
        weighted = answers * self.substate_shares(parameters)[..., None]
        return across_last(jnp.add, weighted.swapaxes(2, 3))

    def summarise(self, parameters: Parameters) -> Parameters:
        """The parameters, with the confusion matrices and accuracies that they imply."""
        confusion = self.marginal_confusion(parameters)
        accuracy = (jnp.diagonal(confusion, axis1=1, axis2=2) * parameters["class_prior"]).sum(1)
        return parameters | {"confusion": confusion, "accuracy": accuracy}

    def history_log_density(self, parameters: Parameters, prior: Prior) -> Array | None:
        """What earlier fits add to the log prior, if there were any."""
        if prior.history is None:
            return None
        return (prior.history * safe_log(self.tables(parameters).answer).mean(2)).sum()

    def for_simulation(self, n_classes: int) -> Self:
        """This model, with the priors of a plausible crowd for those that were left open."""
        return replace(
            self,
            prior_class=SIMULATED_CLASS if self.prior_class is None else self.prior_class,
            prior_diagonal=self.prior_diagonal or SIMULATED_DIAGONAL,
            prior_off_diagonal=self.prior_off_diagonal or SIMULATED_ERRORS / (n_classes - 1),
        )

    def other_priors(self, prior: Prior) -> Mapping[str, Prior]:
        """By name, priors to try in the place of this one."""

        def scaled(right: float, others: float) -> Prior:
            factor = confusion_concentration(right, others, prior.n_classes)
            return replace(
                prior, classes=prior.classes * others, confusion=prior.confusion * factor
            )

        return {name: scaled(*factors) for name, factors in OTHER_PRIORS.items()}

    def prior_centre(self, prior: Prior) -> Parameters:
        """Parameters in the middle of the prior, for the first M-step to start from."""
        from bayescrowd.models import sites

        return sites.origin(partial(self.sample_parameters, prior))

    def m_step(
        self, counts: Tables, parameters: Parameters, prior: Prior
    ) -> tuple[Parameters, Array]:
        """The mode given the expected counts, by gradient steps, and its log prior."""
        from bayescrowd.models import sites

        def log_likelihood(parameters: Parameters) -> Array:
            state, answer = self.tables(parameters)
            return (counts.state * safe_log(state)).sum() + (counts.answer * safe_log(answer)).sum()

        program = partial(self.sample_parameters, prior)
        return sites.maximise(program, log_likelihood, parameters, prior.mode_shift == 0)

    def marginal_step(
        self, key: Array, parameters: Parameters, prior: Prior, log_likelihood: LogLikelihood
    ) -> Parameters:
        """Any move that a Gibbs sweep makes first, with the items' states summed out."""
        return parameters

    def gibbs_step(
        self, key: Array, counts: Tables, parameters: Parameters, prior: Prior
    ) -> Parameters:
        """A draw of the parameters given the items' states, in a model that `has_gibbs_step`."""
        raise NotImplementedError

    def conditionals(self, counts: Tables, parameters: Parameters, prior: Prior) -> Parameters:
        """The concentrations of the sites whose posterior is Dirichlet, given these counts."""
        return {}

    def start(self, prior: Prior, counts: Tables) -> Parameters:
        """Where a chain begins: parameters that suit the counts, away from any boundary."""
        unshifted = replace(prior, mode_shift=jnp.zeros(()))
        padded = Tables(counts.state, counts.answer + 0.1 / prior.n_classes)
        return self.m_step(padded, self.prior_centre(prior), unshifted)[0]

    def table_draws(self, estimate: Estimate, most: int) -> Iterator[Tables]:
        return map(self.tables_at, estimate.parameter_draws(most))

    def tables_at(self, draw: Arrays) -> Tables:
        """`tables`, from NumPy arrays and as NumPy arrays."""
        with jax.enable_x64(True):
            return jax.device_get(_tables(self.structure(), draw))


def equal_shares(prior: Prior) -> Parameters:
    return {"class_prior": jnp.full(prior.n_classes, 1 / prior.n_classes)}


@jax.jit(static_argnums=0)
def _tables(model: GenerativeModel, parameters: Parameters) -> Tables:
    return model.tables(parameters)
