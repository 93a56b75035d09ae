"""What only a form's report has: a line and details for each question, and each worker overall."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayescrowd.decisions.deciding import Decisions
from bayescrowd.decisions.overall import overall_verdicts
from bayescrowd.report import rater_plot, worker_plot
from bayescrowd.report.page import workers
from bayescrowd.report.page.contents import Contents
from bayescrowd.report.page.formats import of_workers, picture
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.report.page.trust import Trust
from bayescrowd.results.fit import Fit
from bayescrowd.results.questions import QuestionFits
from bayescrowd.text import counted, listed

MOST_SHARES, MOST_PICTURES, MOST_NAMED = 12, 40, 6
PLOTS = {"workers": worker_plot.workers, "raters": rater_plot.raters}


def view(fits: QuestionFits, contents: Mapping[str, Contents]) -> View:
    decisions = {name: each.decisions for name, each in contents.items()}
    prob = next(iter(contents.values())).prob
    has_bars = all(each.bar_was_given for each in contents.values())
    # Bars that each question set for itself have no common mean to judge by.
    verdicts = overall_verdicts(fits, decisions, prob) if has_bars else None
    return {
        "failed": fits.failed,
        "overall": _overall(fits, _faults(decisions), verdicts, prob),
        "details": {
            name: _details(each.fit, prob, has_picture=place < MOST_PICTURES)
            for place, (name, each) in enumerate(contents.items())
        },
    }


def _details(fit: Fit, prob: float, *, has_picture: bool) -> View:
    plot = PLOTS[fit.model.outcome.plot]
    shares = fit.classes(prob).nlargest(MOST_SHARES, "estimate").sort_index()
    return {
        "expects": fit.expectation(prob),
        "shares": shares.to_dict("records"),
        "picture": picture(plot(fit, prob=prob)) if has_picture else None,
    }


def trust(fits: QuestionFits, by_question: Mapping[str, Trust]) -> Trust:
    """The headline names the questions that have the worst finding."""
    found = {name: each.findings for name, each in by_question.items()}
    whole = Trust(fits.with_own(found), all(each.has_draws for each in by_question.values()))
    if not (leading := whole.leading) or leading.question is None:
        return whole
    n_doubted = sum(bool(each.leading) for each in by_question.values()) + len(fits.failed)
    alike = (name for name, own in found.items() if leading.among(own))
    return whole._replace(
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
    shown = of_workers(table, "accuracy") | {"faults": table["faults"]}
    if "verdict" in table:
        shown["verdict_text"] = table["verdict"].map(workers.VERDICTS)
    return shown


def _in_words(faults: Mapping[str, list[str]]) -> str:
    sentences = (
        f"{fault.capitalize()} on {listed(questions, MOST_NAMED)}."
        for fault, questions in sorted(faults.items())
    )
    return " ".join(sentences)
