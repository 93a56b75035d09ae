"""The report on several questions: a line for each, each worker overall, and then the details."""

import warnings
from typing import Any

import pandas as pd

from bayescrowd.checks.doubts import doubts
from bayescrowd.errors import BayescrowdWarning
from bayescrowd.report import rater_plot, worker_plot
from bayescrowd.report.page.findings import Trust, decide_for_report, trust_in
from bayescrowd.report.page.views import MOST_WORKERS, View, picture, worker_view
from bayescrowd.results.fit import Fit
from bayescrowd.results.questions import QuestionFits, failure_warnings, merged

MOST_SHARES, MOST_QUEUED, MOST_PICTURES = 12, 10, 40
LEVELS = ("yes", "care", "no")


def page(fits: QuestionFits, bar: float | None, prob: float) -> View:
    # Each question's trust gives these warnings.
    with warnings.catch_warnings(action="ignore", category=BayescrowdWarning):
        questions = [
            _question(name, fits[name], bar, prob, has_picture=number < MOST_PICTURES)
            for number, name in enumerate(fits)
        ]
    return {
        "questions": questions,
        "failed": fits.failed,
        "facts": fits.summary(),
        "prob": prob,
        "bar": bar,
        "trust": _trust(fits, questions),
        "workers": _workers(fits, questions, prob),
    }


def _question(name: str, fit: Fit, bar: float | None, prob: float, *, has_picture: bool) -> View:
    decisions, misfit = decide_for_report(fit, bar, prob), doubts(fit).misfit
    trust = trust_in(fit, [misfit] if misfit else [])
    plot = rater_plot.raters if fit.model.is_ordinal else worker_plot.workers
    return {
        "name": name,
        "fit": fit,
        "expects": fit._precision_text(prob),
        "trust": trust._replace(reasons=list(dict.fromkeys([*trust.reasons, *decisions.warnings]))),
        "workers": worker_view(decisions, fit),
        "shares": fit.classes(prob)
        .nlargest(MOST_SHARES, "estimate")
        .sort_index()
        .to_dict("records"),
        "queue": decisions.relabel()["item"].head(MOST_QUEUED).tolist(),
        "picture": picture(plot(fit, prob=prob)) if has_picture else None,
    }


def _trust(fits: QuestionFits, questions: list[View]) -> Trust:
    levels = [question["trust"].level for question in questions] + ["care"] * bool(fits.failed)
    worst: Any = max(levels, key=LEVELS.index)
    doubted = sum(question["trust"].level != "yes" for question in questions) + len(fits.failed)
    summary = "Every fit converged, and the quick checks found no fault."
    if doubted:
        summary = f"{doubted:,} of {len(questions) + len(fits.failed):,} questions need attention."
    reasons = merged({question["name"]: question["trust"].reasons for question in questions})
    return Trust(worst, summary, [*failure_warnings(fits.failed), *reasons])


def _workers(fits: QuestionFits, questions: list[View], prob: float) -> View:
    """Each worker's overall row, with the questions on which they are blocked or have a habit."""
    table = fits._overall_workers(prob).set_index("worker", drop=False)
    blocks, habits = (pd.Series([[] for _ in table.index], table.index) for _ in range(2))
    for question in questions:
        for row in question["workers"]["rows"]:
            if row["verdict"] == "block":
                blocks[row["worker"]].append(question["name"])
            if row["habit"]:
                habits[row["worker"]].append((row["habit"], question["name"]))
    table = table.assign(blocks=blocks, habits=habits, n_blocks=blocks.map(len))
    for side in ("accuracy_low", "accuracy_high"):
        table[side] = table[side].fillna(table["accuracy"])
    table = table.sort_values(["n_blocks", "accuracy_high"], ascending=[False, True])
    return {
        "rows": table.head(MOST_WORKERS).to_dict("records"),
        "total": len(table),
        "n_blocked": int((table["n_blocks"] > 0).sum()),
    }
