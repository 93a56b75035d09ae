"""The contents of the report, arranged for the templates."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from bayescrowd import report
from bayescrowd.checks.calibration import gold_advice
from bayescrowd.checks.check import Check
from bayescrowd.findings import Severity, spelled, texts
from bayescrowd.report.page import (
    classes,
    differences,
    evidence,
    form,
    leaderboard,
    own_columns,
    plan,
    queue,
    ratings,
    releases,
    workers,
)
from bayescrowd.report.page.contents import MOST_CHECKED, Contents
from bayescrowd.report.page.formats import band, chance, of_workers, picture
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.results.fit import Fit
from bayescrowd.results.questions import QuestionFits


def page(
    fit: Fit | QuestionFits,
    contents: Mapping[Any, Contents],
    own: pd.DataFrame | None = None,
    released: Mapping[Any, View] | None = None,
) -> View:
    """`contents` and `released` have the keys of `fit.by_question`."""
    questions: list[View] = [
        _question(each, (released or {}).get(name))
        | {"name": name, "at": "" if name is None else f"-{number}"}
        for number, (name, each) in enumerate(contents.items(), 1)
    ]
    prob = next(iter(contents.values())).prob
    whole, account = questions[0], questions[0]["fit"].labels.account
    if isinstance(fit, QuestionFits):
        whole, account = form.view(fit, contents, prob), fit.account
        whole = dict.fromkeys(questions[0]) | whole | {"at": ""}
    return whole | {
        "questions": questions,
        "is_form": isinstance(fit, QuestionFits),
        "most_checked": MOST_CHECKED,
        "own": None if own is None else own_columns.view(own, contents.values()),
        "prob": prob,
        "has_intervals": all(each.fit.has_intervals for each in contents.values()),
        "has_gold": any(each.fit.labels.has_gold for each in contents.values()),
        "has_history": any(each.fit.history is not None for each in contents.values()),
        "account": account,
        "notes": list(map(spelled, account.plain_notes)),
    }


def _question(contents: Contents, release: View | None) -> View:
    """A section whose view is None is left out."""
    fit, prob, check = contents.fit, contents.prob, contents.check
    return {
        "fit": fit,
        "labels": fit.labels,
        "has_intervals": fit.has_intervals,
        "trust": contents.trust(),
        "workers": workers.of_question(contents),
        "relabel": queue.listing(contents),
        "evidence": evidence.view(contents),
        "leaderboard": leaderboard.view(fit, prob),
        "final": _final_labels(contents),
        "release": release,
        "audit": None if release or fit.scores or not check else releases.forecast(fit),
        "ratings": ratings.view(contents),
        "classes": classes.view(contents.decisions, prob, contents.n_questions),
        "compared": check and differences.workers(check),
        "groups": differences.groups(fit, prob),
        "plan": contents.plan and plan.view(contents.plan, contents.cost_per_label),
        "comparison": _comparison(contents),
        "diagnostics": check and _diagnostics(check),
    }


def _final_labels(contents: Contents) -> View:
    return {
        "wrong": contents.wrong_labels(),
        "on_gold": contents.measured and contents.measured.sentences()[0],
        "gold_advice": spelled(gold_advice(contents.fit.labels.n_items)),
        **queue.overview(contents.decisions, contents.measured),
    }


def _comparison(contents: Contents) -> View | None:
    if not (comparison := contents.comparison):
        return None
    missed = comparison.workers().query("not map_enough")
    missed = missed.sort_values(["map_outside", "difference"], key=abs, ascending=False)
    show = partial(_shown_missed, kinds=workers.kinds_of(contents.fit))
    return {
        "verdict": comparison.summary()["verdict"],
        "warnings": texts(
            each for each in comparison.em.findings if not each.among(comparison.mcmc.findings)
        ),
        "missed": Listing.of("em_against_mcmc", missed, show, contents.n_questions),
    }


def _shown_missed(table: pd.DataFrame, kinds: Mapping[str, str]) -> Shown:
    return {
        **of_workers(table, kinds, "accuracy"),
        "accuracy_style": band(table, "accuracy", table["map_accuracy"]),
        "finding": table["map_outside"].map({True: "is wrong", False: "hides the doubt"}),
        "em": map(chance, table["map_accuracy"]),
    }


def _diagnostics(check: Check) -> View:
    """A picture costs as much as a check, so it is drawn only where it has something to show."""
    fit, figures = check.fit, {}
    if not fit.converged and fit.has_draws:
        figures["Traces of the sampler's chains"] = report.chain_plots.trace(fit)
        figures["Ranks of the sampler's chains"] = report.chain_plots.ranks(fit)
    elif not fit.converged and fit.estimate.trace is not None:
        figures["EM's iterations"] = report.chain_plots.em_trace(fit)
    if check.misfit and "agreement" not in check.skipped:
        figures["The labels against the model's replicates"] = report.check_plots.check(check)
    if check.calibration:
        figures["Confidence against gold"] = report.check_plots.calibration(check.calibration)
    return {
        "facts": fit.summary(),
        "notes": texts(each for each in check.findings if each.severity is Severity.NOTE),
        "patterns": check.figures.patterns and check.figures.patterns.summary(),
        "skipped": list(check.skipped.values()),
        "pictures": {text: picture(figure) for text, figure in figures.items()},
    }
