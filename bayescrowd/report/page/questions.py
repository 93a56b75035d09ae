"""The report on several questions: a line for each, each worker overall, and then the details."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayescrowd.decisions.deciding import Decisions
from bayescrowd.decisions.overall import overall_verdicts
from bayescrowd.errors import InputError
from bayescrowd.findings import spelled
from bayescrowd.report import rater_plot, worker_plot
from bayescrowd.report.page import queue, workers
from bayescrowd.report.page.contents import decide_for_report
from bayescrowd.report.page.formats import chance, number, picture, span
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.report.page.trust import Trust
from bayescrowd.results.questions import QuestionFits
from bayescrowd.text import counted, listed

MOST_SHARES, MOST_PICTURES, MOST_NAMED = 12, 40, 6
PLOTS = {"workers": worker_plot.workers, "raters": rater_plot.raters}


def page(fits: QuestionFits, bar: float | None, reliability: float | None, prob: float) -> View:
    scales = {name: reliability for name in fits if "reliability" in fits[name].model.outcome.bars}
    if reliability is not None and not scales:
        raise InputError(
            "min_reliability is for ratings, and no question is one. Use min_accuracy."
        )
    decisions = {name: decide_for_report(fits[name], bar, scales.get(name), prob) for name in fits}
    questions = [
        _question(name, each, prob, has_picture=place < MOST_PICTURES)
        for place, (name, each) in enumerate(decisions.items())
    ]
    has_bars = all((bar, scales.get(name)) != (None, None) for name in fits)
    # Bars that each question set for itself have no common mean to judge by.
    verdicts = overall_verdicts(fits, decisions, prob) if has_bars else None
    faults = _faults(decisions)
    blocked = [worker for worker, own in faults.items() if "below the bar" in own]
    return {
        "questions": questions,
        "failed": fits.failed,
        "facts": fits.summary(),
        "prob": prob,
        "bars_were_given": has_bars,
        "trust": _trust(fits, decisions),
        "notes": list(map(spelled, fits.account.plain_notes)),
        "blocked": sorted(blocked, key=lambda worker: -len(faults[worker]["below the bar"])),
        "overall": _overall(fits, faults, verdicts, prob),
        "verdicts": workers.listing_by_question(decisions),
        "habits": {habit for question in questions for habit in question["workers"]["habits"]},
        "relabel": queue.listing_by_question(decisions),
    }


def _question(name: str, decisions: Decisions, prob: float, *, has_picture: bool) -> View:
    fit = decisions.fit
    plot = PLOTS[fit.model.outcome.plot]
    shares = fit.classes(prob).nlargest(MOST_SHARES, "estimate").sort_index()
    return {
        "name": name,
        "fit": fit,
        "expects": fit.expectation(prob),
        "trust": Trust(decisions.findings, fit.has_draws),
        "workers": workers.overview(decisions),
        "shares": shares.to_dict("records"),
        "picture": picture(plot(fit, prob=prob)) if has_picture else None,
    }


def _trust(fits: QuestionFits, decisions: Mapping[str, Decisions]) -> Trust:
    """The headline names the questions that have the worst finding."""
    found = {name: each.findings for name, each in decisions.items()}
    trust = Trust(fits.with_own(found), all(fits[name].has_draws for name in fits))
    if not (leading := trust.leading) or leading.question is None:
        return trust
    n_doubted = sum(bool(Trust(own, True).leading) for own in found.values()) + len(fits.failed)
    alike = (name for name, own in found.items() if leading.among(own))
    return trust._replace(
        headline=f"There are doubts about {n_doubted:,} of "
        f"{counted(len(fits) + len(fits.failed), 'question')}. "
        f"On {listed(alike, 3)}: {leading.meaning}"
    )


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
    whole = fits.overall_workers(prob)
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
