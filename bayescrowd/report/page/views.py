"""The contents of the report on one fit, arranged for the templates."""

import pandas as pd

from bayescrowd.checks.calibration import gold_advice
from bayescrowd.checks.comparison import Comparison
from bayescrowd.data.classes import positive_class
from bayescrowd.findings import Severity, spelled, texts
from bayescrowd.report import chain_plots, check_plots, comparison_plot, rater_plot
from bayescrowd.report.page import classes, differences, plan, queue, workers
from bayescrowd.report.page.contents import Contents
from bayescrowd.report.page.formats import chance, number, picture, span
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.results.fit import Fit
from bayescrowd.results.scores import Scores


def page(contents: Contents) -> View:
    fit, decisions, prob = contents.fit, contents.decisions, contents.prob
    names, calibration = fit.labels.classes, contents.check.calibration
    return {
        "labels": fit.labels,
        "facts": fit.summary(),
        "has_history": fit.history is not None,
        "has_draws": fit.has_draws,
        "has_intervals": fit.has_intervals,
        "prob": prob,
        "positive": names[positive_class(names)] if len(names) == 2 else None,
        "wrong": contents.wrong_labels(),
        "on_gold": calibration.sentences()[0] if calibration else None,
        "trust": contents.trust(),
        "notes": list(map(spelled, fit.labels.account.plain_notes)),
        "gold_advice": spelled(gold_advice(fit.labels.n_items)),
        "bar_was_given": contents.bar_was_given,
        "workers": workers.overview(decisions),
        "verdicts": workers.listing(decisions),
        "classes": classes.view(decisions, prob),
        "groups": differences.groups(fit, prob) if fit.labels.groups else None,
        "compared": differences.workers(contents.check),
        "queue": queue.overview(
            decisions, calibration if calibration and calibration.corrected.is_measured else None
        ),
        "relabel": queue.listing(decisions),
        "plan": contents.plan and plan.view(contents.plan, contents.cost_per_label),
        "ratings": fit.scores and _ratings(fit, fit.scores, prob),
        "comparison": contents.comparison and _comparison(contents.comparison),
        "diagnostics": _diagnostics(contents),
    }


def _ratings(fit: Fit, scores: Scores, prob: float) -> View:
    levels = scores.scale.levels
    return {
        "margin": scores.margin(prob),
        "ends": [f"{level:g}" for level in levels[[0, -1]]],
        "is_tied": fit.labels.has_gold or fit.history is not None,
        "picture": picture(rater_plot.raters(fit, prob=prob)),
    }


def _comparison(comparison: Comparison) -> View:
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
        "worker": table["worker"],
        "finding": table["map_outside"].map({True: "is wrong", False: "hides the doubt"}),
        "em": map(chance, table["map_accuracy"]),
        "mcmc": map(chance, table["accuracy"]),
        "interval": map(span, table["accuracy_low"], table["accuracy_high"]),
        "labels_text": map(number, table["n_labels"]),
    }


def _diagnostics(contents: Contents) -> View:
    fit, check = contents.fit, contents.check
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
        "notes": texts(each for each in check.findings if each.severity is Severity.NOTE),
        "patterns": check.figures.patterns and check.figures.patterns.summary(),
        "skipped": list(check.skipped.values()),
        "pictures": {name: picture(figure) for name, figure in figures.items()},
    }
