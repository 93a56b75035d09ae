"""The contents of the report, arranged for the templates."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from bayescrowd.checks.calibration import gold_advice
from bayescrowd.findings import Severity, spelled, texts
from bayescrowd.report import chain_plots, check_plots, comparison_plot, rater_plot
from bayescrowd.report.page import classes, differences, form, leaderboard, plan, queue, workers
from bayescrowd.report.page.contents import Contents
from bayescrowd.report.page.formats import chance, of_workers, picture
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.results.fit import Fit
from bayescrowd.results.questions import QuestionFits


def page(fit: Fit | QuestionFits, contents: Mapping[Any, Contents]) -> View:
    """`contents` has the keys of `fit.by_question`. A section whose view is None is left out."""
    questions = [_question(name, each) for name, each in contents.items()]
    if isinstance(fit, QuestionFits):
        account, of_form = fit.account, form.view(fit, contents)
        trust = form.trust(fit, {each["name"]: each["trust"] for each in questions})
    else:
        account, of_form, trust = fit.labels.account, None, questions[0]["trust"]
    decisions = {name: each.decisions for name, each in contents.items()}
    blocked = Counter(worker for each in questions for worker in each["workers"]["blocked"])
    first = next(iter(contents.values()))
    return {
        "questions": questions,
        "form": of_form,
        "trust": trust,
        "prob": first.prob,
        "has_intervals": first.fit.has_intervals,
        "has_gold": any(each.fit.labels.has_gold for each in contents.values()),
        "has_history": any(each.fit.history is not None for each in contents.values()),
        "bars_were_given": all(each.bar_was_given for each in contents.values()),
        "blocked": [worker for worker, _ in blocked.most_common()],
        "habits": {habit for each in questions for habit in each["workers"]["habits"]},
        "verdicts": workers.listing(decisions),
        "relabel": queue.listing(decisions),
        "account": account,
        "notes": list(map(spelled, account.plain_notes)),
        **{name: view(first) if first.check else None for name, view in IN_DEPTH.items()},
    }


def _question(name: str | None, contents: Contents) -> View:
    return {
        "name": name,
        "fit": contents.fit,
        "trust": contents.trust(),
        "workers": workers.overview(contents.decisions),
    }


def _final_labels(contents: Contents) -> View:
    return {
        "wrong": contents.wrong_labels(),
        "on_gold": contents.measured and contents.measured.sentences()[0],
        "gold_advice": spelled(gold_advice(contents.fit.labels.n_items)),
        **queue.overview(contents.decisions, contents.measured),
    }


def _ratings(contents: Contents) -> View | None:
    fit, prob = contents.fit, contents.prob
    if not fit.scores:
        return None
    return {
        "margin": fit.scores.margin(prob),
        "ends": [f"{level:g}" for level in fit.scores.scale.levels[[0, -1]]],
        "is_tied": fit.labels.has_gold or fit.history is not None,
        "picture": picture(rater_plot.raters(fit, prob=prob)),
    }


def _comparison(contents: Contents) -> View | None:
    if not (comparison := contents.comparison):
        return None
    figure = comparison_plot.comparison(comparison)
    figure.supxlabel("").set_visible(False)  # The page gives the verdict as text.
    missed = comparison.workers().query("not map_enough")
    missed = missed.sort_values(["map_outside", "difference"], key=abs, ascending=False)
    return {
        "verdict": comparison.summary()["verdict"],
        "warnings": texts(
            each for each in comparison.em.findings if not each.among(comparison.mcmc.findings)
        ),
        "picture": picture(figure),
        "missed": Listing.of("em_against_mcmc", missed, _shown_missed),
    }


def _shown_missed(table: pd.DataFrame) -> Shown:
    return {
        **of_workers(table, "accuracy"),
        "finding": table["map_outside"].map({True: "is wrong", False: "hides the doubt"}),
        "em": map(chance, table["map_accuracy"]),
    }


def _diagnostics(contents: Contents) -> View:
    fit, check = contents.fit, contents.check
    assert check is not None
    figures = {}
    if fit.has_draws:
        figures["Traces of the sampler's chains"] = chain_plots.trace(fit)
        figures["Ranks of the sampler's chains"] = chain_plots.ranks(fit)
    elif fit.estimate.trace is not None:
        figures["EM's iterations"] = chain_plots.em_trace(fit)
    if "agreement" not in check.skipped:
        figures["The labels against the model's replicates"] = check_plots.check(check)
    if check.calibration:
        figures["Confidence against gold"] = check_plots.calibration(check.calibration)
    return {
        "facts": fit.summary(),
        "notes": texts(each for each in check.findings if each.severity is Severity.NOTE),
        "patterns": check.figures.patterns and check.figures.patterns.summary(),
        "skipped": list(check.skipped.values()),
        "pictures": {name: picture(figure) for name, figure in figures.items()},
    }


# The views of a question that has had the slow checks, under their names in the templates.
IN_DEPTH: dict[str, Callable[[Contents], View | Listing | None]] = {
    "leaderboard": lambda contents: leaderboard.view(contents.fit, contents.prob),
    "final": _final_labels,
    "ratings": _ratings,
    "classes": lambda contents: classes.view(contents.decisions, contents.prob),
    "compared": lambda own: differences.workers(own.check) if own.check else None,
    "groups": lambda contents: differences.groups(contents.fit, contents.prob),
    "plan": lambda own: plan.view(own.plan, own.cost_per_label) if own.plan else None,
    "comparison": _comparison,
    "diagnostics": _diagnostics,
}
