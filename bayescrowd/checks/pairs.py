"""How often two workers agree, beside what the fit expects of them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import betainc, expit, logit

from bayescrowd.arrays import Floats, Integers
from bayescrowd.checks.copying import copying_evidence
from bayescrowd.checks.item_shares import reweighted, share_ratios
from bayescrowd.checks.shared_errors import shared_without
from bayescrowd.data.labels import Labels, select
from bayescrowd.data.sample import Sample, sample_items
from bayescrowd.kernel.sparse import Sparse, incidence
from bayescrowd.results.fit import Fit

LEAST_COMMON = 10
MOST_LABELS, MOST_LABEL_PAIRS, MOST_PER_ITEM = 2_000_000, 10_000_000, 300
MOST_PAIRS, MOST_CELLS, DRAWS = 20_000, 2_000_000, 50
SUSPECTS = 4  # By each of two rankings.
FALSE_ALARMS = 0.005  # The chance that any pair is named, for each of the two tests.
LEAST_EXCESS, LEAST_COPIED = 0.03, 0.5
CLOSE_AGREEMENT = 0.98


@dataclass(frozen=True, eq=False)
class Pairs:
    table: pd.DataFrame  # the most suspect first
    n_tested: int
    unproved: pd.DataFrame  # the rows that would be copying, if the other workers were independent


def compare_pairs(fit: Fit, crowd_excess: float, n_draws: int, rng: np.random.Generator) -> Pairs:
    """`crowd_excess`, in log odds, is agreement beyond the fit that every pair is allowed."""
    labels = fit.labels
    sample = _sample(labels, rng)
    first, second, common, same = _overlaps(sample)
    n_tested = len(common)
    usual = (same.sum() + 1) / (common.sum() + 2)
    surplus = (same - usual * common) / np.sqrt(common)
    most = np.clip(MOST_CELLS // (labels.n_classes**2 * fit.model.n_substates), 50, MOST_PAIRS)
    kept = np.argsort(-surplus, kind="stable")[:most]
    first, second, common, same = first[kept], second[kept], common[kept], same[kept]

    chances = _expected_agreement(fit, sample, first, second, min(n_draws, DRAWS))
    expected = chances.mean(0).clip(1e-9, 1 - 1e-9)
    allowed = expit(logit(expected) + crowd_excess)
    # A binomial tail, with the count deflated by the posterior's doubt about its mean.
    worth = 1 / (1 + (common - 1) * chances.var(0) / (expected * (1 - expected)))
    p = betainc(np.maximum(same * worth, 1e-9), (common - same) * worth + 1, allowed)
    level = FALSE_ALARMS / max(n_tested, 1)
    # The prior holds each of a worker's K rows back by about one label, which is not their fault.
    shrinkage = (labels.n_classes / labels.per_worker()[[first, second]]).sum(0)
    excessive = (p < level) & (same / common - allowed > LEAST_EXCESS + shrinkage)

    # A fit may explain a copy away by calling both workers perfect, so the pairs that agree most
    # are examined even if that is what it expects.
    copied, copying = np.full(len(kept), np.nan), np.zeros(len(kept), bool)
    for row in {*range(min(SUSPECTS, len(kept))), *np.argsort(p, kind="stable")[:SUSPECTS]}:
        evidence = copying_evidence(fit, first[row], second[row], LEAST_COPIED)
        if evidence is not None and evidence.p < level:
            copied[row], copying[row] = evidence.share, True
    # That evidence is the rest of the crowd's dissent. It proves nothing if the rest err together.
    unproved = copying & (same / common < CLOSE_AGREEMENT)
    kinds = labels.kinds if fit.model.used_kinds(fit.estimate) else None
    if kinds and fit.model.has_gap:  # Only the dissent of their own kind counts against a pair.
        for row in np.flatnonzero(unproved):
            is_kin = np.isin(kinds.codes, kinds.codes[[first[row], second[row]]])
            kin = replace(fit, labels=select(labels, is_kin[labels.worker]))
            evidence = copying_evidence(kin, first[row], second[row], LEAST_COPIED)
            rest = shared_without(kin, second[[row]])
            unproved[row] = not (evidence and evidence.p < level and rest and not rest.found)
    elif kinds:  # The fit then says how often accurate workers agree, and a copy exceeds that.
        unproved &= ~excessive
    elif unproved.any() and not fit.model.has_item_effect:
        rest = shared_without(fit, second[copying])
        unproved &= bool(rest and rest.found)
    copied[unproved], copying[unproved] = np.nan, False
    if kinds:  # The fit expects workers of one kind to side with each other.
        unproved &= kinds.codes[first] != kinds.codes[second]

    columns = {
        "worker_a": labels.worker_ids.take(first),
        "worker_b": labels.worker_ids.take(second),
        "n_common": common,
        "agreement": same / common,
        "expected": expected,
        "p": p,
        "excessive": excessive,
        "copying": copying,
        "copied_share": copied,
    }
    table = pd.DataFrame(columns)
    order = np.lexsort((p, ~excessive, -np.nan_to_num(copied)))
    return Pairs(table.iloc[order].reset_index(drop=True), n_tested, table[unproved])


def _sample(labels: Labels, rng: np.random.Generator) -> Sample:
    sizes = labels.per_item().clip(max=MOST_PER_ITEM)
    most = min(MOST_LABELS, MOST_LABEL_PAIRS * int(sizes.sum()) // max(int(sizes @ sizes), 1))
    return sample_items(labels, rng, most, most_per_item=MOST_PER_ITEM).one_for_each_worker(rng)


def _overlaps(sample: Sample) -> tuple[Integers, ...]:
    """The pairs with enough items in common, how many, and on how many they agree."""

    def shared(columns: Integers) -> Sparse:
        marks = incidence(sample.worker, sample.n_workers, columns, columns.max(initial=0) + 1)
        return marks @ marks.T

    common = shared(sample.item).tocoo()
    enough = (common.data >= LEAST_COMMON) & (common.row < common.col)
    first, second = common.row[enough], common.col[enough]
    if not enough.any():
        return first, second, first, second
    answers = np.unique(sample.item * sample.n_classes + sample.label, return_inverse=True)[1]
    same = shared(answers)[first, second].astype(np.int64)
    return first, second, common.data[enough].astype(np.int64), same


def _expected_agreement(
    fit: Fit, sample: Sample, first: Integers, second: Integers, n_draws: int
) -> Floats:
    ratios = share_ratios(fit) if len(first) else None
    if ratios is not None:
        marks = incidence(sample.worker, sample.n_workers, sample.item, sample.n_items)
        sums = (marks.multiply(by_item) @ marks.T for by_item in ratios[sample.codes].T)
        ratios = np.column_stack([each.tocsr()[first, second] for each in sums])

    def chance(state: Floats, answer: Floats) -> Floats:
        agree = np.einsum("pkgc,pkgc->pkg", answer[first], answer[second])
        return (agree * reweighted(state, ratios)).sum((1, 2))

    return np.array([chance(*tables) for tables in fit.model.table_draws(fit.estimate, n_draws)])
