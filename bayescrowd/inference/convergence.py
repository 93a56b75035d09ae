"""A plain verdict on whether the chains can be trusted, with the remedy."""

from collections.abc import Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats
from bayescrowd.inference.mixing import Mixing, measure_mixing
from bayescrowd.models.base import Model
from bayescrowd.models.estimate import UNTHINNED, Convergence, Estimate, Sampling
from bayescrowd.text import counted

ESS_PER_CHAIN, ENOUGH_ESS = 100, 400
LEAST_EBFMI = 0.3
LEAST_THINNED_DRAWS = 1000  # With fewer, thinning would limit the ESS more than mixing does.


def rhat_limit(n_quantities: int) -> float:
    """1.01, and 0.01 more for each tenfold past 100 quantities: their largest grows by chance."""
    return 1.01 + 0.01 * max(float(np.log10(n_quantities / 100)), 0)


class Limits(NamedTuple):
    rhat_limit: float
    ess_limit: float


def with_verdict(estimate: Estimate, model: Model, others: Set[str]) -> Estimate:
    """A sampler's estimate with its verdict and warnings. `others` are the other methods.

    One that has scenarios among its draws comes with `converged` set for those.
    """
    assert estimate.sampling is not None
    chains, statistics = estimate.sampling.chains, estimate.sample_stats
    total, size = chains * estimate.sampling.draws, chains * int(estimate.from_chain.sum())
    if not size:
        return _with_no_chain(estimate, total, min(ENOUGH_ESS, ESS_PER_CHAIN * chains))
    draws = model.comparable(estimate.chain_draws())
    too_few = estimate.stride > 1 and draws["confusion"][:, :, 0, 0, 0].size < LEAST_THINNED_DRAWS
    mixing = {name: _mixing(draws[name]) for name in (UNTHINNED if too_few else draws)}
    rhat, bulk, tail = (np.concatenate(column) for column in zip(*mixing.values(), strict=True))
    found = Convergence(
        max_rhat=float(np.nanmax(rhat, initial=0)),
        min_ess_bulk=float(np.nanmin(bulk, initial=size)),
        min_ess_tail=float(np.nanmin(tail, initial=size)),
        divergences=int(np.sum(statistics.get("diverging", 0))),
        min_ebfmi=_least_ebfmi(statistics["energy"]) if "energy" in statistics else None,
        verdict="",
    )
    # A chain that makes a part of the draws owes that part of the effective sample.
    share = size / total
    least_ess = round(share * min(ENOUGH_ESS, ESS_PER_CHAIN * chains))
    limits = Limits(1 + (rhat_limit(len(rhat)) - 1) / share, least_ess)
    worst = max(mixing, key=lambda name: np.nanmax(mixing[name].rhat, initial=0))
    problems = _problems(found, estimate.sampling, limits, worst, others)
    converged = not problems and (size == total or estimate.converged)
    verdict = (
        f"{_state(converged)}: R-hat at most {found.max_rhat:.3f} (limit {limits.rhat_limit:.3f}), "
        f"bulk ESS at least {found.min_ess_bulk:,.0f}, tail ESS at least "
        f"{found.min_ess_tail:,.0f} (limit {least_ess})."
    )
    if size < total:
        verdict += (
            f" That is of the {size:,} draws that come from chains; the other {total - size:,} "
            "are independent scenarios."
        )
    if too_few:
        verdict += " Only shares and accuracies were checked: too few draws of the rest were kept."
    return replace(
        estimate,
        converged=converged,
        convergence=replace(found, verdict=verdict),
        figures=estimate.figures | limits._asdict(),
        warnings=(*estimate.warnings, *problems),
    )


def _with_no_chain(estimate: Estimate, total: int, least: int) -> Estimate:
    few = f"Only {total:,} draws were made (wanted: {least}), too few to trust. Raise --draws."
    problems = (few,) if total < least else ()
    converged = estimate.converged and not problems
    verdict = (
        f"{_state(converged)}: the EM fits that the draws rest on "
        f"{'have' if estimate.converged else 'have not'} settled, and there are {total:,} draws "
        f"(limit {least}). They are independent scenarios and not a chain, so there is no R-hat."
    )
    return replace(
        estimate,
        converged=converged,
        convergence=Convergence(None, total, total, 0, None, verdict),
        warnings=(*estimate.warnings, *problems),
    )


def _state(converged: bool) -> str:
    return "Converged" if converged else "Not converged"


def _mixing(draws: Floats) -> Mixing:
    # Of a row of two probabilities, the second mirrors the first.
    if draws.ndim > 3 and draws.shape[-1] == 2 and np.allclose(draws[0, 0].sum(-1), 1):
        draws = draws[..., 0]
    return measure_mixing(draws.reshape(*draws.shape[:2], -1))


def _least_ebfmi(energy: Floats) -> float:
    return float(((np.diff(energy) ** 2).mean(1) / energy.var(1, ddof=1)).min())


def _problems(
    found: Convergence, sampling: Sampling, limits: Limits, worst: str, others: Set[str]
) -> list[str]:
    problems, chains = [], sampling.chains
    or_gibbs = ", or use --method gibbs" if "gibbs" in others else ""
    if flipped := sampling.flipped_chains:
        problems.append(
            f"{len(flipped)} of {chains} chains have the classes flipped, which R-hat can miss: "
            "good workers look bad in them. Raise --prior-diagonal, or give some --gold."
        )
    most_rhat, least_ess = limits
    ess = min(found.min_ess_bulk, found.min_ess_tail)
    symptoms = []
    if found.max_rhat is not None and found.max_rhat > most_rhat:
        symptoms.append(
            f"R-hat reaches {found.max_rhat:.4f} in {worst} (wanted: under {most_rhat:.4f})"
        )
    if ess < least_ess:
        symptoms.append(f"the smallest effective sample is {ess:,.0f} draws (wanted: {least_ess})")
    if symptoms:
        other = ", or try NUTS (--method nuts)" if "nuts" in others else ""
        problems.append(
            f"The chains mix slowly: {' and '.join(symptoms)}. Some intervals may be off. "
            f"Raise --draws and --warmup{other}."
        )
    if found.divergences:
        problems.append(
            f"NUTS had {counted(found.divergences, 'divergence')}, so it may have missed "
            f"part of the posterior. Raise --target-accept to 0.95{or_gibbs}."
        )
    if found.min_ebfmi is not None and found.min_ebfmi < LEAST_EBFMI:
        problems.append(
            f"E-BFMI is {found.min_ebfmi:.2f} (wanted: over {LEAST_EBFMI}), so NUTS explores "
            f"the tails poorly. Give a firmer prior{or_gibbs}."
        )
    return problems
