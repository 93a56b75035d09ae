"""The gap on labels that the fit has not seen."""

from dataclasses import replace

from bayescrowd.arrays import Floats, log, softmax
from bayescrowd.data.labels import Partition
from bayescrowd.kernel.sparse import SparseLabels
from bayescrowd.models.prediction import Batch, answers_for
from bayescrowd.truth.gap import Gap


def corrected_prediction(gap: Gap, groups: Partition | None, batch: Batch, first: Floats) -> Floats:
    """`first` is the first layer's [item, class], and `groups` are those of the fit."""
    labels, voices = batch.labels, gap.design.voices
    if groups and labels.groups:
        codes = groups.ids.get_indexer(labels.groups.ids) % gap.design.n_groups
        labels = replace(labels, groups=replace(groups, codes=codes[labels.groups.codes]))
    sums = SparseLabels(labels)
    answers = sums.at_cells(answers_for(voices.confusion[:-1, :, None], batch)[:, :, 0])
    workers = batch.fitted_worker % len(voices.voice)
    seen = voices.perceive(sums, workers, lambda rows: answers[sums.cell[rows]], sums.evidence)
    return softmax(sums.with_gold(log(gap.mixed(first, seen))))
