"""A plain verdict on whether the chains can be trusted, with the remedy."""

from collections.abc import Iterator, Set
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats
from bayescrowd.findings import Finding, Severity, Topic
from bayescrowd.inference.mixing import Mixing, measure_mixing
from bayescrowd.inference.recorder import LEAST_JUDGED_DRAWS
from bayescrowd.models.base import Model
from bayescrowd.models.estimate import Convergence, Estimate, Sampling
from bayescrowd.text import counted

ESS_PER_CHAIN, ENOUGH_ESS = 100, 400
LEAST_EBFMI = 0.3
# A longer run aims at this multiple of the least ESS, since a run that just misses is wasted. It
# grows by a bounded factor at once, since a very small ESS is also a very rough one.
ESS_MARGIN, MOST_GROWTH = 1.5, 8
# Chains that each have this ESS agree to an R-hat near 1.02, if they sample the same mode.
MODE_ESS, MODE_RHAT = 30, 1.1
MODE_THIN = 16  # Chains that have stayed apart through so long a run are not run any longer.

_FAULT = partial(Finding, topic=Topic.RUN, severity=Severity.STOP)
NOT_CONVERGED = _FAULT("not-converged", meaning="The fit did not converge. Run it longer.")
FLIPPED = _FAULT("flipped", meaning="The fit did not converge on which class is which.")
MODES = _FAULT("separate-modes", meaning="The labels have more than one explanation. Add gold.")
DIVERGENCES = _FAULT("divergences", meaning="The fit did not converge, since NUTS diverged.")
LOW_ENERGY = _FAULT("low-ebfmi", meaning="The fit did not converge in its tails.")


class Remedies(NamedTuple):
    """What to do about each fault of a run, in the words of the tool that made it."""

    flipped: str
    slow: str
    divergent: str
    heavy_tails: str


def flag_remedies(sampling: Sampling, others: Set[str]) -> Remedies:
    """For our own samplers. `others` are the other methods that can fit the model."""
    slow = "Raise --draws and --warmup"
    if sampling.most_thin:
        steps, longer = sampling.thin * sampling.draws, MOST_GROWTH * sampling.thin
        slow = (
            f"The run reached its budget, at {steps:,} steps a chain. Give --thin {longer} "
            f"for one {MOST_GROWTH} times as long, or raise --draws"
        )
    or_gibbs = ", or use --method gibbs" if "gibbs" in others else ""
    return Remedies(
        flipped="Give some --gold, or a high --prior-diagonal",
        slow=slow + (", or try NUTS (--method nuts)" if "nuts" in others else ""),
        divergent=f"Raise --target-accept towards 1, such as to 0.99{or_gibbs}",
        heavy_tails=f"Give a firmer prior{or_gibbs}",
    )


def rhat_limit(n_quantities: int) -> float:
    """1.01, and 0.01 more for each tenfold past 100 quantities: their largest grows by chance."""
    return 1.01 + 0.01 * max(float(np.log10(n_quantities / 100)), 0)


def measured(estimate: Estimate, model: Model) -> Estimate:
    """A sampler's estimate with its diagnostics and their limits, but no verdict yet."""
    assert estimate.sampling is not None
    chains, statistics = estimate.sampling.chains, estimate.sample_stats
    size = chains * estimate.sampling.draws
    draws = model.comparable(estimate.chain_draws())
    judged = estimate.unthinned if _too_few(estimate) else draws
    draws = {name: _columns(draws[name]) for name in judged}
    mixing = {name: measure_mixing(each) for name, each in draws.items()}
    rhat, bulk, tail = (np.concatenate(column) for column in zip(*mixing.values(), strict=True))
    found = Convergence(
        max_rhat=float(np.nanmax(rhat, initial=0)),
        min_ess_bulk=float(np.nanmin(bulk, initial=size)),
        min_ess_tail=float(np.nanmin(tail, initial=size)),
        divergences=int(np.sum(statistics.get("diverging", 0))),
        min_ebfmi=_least_ebfmi(statistics["energy"]) if "energy" in statistics else None,
        verdict="",
    )
    worst = max(mixing, key=lambda name: np.nanmax(mixing[name].rhat, initial=0))
    figures = {
        "rhat_limit": rhat_limit(len(rhat)),
        "ess_limit": min(ENOUGH_ESS, ESS_PER_CHAIN * chains),
        "max_rhat_in": worst,
        "separate_modes": _in_separate_modes(draws[worst], mixing[worst]),
    }
    return replace(estimate, convergence=found, figures=estimate.figures | figures)


def longer_by(estimate: Estimate) -> int:
    """How many times as long a `measured` run should be: 1 if it passes, or length is no cure."""
    found, sampling = estimate.convergence, estimate.sampling
    assert sampling is not None
    if found is None or not _symptoms(estimate):
        return 1
    if estimate.figures["separate_modes"] and (
        sampling.flipped_chains or sampling.thin >= MODE_THIN
    ):
        return 1
    shortfall = estimate.figures["ess_limit"] / min(found.min_ess_bulk, found.min_ess_tail)
    return int(np.clip(np.ceil(ESS_MARGIN * shortfall), 2, MOST_GROWTH))


