"""The largest set of items that can be shipped with a bound on its wrong labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from bayescrowd.arrays import Integers, Mask
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.data.ledger import Ledger
from bayescrowd.decisions.auditing import Drawn, Ranking, check_promise
from bayescrowd.decisions.bound import Design, cutoff
from bayescrowd.decisions.forecast import RUNS, WORTH_NARROWING, best_design, forecast
from bayescrowd.errors import InputError, warn
from bayescrowd.findings import Affects, Finding, Severity, Topic
from bayescrowd.reading.inputs import Table
from bayescrowd.reading.sides.audit import read_audit
from bayescrowd.reading.sides.gold import read_gold
from bayescrowd.reading.sides.tables import titled
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.text import counted, listed, percent

BLOCKS = 4  # of the audit, each with its own rate of errors, for the advice
NOTHING = Finding(
    "nothing-certified",
    Topic.ACTION,
    "The audit certifies no label that the expert did not see.",
    Severity.MINOR,
    Affects.PLAN,
)
AUDIT = Finding(
    "audit",
    Topic.ACTION,
    "The audit has a class that the fit lacks, or was drawn for a stricter bound.",
    Severity.MINOR,
    Affects.PLAN,
    varies=True,
)


@dataclass(frozen=True, eq=False, repr=False)
class Release:
    """Items to ship, with a bound on how many of them are wrong. Make one with `release`."""

    _items: pd.DataFrame
    _summary: dict[str, Any]

    def items(self) -> pd.DataFrame:
        """Every item's final label, and whether it is in the release.

        Returns:
            The table of `release.csv`: `item`, `label`, `released` and `source`, which is "crowd",
            "audit" or "gold". An audited item has the expert's label.
        """
        return self._items.copy()

    def summary(self) -> dict[str, Any]:
        """The promise, and the figures that it rests on.

        Returns:
            The contents of `release.json`, as a dictionary.
        """
        return dict(self._summary)

    def advice(self) -> str:
        """The release in words.

        Returns:
            The promise, what the audit found, and what would release more.
        """
        return str(self._summary["advice"])

    def __repr__(self) -> str:
        return (
            "Release({n_released:,} of {n_items:,} items, max_error={max_error:g}, "
            "certainty={certainty:g})"
        ).format(**self._summary)


def release(fit: Fit, audit: Table, *, max_error: float = 0.05, certainty: float = 0.9) -> Release:
    """Find the most items that can be shipped with a bound on the share that is wrong.

    The fit only puts the items in order. The bound comes from the audit alone, and holds for any
    size of audit, however wrong the model is. The expert's labels and any gold count as right.

    Args:
        fit: The fit that the audit was drawn from.
        audit: The table from `audit`, or its file, with `truth` filled in on every row.
        max_error: The largest share of the released items that may be wrong.
        certainty: The least probability, over the audit's random draw, that the bound holds.

    Returns:
        The release, with its table and its advice.
    """
    need_fit(fit, "release")
    check_promise(max_error, certainty)
    ranking = Ranking(fit)
    drawn, known = _answered(ranking, audit)
    design, places, *_ = drawn
    items, audited = fit.items().filter(regex="^(item|label|first|second)$"), ranking.items[places]
    is_wrong = items["label"].iloc[audited].to_numpy() != known.to_numpy()
    is_odd = ~known.isin(fit.labels.classes).to_numpy()
    found = cutoff(design, places, is_wrong, max_error, certainty, int(is_odd.sum()))
    reach, size, most_wrong = map(int, found)
    source = np.where(fit.labels.gold == NO_GOLD, "crowd", "gold")
    source[audited], items.loc[audited, "label"] = "audit", known.to_numpy()
    released = source != "crowd"
    released[ranking.items[:reach]], released[audited[is_odd]] = True, False
    warn(*_doubts(drawn, known[is_odd], max_error, certainty))

    promise = (
        f"Release {size:,} of {counted(len(items), 'item')}: at most {max_error * 100:g}% of them "
        f"are wrong, with {certainty * 100:g}% certainty."
    )
    if is_empty := "crowd" in source and "crowd" not in source[released]:
        promise = (
            f"Nothing can be certified at {max_error * 100:g}% wrong with {certainty * 100:g}% "
            f"certainty, beyond the {counted(size, 'item')} of known class."
        )
    advice = f"{promise} The expert corrected {is_wrong.sum():,} of {counted(design.n, 'label')}."
    settled = size + int(is_odd.sum())
    if is_empty or settled < (1 - WORTH_NARROWING) * len(items):
        advice += " " + _way_on(ranking, design, places, is_wrong, settled, max_error, certainty)
    if is_empty:
        warn(NOTHING(advice))
    summary = {
        "max_error": float(max_error),
        "certainty": float(certainty),
        "n_items": len(items),
        "n_released": size,
        "most_wrong": most_wrong,
        "n_audited": design.n,
        "n_corrected": int(is_wrong.sum()),
        "n_gold": design.n_gold,
        "draw": drawn.rows["draw"].iloc[0],
        "advice": advice,
    }
    items.insert(2, "released", released)
    return Release(items.assign(source=source), summary)


def _answered(ranking: Ranking, audit: Table) -> tuple[Drawn, pd.Series]:
    """The draw, and the expert's class for each of its items, in the ranking's order."""
    labels, ledger = ranking.fit.labels, Ledger()
    with titled("Audit", ledger) as own:
        drawn = ranking.verified(read_audit(audit, own), own)
        ids = drawn.rows.index
        _need_every_truth(ids[drawn.rows["truth"] == ""])
    ledger.emit()
    # The truth of a pair refers to its order in the expert's own table, if that has one.
    shown = labels.pairs.names(ranking.items[drawn.places]) if labels.pairs else {}
    shown = {name: drawn.rows.get(name, own).to_numpy() for name, own in shown.items()}
    given = pd.DataFrame({"item": ids, **shown, "truth": drawn.rows["truth"].to_numpy()})
    truth = read_gold(labels, given, ordered=ranking.fit.model.outcome.ordered)
    with titled("Audit", ledger):
        _need_every_truth(ids.difference(truth.index))
    return drawn, truth[ids]


def _doubts(drawn: Drawn, odd: pd.Series, max_error: float, certainty: float) -> Iterator[Finding]:
    if len(odd):
        yield AUDIT(
            f"The expert gave {listed(odd.unique(), 3)}, which the fit lacks as a class. In case "
            f"that is a slip, the release leaves out {counted(len(odd), 'item')} "
            f"({listed(odd.index, 3)})."
        )
    if float(f"{max_error:g}") > drawn.max_error or float(f"{certainty:g}") < drawn.certainty:
        yield AUDIT(
            f"The audit was drawn for {drawn.max_error * 100:g}% wrong with "
            f"{drawn.certainty * 100:g}% certainty, and this release promises less. If you meant "
            "those, give --max-error and --certainty again. A bound that is chosen after seeing "
            "the audit is less certain than it says."
        )


def _need_every_truth(lacking: pd.Index) -> None:
    if len(lacking):
        raise InputError(
            f"It is incomplete: there is no truth for {counted(len(lacking), 'item')} "
            f"({listed(lacking, 3)}). Give every row a class, since skipping the hard ones would "
            "hide their errors."
        )


def _way_on(
    ranking: Ranking,
    design: Design,
    places: Integers,
    is_wrong: Mask,
    size: int,
    max_error: float,
    certainty: float,
) -> str:
    """Whether more audits or better labels would release more, at the rates of error found."""
    blocks = np.array_split(np.arange(design.n), min(BLOCKS, design.n))
    rates = isotonic_regression([is_wrong[block].mean() for block in blocks]).x
    starts, stated = [places[block[0]] for block in blocks[1:]], ranking.doubt
    # Beyond the pool there is only the fit's word, scaled by how it fared within.
    beyond = stated[design.pool :] * (is_wrong.sum() + 1) / (stated[places].sum() + 1)
    doubt = np.append(
        np.repeat(rates, np.diff([0, *starts, design.pool])), beyond.clip(rates[-1], 1)
    )
    # However large the audit, the crowd's own labels are good enough only this far.
    good = design.n_gold + np.sum(doubt.cumsum() < max_error * np.arange(1, len(doubt) + 1))
    if good - size <= (design.n_gold + len(doubt) - size) / BLOCKS:
        rest = percent(doubt[size - design.n_gold - design.n :].mean())
        return f"Better labels are needed to release much more: about {rest} of the rest are wrong."
    n, likely, belief = design.n, size, (doubt, np.zeros(RUNS), max_error, certainty)
    while likely < (good + size) / 2 and n < len(doubt):
        n = min(2 * n, len(doubt))
        likely = int(np.median(forecast(best_design(n, design.n_gold, *belief), *belief)))
    return f"More audits are needed to release more: {n:,} might release about {likely:,}."
