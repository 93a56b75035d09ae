"""The second layer as a whole: from the first layer's estimate to the corrected one."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.labels import Labels, select
from bayescrowd.findings import Finding
from bayescrowd.inference.recorder import storage_plan
from bayescrowd.models.estimate import Estimate
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import fit_crowd
from bayescrowd.truth import draws
from bayescrowd.truth.design import Design
from bayescrowd.truth.gap import Gap, draw_gap
from bayescrowd.truth.hearing import Heard, by_kind, hear
from bayescrowd.truth.pooling import Pooled, pool
from bayescrowd.truth.prior import gap_prior
from bayescrowd.truth.sampling import measuring_gold
from bayescrowd.truth.shared_errors import SharedErrors, independence_test

NEGLIGIBLE = 0.01  # a share of the draws
POINT_DRAWS = 1000  # for a point fit, which has no draws to match


class Layer(NamedTuple):
    """All that the gap is drawn from."""

    heard: Heard
    test: SharedErrors | None  # of the whole crowd
    sharing: Floats  # [voice]: the probability that its workers share their errors
    exact: float  # the probability, before any gold, that there is no gap
    gold: Integers  # the items that measure the gap
    findings: list[Finding]

    def gap(self, gold: Integers, seed: int) -> Gap:
        """Gold may show a gap that left no trace in the labels, so it is never ruled out then."""
        labels, voices = self.heard.crowd.labels, self.heard.voices
        is_certain = self.exact > 0 and not len(gold)  # in the draws that are not `exact`
        prior = gap_prior().mixture(voices, np.ones(1) if is_certain else self.sharing)
        design = Design(
            voices, *(len(own.ids) + 1 if own else 0 for own in (labels.groups, labels.pairs))
        )
        return draw_gap(
            design, self.heard.seen, prior, gold, 0.0 if len(gold) else self.exact, seed
        )

    def probabilities(self, gold: Integers, seed: int, items: Integers | None = None) -> Floats:
        """Of these items or all, as [item, class], with their own gold hidden."""
        items = np.arange(len(self.heard.seen.base)) if items is None else items
        ordered, place = np.unique(items, return_inverse=True)
        seen = self.heard.seen.of_items(ordered)
        return self.gap(gold, seed).mixed(seen.alone(), seen)[place]

    def figures(self) -> dict[str, Any]:
        labels, voice = self.heard.crowd.labels, self.heard.voices.voice[:-1]
        found: dict[str, Any] = {
            "shared_errors_probability": float(self.sharing.max()),
            "shared_errors_z": self.test and self.test.z,
            "n_measuring_gold": len(self.gold),
        }
        if labels.kinds and voice.any():
            kinds, first, sizes = np.unique(
                labels.kinds.codes, return_index=True, return_counts=True
            )
            own = (
                self.sharing[voice[first]].tolist(),
                self.heard.seen.misled()[voice[first]].tolist(),
            )
            found["kinds"] = {
                str(name): {"n_workers": size, "shared_errors_probability": chance, "misled": share}
                for name, size, chance, share in zip(
                    labels.kinds.ids[kinds], sizes.tolist(), *own, strict=True
                )
            }
        return found


def layer_over(
    labels: Labels, q: Floats, prior: Floats, history: Floats | None, seed: int
) -> Layer:
    """`q` is the first layer's [item, class], and `prior` has its workers' concentrations."""
    table, test = gap_prior(), independence_test(labels, q, seed)
    crowd = Crowd(labels, history)
    if not crowd.checked.any():  # Nothing holds the first layer in place, so the labels stand.
        found = fit_crowd(crowd)
        q, prior = found.probabilities(), found.population.table()
    heard = by_kind(hear(crowd, q, prior), q, table)
    tests, voices = [test], heard.voices
    if voices.n_voices > 1:
        parts = (select(labels, voices.voice[labels.worker] == n) for n in range(voices.n_voices))
        tests = [independence_test(each, q, seed) for each in parts]
    sharing = np.array([table.sharing(each) for each in tests])
    exact = 1 - sharing[0]
    if voices.n_voices > 1:
        # A kind that is fooled all alike leaves no trace, and the largest would outvote the rest.
        sharing[0], exact = max(sharing[0], 0.5), 0.0
    gold, findings = measuring_gold(labels, heard.seen.alone())
    return Layer(heard, test, sharing, float(exact), gold, findings)


def correct(layer: Layer, first: Estimate, seed: int) -> tuple[Gap, Estimate]:
    """The corrected draws are as many as the first layer's.

    A point fit stays a point, unless it has random gold.
    """
    gap, rng = layer.gap(layer.gold, seed), np.random.default_rng(seed)
    labels = layer.heard.crowd.labels
    # Items that have only probabilities would make the shares surer than their calibration is.
    counted = labels.is_labelled | bool(gap.n_gold)
    chains, length = first.draws["accuracy"].shape[:2]
    own = Pooled(first.item_probabilities)
    if gap.exact > NEGLIGIBLE:
        own = pool(layer.heard, own.probabilities)
    found = draws.tally(gap, layer.heard, own.probabilities, counted, rng)
    doubt = own.doubt if length > 1 else None
    stride, is_point = first.stride, length == 1 and not labels.random_gold
    if is_point:
        length = stride = gap.n_draws
    elif length == 1:
        length, stride = POINT_DRAWS, storage_plan(1, POINT_DRAWS, first.confusion_mean.size)[1]
    shape = chains, length, stride
    estimate = draws.corrected(first, doubt, found, gap, layer.heard, shape, rng)
    return replace(gap, pooled=own.confusion), _as_point(estimate) if is_point else estimate


def _as_point(estimate: Estimate) -> Estimate:
    means = {name: each.mean((0, 1), keepdims=True) for name, each in estimate.draws.items()}
    return replace(
        estimate, draws=means | {"confusion": estimate.confusion_mean[None, None]}, stride=1
    )