def with_verdict(estimate: Estimate, remedies: Remedies) -> Estimate:
    """A `measured` estimate with its verdict and findings."""
    found, figures = estimate.convergence, estimate.figures
    problems = [
        each(f"The fit did not converge. {each.message}") for each in _problems(estimate, remedies)
    ]
    assert found is not None and found.max_rhat is not None
    converged = not problems
    digits = 4 if round(found.max_rhat, 3) == round(figures["rhat_limit"], 3) else 3
    verdict = (
        f"{'Converged' if converged else 'Not converged'}: "
        f"R-hat at most {found.max_rhat:.{digits}f} (limit "
        f"{figures['rhat_limit']:.{digits}f}), bulk ESS at least {found.min_ess_bulk:,.0f}, tail "
        f"ESS at least {found.min_ess_tail:,.0f} (wanted: {figures['ess_limit']})."
    )
    if _too_few(estimate):
        verdict += " Only shares and accuracies were checked: too few draws of the rest were kept."
    judged = replace(estimate, converged=converged, convergence=replace(found, verdict=verdict))
    return judged.with_findings(*problems)


def _too_few(estimate: Estimate) -> bool:
    return bool(estimate.stride > 1 and estimate.kept_draws < LEAST_JUDGED_DRAWS)


def _columns(draws: Floats) -> Floats:
    """As [chain, draw, quantity]. Of a row of two probabilities, the second mirrors the first."""
    if draws.ndim > 3 and draws.shape[-1] == 2 and np.allclose(draws[0, 0].sum(-1), 1):
        draws = draws[..., 0]
    return draws.reshape(*draws.shape[:2], -1)


def _in_separate_modes(draws: Floats, mixing: Mixing) -> bool:
    """Whether most chains mix well by themselves and yet disagree, in the worst quantity.

    It is most and not all, since a chain may have crossed from one mode to another.
    """
    if not np.nanmax(mixing.rhat, initial=0) > MODE_RHAT:
        return False
    worst = draws[:, :, np.nanargmax(mixing.rhat)]
    steady = worst[~(measure_mixing(worst.T[None]).ess_bulk < MODE_ESS)]
    if len(steady) <= max(len(worst) / 2, 1):
        return False
    return not measure_mixing(steady[..., None]).rhat[0] <= MODE_RHAT


def _least_ebfmi(energy: Floats) -> float:
    return float(((np.diff(energy) ** 2).mean(1) / energy.var(1, ddof=1)).min())


def _symptoms(estimate: Estimate) -> list[str]:
    """Where R-hat and the effective sample miss their limits."""
    found, figures, symptoms = estimate.convergence, estimate.figures, []
    assert found is not None and found.max_rhat is not None
    if found.max_rhat > figures["rhat_limit"]:
        symptoms.append(
            f"R-hat reaches {found.max_rhat:.4f} in {figures['max_rhat_in']} (wanted: under "
            f"{figures['rhat_limit']:.4f})"
        )
    if (ess := min(found.min_ess_bulk, found.min_ess_tail)) < figures["ess_limit"]:
        symptoms.append(
            f"the smallest effective sample is {ess:,.0f} draws (wanted: {figures['ess_limit']})"
        )
    return symptoms


def _problems(estimate: Estimate, remedies: Remedies) -> Iterator[Finding]:
    found, sampling = estimate.convergence, estimate.sampling
    assert found is not None and sampling is not None
    if flipped := sampling.flipped_chains:
        yield FLIPPED(
            f"{len(flipped)} of {sampling.chains} chains have the classes flipped, which R-hat can "
            f"miss: good workers look bad in them. {remedies.flipped}."
        )
    symptoms = _symptoms(estimate)
    if symptoms and estimate.figures["separate_modes"]:
        yield MODES(
            f"The chains sit in separate modes: they mix well within them, but {symptoms[0]}. The "
            "labels have more than one explanation, and chance decides how much weight each gets, "
            "so more draws will not help. More --gold items can tell them apart."
        )
    elif symptoms:
        yield NOT_CONVERGED(
            f"The chains mix slowly: {' and '.join(symptoms)}. Some "
            f"intervals may be off. {remedies.slow}."
        )
    if found.divergences:
        yield DIVERGENCES(
            f"NUTS had {counted(found.divergences, 'divergence')}, so it may have missed "
            f"part of the posterior. {remedies.divergent}."
        )
    if found.min_ebfmi is not None and found.min_ebfmi < LEAST_EBFMI:
        yield LOW_ENERGY(
            f"E-BFMI is {found.min_ebfmi:.2f} (wanted: over {LEAST_EBFMI}), so NUTS explores "
            f"the tails poorly. {remedies.heavy_tails}."
        )
