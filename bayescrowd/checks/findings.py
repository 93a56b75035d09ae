"""From the checks' figures to sentences: which are reasons to doubt the model, and which notes.

Each test is held to a false-alarm rate of well under 1%, and to a least size, because on large
data everything is significant.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from bayescrowd.checks.agreement import Agreement
from bayescrowd.checks.loo import Loo
from bayescrowd.checks.pairs import CLOSE_AGREEMENT, Pairs
from bayescrowd.checks.patterns import Patterns
from bayescrowd.text import counted, listed, percent, quoted

LEAST_Z = 3.2
LEAST_SHORTFALL, LEAST_GAP, LEAST_SPREAD_GAP = 0.05, 0.02, 0.003
MOST_PAIRS_NAMED = 3
CLOSE_ITEMS, CLOSE_LEAD = 50, 0.15
PATTERN_P, LEAST_EXCESS = 0.005, 0.01
HIGH_K_SHARE = 0.01
SENSITIVE_LABELS, SENSITIVE_ACCURACY, SENSITIVE_SHARE = 0.05, 0.05, 0.05
VERY_SENSITIVE = 0.1


class Finding(NamedTuple):
    misfit: bool
    text: str


def about_agreement(agreement: Agreement, prob: float) -> Iterator[Finding]:
    rows = {row.statistic: row for row in agreement.statistics(prob).itertuples()}
    mean = rows["mean"]
    gap = mean.observed - mean.expected
    if abs(mean.z) > LEAST_Z and abs(gap) > LEAST_GAP:
        # A fit that expects too little of the workers errs on the safe side.
        yield Finding(
            gap < -LEAST_SHORTFALL,
            f"Labels on one item agree {'more' if gap > 0 else 'less'} than the fit expects "
            f"({_against(mean)}). That is usually a prior that does not suit these workers; "
            "--model pooled learns it from them.",
        )
    wider, z = max(map(agreement.excess, ("spread", "unanimous")), key=lambda pair: abs(pair[1]))
    # A wrong mean moves the spread too, and is a matter for the prior. Labels that agree more than
    # expected have less room to vary: none, when they always agree.
    has_room = wider > 0 or gap <= 0
    if has_room and abs(z) > max(LEAST_Z, 2 * abs(mean.z)) and abs(wider) > LEAST_SPREAD_GAP:
        yield Finding(
            True,
            f"Agreement varies {'more' if wider > 0 else 'less'} from item to item than the model "
            f"allows (z = {z:.1f}). Unanimous items: {_against(rows['unanimous'])}.",
        )


def about_copying(pairs: Pairs) -> Iterator[Finding]:
    copying = pairs.table[pairs.table["copying"]]
    for pair in copying.itertuples():
        advice = "The fit counts their labels twice; drop one of them and fit again."
        if pair.agreement < CLOSE_AGREEMENT:
            advice = "Or both are right where the others err together: try them on some gold first."
        yield Finding(
            True,
            f"{_agree(pair)}, even where the others disagree: one seems to copy "
            f"the other, or both use one source. {advice}",
        )
    for pair in pairs.unproved.head(MOST_PAIRS_NAMED).itertuples():
        yield Finding(
            False,
            f"{_agree(pair)}, even where the others disagree. The others share errors, so both "
            "may simply be accurate. Only gold can tell.",
        )


def about_near_copies(pairs: Pairs) -> Iterator[Finding]:
    """Pairs whose agreement stands out, although the labels cannot prove that it is copying."""
    table = pairs.table
    least = max(CLOSE_AGREEMENT, table["agreement"].median() + CLOSE_LEAD)
    close = table[(table["agreement"] >= least) & (table["n_common"] >= CLOSE_ITEMS)]
    for pair in close[~(close["copying"] | close["excessive"])].head(MOST_PAIRS_NAMED).itertuples():
        yield Finding(
            False,
            f"{_agree(pair)}. That is possible without copying, and the other "
            "labels do not settle it. A few gold items would.",
        )


def about_pairs(pairs: Pairs) -> Iterator[Finding]:
    rows = pairs.table[pairs.table["excessive"] & ~pairs.table["copying"]]
    if len(rows) and not pairs.table["copying"].any():  # A copy distorts every other pair.
        named = "; ".join(
            f"{_names(pair)} ({pair.agreement:.0%} of {pair.n_common:,} items, against "
            f"{pair.expected:.0%})"
            for pair in rows.head(MOST_PAIRS_NAMED).itertuples()
        )
        above_all = ", above all" if len(rows) > MOST_PAIRS_NAMED else ""
        yield Finding(
            True,
            f"In {len(rows):,} of {counted(pairs.n_tested, 'pair')}, the two workers agree more "
            f"than the model allows{above_all}: {named}. "
            "They may share a bias or a source, or be right where the others err together.",
        )


def about_patterns(patterns: Patterns) -> Iterator[Finding]:
    if patterns.p < PATTERN_P and patterns.excess > LEAST_EXCESS:
        table = patterns.table
        gap = (table["observed"] - table["expected"]).abs() / (table["expected"] + 1) ** 0.5
        *answers, observed, expected, _, _ = table.loc[gap.idxmax()]
        # Which items lack a label may depend on their other labels, as when only some are verified.
        caveat = " Only items with one label from each worker were counted, which can explain it."
        yield Finding(
            not patterns.n_left_out,
            f"The patterns of answers are not those that the fit expects (G² = "
            f"{patterns.g_squared:,.1f}). The furthest off is {listed(answers, len(answers))}, on "
            f"{counted(observed, 'item')} against {expected:,.1f} expected."
            + (caveat if patterns.n_left_out else ""),
        )


def about_loo(loo: Loo) -> Iterator[Finding]:
    summary = loo.summary()
    if summary["n_high_k"] > HIGH_K_SHARE * summary["n_items"]:
        yield Finding(
            False,
            f"Pareto k is above {loo.good_k:.2f} for {summary['n_high_k']:,} of "
            f"{counted(summary['n_items'], 'item')}, so the LOO figure is optimistic. That happens "
            "when some workers have few labels for their parameters.",
        )


def about_sensitivity(table: pd.DataFrame) -> Iterator[Finding]:
    labels, accuracy = table["labels_changed"].max(), table["accuracy_shift"].max()
    share = table["class_share_shift"].max()
    if labels > SENSITIVE_LABELS or accuracy > SENSITIVE_ACCURACY or share > SENSITIVE_SHARE:
        changed = f"up to {labels:.1%} of the labels, " if labels else ""
        yield Finding(
            False,
            f"The prior matters here: other priors change {changed}"
            f"a class share by up to {share:.2f}, and workers' accuracies by up to {accuracy:.2f} "
            "on average. More labels or some --gold would leave less to it.",
        )


def is_very_sensitive(table: pd.DataFrame) -> bool:
    """Labels are not counted, since any change of prior flips the items with tied votes."""
    return bool(table[["accuracy_shift", "class_share_shift"]].max(axis=None) > VERY_SENSITIVE)


def _against(row: Any) -> str:
    return f"{row.observed:.1%} against {row.expected:.1%} expected"


def _names(pair: Any) -> str:
    return f"{quoted(pair.worker_a)} and {quoted(pair.worker_b)}"


def _agree(pair: Any) -> str:
    return (
        f"Workers {_names(pair)} give the same label on {percent(pair.agreement)} of their "
        f"{pair.n_common:,} common items"
    )
