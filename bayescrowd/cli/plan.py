"""`bayescrowd plan`."""

from functools import partial
from typing import Annotated, Any

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import FitFolder, Target, flag
from bayescrowd.cli.printing import print_table, say
from bayescrowd.errors import quietly, warn
from bayescrowd.text import money, quoted


def plan(
    folder: FitFolder,
    target: Target = None,
    cost_per_label: Annotated[float, flag("C", "The price of one label.")] = 1.0,
    max_per_item: Annotated[int | None, flag("R", "The most labels per item to consider.")] = None,
    prob: Annotated[float, flag("P", "The probability that each band should cover.")] = 0.9,
) -> None:
    """Estimate accuracy against labels per item and cost, by subsampling the fit's labels."""
    from bayescrowd.results.questions import for_each

    fit, out = bc.load(folder), outputs.folder_of(folder)
    make = partial(
        bc.plan, target=target, cost_per_label=cost_per_label, max_per_item=max_per_item, prob=prob
    )
    if isinstance(fit, bc.Fit):
        plans: dict[Any, bc.Plan] = {None: make(fit)}
    else:
        with quietly():
            plans, failed = for_each(fit, lambda name: make(fit[name]))
        warn(*fit.with_own({name: each.findings for name, each in plans.items()}))
        warn(*(f"{quoted(name)}: {why}" for name, why in failed.items()))
    with outputs.recorded(out) as scratch:
        outputs.write_tables(scratch, {q: {"plan.csv": [p.table()]} for q, p in plans.items()})
    if None in plans:
        _print(plans[None], prob)
    else:
        say(*(f"{quoted(name)}: {each.advice()}" for name, each in plans.items()))
        say("One answer covers every question, so buy as many as the hardest one needs.")
    say("", f"Wrote plan.csv to {out}.")


def _print(result: "bc.Plan", prob: float) -> None:
    shown = result.abridged()
    marks = shown["by_queue_extrapolated"].map({True: "*", False: " "})
    say(f"Expected accuracy, with a {prob * 100:g}% band:")
    print_table(
        shown[["labels_per_item", "accuracy", "low", "high"]].assign(
            by_queue=shown["by_queue"].map("{:.3f}".format) + marks,
            cost=shown["cost"].map(money),
            basis=shown["extrapolated"].map({True: "extrapolated", False: "subsampled"}),
        )
    )
    say("by_queue is for the same cost, spent by the relabel queue; * marks an extrapolation.")
    say("", result.advice())
