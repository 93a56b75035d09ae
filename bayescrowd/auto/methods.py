"""What EM and Gibbs mean for auto: both make the same blend, and Gibbs adds intervals."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from bayescrowd.arrays import normalise
from bayescrowd.auto.blend import Blend
from bayescrowd.auto.crowd import Crowd
from bayescrowd.auto.conditionals import LEARNING_STEPS
from bayescrowd.auto.sampler import AutoSampler
from bayescrowd.auto.selection import Selection, select
from bayescrowd.errors import InputError
from bayescrowd.inference.chains import Schedule, Thinning, run_chains
from bayescrowd.inference.em import EM
from bayescrowd.inference.gibbs import Gibbs
from bayescrowd.inference.method import Method, Problem
from bayescrowd.kernel.tiles import label_cells
from bayescrowd.models.base import Model
from bayescrowd.models.estimate import Estimate, Optimisation
from bayescrowd.runtime.progress import progress_bar
from bayescrowd.runtime.run import Run

MOST_LAST_CHANGE = 0.005  # in `Member.last_change`, for the point fit to count as converged
# Chains start at the point fit and scenarios are independent, so the default run is a short one.
WARMUP, MOST_DRAWS, ENOUGH_DRAWS, FEWEST_DRAWS = 100, 500, 250, 25
WORK, MOST_WORK, SWEEP_OVERHEAD = 3e8, 1e9, 30_000  # About 20 s, 70 s and 2 ms; see `_sweep_work`.
WANTED_EFFICIENCY, MOST_THIN = 0.5, 20


def adapt(method: Method) -> Method:
    if isinstance(method, Gibbs):
        return AutoGibbs(**{name: getattr(method, name) for name in Gibbs().options()})
    if not isinstance(method, EM):
        return method
    if method.options() != EM().options():
        raise InputError(
            "The auto model cannot be fitted with EM options. Leave the method out, or use "
            "--method em with no other EM option for a quick fit without intervals."
        )
    return AutoEM()


@dataclass(frozen=True, kw_only=True)
class AutoEM(EM):
    shardable: ClassVar = False

    def can_fit(self, model: Model) -> bool:
        return True

    def run(self, problem: Problem, run: Run) -> Estimate:
        selection, _ = _select(problem, run)
        crowd, population = selection.base.crowd, selection.base.population
        discount = selection.discount
        p = discount.probabilities(selection.evidence)
        checked = crowd.uncertain_counts(np.where(crowd.checked[:, None], p, 0))
        for _ in range(LEARNING_STEPS):
            population = population.learn(crowd, checked)
        confusion = normalise(crowd.table(crowd.counts(p)) + population.table())
        confusion = population.or_guessed(crowd, confusion)
        shares = normalise(p.sum(0) + population.class_prior(crowd))
        values = {
            "class_prior": shares,
            "confusion": confusion,
            "accuracy": np.diagonal(confusion, axis1=1, axis2=2) @ shares,
            "rho": discount.mean_rho,
        }
        change = float(selection.weights @ [member.last_change for member in selection.members])
        iterations = max(member.iterations for member in selection.members)
        unsettled = (
            f"Auto stops after {iterations} iterations, and the last still moved {change:.1%} of an item's probability on average. These labels leave the "
            "classes in doubt: give some --gold, or more labels for each item."
        )
        estimate = Estimate(
            item_probabilities=p,
            draws={name: np.asarray(value)[None, None] for name, value in values.items()},
            confusion_mean=confusion,
            converged=change <= MOST_LAST_CHANGE,
            optimisation=Optimisation(iterations),
            warnings=() if change <= MOST_LAST_CHANGE else (unsettled,),
        )
        return _with_blend(estimate, selection)


@dataclass(frozen=True, kw_only=True)
class AutoGibbs(Gibbs):
    shardable: ClassVar = False
    passes_per_draw: ClassVar = 10
    table_copies: ClassVar = 3
    table_copies_per_chain: ClassVar = 0

    def can_fit(self, model: Model) -> bool:
        return True

    def suited_to(self, problem: Problem, given: Collection[str] | None) -> Self:
        """Auto's own run length, unless the user set any option."""
        if given or self != type(self)():
            return super().suited_to(problem, given)
        each = self.chains * _sweep_work(problem)
        enough = np.clip(MOST_WORK / each, FEWEST_DRAWS, ENOUGH_DRAWS)
        draws = int(np.clip(WORK / each, enough, MOST_DRAWS))
        return replace(self, warmup=WARMUP * min(draws, ENOUGH_DRAWS) // ENOUGH_DRAWS, draws=draws)

    def run(self, problem: Problem, run: Run) -> Estimate:
        selection, rng = _select(problem, run)
        return _with_blend(self.sample(problem, run, selection, rng), selection)

    def sample(
        self, problem: Problem, run: Run, selection: Selection, rng: np.random.Generator
    ) -> Estimate:
        """Each draw is a scenario with the probability that errors are shared."""
        is_scenario = rng.random((self.chains, self.draws)) >= selection.chain_share
        if gibbs_draws := np.count_nonzero(~is_scenario):
            most = int(min(MOST_THIN, WORK // (_sweep_work(problem) * gibbs_draws)))
            thinning = self._thinning_within(1, most, WANTED_EFFICIENCY)
            schedule = Schedule(self.chains, self.warmup, self.draws, thinning)
        else:
            schedule = Schedule(self.chains, 0, self.draws, Thinning())
        is_scenario = np.pad(is_scenario, [(0, 0), (schedule.warmup, 0)])
        block = self.block(problem.table_size, problem.work)
        sampler = AutoSampler(selection, is_scenario, block, rng)
        steps, fingerprint = is_scenario.shape[1], partial(self.fingerprint, problem)
        with run.monitor("auto draws", steps, fingerprint) as monitor:
            estimate = run_chains(sampler, schedule, monitor)
        if estimate.stride > 1:
            return estimate
        exact = estimate.draws["confusion"].mean((0, 1), np.float64)
        return replace(estimate, confusion_mean=exact)


def _select(problem: Problem, run: Run) -> tuple[Selection, np.random.Generator]:
    rng = np.random.default_rng(problem.seed)
    with progress_bar("auto: choosing the blend", None, run.progress):
        return select(Crowd(problem.labels, problem.prior.history), rng), rng


def _sweep_work(problem: Problem) -> int:
    labels = problem.labels
    n_cells = int(np.count_nonzero(np.bincount(label_cells(labels))))
    return SWEEP_OVERHEAD + labels.n_labels + labels.n_classes * (labels.n_items + 2 * n_cells)


def _with_blend(estimate: Estimate, selection: Selection) -> Estimate:
    discount = selection.discount
    misfit, rho = discount.misfit, discount.mean_rho
    weights = list(zip(selection.members, selection.weights.tolist(), strict=True))
    blend = ", ".join(f"{member.name} {weight:.0%}" for member, weight in weights)
    if len(weights) == 1:
        blend = "hierarchical Dawid-Skene"
    finding = "Workers' errors look independent" if misfit < 0.5 else "Workers share their errors"
    description = (
        f"{finding} (probability {max(misfit, 1 - misfit):.2f}). Auto chose {blend}, and "
        f"counts ten agreeing workers as {10 / (1 + 9 * rho):.1f} independent ones "
        f"(ρ = {rho:.2f})."
    )
    figures = {
        "member_weights": {member.name: weight for member, weight in weights},
        "members": {member.summary_key: weight for member, weight in weights},
        "shared_errors_probability": misfit,
        "shared_errors_z": selection.correlation.z,
        "rho": rho,
        "loading": getattr(selection.members[-1], "loading", np.zeros(0)).round(2).tolist(),
        "guessers": float(selection.base.population.guessing.mean()),
    }
    extras = Blend.of(selection).to_arrays()
    return replace(estimate, description=description, figures=figures, extras=extras)
