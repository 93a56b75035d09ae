"""What fitting a model gives, by any method."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from bayescrowd.arrays import Arrays, Floats
from bayescrowd.findings import Finding

RATER_MEASURES = ("bias", "noise", "within_one", "slope")  # [worker]: those of ratings on a scale
UNTHINNED = ("class_prior", "accuracy", *RATER_MEASURES)
ITEM_PRIOR = "item_class_prior"  # [item, class]: drawn only by a user's own NumPyro model
GROUP_SHARES, GROUP_POOL = "group_shares", "group_pool"  # [group, class] and [class]
LOG_PRIOR = "log_prior"  # a sample statistic of such a model
WRONG_LABELS = "wrong_labels"  # [draw], in the `extras` of corrected draws
WRONG_WITHOUT_GAP = "wrong_without_gap"  # [1], in the same: how many are expected if there is none
PAIR_SCORES = "pair_scores"  # [column, draw], in the same; see `truth.draws.Tally`


@dataclass(frozen=True)
class Optimisation:
    """How a point fit went. One that maximises no single objective has only `iterations`."""

    iterations: int
    log_posterior: float | None = None
    restart_log_posteriors: list[float] | None = None
    mode: str | None = None


@dataclass(frozen=True)
class Sampling:
    chains: int
    draws: int
    thin: int
    flipped_chains: list[int] | None = None  # None if the sampler does not look for them
    most_thin: int | None = None  # the budget, if the run could grow


@dataclass(frozen=True)
class Convergence:
    max_rhat: float | None  # None in some auto fits of formats 1 to 3
    min_ess_bulk: float
    min_ess_tail: float
    divergences: int
    min_ebfmi: float | None
    verdict: str


@dataclass(frozen=True)
class Estimate:
    """Draws are [chain, draw, ...]; a point fit has one chain of one draw.

    The `UNTHINNED` keep every draw. `confusion` and the model's other parameters keep
    every `stride`-th, which is every one unless they would not fit in memory.
    """

    item_probabilities: Floats  # [item, class]
    draws: Arrays
    confusion_mean: Floats  # [worker, class, label], over more draws than a `stride` keeps
    stride: int = 1
    sample_stats: Arrays = field(default_factory=dict)  # each [chain, draw]
    trace: Floats | None = None  # a point fit's objective after each iteration
    converged: bool = False
    optimisation: Optimisation | None = None
    sampling: Sampling | None = None
    convergence: Convergence | None = None
    description: str | None = None  # what the model has to say of itself
    figures: dict[str, Any] = field(default_factory=dict)  # its own JSON values, only reported
    extras: Arrays = field(default_factory=dict)  # its own arrays, for scoring new labels
    findings: tuple[Finding, ...] = ()

    def with_findings(self, *more: Finding) -> Self:
        return replace(self, findings=tuple(dict.fromkeys((*self.findings, *more))))

    @property
    def kept_draws(self) -> int:
        """How many draws hold every parameter, over all chains."""
        chains, draws = self.draws["confusion"].shape[:2]
        return chains * draws

    @property
    def unthinned(self) -> Arrays:
        return {name: draws for name, draws in self.draws.items() if name in UNTHINNED}

    def chain_draws(self) -> Arrays:
        """The draws for R-hat. `ITEM_PRIOR` only follows from the others."""
        return {name: draws for name, draws in self.draws.items() if name != ITEM_PRIOR}

    def parameter_draws(self, most: int) -> Iterator[Arrays]:
        """Up to `most` of those draws, evenly spaced, chain by chain."""
        total, length = self.kept_draws, self.draws["confusion"].shape[1]
        for index in np.linspace(0, total, min(most, total), endpoint=False).astype(int):
            yield self.draw(*divmod(index, length))

    def draw(self, chain: int, kept: int) -> Arrays:
        """`kept` counts only the draws that hold every parameter."""
        return {
            name: draws[chain, kept * self.stride if name in UNTHINNED else kept].astype(float)
            for name, draws in self.draws.items()
        }

    def summary(self) -> dict[str, Any]:
        """All but the arrays and findings, under the keys of `summary.json`."""
        optional = {
            **_values(self.optimisation),
            **_values(self.sampling),
            "confusion_stride": self.stride if self.stride > 1 else None,
            "description": self.description,
        }
        present = {key: value for key, value in optional.items() if value is not None}
        return {"converged": self.converged} | present | _values(self.convergence) | self.figures

    @classmethod
    def from_summary(cls, summary: Mapping[str, Any], **others: Any) -> Self:
        """The inverse of `summary`. `others` are the fields that it leaves out."""
        rest = dict(summary)

        def part(kind: Any) -> Any:
            values = {own.name: rest.pop(own.name) for own in fields(kind) if own.name in rest}
            return kind(**values) if values else None

        return cls(
            stride=rest.pop("confusion_stride", 1),
            converged=rest.pop("converged"),
            optimisation=part(Optimisation),
            sampling=part(Sampling),
            convergence=part(Convergence),
            description=rest.pop("description", None),
            figures=rest,
            **others,
        )


def _values(part: object) -> dict[str, Any]:
    return {} if part is None else vars(part)
