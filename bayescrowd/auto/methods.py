"""What EM and Gibbs mean for auto: both make the same blend, and Gibbs adds intervals."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from bayescrowd.arrays import normalise
from bayescrowd.auto.conditionals import LEARNING_STEPS
from bayescrowd.auto.description import described
from bayescrowd.auto.kinds.fitting import KindsFit, fit_kinds
from bayescrowd.auto.kinds.scenarios import KindScenarios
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
from bayescrowd.models.estimate import GROUP_SHARES, Estimate, Optimisation
from bayescrowd.population import groups
from bayescrowd.population.crowd import Crowd
from bayescrowd.runtime.progress import progress_bar
from bayescrowd.runtime.run import Run

LEAST_CHAIN_SHARE = 0.25
# Chains start at the point fit and scenarios are independent, so the default run is a short one.
WARMUP, DRAWS, SCENARIO_DRAWS, FEWEST_DRAWS = 50, 300, 150, 25
MOST_TABLE_WORK = 1.2e9  # Over all draws. With many classes, it cuts their number.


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
        selection, kinds, _ = _select(problem, run)
        crowd, population = selection.base.crowd, selection.base.population
        discount = selection.discount
        p = kinds.probabilities if kinds else discount.probabilities(selection.evidence)
        checked = crowd.uncertain_counts(np.where(crowd.checked[:, None], p, 0))
        for _ in range(LEARNING_STEPS):
            population = population.learn(crowd, checked)
        confusion = normalise(crowd.table(crowd.counts(p)) + population.table())
        confusion = population.or_guessed(crowd, confusion)
        shares = normalise(p.sum(0) + population.class_prior(crowd))
        by_group = {}
        if partition := crowd.labels.groups:
            by_group[GROUP_SHARES] = groups.mean_shares(groups.group_counts(partition, p))
            shares = groups.overall(partition, by_group[GROUP_SHARES])
        values = by_group | {
            "class_prior": shares,
            "confusion": confusion,
            "accuracy": np.diagonal(confusion, axis1=1, axis2=2) @ shares,
            "rho": 0.0 if kinds else discount.mean_rho,
        }
        estimate = Estimate(
            item_probabilities=p,
            draws={name: np.asarray(value)[None, None] for name, value in values.items()},
            confusion_mean=confusion,
            optimisation=Optimisation(max(member.iterations for member in selection.members)),
        )
        return described(estimate, selection, kinds)


@dataclass(frozen=True, kw_only=True)
class AutoGibbs(Gibbs):
    shardable: ClassVar = False
    passes_per_draw: ClassVar = 10
    table_copies: ClassVar = 3
    table_copies_per_chain: ClassVar = 0
    most_scenarios: ClassVar[int | None] = None  # in each chain, if all draws are scenarios

    def can_fit(self, model: Model) -> bool:
        return True

    def suited_to(self, problem: Problem, given: Collection[str] | None) -> "AutoGibbs":
        """Auto's own run length, unless the user set any option."""
        if given or self != type(self)():
            return super().suited_to(problem, given)
        affordable = MOST_TABLE_WORK / (self.chains * _table_work(problem))
        draws = int(np.clip(affordable, FEWEST_DRAWS, DRAWS))
        return _DefaultLength(warmup=WARMUP * draws // DRAWS, draws=draws)

    def run(self, problem: Problem, run: Run) -> Estimate:
        selection, kinds, rng = _select(problem, run)
        return described(self.sample(problem, run, selection, rng, kinds), selection, kinds)

    def sample(
        self,
        problem: Problem,
        run: Run,
        selection: Selection,
        rng: np.random.Generator,
        kinds: KindsFit | None = None,
    ) -> Estimate:
        """The share of scenarios is the probability that errors are shared, or all with kinds."""
        share = 0 if kinds else 1 - selection.correlation.misfit
        by_chain = round(share * self.draws)
        # The chain has no place for rules, and a short one could not be checked.
        if selection.rules.any() or share < LEAST_CHAIN_SHARE or by_chain < LEAST_DRAWS:
            draws = min(self.draws, self.most_scenarios or self.draws)
            by_chain, schedule = 0, Schedule(self.chains, 0, draws, Thinning())
        else:
            thinning = self.collapsed_thinning(problem, by_chain)
            schedule = Schedule(self.chains, self.warmup, self.draws, thinning)
        is_scenario = rng.permutation(schedule.draws) >= by_chain
        block = self.block(problem.table_size, problem.work)
        scenarios = KindScenarios(selection, kinds, rng) if kinds else None
        sampler = AutoSampler(selection, is_scenario, block, rng, scenarios)
        steps, fingerprint = schedule.warmup + schedule.draws, partial(self.fingerprint, problem)
        with run.monitor("auto draws", steps, fingerprint) as monitor:
            return run_chains(sampler, schedule, problem.model, monitor)


@dataclass(frozen=True, kw_only=True)
class _DefaultLength(AutoGibbs):
    most_scenarios: ClassVar = SCENARIO_DRAWS


def _select(problem: Problem, run: Run) -> tuple[Selection, KindsFit | None, np.random.Generator]:
    rng = np.random.default_rng(problem.seed)
    with progress_bar("auto's EM iterations", None, run.progress) as report:
        selection = select(Crowd(problem.labels, problem.prior.history, report), rng)
        return selection, fit_kinds(selection, rng), rng


def _table_work(problem: Problem) -> int:
    n_cells = int(np.count_nonzero(np.bincount(label_cells(problem.labels))))
    return 2 * problem.labels.n_classes * n_cells
