"""Whether to trust a fit, in a word and a sentence."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from bayescrowd.checks.doubts import doubts
from bayescrowd.data.overlap import overlap_warnings
from bayescrowd.decisions.cautions import cautions
from bayescrowd.results.fit import Fit

MISREAD = "There was a warning about the input. Check that it was read as you meant."


class Trust(NamedTuple):
    level: Literal["yes", "care", "no"]
    summary: str
    reasons: list[str]


def trust_in(fit: Fit, misfits: Sequence[str], of_prior: Sequence[str] = ()) -> Trust:
    """Checks have found the `misfits`, and what `of_prior` says that other priors would change."""
    labels, doubt = fit.labels, doubts(fit)
    alone = fit.history is None
    overlap = list(overlap_warnings(labels)) if alone else []
    of_fit = [*fit.warnings, *overlap, *doubt.warnings, *misfits, *of_prior]
    reasons = list(dict.fromkeys([*labels.account.doubts, *of_fit]))
    if alone and labels.per_item().max() < 2 and not labels.has_gold:
        return Trust("no", "No item has two labels, so no worker can be judged.", reasons)
    if doubt.collapse:
        return Trust("no", "The fit has collapsed. Mend it as its warning says.", reasons)
    if doubt.workers_unknown:
        return Trust("no", "Workers who use one class each cannot be judged.", reasons)
    if fit.estimate.figures.get("separate_modes"):
        return Trust("no", "The labels have more than one explanation. Add gold.", reasons)
    if not fit.converged:
        return Trust("no", "The fit did not converge. Run it longer before acting.", reasons)
    if doubt.unidentified:
        return Trust("care", "The labels cannot settle some of these figures.", reasons)
    if misfits:
        summary = "The model does not describe these labels well, so it may be too sure."
        return Trust("care", summary, reasons)
    if of_prior:
        return Trust("care", "The figures depend on the prior as well as on the labels.", reasons)
    if overlap:
        return Trust("care", "The workers share too few items to be compared well.", reasons)
    if labels.account.doubts:
        return Trust("care", MISREAD, reasons)
    if not fit.has_draws:
        return Trust("care", "This is a quick fit by EM, so its intervals are rough.", reasons)
    if reasons:
        return Trust("care", "The fit converged, but came with a warning.", reasons)
    return Trust("yes", "The fit converged, and no check found a fault.", reasons)


def beyond(fit: Fit, warnings: Iterable[str]) -> list[str]:
    """A decision's own warnings, without those that it inherits, which `trust_in` gives."""
    inherited = cautions(fit)
    return [text for text in warnings if text not in inherited]
