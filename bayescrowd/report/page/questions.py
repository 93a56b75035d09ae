"""The report on several questions: a line for each, each worker overall, and then the details."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayescrowd.checks.doubts import doubts
from bayescrowd.decisions.deciding import Decisions
from bayescrowd.decisions.overall import overall_verdicts
from bayescrowd.errors import BayescrowdWarning, InputError
from bayescrowd.report import rater_plot, worker_plot
from bayescrowd.report.page import queue, workers
from bayescrowd.report.page.findings import decide_for_report
from bayescrowd.report.page.formats import chance, number, picture, span
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.report.page.trust import MISREAD, Trust, beyond, trust_in
from bayescrowd.results.questions import QuestionFits, failure_warnings, merged
from bayescrowd.text import counted, listed

MOST_SHARES, MOST_PICTURES, MOST_NAMED = 12, 40, 6
LEVELS = ("yes", "care", "no")


def page(fits: QuestionFits, bar: float | None, reliability: float | None, prob: float) -> View:
    scales = {name: reliability for name in fits if fits[name].model.is_ordinal}
    if reliability is not None and not scales:
        raise InputError(
            "min_reliability is for ratings, and no question is one. Use min_accuracy."
        )
    # The page gives these warnings once, under their questions.
    with warnings.catch_warnings(action="ignore", category=BayescrowdWarning):
        decisions = {
            name: decide_for_report(fits[name], bar, scales.get(name), prob) for name in fits
        }
    questions = [
        _question(name, each, prob, has_picture=place < MOST_PICTURES)
        for place, (name, each) in enumerate(decisions.items())
    ]
    trust = _trust(fits, questions)
    has_bars = all((bar, scales.get(name)) != (None, None) for name in fits)
    # Bars that each question set for itself have no common mean to judge by.
    verdicts = overall_verdicts(fits, decisions, prob) if has_bars else None
    cautions = merged({question["name"]: question["cautions"] for question in questions})
    faults = _faults(decisions)
    blocked = [worker for worker, own in faults.items() if "below the bar" in own]
    return {
        "questions": questions,
        "failed": fits.failed,
        "facts": fits.summary(),
        "prob": prob,
        "bars_were_given": has_bars,
        "trust": trust,
        "cautions": cautions,
        "warnings": [*trust.reasons, *cautions],
        "blocked": sorted(blocked, key=lambda worker: -len(faults[worker]["below the bar"])),
        "overall": _overall(fits, faults, verdicts, prob),
        "verdicts": workers.listing_by_question(decisions),
        "habits": {habit for question in questions for habit in question["workers"]["habits"]},
        "relabel": queue.listing_by_question(decisions),
    }


def _question(name: str, decisions: Decisions, prob: float, *, has_picture: bool) -> View:
    fit = decisions._fit
    trust = trust_in(fit, list(filter(None, [doubts(fit).misfit])))
    plot = rater_plot.raters if fit.model.is_ordinal else worker_plot.workers
    shares = fit.classes(prob).nlargest(MOST_SHARES, "estimate").sort_index()
    return {
        "name": name,
        "fit": fit,
        "expects": fit._precision_text(prob),
        "trust": trust,
        "cautions": beyond(fit, decisions.warnings),
        "workers": workers.overview(decisions),
        "shares": shares.to_dict("records"),
        "picture": picture(plot(fit, prob=prob)) if has_picture else None,
    }


def _trust(fits: QuestionFits, questions: list[View]) -> Trust:
    """The level and the summary are those of the worst question."""
    trusts = {question["name"]: question["trust"] for question in questions}
    reasons = merged({name: each.reasons for name, each in trusts.items()})
    trusts |= dict.fromkeys(fits.failed, Trust("care", "The fit failed.", []))
    worst = max(trusts.values(), key=lambda each: LEVELS.index(each.level))
    summary = "Every fit converged, and the quick checks found no fault."
    if n_doubted := sum(each.level != "yes" for each in trusts.values()):
        alike = (name for name, each in trusts.items() if each.summary == worst.summary)
        summary = (
            f"There are doubts about {n_doubted:,} of {counted(len(trusts), 'question')}. "
            f"On {listed(alike, 3)}: {worst.summary}"
        )
    elif fits._account.doubts:
        worst, summary = worst._replace(level="care"), MISREAD
    of_form = [*fits._account.doubts, *failure_warnings(fits.failed)]
    return Trust(worst.level, summary, list(dict.fromkeys([*of_form, *reasons])))


def _faults(decisions: Mapping[str, Decisions]) -> dict[str, dict[str, list[str]]]:
    """For each worker and each of their faults, the questions on which it shows."""
    faults: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for question, each in decisions.items():
        for row in each.workers().itertuples():
            if row.verdict == "block":
                faults[row.worker]["below the bar"].append(question)
            if row.kind in workers.HABITS:
                faults[row.worker][workers.HABITS[row.kind]].append(question)
    return faults


def _overall(
    fits: QuestionFits, faults: Mapping[str, Any], verdicts: pd.DataFrame | None, prob: float
) -> Listing:
    whole = fits._overall_workers(prob)
    own = [faults.get(worker, {}) for worker in whole["worker"]]
    table = whole.assign(
        n_below_bar=[len(each.get("below the bar", ())) for each in own],
        faults=[_in_words(each) for each in own],
    )
    if verdicts is not None:
        table = table.merge(verdicts[["worker", "verdict"]], how="left")
    order = ["n_below_bar", "accuracy_high", "accuracy"]
    table = table.sort_values(order, ascending=[False, True, True])
    return Listing.of("workers", table, _shown_overall)


def _shown_overall(table: pd.DataFrame) -> Shown:
    shown = {
        "worker": table["worker"],
        "accuracy_text": map(chance, table["accuracy"]),
        "interval": map(span, table["accuracy_low"], table["accuracy_high"]),
        "labels_text": map(number, table["n_labels"]),
        "faults": table["faults"],
    }
    if "verdict" in table:
        shown["verdict_text"] = table["verdict"].map(workers.VERDICTS)
    return shown


def _in_words(faults: Mapping[str, list[str]]) -> str:
    sentences = (
        f"{fault.capitalize()} on {listed(questions, MOST_NAMED)}."
        for fault, questions in sorted(faults.items())
    )
    return " ".join(sentences)
