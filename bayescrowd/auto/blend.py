"""What a fit keeps of auto, to score new labels and to simulate more."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from bayescrowd.arrays import Arrays, Floats, normalise, softmax
from bayescrowd.auto.discount import Discount, Evidence, information
from bayescrowd.auto.selection import Selection
from bayescrowd.kernel.sparse import in_pieces
from bayescrowd.kernel.tables import Tables
from bayescrowd.models.prediction import Batch
from bayescrowd.population.workers import CONCENTRATION

MOST_SUBSTATES, MOST_TABLE_CELLS = 4, 2**25
# The name under which a saved fit holds each field of the discount.
SAVED_AS = {own.name: f"auto_{own.name}" for own in fields(Discount)}
SAVED_AS["undiscounted"] = "auto_spared"


@dataclass(frozen=True)
class Blend:
    """Workers are numbered as in the fit, and one more, the last, stands for any newcomer."""

    discount: Discount
    members: list[Tables]
    information: Floats  # [worker]
    rules: Floats  # [worker, label]
    misleading: Floats  # [ρ, true class, apparent class]: joint probabilities

    @classmethod
    def of(cls, selection: Selection) -> "Blend":
        discount = selection.discount
        evidence, members = selection.evidence, [each.tables() for each in selection.members]
        apparent = softmax(discount.logits(evidence, 0, np.eye(len(members))[0]))
        trues = (discount.given_rho(evidence, index) for index in range(len(discount.rho)))
        misleading = np.stack([coupling(true, apparent) for true in trues])
        return cls(discount, members, selection.information, selection.rules, misleading)

    def to_arrays(self) -> Arrays:
        arrays = {key: np.asarray(getattr(self.discount, name)) for name, key in SAVED_AS.items()}
        arrays |= {"auto_information": self.information, "auto_misleading": self.misleading}
        arrays["auto_rules"] = self.rules
        for number, (state, answer) in enumerate(self.members):
            arrays |= {f"auto_state_{number}": state, f"auto_answer_{number}": answer}
        return arrays

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> "Blend":
        # Fits saved by 979774c have neither offsets nor rules.
        no_rules = np.zeros((len(saved["auto_information"]), saved["auto_shares"].shape[1]))
        saved = {"auto_offset": np.zeros_like(saved["auto_rho"]), "auto_rules": no_rules} | saved
        discount = Discount(**{name: saved[key] for name, key in SAVED_AS.items()})
        members = [
            Tables(saved[f"auto_state_{number}"], saved[f"auto_answer_{number}"])
            for number in range(len(discount.weights))
        ]
        return cls(
            discount,
            members,
            saved["auto_information"],
            saved["auto_rules"],
            saved["auto_misleading"],
        )

    def score(self, batch: Batch) -> Floats:
        """Class probabilities as [item, class]. A stranger is a draw from the fit's population."""
        labels, (members, nats) = batch.labels, self.for_workers(batch)
        scores = np.zeros((labels.n_items, labels.n_classes))
        for items, piece in in_pieces(labels, sum(member.state.size for member in members)):
            by_state = map(piece.log_joint, members)
            log_joints = [np.asarray(np.logaddexp.reduce(each, axis=2)) for each in by_state]
            known, rules = piece.with_evidence(0 * scores[items]), self.rules[batch.fitted_worker]
            evidence = Evidence.of(piece.labels, log_joints, nats, rules, known)
            scores[items] = self.discount.probabilities(evidence)
        return scores

    def for_workers(self, batch: Batch) -> tuple[list[Tables], Floats]:
        """The members and the information, with workers numbered as in the batch."""
        rows = batch.fitted_worker  # -1 picks the newcomer.
        members = [Tables(state, answer[rows]) for state, answer in self.members]
        nats = self.information[rows]
        if batch.history is not None:
            returning = (rows < 0) & batch.history.any((1, 2))
            for _, answer in members:
                counts = batch.history[returning, :, None] + CONCENTRATION * answer[returning]
                answer[returning] = normalise(counts)
            confusion = members[0].answer[returning, :, 0]
            nats[returning] = information(self.discount.shares[0], confusion)
        return members, nats

    def tables(self, rho: float, shares: Floats, confusion: Floats) -> Tables:
        """One draw as a generative model, in which some items mislead everyone alike.

        An item's substate is the class that it appears to be: its own, or one of the likeliest
        others. Workers answer for that class, as the hierarchical member says they do.
        """
        size = len(shares)
        n_substates = int(np.clip(MOST_TABLE_CELLS // confusion.size, 2, min(size, MOST_SUBSTATES)))
        joint = self.misleading[np.abs(self.discount.rho - rho).argmin()]
        if rho > 0:
            confusion = self.members[0].answer[:-1, :, 0]
        else:
            joint = np.diag(shares)
        own_first = np.where(np.eye(size, dtype=bool), np.inf, joint)
        apparent = np.argsort(-own_first, axis=1, kind="stable")[:, :n_substates]
        state = np.take_along_axis(joint, apparent, axis=1)
        misled = np.maximum(joint.sum(1) - state[:, 0], 0)
        state[:, 1:] = misled[:, None] * normalise(state[:, 1:] + np.finfo(float).tiny)
        return Tables(state, confusion[:, apparent])


def coupling(first: Floats, second: Floats) -> Floats:
    """The mean over items of the joint distribution in which the two agree as often as they can."""
    both = np.minimum(first, second)
    apart = np.maximum(1 - both.sum(1, keepdims=True), np.finfo(float).eps)
    return (np.diag(both.sum(0)) + (first - both).T @ ((second - both) / apart)) / len(first)
