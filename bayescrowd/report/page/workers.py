"""The verdicts on workers, on one question or over all of them, arranged for the page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from bayescrowd.decisions.deciding import Decisions
from bayescrowd.report.page.contents import Contents
from bayescrowd.report.page.formats import band, chance, exact_percent, number, of_workers
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.results.fit import Fit
from bayescrowd.text import counted, quoted

VERDICTS = {"block": "Block", "need-more": "Need more", "keep": "Keep"}
HABITS = {"guesser": "guesses", "consistently-wrong": "consistently wrong"}
HABITS |= {kind: kind for kind in ("noisy", "strict", "lenient")}


def of_question(contents: Contents) -> View:
    columns, levels = contents.fit.model.outcome.bars, contents.decisions.bars.levels
    bars = {columns[name]: level for name, level in levels.items()}
    return view(contents.decisions.workers(), [contents], bars)


def view(
    table: pd.DataFrame, contents: Sequence[Contents], bars: Mapping[str, float | None]
) -> View:
    """`bars` has each column that a bar is set on, and its level if the questions share one."""
    table, fits = _blocked_first(table), [each.fit for each in contents]
    blocked, kinds = table[table["verdict"] == "block"], kinds_of(*fits)
    show = partial(_shown, bars=bars, kinds=kinds, n_items=max(f.labels.n_items for f in fits))
    share = contents[0].n_questions // len(contents)
    return {
        "bars": bars,
        "bar_text": " and ".join(_bar_text(*each) for each in bars.items()),
        "has_own_bar": any(each.has_own_bar for each in contents),
        "certainty": contents[0].decisions.certainty,
        "counts": {name: int((table["verdict"] == name).sum()) for name in VERDICTS},
        "blocked": blocked["worker"].tolist(),
        "blocked_share": blocked["n_labels"].sum() / table["n_labels"].sum(),
        "habits": Counter(habit for own in habits(table) for habit in own),
        "kinds": Counter(kinds.values()),
        "listing": Listing.of("verdicts", table, show, share),
    }


def verdicts(decisions: Decisions) -> pd.DataFrame:
    return _blocked_first(decisions.workers())


def kinds_of(*fits: Fit) -> dict[str, str]:
    """Who is a person and who a model, in the user's own words."""
    return {
        worker: kinds.ids[code]
        for fit in fits
        if (kinds := fit.labels.kinds)
        for worker, code in zip(fit.labels.worker_ids, kinds.codes, strict=True)
    }


def habits(table: pd.DataFrame) -> list[list[str]]:
    """Each worker's. A rater can be both noisy and strict."""
    rows = table.reindex(columns=["kind", "leaning"]).to_numpy()
    return [[HABITS[each] for each in dict.fromkeys(row) if each in HABITS] for row in rows]


def _blocked_first(table: pd.DataFrame) -> pd.DataFrame:
    """They come before the merely suspect, whom one unlucky label can make so."""
    return table.iloc[(table["verdict"] != "block").argsort(kind="stable")].reset_index(drop=True)


def _bar_text(column: str, level: float | None) -> str:
    amount = "each question's own" if level is None else exact_percent(level)
    return f"{amount} {column.replace('_', ' ')}"


def _shown(
    table: pd.DataFrame, bars: Mapping[str, float | None], kinds: Mapping[str, str], n_items: int
) -> Shown:
    rows = list(table.itertuples())
    order = table.assign(verdict=table["verdict"].map(list(VERDICTS).index))
    shown = {
        **of_workers(table, kinds, *bars),
        **{f"{name}_style": band(table, name, level) for name, level in bars.items()},
        "tone": table["verdict"],
        "verdict_text": table["verdict"].map(VERDICTS),
        "verdict_order": order.groupby(["verdict", "more_labels"], dropna=False).ngroup(),
        "wanted": [_wanted(row, n_items) for row in rows],
        "habit": map(", ".join, habits(table)),
        "below_text": map(chance, table["p_below"]),
    }
    if "faults" in table:
        return shown | {"fault": table["faults"]}
    return shown | {
        "fault": map(_confusion, rows),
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
