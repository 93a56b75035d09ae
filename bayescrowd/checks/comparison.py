"""A point fit against a posterior, and both against majority vote."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.arrays import Floats, expected_errors, log_loss
from bayescrowd.checks.collapse import COLLAPSE
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.errors import InputError
from bayescrowd.models.estimate import Estimate
from bayescrowd.options import probability
from bayescrowd.reading.inputs import SideTable
from bayescrowd.reading.sides.gold import read_gold
from bayescrowd.results import tables
from bayescrowd.results.fit import Fit, same_labels
from bayescrowd.text import counted, listed

WIDE_INTERVAL = 0.2  # Past this, no one figure describes a worker.
NEGLIGIBLE_SHARE = 0.01  # Of items whose label differs.
MOST_NAMED = 5


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """An EM fit beside an MCMC fit of the same labels. Make one with `compare`.

    `probabilities` is internal.

    Attributes:
        em: The point fit, whose estimate is called the MAP.
        mcmc: The fit with draws from the posterior.
        prob: The mass of the intervals.
        truth: The known class of some items, or None.
    """

    em: Fit
    mcmc: Fit
    prob: float
    truth: pd.Series | None

    def workers(self) -> pd.DataFrame:
        """For each worker, the MAP accuracy beside the posterior mean and interval.

        The MAP is wrong where it lies outside the interval (`map_outside`). Where it lies inside a
        wide one, the worker is only `uncertain`. Otherwise it is enough (`map_enough`). If either
        fit has collapsed or has not converged, `uncertain` takes the place of `map_enough`.

        Returns:
            A row for each worker, with `worker`, `n_labels`, `accuracy`, `accuracy_low`,
            `accuracy_high`, `map_accuracy`, their `difference`, and those three flags.
        """
        columns = ["worker", "n_labels", "accuracy", "accuracy_low", "accuracy_high"]
        table = tables.workers(self.mcmc.labels, _own(self.mcmc), self.prob)[columns]
        point = tables.mean(_own(self.em).draws["accuracy"])
        outside = (point < table["accuracy_low"]) | (point > table["accuracy_high"])
        wide = table["accuracy_high"] - table["accuracy_low"] > WIDE_INTERVAL
        doubtful = wide | (self._obstacle() is not None)
        return table.assign(
            map_accuracy=point,
            difference=point - table["accuracy"],
            map_outside=outside,
            map_enough=~(outside | doubtful),
            uncertain=doubtful & ~outside,
        )

    def items(self) -> pd.DataFrame:
        """The items on which EM, MCMC and the vote do not all agree.

        Returns:
            A row for each such item, with the label and the confidence of `em`, `mcmc` and `vote`,
            and the `truth` if it was given. A tied vote is empty.
        """
        labels, scores = self.em.labels, self.probabilities()
        chosen = {name: score.argmax(1) for name, score in scores.items()}
        leads = _leads(scores["vote"])
        outvoted = ~leads[np.arange(labels.n_items), chosen["em"]]
        rows = np.flatnonzero((chosen["em"] != chosen["mcmc"]) | outvoted)
        table = pd.DataFrame({"item": labels.item_ids[rows], "n_labels": labels.per_item()[rows]})
        for name, score in scores.items():
            table[name] = labels.classes.take(chosen[name][rows])
            table[f"{name}_confidence"] = score[rows].max(1)
        table["vote"] = table["vote"].where(leads[rows].sum(1) == 1)
        return table if self.truth is None else table.assign(truth=table["item"].map(self.truth))

    def summary(self) -> dict[str, Any]:
        """The comparison in a few figures and sentences.

        Returns:
            What `compare.json` holds. The sentences are under `verdict`.
        """
        workers, scores = self.workers(), self.probabilities()
        em, mcmc = scores["em"].argmax(1), scores["mcmc"].argmax(1)
        leads, each = _leads(scores["vote"]), np.arange(len(em))
        summary: dict[str, Any] = {
            "em": self.em.summary(self.prob),
            "mcmc": self.mcmc.summary(self.prob),
            "seconds": {"em": self.em.seconds, "mcmc": self.mcmc.seconds},
            "prob": self.prob,
            "workers": {
                "count": len(workers),
                "map_outside": int(workers["map_outside"].sum()),
                "map_enough": int(workers["map_enough"].sum()),
                "uncertain": int(workers["uncertain"].sum()),
                "largest_difference": float(workers["difference"].abs().max()),
            },
            "disagreements": {
                "em_mcmc": int((em != mcmc).sum()),
                "em_vote": int((~leads[each, em]).sum()),
                "mcmc_vote": int((~leads[each, mcmc]).sum()),
                "tied_votes": int(((leads.sum(1) > 1) & scores["vote"].any(1)).sum()),
            },
            "expected_errors": {name: expected_errors(scores[name]) for name in ("em", "mcmc")},
        }
        if self.truth is not None:
            summary |= _against_truth(self.em.labels, scores, self.truth)
        verdict = _verdict(workers, int((em != mcmc).sum()), len(em), self._obstacle())
        return summary | {"verdict": verdict}

    def _obstacle(self) -> str | None:
        """Why the two fits' agreement would show nothing, if that is so."""
        for name, fit in (("the sampler", self.mcmc), ("EM", self.em)):
            if COLLAPSE.among(fit.findings):
                return f"the fit by {name} has collapsed"
            if not fit.converged:
                return f"{name} has not converged"
        return None

    def probabilities(self) -> dict[str, Floats]:
        votes = self.em.labels.votes()
        return {
            "em": _own(self.em).item_probabilities,
            "mcmc": _own(self.mcmc).item_probabilities,
            "vote": votes / np.maximum(votes.sum(1, keepdims=True), 1),
        }

    def __repr__(self) -> str:
        return f"Comparison({' '.join(self.summary()['verdict'])})"


