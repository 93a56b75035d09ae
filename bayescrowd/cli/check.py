"""`bayescrowd check`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import Prob
from bayescrowd.cli.printing import heading, print_table, say
from bayescrowd.errors import InputError
from bayescrowd.files import check_writable
from bayescrowd.options import probability
from bayescrowd.text import counted, for_terminal

PAIRS_SHOWN, PATTERNS_SHOWN = 5, 32


def check(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Folders that `fit` wrote. Several are compared."),
    ],
    prob: Prob = 0.9,
) -> None:
    """Check whether the model fits the labels, and with gold, recalibrate its confidence."""
    probability(prob, "--prob")
    from bayescrowd.checks.ranking import need_same_labels

    fits = {str(path): bc.load(path) for path in folders}
    homes = {str(path): outputs.folder_of(path) for path in folders}
    for home in homes.values():
        check_writable(home)
        outputs.note_other_prob(home, prob)
    if len(fits) > 1:
        if forms := [name for name, fit in fits.items() if not isinstance(fit, bc.Fit)]:
            raise InputError(f"{forms[0]} holds several questions, so check it by itself.")
        need_same_labels({name: fit for name, fit in fits.items() if isinstance(fit, bc.Fit)})
    results: dict[str, dict[Any, bc.Check]] = {
        name: {question: bc.check(own, prob=prob) for question, own in fit.by_question.items()}
        for name, fit in fits.items()
    }
    rivals = {name: own[None] for name, own in results.items() if len(results) > 1}
    models = bc.compare_models(rivals) if rivals else None

    for name, checks in results.items():
        with outputs.recorded(homes[name]) as folder:
            _write(checks, folder)
            outputs.write(folder, {"models.csv": models} if rivals else {})
            written = sorted(file.name for file in folder.iterdir())
        for question, result in checks.items():
            say(*heading(question), *str(result).split("\n"))
            if question is None and not rivals:
                _print_figures(result)
            elif rivals and (patterns := result.summary()["patterns"]):
                say(_g_squared(patterns))
            say("")
        say(f"Wrote {', '.join(written)} to {homes[name]}.", *[""] * bool(rivals))
    if models is not None:
        say("Models by PSIS-LOO, the best predictor of labels first:")
        print_table(models.round(1).astype("string").fillna("").drop(columns=["model", "se"]))
        if not models["converged"].all():
            say("A fit that did not converge comes last, since its figures cannot be trusted.")
        say(
            *dict.fromkeys(each.skipped["loo"] for each in rivals.values() if "loo" in each.skipped)
        )


def _write(checks: Mapping[Any, "bc.Check"], folder: Path) -> None:
    summaries = {question: result.summary() for question, result in checks.items()}
    whole = {"misfit": any(result.misfit for result in checks.values()), "questions": summaries}
    outputs.write(folder, {"check.json": summaries.get(None, whole)})
    outputs.write_tables(folder, {question: _tables(result) for question, result in checks.items()})
    outputs.write_figures(folder, ((name, _figures(result)) for name, result in checks.items()))


def _tables(result: "bc.Check") -> dict[str, Iterable[Any]]:
    files: dict[str, Iterable[Any]] = {
        "check_pairs.csv": [result.pairs()],
        "check_correlations.csv": [result.correlations()],
        "predictive_values.csv": [result.predictive_values()],
        "differences.csv": [result.differences()],
    }
    if result.figures.patterns:
        files["check_patterns.csv"] = [result.patterns()]
    if "agreement" not in result.skipped:
        files["check_items.csv"] = [result.items()]
    if "loo" not in result.skipped:
        files["check_loo.csv"] = [result.loo()]
    return files | (outputs.calibration_tables(result.calibration) if result.calibration else {})


def _figures(result: "bc.Check") -> dict[str, Any]:
    figures = {"check.png": bc.plots.check(result)}
    if result.calibration:
        figures["calibration.png"] = bc.plots.calibration(result.calibration)
    return figures


def _g_squared(figures: dict[str, Any]) -> str:
    df = "" if figures["df"] is None else f" on {counted(figures['df'], 'degree')} of freedom"
    return f"G² is {figures['g_squared']:,.1f}{df}. Its predictive p-value is {figures['p']:.3f}."


def _print_study(result: "bc.Check") -> None:
    """The tables of a study in which a few raters label the same items."""
    figures, patterns = result.summary()["patterns"], result.patterns()
    shown = patterns.nlargest(PATTERNS_SHOWN, ["observed", "expected"])
    which = "The commonest answer patterns"
    if len(shown) == len(patterns):
        shown, which = patterns, "Answer patterns"
    say("", f"{which}, on {counted(figures['n_items'], 'item')} with a label from each worker:")
    print_table(shown.rename(columns=for_terminal), digits=1)
    say(_g_squared(figures))
    if len(correlations := result.correlations()):
        say("", "The largest residual correlations, and the range that chance would leave:")
        print_table(
            correlations.sort_values("residual", key=abs, ascending=False).head(PAIRS_SHOWN)
        )
    if result.fit.labels.n_classes == 2:
        say("", "Predictive values:")
        print_table(result.predictive_values())


def _print_figures(result: "bc.Check") -> None:
    skipped = result.skipped
    if "agreement" not in skipped:
        source = "the posterior" if result.fit.has_draws else "the point fit"
        say("", f"Agreement within items, and in crowds drawn from {source}:")
        print_table(result.agreement())
    if "pairs" not in skipped:
        say("", "The most suspect pairs of workers:")
        print_table(result.pairs().head(PAIRS_SHOWN))
    if result.figures.patterns:
        _print_study(result)
    if "sensitivity" not in skipped:
        say("", "Under other priors:")
        print_table(result.sensitivity())
    if loo := result.summary()["loo"]:
        say(
            "",
            f"PSIS-LOO by item: elpd {loo['elpd']:,.1f} ± {loo['se']:,.1f}, p_loo "
            f"{loo['p_loo']:,.1f}. Pareto k is above {loo['good_k']:.2f} for {loo['n_high_k']:,} "
            f"of {loo['n_items']:,} items.",
        )
    if result.calibration:
        say("", "Confidence against accuracy, on gold items while hidden:")
        print_table(result.calibration.table())
        say(*result.calibration.sentences())
    if skipped:
        say("", "Not checked:", *(f"- {reason}" for reason in skipped.values()))
