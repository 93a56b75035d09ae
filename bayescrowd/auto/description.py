"""What an auto fit says of itself."""

from dataclasses import replace

import numpy as np

from bayescrowd.arrays import Floats, normalise
from bayescrowd.auto.blend import Blend
from bayescrowd.auto.correlation import PRIOR
from bayescrowd.auto.kinds import em
from bayescrowd.auto.kinds.description import kind_figures, kind_sentences
from bayescrowd.auto.kinds.fitting import KindsFit, why_unused
from bayescrowd.auto.kinds.saved import SavedKinds
from bayescrowd.auto.selection import MOST_LAST_CHANGE, MOST_ROUNDS, Selection, last_change
from bayescrowd.models.estimate import Estimate
from bayescrowd.population.em import MOST_ITERATIONS
from bayescrowd.text import counted

MOSTLY_PRIOR = 0.5  # the share of the prior's variance that the labels leave


def described(estimate: Estimate, selection: Selection, kinds: KindsFit | None = None) -> Estimate:
    """With the blend, its figures, a description, and whether the members converged."""
    discount, base = selection.discount, selection.base
    misfit, rho = discount.misfit, discount.mean_rho
    low, high = discount.rho[np.searchsorted(discount.rho_probability.cumsum(), [0.05, 0.95])]
    learned, assumed = (
        _variance(discount.rho[1:], p[1:]) for p in (discount.rho_probability, PRIOR)
    )
    mostly_prior = bool(learned > MOSTLY_PRIOR * assumed)
    weights = list(zip(selection.members, selection.weights.tolist(), strict=True))
    blend = ", ".join(f"{member.name} {weight:.0%}" for member, weight in weights)
    if len(weights) == 1:
        blend = "hierarchical Dawid-Skene"
    finding = "Workers' errors look independent" if misfit < 0.5 else "Workers share their errors"
    caution = ". In case they are not, it" if misfit < 0.5 else ", and"
    description = (
        f"{finding} (probability {max(misfit, 1 - misfit):.2f}). Auto chose {blend}{caution} "
        f"counts ten agreeing workers as {10 / (1 + 9 * rho):.1f} independent ones "
        f"(ρ = {rho:.2f}, 90% interval {low:.2f} to {high:.2f})."
    )
    if mostly_prior and high > 0:
        description += " The size of ρ is mostly its prior: the labels say little about it."
    if kinds:
        description = kind_sentences(by_kind := kind_figures(kinds))
    elif reason := why_unused(base):
        description += f" The kinds of worker did not change the fit, since {reason}."
    guessers = int(np.count_nonzero(base.population.uninformative & ~selection.rules[:-1].any(1)))
    if guessers:
        description += (
            f" The answers of {counted(guessers, 'worker')} seem not to depend on the item, and "
            "carry little or no weight."
        )
    if selection.sampled_labels and not kinds:
        description += (
            f" ρ and the blend's weights were learned from {selection.sampled_labels:,} labels, on "
            "a random sample of the items. All else uses every label."
        )
    figures = {
        "member_weights": {member.name: weight for member, weight in weights},
        "members": {member.summary_key: weight for member, weight in weights},
        "shared_errors_probability": misfit,
        "shared_errors_z": selection.correlation.z,
        "rho": rho,
        "rho_low": float(low),
        "rho_high": float(high),
        "rho_mostly_prior": mostly_prior,
        "n_guessers": guessers,
    }
    change = last_change(selection.members, selection.weights)
    extras, iterations = Blend.of(selection).to_arrays(), MOST_ROUNDS * MOST_ITERATIONS
    if kinds:
        change, iterations = kinds.last_change, em.ITERATIONS
        figures["kinds"] = by_kind
        extras |= SavedKinds.of(kinds).to_arrays()
    unsettled = (
        f"Auto stops its EM after {iterations} iterations, and the last still moved "
        f"{change:.1%} of an item's probability on average. These labels leave the classes in "
        f"doubt: give {'more' if base.crowd.labels.has_gold else 'some'} --gold, or more labels "
        "for each item."
    )
    converged = change <= MOST_LAST_CHANGE or bool(estimate.sampling and estimate.from_chain.all())
    return replace(
        estimate,
        converged=converged,
        warnings=() if converged else (unsettled,),
        description=description,
        figures=figures | estimate.figures,
        extras=extras,
    )


def _variance(values: Floats, weights: Floats) -> float:
    weights = normalise(weights)
    return float(weights @ (values - weights @ values) ** 2)
