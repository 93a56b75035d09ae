"""`bayescrowd check`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import Prob
from bayescrowd.cli.printing import print_table, say
from bayescrowd.errors import InputError
from bayescrowd.files import check_writable
from bayescrowd.options import probability
from bayescrowd.text import counted, for_terminal, quoted

PAIRS_SHOWN, PATTERNS_SHOWN = 5, 32
CALIBRATION_FILES = ("items_calibrated.csv", "calibration.csv")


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
    if forms := [name for name, fit in fits.items() if not isinstance(fit, bc.Fit)]:
        if len(fits) > 1:
            raise InputError(f"{forms[0]} holds several questions, so check it by itself.")
        _check_questions(fits[forms[0]], homes[forms[0]], prob)
        return
    need_same_labels(fits)
    results = {name: bc.check(fit, prob=prob) for name, fit in fits.items()}
    models = bc.compare_models(results) if len(results) > 1 else None

    for name, result in results.items():
        with outputs.recorded(homes[name]) as folder:
            _write(result, folder)
            if models is not None:
                outputs.write(folder, {"models.csv": models})
            written = sorted(file.name for file in folder.iterdir())
        say(*result._verdict())
        if models is None:
            _print_figures(result)
        elif result._patterns:
            say(_g_squared(result._patterns.summary()))
        say("", f"Wrote {', '.join(written)} to {homes[name]}.")
        if models is not None:
            say("")
    if models is not None:
        say("Models by PSIS-LOO, the best predictor of labels first:")
        print_table(models.round(1).astype("string").fillna("").drop(columns=["model", "se"]))
        if not models["converged"].all():
            say("A fit that did not converge comes last, since its figures cannot be trusted.")
        say(*dict.fromkeys(each.skipped["loo"] for each in results.values() if not each._loo))


def calibrate_into(fit: outputs.AnyFit, folder: Path, prob: float) -> list[str]:
    """For `fit --gold`: write `CALIBRATION_FILES` if there is enough gold, and give what to say."""
    from bayescrowd.checks.calibration import why_no_calibration

    if not isinstance(fit, bc.Fit) or why_no_calibration(fit):
        return []
    calibration = bc.calibrate(fit, prob=prob)
    _write_calibration(calibration, folder)
    where = f"{CALIBRATION_FILES[0]} has the recalibrated probabilities."
    return calibration._sentences()[:1] if fit._is_measured else [*calibration._sentences(), where]


def _check_questions(fits: "bc.QuestionFits", home: Path, prob: float) -> None:
    from bayescrowd.results.questions import stacked

    tables, summaries = defaultdict[str, dict[str, Any]](dict), {}
    for question in fits:
        result = bc.check(fits[question], prob=prob)
        say(f"Question {quoted(question)}:", *result._verdict(), "")
        summaries[question], own = result.summary(), _tables(result)
        if calibration := result.calibration:
            own |= zip(CALIBRATION_FILES, (calibration.items(), calibration.table()), strict=True)
        for name, table in own.items():
            tables[name][question] = table
    misfit = any(summary["misfit"] for summary in summaries.values())
    files = {"check.json": {"misfit": misfit, "questions": summaries}}
    outputs.save(home, files | {name: stacked(own) for name, own in tables.items()})
    say(f"Wrote {', '.join([*files, *tables])} to {home}.")


def _tables(result: "bc.Check") -> dict[str, Any]:
    files = {"check_pairs.csv": result.pairs()}
    files["check_correlations.csv"] = result.correlations()
    files["predictive_values.csv"] = result.predictive_values()
    files["differences.csv"] = result.differences()
    if result._patterns:
        files["check_patterns.csv"] = result.patterns()
    if "agreement" not in result.skipped:
        files["check_items.csv"] = result.items()
    if "loo" not in result.skipped:
        files["check_loo.csv"] = result.loo()
    return files


def _write(result: "bc.Check", folder: Path) -> None:
    files = {"check.json": result.summary()} | _tables(result)
    if result.calibration:
        _write_calibration(result.calibration, folder)
        files["calibration.png"] = bc.plots.calibration(result.calibration)
    outputs.write(folder, files | {"check.png": bc.plots.check(result)})


def _write_calibration(calibration: "bc.Calibration", folder: Path) -> None:
    items, table = CALIBRATION_FILES
    outputs.write(folder, {items: calibration._item_pieces(), table: calibration.table()})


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
    if result._patterns:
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
        say(*result.calibration._sentences())
    if skipped:
        say("", "Not checked:", *(f"- {reason}" for reason in skipped.values()))