def compare(
    first: Fit, second: Fit, *, truth: SideTable | None = None, prob: float = 0.9
) -> Comparison:
    """Compare an EM fit with an MCMC fit of the same labels, given in either order.

    Args:
        first: One of the two fits.
        second: The other.
        truth: Known classes, as a file, table, Series or mapping of item to class. They only score
            the fits.
        prob: The mass of the intervals.

    Returns:
        Where the two fits agree, and where they do not.
    """
    are_fits = isinstance(first, Fit) and isinstance(second, Fit)
    if not are_fits or first.has_draws == second.has_draws:
        raise InputError(
            "compare needs two fits: one with method='em', and one with 'gibbs' or 'nuts'."
        )
    if not same_labels(first, second):
        raise InputError("The two fits are of different labels. Fit both to the same ones.")
    em, mcmc = (second, first) if first.has_draws else (first, second)
    probability(prob, "prob")
    return Comparison(
        em,
        mcmc,
        prob,
        None if truth is None else read_gold(em.labels, truth, ordered=em.model.outcome.ordered),
    )


def _own(fit: Fit) -> Estimate:
    """What the model itself says. Random gold would give two methods the same figures."""
    return fit.reported if fit.model.has_gap else fit.estimate


def _leads(scores: Floats) -> NDArray[np.bool_]:
    return scores >= scores.max(1, keepdims=True) - 1e-12


def _against_truth(labels: Labels, scores: dict[str, Floats], truth: pd.Series) -> dict[str, Any]:
    """Accuracy, with ties sharing the credit, on the items that have votes and no gold."""
    items = labels.item_ids.get_indexer(truth.index)
    unseen = (labels.gold[items] == NO_GOLD) & (labels.per_item()[items] > 0)
    items = items[unseen]
    if not len(items):
        return {"n_scored": 0}
    is_true = labels.classes.get_indexer(truth[unseen])[:, None] == np.arange(labels.n_classes)
    accuracy, losses = {}, {}
    for name, score in scores.items():
        leads = _leads(score[items])
        accuracy[name] = float(((leads & is_true).sum(1) / leads.sum(1)).mean())
        if name != "vote":
            losses[name] = log_loss(score[items].sum(1, where=is_true))
    return {"n_scored": len(items), "accuracy": accuracy, "log_loss": losses}


def _verdict(
    workers: pd.DataFrame, differing: int, n_items: int, obstacle: str | None
) -> list[str]:
    differ = f"EM and MCMC differ on {differing:,} of {counted(n_items, 'item')}."
    if obstacle:
        return [
            f"For item labels there is no verdict on MAP, since {obstacle}. {differ}",
            "For worker accuracy there is none either. Follow the warning, and compare again.",
        ]
    enough = differing <= NEGLIGIBLE_SHARE * n_items
    about_items = f"For item labels MAP is {'enough' if enough else 'not enough'}: {differ}"
    return [about_items, _about_workers(workers)]


def _about_workers(workers: pd.DataFrame) -> str:
    if workers["map_enough"].all():
        return "For worker accuracy MAP is enough: every interval is narrow and holds it."
    wrong = workers[workers["map_outside"]].sort_values("difference", key=abs, ascending=False)
    uncertain = workers[workers["uncertain"]]
    widths = uncertain["accuracy_high"] - uncertain["accuracy_low"]
    widest = uncertain["worker"][widths.sort_values(ascending=False, kind="stable").index]
    everyone = counted(len(workers), "worker")
    text = f"MAP lies inside the interval for all {everyone}."
    if len(wrong):
        text = (
            f"MAP is wrong about {len(wrong):,} of {everyone} "
            f"({listed(wrong['worker'], MOST_NAMED)}): it lies outside their interval."
        )
    if len(uncertain):
        text += (
            f" It hides how uncertain the accuracy is for {counted(len(uncertain), 'worker')} "
            f"({listed(widest, MOST_NAMED)}), whose interval holds it but is wider than "
            f"{WIDE_INTERVAL}."
        )
    return text
