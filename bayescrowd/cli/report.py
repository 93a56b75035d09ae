"""`bayescrowd report`."""

import sys
from typing import Annotated

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import (
    FitFolder,
    MinReliability,
    MinSensitivity,
    MinSpecificity,
    Positive,
    Prob,
    Target,
    flag,
)
from bayescrowd.cli.printing import say

BAR_HELP = "The accuracy that a worker must have. Default: ten points under the crowd's."


def report(
    folder: FitFolder,
    min_accuracy: Annotated[float | None, flag("A", BAR_HELP)] = None,
    min_sensitivity: MinSensitivity = None,
    min_specificity: MinSpecificity = None,
    min_reliability: MinReliability = None,
    positive: Positive = None,
    target: Target = None,
    cost_per_label: Annotated[
        float | None, flag("C", "The price of one label, to show costs.")
    ] = None,
    item_columns: Annotated[
        str | None, flag("FILE", "Item ids and your own columns, such as the text, to show.")
    ] = None,
    title: Annotated[str, flag("TEXT", "The page's heading.")] = "Label quality report",
    prob: Prob = 0.9,
) -> None:
    """Write report.html: one page, readable offline, on the labels, the workers and what to do."""
    fit = bc.load(folder)
    if sys.stderr.isatty():
        print("Checking the fit, and planning. This can take a minute.", file=sys.stderr)
    out = outputs.folder_of(folder)
    releases = (out / outputs.of_question("release.json", name) for name in fit.by_question)
    with outputs.recorded(out) as scratch:
        file = bc.write_report(
            fit,
            scratch,
            min_accuracy=min_accuracy,
            min_sensitivity=min_sensitivity,
            min_specificity=min_specificity,
            min_reliability=min_reliability,
            positive=positive,
            target=target,
            cost_per_label=cost_per_label,
            item_columns=item_columns,
            release=[file for file in dict.fromkeys(releases) if file.is_file()],
            title=title,
            prob=prob,
        )
    outputs.note_other_prob(out, prob)
    say(f"Wrote {out / file.name}. Open it in a browser.")
