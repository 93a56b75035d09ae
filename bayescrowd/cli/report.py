"""`bayescrowd report`."""

import sys
from typing import Annotated

import typer

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.printing import say

BAR_HELP = "The accuracy that a worker must have. Default: ten points under the crowd's."


def report(
    folder: outputs.FitFolder,
    min_accuracy: Annotated[float | None, typer.Option(metavar="A", help=BAR_HELP)] = None,
    target: Annotated[
        float | None, typer.Option(metavar="A", help="Plan the cheapest way to this accuracy.")
    ] = None,
    cost_per_label: Annotated[
        float | None, typer.Option(metavar="C", help="One label's price, to show costs.")
    ] = None,
    title: Annotated[
        str, typer.Option(metavar="TEXT", help="The page's heading.")
    ] = "Label quality report",
    prob: outputs.Prob = 0.9,
) -> None:
    """Write report.html: one page, readable offline, on the labels, the workers and what to do."""
    fit = bc.load(folder)
    if sys.stderr.isatty():
        print("Checking the fit, and planning. This can take a minute.", file=sys.stderr)
    file = bc.write_report(
        fit,
        outputs.folder_of(folder),
        min_accuracy=min_accuracy,
        target=target,
        cost_per_label=cost_per_label,
        title=title,
        prob=prob,
    )
    say(f"Wrote {file}. Open it in a browser.")
