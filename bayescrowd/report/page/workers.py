"""The verdicts on workers, arranged for the page."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayescrowd.decisions.deciding import Decisions
from bayescrowd.report.page.formats import chance, number, of_workers
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.text import counted, quoted

VERDICTS = {"block": "Block", "need-more": "Need more", "keep": "Keep"}
HABITS = {"guesser": "guesses", "consistently-wrong": "consistently wrong"}
HABITS |= {kind: kind for kind in ("noisy", "strict", "lenient")}
MEASURES = {
    "accuracy": "how often a worker gives the true class",
    "corrected_accuracy": "how often a worker would give the true level if they had no bias",
    "reliability": "the share of the differences between items that a worker's ratings reveal",
}


def overview(decisions: Decisions) -> View:
    table, (measure, bar) = verdicts(decisions), _bar(decisions)
    blocked = table[table["verdict"] == "block"]
    return {
        "bar": bar,
        "measure": measure.replace("_", " "),
        "meaning": MEASURES[measure],
        "certainty": decisions.certainty,
        "counts": {name: int((table["verdict"] == name).sum()) for name in VERDICTS},
        "blocked": blocked["worker"].tolist(),
        "blocked_share": blocked["n_labels"].sum() / table["n_labels"].sum(),
        "habits": table["kind"].map(HABITS).value_counts().to_dict(),
    }


def verdicts(decisions: Decisions) -> pd.DataFrame:
    """The blocked come before the merely suspect, whom one unlucky label can make so."""
    table = decisions.workers()
    return table.iloc[(table["verdict"] != "block").argsort(kind="stable")].reset_index(drop=True)


def listing(decisions: Mapping[Any, Decisions]) -> Listing:
    tables = {name: verdicts(each) for name, each in decisions.items()}
    return Listing.by_question("verdicts", tables, lambda name, rows: _shown(rows, decisions[name]))


def _bar(decisions: Decisions) -> tuple[str, float]:
    """The column that the one bar is set on, and its level."""
    ((measure, bar),) = decisions.bars.levels.items()
    return decisions.fit.model.outcome.bars[measure], bar


def _shown(table: pd.DataFrame, decisions: Decisions) -> Shown:
    measure, bar = _bar(decisions)
    low, mean, high = (table[measure + side] for side in ("_low", "", "_high"))
    table = table.assign(measure=mean, measure_low=low, measure_high=high)  # Questions differ.
    rows, n_items = list(table.itertuples()), decisions.fit.labels.n_items
    order = table.assign(verdict=table["verdict"].map(list(VERDICTS).index))
    style = "--low:{:.1%};--mean:{:.1%};--high:{:.1%};" + f"--bar:{bar:.1%}"
    return {
        **of_workers(table, "measure"),
        "tone": table["verdict"],
        "verdict_text": table["verdict"].map(VERDICTS),
        "verdict_order": order.groupby(["verdict", "more_labels"], dropna=False).ngroup(),
        "wanted": [_wanted(row, n_items) for row in rows],
        "confusion": map(_confusion, rows),
        "habit": [HABITS.get(kind, "") for kind in table["kind"]],
        "measure": mean.round(5),
        "style": map(style.format, low, mean, high),
        "below_text": map(chance, table["p_below"]),
        "rank_text": map(number, table["rank"]),
        "rank_interval": map("({:,}–{:,})".format, table["rank_low"], table["rank_high"]),
    }


def _wanted(row: Any, n_items: int) -> str:
    """What would settle a verdict."""
    if row.needs_gold:
        return "needs gold"
    if pd.isna(row.more_labels):
        return ""
    text = f"about {counted(row.more_labels, 'more label')}"
    return text if row.n_labels + row.more_labels <= n_items else f"{text}, on new items"


def _confusion(row: Any) -> str:
    if not row.confused_share > 0 or row.kind == "guesser":
        return ""
    return f"labels {quoted(row.confused_true)} as {quoted(row.confused_given)}"
