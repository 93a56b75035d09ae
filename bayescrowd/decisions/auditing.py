"""Drawing the items that an expert should label, and checking that an audit is still that draw."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.data.ledger import Ledger
from bayescrowd.decisions.bound import Design
from bayescrowd.decisions.forecast import best_design, forecast, shifts_for
from bayescrowd.errors import InputError, warn
from bayescrowd.findings import Affects, Finding, Severity, Topic, affecting
from bayescrowd.options import probability, whole_number
from bayescrowd.reading.sides.tables import respelled
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.text import counted, listed, percent

_SHARE = r"(\d(?:\.\d+)?(?:e-\d+)?)"
_DRAW = re.compile(
    rf"(\d{{1,15}}) of (\d{{1,15}}); seed (\d{{1,40}}); fit ([0-9a-f]+); for {_SHARE} at {_SHARE}"
)
AS_DRAWN = "The bound holds only for the audit as it was drawn, so change nothing but truth."
TOO_SMALL = Finding(
    "audit-too-small",
    Topic.ACTION,
    "The audit is unlikely to certify any label that the expert does not see.",
    Severity.MINOR,
    Affects.PLAN,
)


class Drawn(NamedTuple):
    design: Design
    places: Integers  # in the ranking, in order
    rows: pd.DataFrame  # by item, in the same order
    max_error: float  # and the certainty, that it was drawn for
    certainty: float


@dataclass(frozen=True)
class Ranking:
    """A fit's items without gold, the surest first."""

    fit: Fit

    @cached_property
    def items(self) -> Integers:
        confidence, gold = self.fit.reported.item_probabilities.max(1), self.fit.labels.gold
        order = np.argsort(-confidence, kind="stable")
        return order[gold[order] == NO_GOLD]

    @cached_property
    def doubt(self) -> Floats:
        return 1 - self.fit.reported.item_probabilities[self.items].max(1)

    @property
    def n_gold(self) -> int:
        return self.fit.labels.n_items - len(self.items)

    @cached_property
    def mark(self) -> str:
        """It changes with anything that a release rests on."""
        labels, chosen = self.fit.labels, self.fit.reported.item_probabilities.argmax(1)
        digest = hashlib.sha256(np.concatenate([self.items, chosen]).astype("<i8").tobytes())
        digest.update("\0".join([*labels.item_ids.tolist(), *labels.classes]).encode())
        return digest.hexdigest()[:12]

    def places(self, design: Design, seed: int) -> Integers:
        """The sample, in random order. A larger one with the same seed keeps most of it.

        The mark makes the draw independent of any earlier audit that this fit has as gold.
        """
        # NumPy promises this stream in all its versions, which it does not for a Generator.
        keys = np.random.PCG64([seed, int(self.mark, 16)]).random_raw(design.pool)
        return np.argsort(keys, kind="stable")[: design.n]

    def table(self, design: Design, seed: int, max_error: float, certainty: float) -> pd.DataFrame:
        """It leaves out the fit's labels, which would sway the expert."""
        labels, items = self.fit.labels, self.items[self.places(design, seed)]
        columns = {
            "item": labels.item_ids.take(items),
            **(labels.pairs.names(items) if labels.pairs else {}),
            "truth": pd.Series([None] * design.n, dtype=object),
            "probability": design.n / design.pool,
            "random": int(design.pool == len(self.items)),  # A spreadsheet would translate true.
            "draw": f"{design.n} of {design.pool}; seed {seed}; fit {self.mark}; "
            f"for {max_error:g} at {certainty:g}",
        }
        return pd.DataFrame(columns)

    def verified(self, audit: pd.DataFrame, ledger: Ledger) -> Drawn:
        """An audit, as `read_audit` gives it, if it is still the draw that it records."""
        if audit["draw"].nunique() != 1 or not (found := _DRAW.fullmatch(audit["draw"].iloc[0])):
            raise InputError(f"Its column draw was edited, or holds several audits. {AS_DRAWN}")
        n, pool, seed = map(int, found.groups()[:3])
        if found[4] != self.mark:
            raise InputError(
                "It was drawn from another fit, or for another question. Give release that fit, "
                "which a later one in its folder has moved to earlier-fit-1 or the like, or draw a "
                "new audit. A fit that has the audit as gold counts as another fit."
            )
        if not 0 < n <= pool <= len(self.items):
            raise InputError(f"Its column draw was edited. {AS_DRAWN}")
        design = Design(n, pool, self.n_gold)
        places, given = np.sort(self.places(design, seed)), audit["item"]
        drawn = self.fit.labels.item_ids.take(self.items[places])
        if meant := respelled(list(given[~given.isin(drawn)]), drawn[~drawn.isin(given)]):
            ledger.note(f"Read {listed(meant, 3)} as the drawn {listed(meant.values(), 3)}.")
            given = given.replace(meant)
        is_changed = ~((audit["probability"] - n / pool).abs() <= 0.005)  # It may be rounded.
        faults = {
            "It lacks {} of the draw": drawn[~drawn.isin(given)],
            "It has {} from outside the draw": given[~given.isin(drawn)],
            "It has several rows for {}": given[given.duplicated()].drop_duplicates(),
            "The probability was changed for {}": given[is_changed],
        }
        told = [
            f"{text.format(counted(len(ids), 'item'))} ({listed(ids, 3)})."
            for text, ids in faults.items()
            if len(ids)
        ]
        if told:
            raise InputError(" ".join([*told, AS_DRAWN]))
        return Drawn(
            design, places, audit.set_axis(given).loc[drawn], float(found[5]), float(found[6])
        )


