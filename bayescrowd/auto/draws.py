"""The estimate: item probabilities, and draws of the class shares and confusion matrices."""

import numpy as np

from bayescrowd.auto.conjugate import VOTE_WEIGHT, Conjugate, Draw, with_diagonal
from bayescrowd.auto.constants import Constants
from bayescrowd.auto.crowd import Crowd, Floats, normalise
from bayescrowd.auto.members import LEARN_AT, class_prior, iterations
from bayescrowd.auto.selection import Selection
from bayescrowd.auto.sources import Chain, Scenarios
from bayescrowd.inference.gibbs import LEAST_WARMUP_TO_MEASURE, Gibbs
from bayescrowd.inference.method import Estimate
from bayescrowd.inference.mixing import measure_mixing
from bayescrowd.inference.recorder import storage_plan

# Chains start at the point fit and scenarios are independent, so the default run is a short one.
WARMUP, MOST_DRAWS, ENOUGH_DRAWS, FEWEST_DRAWS = 100, 500, 250, 25
WORK, MOST_WORK, SWEEP_OVERHEAD = 3e8, 1e9, 30_000  # About 20 s, 70 s and 2 ms; see `_work`.
WANTED_EFFICIENCY, MOST_THIN = 0.5, 20


def point_estimate(selection: Selection, constants: Constants) -> Estimate:
    crowd = selection.crowd
    p = selection.discount(constants).probabilities(selection.evidence())
    population = selection.pool.population
    for _ in LEARN_AT:
        population = population.learn(crowd, *crowd.checked_counts(p))
    confusion = normalise(crowd.table(crowd.counts(p)[0]) + population.table())
    shares = normalise(p.sum(0) + class_prior(crowd, VOTE_WEIGHT))
    values = {
        "class_prior": shares,
        "confusion": confusion,
        "accuracy": np.diagonal(confusion, axis1=1, axis2=2) @ shares,
        "rho": selection.discount(constants).rho @ selection.correlation.probability,
    }
    draws = {name: np.asarray(value)[None, None] for name, value in values.items()}
    return Estimate(p, draws, confusion, facts={"converged": True, "iterations": iterations(crowd)})


def sampled_estimate(
    selection: Selection, constants: Constants, method: Gibbs, rng: np.random.Generator
) -> Estimate:
    """Each draw is a scenario with the probability that errors are shared, and else a chain's."""
    crowd, pool, misfit = selection.crowd, selection.pool, selection.correlation.misfit
    warmup, draws = _run_length(method, crowd)
    shared = rng.random((method.chains, draws)) < misfit
    scenarios = Scenarios(selection, constants, rng) if shared.any() else None
    chains, thin = [], 1
    if not shared.all():
        conjugate = Conjugate(crowd, pool.population, pool.q, rng)
        chains = [Chain(conjugate, pool.q) for _ in range(method.chains)]
        efficiency = _warm_up(chains, warmup)
        most = np.clip(WORK // (_work(crowd) * (~shared).sum()), 1, MOST_THIN)
        thin = method.thin or int(np.clip(np.ceil(WANTED_EFFICIENCY / efficiency), 1, most))

    record, q_sum = _Record(crowd, shared.shape), np.zeros_like(pool.q)
    for place, is_shared in np.ndenumerate(shared):
        if scenarios and is_shared:
            record.add(place, scenarios.step(), scenarios.conjugate)
        else:
            record.add(place, chains[place[0]].step(thin), conjugate)
            q_sum += chains[place[0]].q
    if scenarios:
        q_sum += shared.sum() * scenarios.q
    facts = {"chains": method.chains, "draws": draws, "thin": thin}
    return Estimate(
        normalise(q_sum), record.draws, record.confusion_mean(), record.stride, facts=facts
    )


def _work(crowd: Crowd) -> int:
    """The rough cost of one sweep."""
    by_class = crowd.labels.n_items + 2 * len(crowd.cell_label)
    return SWEEP_OVERHEAD + crowd.labels.n_labels + crowd.n_classes * by_class


def _run_length(method: Gibbs, crowd: Crowd) -> tuple[int, int]:
    if method != Gibbs():
        return method.warmup, method.draws
    each = method.chains * _work(crowd)
    enough = np.clip(MOST_WORK / each, FEWEST_DRAWS, ENOUGH_DRAWS)
    draws = int(np.clip(WORK / each, enough, MOST_DRAWS))
    return WARMUP * min(draws, ENOUGH_DRAWS) // ENOUGH_DRAWS, draws


def _warm_up(chains: list[Chain], sweeps: int) -> float:
    """Run the chains, and return the effective draws per sweep of the slowest quantity."""

    def watched(draw: Draw) -> Floats:
        return np.concatenate([draw.shares, draw.right @ draw.shares])

    trace = np.array([[watched(chain.step()) for _ in range(sweeps)] for chain in chains])
    if sweeps < LEAST_WARMUP_TO_MEASURE:
        return 1.0
    size = len(chains) * sweeps
    return float(np.nanmin(measure_mixing(trace).ess_bulk, initial=size) / size)


class _Record:
    """Every draw of the small quantities, and as many confusion draws as fit in memory."""

    def __init__(self, crowd: Crowd, shape: tuple[int, ...]) -> None:
        (chains, draws), n_workers, size = shape, crowd.labels.n_workers, crowd.n_classes
        dtype, self.stride = storage_plan(chains, draws, n_workers * size**2)
        kept = chains, -(-draws // self.stride)
        self.draws = {
            "class_prior": np.empty((*shape, size)),
            "accuracy": np.empty((*shape, n_workers)),
            "confusion": np.empty((*kept, n_workers, size, size), dtype),
            "rho": np.empty(kept),
        }
        self._part = 1 / (chains * draws)
        self._counts, self._right = (
            np.zeros((len(crowd.cell_label), size)),
            np.zeros((n_workers, size)),
        )

    def add(self, place: tuple[int, ...], draw: Draw, conjugate: Conjugate) -> None:
        self.draws["class_prior"][place] = draw.shares
        self.draws["accuracy"][place] = draw.right @ draw.shares
        self._counts += self._part * draw.counts
        self._right += self._part * draw.right
        self._conjugate = conjugate
        index, skipped = divmod(place[1], self.stride)
        if not skipped:
            self.draws["confusion"][place[0], index] = conjugate.confusion(draw)
            self.draws["rho"][place[0], index] = draw.rho

    def confusion_mean(self) -> Floats:
        if self.stride == 1:
            return self.draws["confusion"].mean((0, 1), dtype=np.float64)
        crowd, population = self._conjugate.crowd, self._conjugate.population
        return with_diagonal(crowd.table(self._counts) + population.table(), self._right)
