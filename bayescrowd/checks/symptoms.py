"""From the figures of the slower checks to findings: reasons to doubt the model, and notes.

Each test is held to a false-alarm rate of well under 1%, and to a least size, because on large
data everything is significant.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from bayescrowd.checks.agreement import Agreement
from bayescrowd.checks.calibration import Calibration
from bayescrowd.checks.copying import COPYING, NEAR_COPIES
from bayescrowd.checks.loo import Loo
from bayescrowd.checks.pairs import CLOSE_AGREEMENT, Pairs
from bayescrowd.checks.patterns import Patterns
from bayescrowd.findings import Finding, Severity, Topic
from bayescrowd.population.copies import near_copies
from bayescrowd.results.fit import Fit
from bayescrowd.text import counted, listed, percent, quoted

LEAST_Z = 3.2
LEAST_SHORTFALL, LEAST_GAP, LEAST_SPREAD_GAP = 0.05, 0.02, 0.003
MOST_PAIRS_NAMED = 3
PATTERN_P, LEAST_EXCESS = 0.005, 0.01
HIGH_K_SHARE = 0.01
SENSITIVE_LABELS, SENSITIVE_ACCURACY, SENSITIVE_SHARE = 0.05, 0.05, 0.05
VERY_SENSITIVE = 0.1

_MISFIT = partial(Finding, topic=Topic.MISFIT)
MEAN = _MISFIT("agreement", meaning="The labels do not agree as often as the fit expects.")
SPREAD = _MISFIT("difficulty", meaning="The model misjudges how much items differ in difficulty.")
PAIRS = _MISFIT("close-pairs", meaning="Some pairs of workers agree more than the model allows.")
PATTERNS = _MISFIT("patterns", meaning="Some patterns of answers are too common or too rare.")
TOO_SURE = _MISFIT("overconfident", meaning="The fit errs on gold far more often than it expects.")
ALLOWED = _MISFIT(
    "allowed-for", meaning="The correction allows for this misfit.", severity=Severity.NOTE
)
HIGH_K = Finding("high-pareto-k", Topic.RUN, "The LOO figure is optimistic.", Severity.NOTE)
SENSITIVE = Finding(
    "prior-matters", Topic.DESIGN, "The figures depend on the prior as well as on the labels."
)


class Figures(NamedTuple):
    """Each is None if its check was skipped."""

    fit: Fit
    prob: float
    agreement: Agreement | None
    pairs: Pairs
    patterns: Patterns | None
    loo: Loo | None
    sensitivity: pd.DataFrame | None
    calibration: Calibration | None


def replicates(found: Figures) -> list[Finding]:
    own = [*_agreement(found), *_close_pairs(found.pairs), *_patterns(found.patterns)]
    if not (own and found.fit.model.has_gap):
        return own
    return [
        ALLOWED(
            "Crowds drawn from the first layer do not agree quite as this one does. The correction "
            "for the gap to the truth allows for that, so it is not counted as misfit."
        )
    ]


def confidence(found: Figures) -> Iterator[Finding]:
    """Does the gold show the fit's own tables to be too sure?"""
    tested = found.calibration
    if tested and tested.overconfident and tested.corrected.is_measured > found.fit.is_measured:
        yield TOO_SURE(
            f"{tested.sentences()[0]} Its confidence is too high: use the recalibrated "
            "probabilities."
        )


def _agreement(found: Figures) -> Iterator[Finding]:
    if (agreement := found.agreement) is None:
        return
    rows = {row.statistic: row for row in agreement.statistics(found.prob).itertuples()}
    mean = rows["mean"]
    gap = mean.observed - mean.expected
    if abs(mean.z) > LEAST_Z and abs(gap) > LEAST_GAP:
        # A fit that expects too little of the workers errs on the safe side.
        yield MEAN(
            f"Labels on one item agree {'more' if gap > 0 else 'less'} than the fit expects "
            f"({_against(mean)}). That is usually a prior that does not suit these workers; "
            "--model pooled learns it from them.",
            severity=None if gap < -LEAST_SHORTFALL else Severity.NOTE,
        )
    wider, z = max(map(agreement.excess, ("spread", "unanimous")), key=lambda pair: abs(pair[1]))
    # A wrong mean moves the spread too, and is a matter for the prior. Labels that agree more than
    # expected have less room to vary: none, when they always agree.
    has_room = wider > 0 or gap <= 0
    if has_room and abs(z) > max(LEAST_Z, 2 * abs(mean.z)) and abs(wider) > LEAST_SPREAD_GAP:
        yield SPREAD(
            f"Agreement varies {'more' if wider > 0 else 'less'} from item to item than the model "
            f"allows (z = {z:.1f}). Unanimous items: {_against(rows['unanimous'])}.",
        )