def audit(
    fit: Fit, n: int, *, max_error: float = 0.05, certainty: float = 0.9, seed: int = 0
) -> pd.DataFrame:
    """Draw the items that an expert should label, so that `release` can bound the wrong labels.

    They are a simple random sample of the items that the fit is surest of, or of all the items. How
    far the sample reaches is chosen so that the most items are likely to be released.

    Args:
        fit: The fit of one question, whose labels are to be released.
        n: The number of items that the expert will label.
        max_error: The share of wrong labels that the release is meant to stay under.
        certainty: The certainty that the release is meant to have.
        seed: The random seed. The same fit and seed give the same audit.

    Returns:
        The table of `audit.csv`, with an empty `truth` to fill in. Its `attrs` hold the forecast:
        `released` is the likely number of items, between `released_low` and `released_high` with
        probability 0.9, and `advice` says so in words.
    """
    need_fit(fit, "audit")
    whole_number(n, "n", least=1)
    whole_number(seed, "seed", least=0)
    check_promise(max_error, certainty)
    ranking = Ranking(fit)
    if n > len(ranking.items):
        raise InputError(
            f"n must be no more than the {counted(len(ranking.items), 'item')} without gold, but "
            f"is {n:,}."
        )
    belief = ranking.doubt, shifts_for(ranking.doubt, fit.wrong_labels.draws), max_error, certainty
    design = best_design(int(n), ranking.n_gold, *belief)
    sizes = forecast(design, *belief)
    low, usual, high = np.quantile(sizes, [0.05, 0.5, 0.95]).round().astype(int).tolist()
    advice = (
        f"With at most {max_error * 100:g}% wrong and {certainty * 100:g}% certainty, "
        f"{counted(n, 'audit')} should release about {usual:,} of "
        f"{counted(fit.labels.n_items, 'item')}, or {percent(usual / fit.labels.n_items)} "
        f"(90% interval {low:,} to {high:,})."
    )
    findings = affecting(fit.findings, Affects.ITEMS)
    if usual == n + ranking.n_gold < fit.labels.n_items:
        findings.append(
            TOO_SMALL(
                f"An audit of {counted(n, 'item')} will probably release only those whose classes "
                "are then known. Draw a larger one, raise --max-error, or buy better labels first."
            )
        )
    warn(*findings)
    table = ranking.table(design, int(seed), max_error, certainty)
    table.attrs = {"released": usual, "released_low": low, "released_high": high, "advice": advice}
    return table


def check_promise(max_error: float, certainty: float) -> None:
    probability(max_error, "max_error", example=0.05)
    probability(certainty, "certainty")
