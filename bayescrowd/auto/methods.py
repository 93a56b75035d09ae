"""What EM and Gibbs mean for auto: both make the same blend, and Gibbs adds intervals."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from bayescrowd.arrays import normalise
from bayescrowd.auto.conditionals import LEARNING_STEPS
from bayescrowd.auto.crowd import Crowd
from bayescrowd.auto.description import described
from bayescrowd.auto.sampler import AutoSampler
from bayescrowd.auto.selection import Selection, select
from bayescrowd.errors import InputError
from bayescrowd.inference.chains import Schedule, Thinning, run_chains
from bayescrowd.inference.em import EM
from bayescrowd.inference.gibbs import Gibbs
from bayescrowd.inference.mcmc import LEAST_DRAWS
from bayescrowd.inference.method import Method, Problem
from bayescrowd.kernel.tiles import label_cells
from bayescrowd.models.base import Model
from bayescrowd.models.estimate import Estimate, Optimisation
from bayescrowd.runtime.progress import progress_bar
from bayescrowd.runtime.run import Run

LEAST_CHAIN_SHARE = 0.25
# Chains start at the point fit and scenarios are independent, so the default run is a short one.
WARMUP, MOST_DRAWS, ENOUGH_DRAWS, FEWEST_DRAWS = 100, 500, 250, 25
WORK, MOST_WORK, SWEEP_OVERHEAD = 3e8, 1e9, 15_000  # About 20 s, 70 s and 1 ms; see `_sweep_work`.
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
        estimate = Estimate(
            item_probabilities=p,
            draws={name: np.asarray(value)[None, None] for name, value in values.items()},
            confusion_mean=confusion,
            optimisation=Optimisation(max(member.iterations for member in selection.members)),
        )
        return described(estimate, selection)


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
        return described(self.sample(problem, run, selection, rng), selection)

    def sample(
        self, problem: Problem, run: Run, selection: Selection, rng: np.random.Generator
    ) -> Estimate:
        """The share of scenarios is the probability that errors are shared."""
        share = 1 - selection.correlation.misfit
        by_chain = round(share * self.draws)
        # The chain has no place for rules, and a short one could not be checked.
        if selection.rules.any() or share < LEAST_CHAIN_SHARE or by_chain < LEAST_DRAWS:
            by_chain, schedule = 0, Schedule(self.chains, 0, self.draws, Thinning())
        else:
            most = int(min(MOST_THIN, WORK // (_sweep_work(problem) * self.chains * by_chain)))
            thinning = self._thinning_within(1, most, WANTED_EFFICIENCY)
            schedule = Schedule(self.chains, self.warmup, self.draws, thinning)
        is_scenario = np.pad(rng.permutation(self.draws) >= by_chain, (schedule.warmup, 0))
        block = self.block(problem.table_size, problem.work)
        sampler = AutoSampler(selection, is_scenario, block, rng)
        steps, fingerprint = len(is_scenario), partial(self.fingerprint, problem)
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
