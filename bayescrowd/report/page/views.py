"""The findings on one fit, arranged for the templates."""

import pandas as pd

from bayescrowd.checks.calibration import gold_advice
from bayescrowd.checks.comparison import Comparison
from bayescrowd.data.classes import positive_class
from bayescrowd.report import chain_plots, check_plots, comparison_plot, rater_plot
from bayescrowd.report.page import classes, differences, plan, queue, workers
from bayescrowd.report.page.findings import Findings
from bayescrowd.report.page.formats import chance, number, picture, span
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.results.fit import Fit
from bayescrowd.results.scores import scale_of_fit


def page(findings: Findings) -> View:
    fit, decisions, prob = findings.fit, findings.decisions, findings.prob
    names, calibration = fit.labels.classes, findings.check.calibration
    warnings = findings.warnings()
    return {
        "labels": fit.labels,
        "facts": fit.summary(),
        "has_history": fit.history is not None,
        "has_draws": fit.has_draws,
        "has_intervals": fit.has_intervals,
        "prob": prob,
        "positive": names[positive_class(names)] if len(names) == 2 else None,
        "wrong": findings.wrong_labels(),
        "on_gold": calibration._sentences()[0] if calibration else None,
        "trust": findings.trust(),
        "cautions": findings.cautions(),
        "warnings": warnings,
        "gold_advice": gold_advice(fit.labels.n_items),
        "bar_was_given": findings.bar_was_given,
        "workers": workers.overview(decisions),
        "verdicts": workers.listing(decisions),
        "classes": classes.view(decisions, prob),
        "groups": differences.groups(fit, prob) if fit.labels.groups else None,
        "compared": differences.workers(findings.check),
        "queue": queue.overview(
            decisions, calibration if calibration and calibration.corrected._is_measured else None
        ),
        "relabel": queue.listing(decisions),
        "plan": findings.plan and plan.view(findings.plan, findings.cost_per_label),
        "ratings": _ratings(fit, prob) if fit.model.is_ordinal else None,
        "comparison": findings.comparison and _comparison(findings.comparison),
        "diagnostics": _diagnostics(findings, warnings),
    }


def _ratings(fit: Fit, prob: float) -> View:
    levels = scale_of_fit(fit).levels
    return {
        "margin": fit._score_margin(prob),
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
        "warnings": comparison.em.warnings,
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


def _diagnostics(findings: Findings, warnings: list[str]) -> View:
    fit, check = findings.fit, findings.check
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
        "notes": [note for note in check.notes if note not in warnings],
        "patterns": check._patterns and check._patterns.summary(),
        "skipped": list(check.skipped.values()),
        "pictures": {name: picture(figure) for name, figure in figures.items()},
    }
