"""Any generative model, with class shares for each group of items (Hui and Walter).

    group_shares[group] ~ Dirichlet(α)                         with a few groups
    group_shares[group] ~ Dirichlet(group_pool ~ Gamma(α))     with many, which borrow strength
    class_prior = the mean of group_shares, weighted by the groups' sizes

Workers behave alike in every group. The kernel's state table gains a first axis, for the group.
"""

from dataclasses import dataclass, replace

import jax.numpy as jnp
from jax import Array, lax

from bayescrowd.kernel.tables import Tables, safe_log
from bayescrowd.kernel.variates import dirichlets, random_bits
from bayescrowd.models import pooling
from bayescrowd.models.conjugate import normalise
from bayescrowd.models.estimate import GROUP_POOL, GROUP_SHARES
from bayescrowd.models.generative import GenerativeModel, LogLikelihood, Parameters, equal_shares
from bayescrowd.models.priors import Prior
from bayescrowd.population.groups import FEWEST_POOLED, POOL_RATE

POOL_STEPS = 10  # in one M-step, since each is cheap and short


@dataclass(frozen=True, kw_only=True)
class Grouped(GenerativeModel):
    """Only inference sees this. A fit keeps the model that the user chose."""

    within: GenerativeModel  # with `uniform_classes`, so that it leaves the shares to this one
    uniform_classes: bool = True  # `class_prior` follows from the others, and is no site.

    @property
    def n_substates(self) -> int:
        return self.within.n_substates

    def sample_parameters(self, prior: Prior) -> Parameters:
        from bayescrowd.models import sites

        own = {}
        if _is_pooled(prior):
            own[GROUP_POOL] = sites.gamma(GROUP_POOL, prior.classes, POOL_RATE)
        rows = _for_each_group(own.get(GROUP_POOL, prior.classes), prior)
        own[GROUP_SHARES] = sites.dirichlet(GROUP_SHARES, rows)
        return _joined(self.within.sample_parameters(prior), own, prior)

    def answers(self, parameters: Parameters, n_classes: int) -> Array:
        return self.within.answers(parameters, n_classes)

    def tables(self, parameters: Parameters) -> Tables:
        shares = parameters[GROUP_SHARES]
        state, answer = self.within.tables(parameters | {"class_prior": jnp.ones(shares.shape[1])})
        return Tables(shares[:, :, None] * state, answer)

    def check_definition(self, parameters: Parameters, prior: Prior) -> None:
        self.within.check_definition(_without_groups(parameters, prior), prior)

    def summarise(self, parameters: Parameters) -> Parameters:
        shares = normalise(parameters[GROUP_SHARES])  # Geometric means sum to a little under 1.
        return self.within.summarise(parameters) | {GROUP_SHARES: shares}

    def history_log_density(self, parameters: Parameters, prior: Prior) -> Array | None:
        return self.within.history_log_density(parameters, prior)

    def prior_centre(self, prior: Prior) -> Parameters:
        own = {GROUP_SHARES: _for_each_group(normalise(prior.classes), prior)}
        own |= {GROUP_POOL: prior.classes} if _is_pooled(prior) else {}
        return _joined(self.within.prior_centre(prior), own, prior)

    def start(self, prior: Prior, counts: Tables) -> Parameters:
        own = _of_groups(super().start(prior, counts))
        return _joined(self.within.start(prior, _over_groups(counts)), own, prior)

    def m_step(
        self, counts: Tables, parameters: Parameters, prior: Prior
    ) -> tuple[Parameters, Array]:
        others, log_prior = self.within.m_step(
            _over_groups(counts), _without_groups(parameters, prior), prior
        )
        by_class = counts.state.sum(2)
        if _is_pooled(prior):
            pool = lax.fori_loop(
                0,
                POOL_STEPS,
                lambda _, pool: pooling.improved_pool(by_class, pool, prior.classes, POOL_RATE),
                parameters[GROUP_POOL],
            )
            shares, own_prior = pooling.variational_rows(by_class, pool, prior.classes, POOL_RATE)
            own = {GROUP_SHARES: shares, GROUP_POOL: pool}
        else:
            extra = prior.classes - prior.mode_shift
            own = {GROUP_SHARES: normalise(by_class + extra)}
            own_prior = (extra * safe_log(own[GROUP_SHARES])).sum()
        return _joined(others, own, prior), log_prior + own_prior

    def conditionals(self, counts: Tables, parameters: Parameters, prior: Prior) -> Parameters:
        within = _without_groups(parameters, prior)
        others = self.within.conditionals(_over_groups(counts), within, prior)
        return others | {GROUP_SHARES: counts.state.sum(2) + prior.classes}

    def marginal_step(
        self, key: Array, parameters: Parameters, prior: Prior, log_likelihood: LogLikelihood
    ) -> Parameters:
        own = _of_groups(parameters)
        others = self.within.marginal_step(
            key,
            _without_groups(parameters, prior),
            prior,
            lambda tried: log_likelihood(_joined(tried, own, prior)),
        )
        return _joined(others, own, prior)

    def gibbs_step(
        self, key: Array, counts: Tables, parameters: Parameters, prior: Prior
    ) -> Parameters:
        rest_key, pool_key, scale_key, share_key = random_bits(key, (4,))
        others = self.within.gibbs_step(
            rest_key, _over_groups(counts), _without_groups(parameters, prior), prior
        )
        by_class, own = counts.state.sum(2), {}
        if _is_pooled(prior):
            pool_prior = prior.classes, POOL_RATE
            pool = pooling.resample_pool(pool_key, by_class, parameters[GROUP_POOL], *pool_prior)
            own[GROUP_POOL] = pooling.rescale_pool(scale_key, by_class, pool, *pool_prior)
        own |= dirichlets(share_key, {GROUP_SHARES: by_class + own.get(GROUP_POOL, prior.classes)})
        return _joined(others, own, prior)


def with_groups(model: GenerativeModel, prior: Prior) -> GenerativeModel:
    if prior.group_sizes is None:
        return model
    return Grouped(within=replace(model, uniform_classes=True))


def spread_over_groups(counts: Tables, prior: Prior) -> Tables:
    """A start's counts, with the same shares in every group."""
    if prior.group_sizes is None:
        return counts
    return Tables(normalise(prior.group_sizes)[:, None, None] * counts.state, counts.answer)


def _is_pooled(prior: Prior) -> bool:
    return len(prior.group_sizes) >= FEWEST_POOLED


def _for_each_group(row: Array, prior: Prior) -> Array:
    return jnp.broadcast_to(row, (len(prior.group_sizes), prior.n_classes))


def _over_groups(counts: Tables) -> Tables:
    return Tables(counts.state.sum(0), counts.answer)


def _of_groups(parameters: Parameters) -> Parameters:
    return {name: parameters[name] for name in parameters.keys() & {GROUP_SHARES, GROUP_POOL}}


def _without_groups(parameters: Parameters, prior: Prior) -> Parameters:
    others = parameters.keys() - {GROUP_SHARES, GROUP_POOL}
    return {name: parameters[name] for name in others} | equal_shares(prior)


def _joined(others: Parameters, own: Parameters, prior: Prior) -> Parameters:
    overall = normalise(prior.group_sizes @ normalise(own[GROUP_SHARES]))
    return others | own | {"class_prior": overall}
