"""What a fit keeps of its scenarios, to score new labels and to simulate more."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescrowd.arrays import Arrays, Floats, Integers, normalise
from bayescrowd.auto.blend import MOST_TABLE_CELLS, Blend
from bayescrowd.auto.kinds.fitting import KindsFit
from bayescrowd.auto.kinds.likelihood import Likelihood, Parameters
from bayescrowd.kernel.sparse import in_pieces
from bayescrowd.kernel.tables import Tables
from bayescrowd.models.prediction import Batch
from bayescrowd.population.rules import rule_votes

MOST_SAVED_CELLS, MOST_SUBSTATES = 2**23, 16
KINDS = "auto_kinds"


@dataclass(frozen=True)
class SavedKinds:
    kinds: Integers  # [worker]
    scenarios: Parameters  # with all the items as one group

    @classmethod
    def of(cls, fit: KindsFit) -> "SavedKinds":
        most = MOST_SAVED_CELLS // fit.scenarios.answers[0].size
        return cls(fit.em.kinds, Parameters(*(each[:most].copy() for each in fit.ungrouped())))

    def to_arrays(self) -> Arrays:
        named = self.scenarios._asdict().items()
        return {KINDS: self.kinds} | {f"{KINDS}_{name}": values for name, values in named}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> "SavedKinds | None":
        if KINDS not in saved:
            return None
        return cls(saved[KINDS], Parameters(*(saved[f"{KINDS}_{n}"] for n in Parameters._fields)))

    def score(self, batch: Batch, blend: Blend) -> Floats:
        """Class probabilities as [item, class]. Strangers share errors with nobody."""
        labels, rows = batch.labels, batch.fitted_worker
        shares, appearance, answers = self.scenarios
        kinds = np.where(rows < 0, appearance.shape[1], self.kinds[rows])
        clear = np.broadcast_to(np.eye(labels.n_classes), appearance[:, :1].shape)
        appearance = np.concatenate([appearance, clear], axis=1)
        strangers = blend.for_workers(batch)[0][0].answer[:, :, 0]
        scores = np.zeros((labels.n_items, labels.n_classes))
        for items, piece in in_pieces(labels, labels.n_classes * appearance.shape[1]):
            evidence = rule_votes(piece.labels, blend.rules[rows])
            if piece.labels.evidence is not None:
                evidence = evidence + piece.labels.evidence
            likelihood = Likelihood(piece.labels, kinds, np.zeros(len(evidence), int), evidence)
            for scenario in zip(shares, appearance, answers, strict=True):
                table = np.where(rows[:, None, None] < 0, strangers, scenario[2][rows])
                parameters = Parameters(scenario[0][None], scenario[1][None], table[None])
                scores[items] += likelihood.posterior(parameters).q[0].T
        return normalise(scores)

    def table_draws(self, size: int) -> Iterator[Tables]:
        """A substate is what an item appears to be to each kind. Only the likeliest are kept."""
        for number in range(size):
            shares, appearance, answers = (each[number % len(each)] for each in self.scenarios)
            most = int(np.clip(MOST_TABLE_CELLS // answers.size, 2, MOST_SUBSTATES))
            classes = np.c_[: len(shares)]
            chance, apparent = np.ones(shares.shape), np.zeros((*shares.shape, 0), int)
            for rows in appearance:
                joint = (chance[..., None] * rows[:, None]).reshape(len(rows), -1)
                kept = np.argsort(-joint, axis=1, kind="stable")[:, :most]
                earlier, last = np.divmod(kept, len(rows))
                chance = joint[classes, kept]
                apparent = np.concatenate([apparent[classes, earlier], last[..., None]], axis=2)
            by_worker = np.moveaxis(apparent, 2, 0)[self.kinds]
            workers = np.arange(len(answers))[:, None, None]
            yield Tables(shares * normalise(chance), answers[workers, by_worker])
