"""The gap on labels that the fit has not seen."""

from dataclasses import replace

from bayescrowd.arrays import Floats, log, softmax
from bayescrowd.data.labels import Partition
from bayescrowd.kernel.sparse import SparseLabels
from bayescrowd.models.prediction import Batch, answers_for
from bayescrowd.truth.gap import Gap
from bayescrowd.truth.pooling import shifted


def corrected_prediction(gap: Gap, groups: Partition | None, batch: Batch, first: Floats) -> Floats:
    """`first` is the first layer's [item, class], and `groups` are those of the fit."""
    labels, voices = batch.labels, gap.design.voices
    if groups and labels.groups:
        codes = groups.ids.get_indexer(labels.groups.ids) % gap.design.n_groups
        labels = replace(labels, groups=replace(groups, codes=codes[labels.groups.codes]))
    sums = SparseLabels(labels)

    def at_cells(confusion: Floats) -> Floats:
        return sums.at_cells(answers_for(confusion[:, :, None], batch)[:, :, 0])

    answers = at_cells(voices.confusion[:-1])
    workers = batch.fitted_worker % len(voices.voice)
    seen = voices.perceive(sums, workers, lambda rows: answers[sums.cell[rows]], sums.evidence)
    if gap.pooled is not None:
        first = shifted(first, seen, sums.per_item_from_cells(log(at_cells(gap.pooled))))
    return softmax(sums.with_gold(log(gap.mixed(first, seen))))
