"""A plain verdict on whether the chains can be trusted, with the remedy."""

from collections.abc import Set
from dataclasses import replace

import numpy as np

from bayescrowd.arrays import Floats
from bayescrowd.inference.mixing import Mixing, measure_mixing
from bayescrowd.models.estimate import Convergence, Estimate, Sampling
from bayescrowd.text import counted

ESS_PER_CHAIN, ENOUGH_ESS = 100, 400
LEAST_EBFMI = 0.3
LEAST_THINNED_DRAWS = 1000  # With fewer, thinning would limit the ESS more than mixing does.


def rhat_limit(n_quantities: int) -> float:
    """1.01, and 0.01 more for each tenfold past 100 quantities: their largest grows by chance."""
    return 1.01 + 0.01 * max(float(np.log10(n_quantities / 100)), 0)


def with_verdict(estimate: Estimate, others: Set[str]) -> Estimate:
    """A sampler's estimate with its verdict and warnings. `others` are the other methods."""
    assert estimate.sampling is not None
    mixing, statistics = _mixing(estimate), estimate.sample_stats
    size = estimate.draws["accuracy"].size
    found = Convergence(
        max_rhat=float(np.nanmax(mixing.rhat, initial=0)),
        min_ess_bulk=float(np.nanmin(mixing.ess_bulk, initial=size)),
        min_ess_tail=float(np.nanmin(mixing.ess_tail, initial=size)),
        divergences=int(np.sum(statistics.get("diverging", 0))),
        min_ebfmi=_least_ebfmi(statistics["energy"]) if "energy" in statistics else None,
        verdict="",
    )
    problems = _problems(found, estimate.sampling, rhat_limit(len(mixing.rhat)), others)
    verdict = (
        f"{'Not converged' if problems else 'Converged'}: R-hat at most {found.max_rhat:.3f}, bulk "
        f"ESS at least {found.min_ess_bulk:,.0f}, tail ESS at least {found.min_ess_tail:,.0f}."
    )
    return replace(
        estimate,
        converged=not problems,
        convergence=replace(found, verdict=verdict),
        warnings=(*estimate.warnings, *problems),
    )


def _mixing(estimate: Estimate) -> Mixing:
    confusion = estimate.draws["confusion"]
    chains, kept, _, n_classes, _ = confusion.shape
    arrays = [estimate.draws["class_prior"], estimate.draws["accuracy"]]
    if estimate.stride == 1 or chains * kept >= LEAST_THINNED_DRAWS:
        # With two classes, the second entry of a row mirrors the first.
        entries = confusion[..., 0] if n_classes == 2 else confusion
        arrays.append(entries.reshape(chains, kept, -1))
    parts = [measure_mixing(array) for array in arrays]
    return Mixing(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _least_ebfmi(energy: Floats) -> float:
    return float(((np.diff(energy) ** 2).mean(1) / energy.var(1, ddof=1)).min())


def _problems(
    found: Convergence, sampling: Sampling, most_rhat: float, others: Set[str]
) -> list[str]:
    problems, chains = [], sampling.chains
    or_gibbs = ", or use --method gibbs" if "gibbs" in others else ""
    if flipped := sampling.flipped_chains:
        problems.append(
            f"{len(flipped)} of {chains} chains have the classes flipped, which R-hat can miss: "
            "good workers look bad in them. Raise --prior-diagonal, or give some --gold."
        )
    least_ess = min(ENOUGH_ESS, ESS_PER_CHAIN * chains)
    ess = min(found.min_ess_bulk, found.min_ess_tail)
    symptoms = []
    if found.max_rhat > most_rhat:
        symptoms.append(f"R-hat reaches {found.max_rhat:.4f} (wanted: under {most_rhat:.4f})")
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
