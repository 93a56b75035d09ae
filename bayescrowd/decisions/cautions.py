"""The warnings that every decision inherits from the fit under it."""

from bayescrowd.auxiliary.change import SLIPPED
from bayescrowd.checks.doubts import doubts
from bayescrowd.data.overlap import overlap_warnings
from bayescrowd.results.fit import Fit


def cautions(fit: Fit) -> list[str]:
    """Why decisions that rest on this fit may be wrong."""
    found = list(overlap_warnings(fit.labels)) if fit.history is None else []
    if not fit.converged and fit.warnings:
        found.append("The fit did not converge. Heed its warnings and fit again before acting.")
    if SLIPPED in fit.warnings:
        found.append(SLIPPED)
    if misfit := doubts(fit).misfit:
        found.append(f"The fit fails its check. {misfit}")
    return [*found, *doubts(fit).unidentified]
