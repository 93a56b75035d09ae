"""`bayescrowd demo`."""

from pathlib import Path
from typing import Annotated

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import flag
from bayescrowd.cli.printing import print_table, say

PROB = 0.9


def demo(
    out: Annotated[Path | None, flag("DIR", "Also write the fit, its plots and the crowd.")] = None,
) -> None:
    """Fit a simulated crowd, and show the intervals beside the known truth."""
    if out is not None:
        outputs.check_output(out, outputs.fit_files(), [])
    crowd = bc.simulate(items=400, workers=12, classes=3, per_item=5, activity=1.2)
    say("A simulated crowd: 12 workers sort 400 items into 3 classes, 5 labels each.")
    fit = bc.fit(crowd.labels)
    workers = fit.workers(PROB).assign(truth=crowd.accuracy.to_numpy())
    held = workers["truth"].between(workers["accuracy_low"], workers["accuracy_high"])
    say(fit.summary()["verdict"], "", "Worker accuracy, with 90% intervals, beside the truth:")
    print_table(workers.assign(held=held.map({True: "yes", False: "no"})))

    truth = crowd.truth.to_numpy()
    right = (fit.items()["label"] == truth).mean()
    voted = (crowd.labels.classes.take(crowd.labels.votes().argmax(1)) == truth).mean()
    say(
        "",
        f"{held.sum()} of {len(held)} intervals hold the truth; nine in ten should, on average.",
        f"Items labelled right: {right:.1%}, against {voted:.1%} by majority vote.",
        "On your own labels: bayescrowd fit labels.csv --out results",
    )
    if out is not None:
        with outputs.replacing_fit(out) as folder:
            outputs.write_fit(fit, folder, PROB)
            outputs.write_plots(fit, folder, PROB)
            labels, known = crowd.labels.to_frame(), crowd.truth.reset_index()
            outputs.write(folder, {"demo_labels.csv": labels, "demo_truth.csv": known})
        say(f"Wrote the fit, its plots and the crowd to {out}.")
