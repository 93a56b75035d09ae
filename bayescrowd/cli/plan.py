"""`bayescrowd plan`."""

from typing import Annotated

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import FitFolder, Target, flag
from bayescrowd.cli.printing import print_table, say


def plan(
    folder: FitFolder,
    target: Target = None,
    cost_per_label: Annotated[float, flag("C", "One label's price.")] = 1.0,
    max_per_item: Annotated[int | None, flag("R", "The most labels per item to consider.")] = None,
    prob: Annotated[float, flag("P", "The mass of the band.")] = 0.9,
) -> None:
    """Estimate accuracy against labels per item and cost, by subsampling the fit's labels."""
    fit = bc.load(folder)
    result = bc.plan(
        fit, target=target, cost_per_label=cost_per_label, max_per_item=max_per_item, prob=prob
    )
    table, out = result.table(), outputs.folder_of(folder)
    outputs.save(out, {"plan.csv": table})

    shown = result._abridged()
    say(f"Expected accuracy, with a {prob * 100:g}% band:")
    print_table(
        shown[["labels_per_item", "accuracy", "low", "high", "by_queue"]].assign(
            cost=shown["cost"].map(lambda cost: f"{cost:,.2f}"),
            basis=shown["extrapolated"].map({True: "extrapolated", False: "subsampled"}),
        )
    )
    say("by_queue is for the same cost, spent by the relabel queue.", "", result.advice())
    say("", f"Wrote plan.csv to {out}.")
