"""`bayescrowd check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bayescrowd.cli import outputs
from bayescrowd.cli.printing import print_table, say
from bayescrowd.files import check_writable, staged
from bayescrowd.options import probability

if TYPE_CHECKING:
    from bayescrowd.checks.calibration import Calibration
    from bayescrowd.checks.check import Check
    from bayescrowd.results.fit import Fit

PAIRS_SHOWN = 5
CALIBRATION_FILES = ("items_calibrated.csv", "calibration.csv")


def check(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Folders that `fit` wrote. Several are compared."),
    ],
    prob: Annotated[float, typer.Option(metavar="P", help="Mass of the intervals.")] = 0.9,
) -> None:
    """Check whether the model fits the labels, and with gold, recalibrate its confidence."""
    probability(prob, "--prob")
    from bayescrowd.checks import check as checking
    from bayescrowd.checks.ranking import compare_models, need_same_labels
    from bayescrowd.data.writing import write_csv
    from bayescrowd.results.fit import load

    fits = {str(path): load(path) for path in folders}
    homes = {str(path): outputs.folder_of(path) for path in folders}
    need_same_labels(fits)
    for home in homes.values():
        check_writable(home)
    results = {name: checking.check(fit, prob=prob) for name, fit in fits.items()}
    models = compare_models(results) if len(results) > 1 else None

    for name, result in results.items():
        with staged(homes[name]) as folder:
            _write(result, folder)
            if models is not None:
                write_csv(models, folder / "models.csv")
            written = sorted(file.name for file in folder.iterdir())
        say(*checking.verdict(result))
        if models is None:
            _print_figures(result)
        say("", f"Wrote {', '.join(written)} to {homes[name]}.")
        if models is not None:
            say("")
    if models is not None:
        say("Models by PSIS-LOO, the best predictor of labels first:")
        print_table(models.round(1).astype("string").fillna("").drop(columns=["model", "se"]))
        say(*dict.fromkeys(each.skipped["loo"] for each in results.values() if not each._loo))


def calibrate_into(fit: "Fit", folder: Path, prob: float) -> list[str]:
    """For `fit --gold`: write `CALIBRATION_FILES` if there is enough gold, and give what to say."""
    from bayescrowd.checks.calibration import calibrate, sentences, why_no_calibration

    if why_no_calibration(fit):
        return []
    calibration = calibrate(fit, prob=prob)
    _write_calibration(calibration, folder)
    return [*sentences(calibration), f"{CALIBRATION_FILES[0]} has the recalibrated probabilities."]


def _write(result: "Check", folder: Path) -> None:
    from bayescrowd.data.writing import write_csv
    from bayescrowd.report import check_plots

    outputs.write_json(result.summary(), folder / "check.json")
    write_csv(result.pairs(), folder / "check_pairs.csv")
    if "agreement" not in result.skipped:
        write_csv(result.items(), folder / "check_items.csv")
    if "loo" not in result.skipped:
        write_csv(result.loo(), folder / "check_loo.csv")
    check_plots.check(result).savefig(folder / "check.png")
    if result.calibration:
        _write_calibration(result.calibration, folder)
        check_plots.calibration(result.calibration).savefig(folder / "calibration.png")


def _write_calibration(calibration: "Calibration", folder: Path) -> None:
    from bayescrowd.checks.calibration import item_pieces
    from bayescrowd.data.writing import write_csv

    items, table = CALIBRATION_FILES
    write_csv(item_pieces(calibration), folder / items)
    write_csv(calibration.table(), folder / table)


def _print_figures(result: "Check") -> None:
    from bayescrowd.checks.calibration import sentences

    skipped = result.skipped
    if "agreement" not in skipped:
        source = "the posterior" if result.fit.has_draws else "the point fit"
        say("", f"Agreement within items, and in crowds drawn from {source}:")
        print_table(result.agreement())
    if "pairs" not in skipped:
        say("", "The most suspect pairs of workers:")
        print_table(result.pairs().head(PAIRS_SHOWN))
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
        say(*sentences(result.calibration))
    if skipped:
        say("", "Not checked:", *(f"- {reason}" for reason in skipped.values()))