def copying(found: Figures) -> Iterator[Finding]:
    pairs, labels = found.pairs, found.fit.labels
    for pair in pairs.table[pairs.table["copying"]].itertuples():
        advice = "The fit counts their labels twice; drop one of them and fit again."
        if pair.agreement < CLOSE_AGREEMENT:
            advice = "Or both are right where the others err together: try them on some gold first."
        yield COPYING(
            f"{_agree(pair)}, even where the others disagree: one seems to copy "
            f"the other, or both use one source. {advice}",
            pair[1:3],
        )
    for pair in pairs.unproved.head(MOST_PAIRS_NAMED).itertuples():
        yield NEAR_COPIES(
            f"{_agree(pair)}, even where the others disagree. The others share errors, so both "
            "may simply be accurate. Only gold can tell.",
            pair[1:3],
            Severity.NOTE,
        )
    if NEAR_COPIES.among(found.fit.findings):
        return
    close = {tuple(labels.worker_ids[pair]) for pair in near_copies(labels)}
    rest = pairs.table[~(pairs.table["copying"] | pairs.table["excessive"])]
    for pair in [*(row for row in rest.itertuples() if row[1:3] in close)][:MOST_PAIRS_NAMED]:
        yield NEAR_COPIES(
            f"{_agree(pair)}. That is possible without copying, and the other labels do not settle "
            "it. A few gold items would.",
            pair[1:3],
            Severity.NOTE,
        )


def _close_pairs(pairs: Pairs) -> Iterator[Finding]:
    rows = pairs.table[pairs.table["excessive"] & ~pairs.table["copying"]]
    if len(rows) and not pairs.table["copying"].any():  # A copy distorts every other pair.
        named = "; ".join(
            f"{_names(pair)} ({pair.agreement:.0%} of {pair.n_common:,} items, against "
            f"{pair.expected:.0%})"
            for pair in rows.head(MOST_PAIRS_NAMED).itertuples()
        )
        above_all = ", above all" if len(rows) > MOST_PAIRS_NAMED else ""
        yield PAIRS(
            f"In {len(rows):,} of {counted(pairs.n_tested, 'pair')}, the two workers agree more "
            f"than the model allows{above_all}: {named}. "
            "They may share a bias or a source, or be right where the others err together.",
            rows[["worker_a", "worker_b"]].to_numpy().ravel(),
        )


def _patterns(patterns: Patterns | None) -> Iterator[Finding]:
    if patterns and patterns.p < PATTERN_P and patterns.excess > LEAST_EXCESS:
        table = patterns.table
        gap = (table["observed"] - table["expected"]).abs() / (table["expected"] + 1) ** 0.5
        *answers, observed, expected, _, _ = table.loc[gap.idxmax()]
        # Which items lack a label may depend on their other labels, as when only some are verified.
        caveat = " Only items with one label from each worker were counted, which can explain it."
        yield PATTERNS(
            f"The patterns of answers are not those that the fit expects (G² = "
            f"{patterns.g_squared:,.1f}). The furthest off is {listed(answers, len(answers))}, on "
            f"{counted(observed, 'item')} against {expected:,.1f} expected."
            + (caveat if patterns.n_left_out else ""),
            severity=Severity.NOTE if patterns.n_left_out else None,
        )


def pareto_k(found: Figures) -> Iterator[Finding]:
    if (loo := found.loo) is None:
        return
    summary = loo.summary()
    if summary["n_high_k"] > HIGH_K_SHARE * summary["n_items"]:
        yield HIGH_K(
            f"Pareto k is above {loo.good_k:.2f} for {summary['n_high_k']:,} of "
            f"{counted(summary['n_items'], 'item')}, so the LOO figure is optimistic. That happens "
            "when some workers have few labels for their parameters.",
        )


def other_priors(found: Figures) -> Iterator[Finding]:
    if (table := found.sensitivity) is None:
        return
    labels, accuracy = table["labels_changed"].max(), table["accuracy_shift"].max()
    share = table["class_share_shift"].max()
    if labels > SENSITIVE_LABELS or accuracy > SENSITIVE_ACCURACY or share > SENSITIVE_SHARE:
        changed = f"up to {labels:.1%} of the labels, " if labels else ""
        # Labels do not count here, since any change of prior flips the items with tied votes.
        severity = None if max(accuracy, share) > VERY_SENSITIVE else Severity.NOTE
        yield SENSITIVE(
            f"The prior matters here: other priors change {changed}"
            f"a class share by up to {share:.2f}, and workers' accuracies by up to {accuracy:.2f} "
            "on average. More labels or some --gold would leave less to it.",
            severity=severity,
        )


def _against(row: Any) -> str:
    return f"{row.observed:.1%} against {row.expected:.1%} expected"


def _names(pair: Any) -> str:
    return f"{quoted(pair.worker_a)} and {quoted(pair.worker_b)}"


def _agree(pair: Any) -> str:
    return (
        f"Workers {_names(pair)} give the same label on {percent(pair.agreement)} of their "
        f"{pair.n_common:,} common items"
    )
