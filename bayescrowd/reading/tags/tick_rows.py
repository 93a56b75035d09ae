"""Pick-all answers that a table spreads over a row for each tick, or leaves out when empty."""

import numpy as np
import pandas as pd

from bayescrowd.data.classes import means_no_tag
from bayescrowd.data.ledger import Ledger
from bayescrowd.reading.answers import Answers, combined
from bayescrowd.reading.choices import has_several
from bayescrowd.reading.columns import Column, Mask, joined
from bayescrowd.reading.options import Options
from bayescrowd.reading.spellings import marked_missing
from bayescrowd.reading.tags.pick_all import ticks_of
from bayescrowd.text import counted, listed

_BAD_LUCK = 0.05
_ENOUGH_SHARED = 20  # answers to an item beyond its first


def with_absent_rows(own: Answers, every: Answers, options: Options, ledger: Ledger) -> Answers:
    """One question's answers, and an empty one wherever the table of `every` row dropped it."""
    ticks = ticks_of(own)
    if not all(tags and not all(map(means_no_tag, tags)) for tags in ticks.tags):
        return own  # The table has a way to say that nothing applies.
    rows = combined([own, every._replace(question=None)])
    is_own = np.arange(rows.size) < own.size
    is_usable = ~(rows.item.is_empty() | rows.worker.is_empty() | rows.label.is_empty())
    is_usable &= is_own | ~rows.label.where(marked_missing(rows.label.values.to_pylist(), options))
    rows, is_own = rows.rows(is_usable), is_own[is_usable]
    pair = joined([rows.item, rows.worker])
    absent = ~_among(pair, is_own) & ~_again(pair)
    if not absent.any():
        return own
    # `every` holds this question's rows too.
    n_own = np.bincount(pair.codes[is_own], minlength=len(pair.values))
    is_beside_others = (pair.counts() > 2 * n_own)[n_own > 0]
    n_shared = len(is_beside_others) - len(rows.item[is_own].distinct())
    by_ticker = absent & _among(rows.worker, is_own)
    on_some_items = n_shared >= _ENOUGH_SHARED and not (by_ticker & _among(rows.item, is_own)).any()
    remedy = "Where that means that no tag applies, add a row with an empty answer."
    if 2 * is_beside_others.sum() <= len(is_beside_others) or (by_ticker.any() and on_some_items):
        ledger.warn(
            f"It has no row in {_cases(absent)}. They count as unseen, since it looks like a "
            f"separate task, with its own workers or items. {remedy}"
        )
        return own
    if (idle := absent & ~by_ticker).any():
        ledger.warn(
            f"It has no row at all from {listed(sorted(rows.worker[idle].distinct()), 5)}, so it "
            f"counts as unseen in {_cases(idle)}. {remedy}"
        )
    if not by_ticker.any():
        return own
    ledger.warn(
        f"It has no empty answer, and no row in {_cases(by_ticker)}. Those are read as ticking "
        "nothing. If it was not asked there, give its rows alone, in a file of their own."
    )
    added = rows.rows(by_ticker)
    return combined([own, added._replace(label=Column.repeated("", added.size))])


def has_row_for_each_tick(answers: Answers, is_pick_all: bool, ledger: Ledger) -> bool:
    """Whether a worker's rows for an item always differ, more often than repeat ratings could."""
    answers = answers.rows(~(answers.item.is_empty() | answers.worker.is_empty()))
    pair = joined([answers.item, answers.worker])
    is_spread = _among(pair, again := _again(pair))
    if answers.key is not None or not again.any() or answers.label[is_spread].is_empty().any():
        return False
    if (
        joined([pair[is_spread], answers.label[is_spread]]).has_repeats()
        or has_several(answers).any()
    ):
        return False
    counts = answers.label[~answers.label.is_empty()].counts()
    if is_pick_all or (1 - ((counts / counts.sum()) ** 2).sum()) ** again.sum() < _BAD_LUCK:
        return True
    ledger.warn(
        "A worker's rows for one item always differ, but they are too few to show that each is "
        "one tick, so they count as repeat ratings. If it is pick-all, join each answer's tags in "
        "one row, as a;b."
    )
    return False


def without_copies(answers: Answers, ledger: Ledger) -> Answers:
    """A question beside one that has a row for each tick, with each answer once."""
    has_ids = ~(answers.item.is_empty() | answers.worker.is_empty())
    pair, is_empty = joined([answers.item, answers.worker]), answers.label.is_empty()
    copies = _again(joined([pair, answers.label])) | (is_empty & _among(pair, ~is_empty))
    return answers.without({"copy on the row of another tick": copies & has_ids}, ledger)


def _cases(rows: Mask) -> str:
    return f"{counted(int(rows.sum()), 'case')} where a worker answered another question on an item"


def _among(column: Column, rows: Mask) -> Mask:
    """The rows whose value one of these `rows` has."""
    return (column[rows].counts() > 0)[column.codes]


def _again(column: Column) -> Mask:
    return pd.Series(column.codes).duplicated().to_numpy()
