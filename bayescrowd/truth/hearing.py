"""From the first layer's class probabilities to the voices, and to what they say of each item."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, Integers, normalise
from bayescrowd.data.labels import Labels, select
from bayescrowd.models.prediction import typical_weights
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import fit_crowd, side_evidence
from bayescrowd.population.prior import concentrations
from bayescrowd.truth.crossing import errors_cross
from bayescrowd.truth.prior import GapPrior
from bayescrowd.truth.voices import Perception, Voices

MOST_VOICES = 4  # The smallest kinds past these share the last.


class Heard(NamedTuple):
    crowd: Crowd
    voices: Voices
    seen: Perception
    prior: Floats  # [worker, class, label]: the workers' concentrations, without the history


def hear(crowd: Crowd, q: Floats, prior: Floats) -> Heard:
    """The crowd as one voice. `q` is the first layer's [item, class], and `prior` is its own."""
    voice = np.zeros(crowd.labels.n_workers, int)
    return _heard(crowd, q, voice, q[None], prior)


def by_kind(whole: Heard, q: Floats, gap: GapPrior) -> Heard:
    """With a voice for each kind of worker, unless the kinds are not what ties errors together.

    The first layer lets a large kind outvote a small one. So each kind is fitted again, beside
    only what the others are worth once their own gap is allowed for.
    """
    crowd, labels = whole.crowd, whole.crowd.labels
    voice = _voices(labels)
    if not voice.any() or errors_cross(labels, q, whole.voices.confusion, voice):
        return whole
    apart, rng = _heard(crowd, q, voice, q[None], whole.prior), np.random.default_rng(0)
    said = np.einsum("ikvf,vf->vik", apart.seen.features, gap.means(apart.voices))
    judged, prior = np.empty(said.shape), whole.prior.copy()
    for number, others in enumerate(said.sum(0) - said + side_evidence(crowd, q)):
        own = voice == number
        alone = replace(select(labels, own[labels.worker]), groups=None, evidence=others)
        past = None if crowd.history is None else crowd.history * own[:, None, None]
        fit = fit_crowd(Crowd(alone, past))
        judged[number], prior[own] = fit.probabilities(), concentrations(fit, rng)[own]
    return _heard(crowd, q, voice, judged, prior)


def _heard(crowd: Crowd, q: Floats, voice: Integers, judged: Floats, prior: Floats) -> Heard:
    """`judged` is [voice or 1, item, class]: the classes by which its workers are scored."""
    labels, judge, judged = crowd.labels, voice % len(judged), judged * crowd.checked[:, None]
    by_cell = np.choose(judge[crowd.cell_worker, None], list(map(crowd.counts, judged)))
    counts = crowd.table_with_past(by_cell) + prior
    by_cell, by_worker, confusion = crowd.at_cells(counts), counts.sum(2), normalise(counts)

    def chances(rows: slice) -> Floats:
        own = judged[judge[labels.worker[rows]], labels.item[rows]]
        return crowd.left_out(by_cell, by_worker, own, rows)

    # A newcomer joins the voice with the most labels, which is the first.
    newcomer = np.tensordot(typical_weights(labels.per_worker() * (voice == 0)), confusion, 1)
    voices = Voices(
        normalise(labels.is_labelled @ q + 1),
        np.concatenate([confusion, newcomer[None]]),
        np.append(voice, 0),
        np.pad(crowd.given, ((0, 1), (0, 0))),
    )
    seen = voices.perceive(crowd, np.arange(labels.n_workers), chances, side_evidence(crowd, q))
    return Heard(crowd, voices, seen, prior)


def _voices(labels: Labels) -> Integers:
    """Each worker's kind, numbered from the one with the most labels."""
    if labels.kinds is None or labels.kinds.sizes().max() < 2:
        return np.zeros(labels.n_workers, int)
    sizes = np.bincount(labels.kinds.codes, labels.per_worker())
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return ranks.clip(max=min(MOST_VOICES, int(np.count_nonzero(sizes))) - 1)[labels.kinds.codes]
