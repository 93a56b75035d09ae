"""What a fit keeps of auto, to score new labels and to simulate more."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.special import logsumexp

from bayescrowd.auto.crowd import Crowd, Floats, Integers, log, normalise, softmax
from bayescrowd.auto.discount import Discount, Evidence, information
from bayescrowd.auto.population import CONCENTRATION
from bayescrowd.auto.selection import Selection
from bayescrowd.data.labels import Labels
from bayescrowd.inference.method import Arrays
from bayescrowd.kernel.tiled import Tables

MOST_SUBSTATES, MOST_TABLE_CELLS = 4, 2**25
CELLS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Blend:
    """Workers are numbered as in the fit, and one more, the last, stands for any newcomer."""

    discount: Discount
    states: tuple[Floats, ...]  # for each member, [class, substate]
    answers: tuple[Floats, ...]  # for each member, [worker, class, substate, label]
    information: Floats  # [worker]
    misleading: Floats  # [ρ, true class, apparent class]: joint probabilities

    @classmethod
    def of(cls, selection: Selection, discount: Discount) -> "Blend":
        evidence, members = selection.evidence(), selection.members.values()
        apparent = softmax(discount.logits(evidence, 0, np.eye(len(members))[0]))
        trues = (softmax(discount.logits(evidence, rho, discount.weights)) for rho in discount.rho)
        return cls(
            discount,
            tuple(member.weight for member in members),
            tuple(member.answers() for member in members),
            selection.information,
            np.stack([coupling(true, apparent) for true in trues]),
        )

    def to_arrays(self) -> Arrays:
        arrays = {field.name: getattr(self.discount, field.name) for field in fields(Discount)}
        arrays |= {"information": self.information, "misleading": self.misleading}
        for number, (state, answer) in enumerate(zip(self.states, self.answers, strict=True)):
            arrays |= {f"state_{number}": state, f"answer_{number}": answer}
        return {f"auto_{name}": np.asarray(array) for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, saved: Arrays) -> "Blend":
        discount = Discount(*(saved[f"auto_{field.name}"] for field in fields(Discount)))  # type: ignore[arg-type]
        numbers = range(len(discount.weights))
        return cls(
            discount,
            tuple(saved[f"auto_state_{number}"] for number in numbers),
            tuple(saved[f"auto_answer_{number}"] for number in numbers),
            saved["auto_information"],
            saved["auto_misleading"],
        )

    def for_workers(self, rows: Integers, past: Floats | None) -> "Blend":
        """The blend for another batch. `rows` is each worker's number here, or -1.

        `past` has earlier answers as [worker, class, label], for the workers who are not here.
        """
        answers, nats = [answer[rows] for answer in self.answers], self.information[rows]
        if past is not None:
            recalled = (rows < 0) & past.any((1, 2))
            for answer in answers:
                counts = past[recalled, :, None] + CONCENTRATION * answer[recalled]
                answer[recalled] = normalise(counts)
            nats[recalled] = information(self.discount.shares[0], answers[0][recalled, :, 0])
        return replace(self, answers=tuple(answers), information=nats)

    def score(self, labels: Labels) -> Floats:
        """Class probabilities as [item, class], for labels whose workers are numbered as here."""
        scores = np.empty((labels.n_items, labels.n_classes))
        step = max(1, CELLS_AT_ONCE // labels.n_classes)
        for start in range(0, labels.n_items, step):
            items = slice(start, start + step)
            rows = slice(*np.searchsorted(labels.item, [items.start, items.stop]))
            part = replace(
                labels,
                item=labels.item[rows] - start,
                worker=labels.worker[rows],
                label=labels.label[rows],
                item_ids=labels.item_ids[items],
                gold=labels.gold[items],
            )
            scores[items] = self.discount.probabilities(self._evidence(Crowd(part)))
        return scores

    def _evidence(self, crowd: Crowd) -> Evidence:
        log_joints = [
            logsumexp(crowd.evidence(crowd.at_cells(answer)) + log(state), axis=2)
            for state, answer in zip(self.states, self.answers, strict=True)
        ]
        return Evidence.of(crowd.labels, log_joints, self.information)

    def tables(self, rho: float, shares: Floats, confusion: Floats) -> Tables:
        """One draw as a generative model, in which some items mislead everyone alike.

        An item's substate is the class that it appears to be: its own, or one of the likeliest
        others. Workers answer for that class, as the pooled member says they do.
        """
        size = len(shares)
        n_substates = int(np.clip(MOST_TABLE_CELLS // confusion.size, 2, min(size, MOST_SUBSTATES)))
        joint = self.misleading[np.abs(self.discount.rho - rho).argmin()]
        if rho > 0:
            confusion = self.answers[0][:-1, :, 0]
        else:
            joint = np.diag(shares)
        apparent = np.argsort(-joint - np.eye(size), axis=1, kind="stable")[:, :n_substates]
        state = np.take_along_axis(joint, apparent, axis=1)
        misled = np.maximum(joint.sum(1) - state[:, 0], 0)
        state[:, 1:] = misled[:, None] * normalise(state[:, 1:] + np.finfo(float).tiny)
        return Tables(state, confusion[:, apparent])  # type: ignore[arg-type]


def coupling(first: Floats, second: Floats) -> Floats:
    """The mean over items of the joint distribution in which the two agree as often as they can."""
    both = np.minimum(first, second)
    apart = np.maximum(1 - both.sum(1, keepdims=True), np.finfo(float).eps)
    return (np.diag(both.sum(0)) + (first - both).T @ ((second - both) / apart)) / len(first)
