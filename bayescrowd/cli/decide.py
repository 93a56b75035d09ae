"""`bayescrowd decide`."""

from typing import TYPE_CHECKING, Annotated

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import FitFolder, Prob, flag
from bayescrowd.cli.printing import MOST_ROWS, print_table, say
from bayescrowd.text import counted, listed

if TYPE_CHECKING:
    import pandas as pd


def decide(
    folder: FitFolder,
    min_accuracy: Annotated[float, flag("A", "The accuracy that a worker must have, such as 0.7.")],
    certainty: Annotated[float, flag("P", "How probable a verdict must be.")] = 0.95,
    max_error: Annotated[
        float, flag("E", "The share of wrong labels that training may keep.")
    ] = 0.05,
    prob: Prob = 0.9,
) -> None:
    """Say whom to keep or block, what to relabel, and which labels to train on."""
    options = {"certainty": certainty, "max_error": max_error, "prob": prob}
    decisions = bc.decide(bc.load(folder), min_accuracy, **options)
    workers, queue, training = decisions.workers(), decisions.relabel(), decisions.training()
    files = {"verdicts.csv": workers, "relabel.csv": queue, "training.csv": training}
    out = outputs.folder_of(folder)
    outputs.save(out, files)

    _print_workers(workers, min_accuracy, decisions.approximate)
    say("", "Relabel these first:")
    print_table(queue.head(5))
    kept = int((~training["abstain"]).sum())
    say(
        "",
        f"For training, {kept:,} of {counted(len(training), 'item')} can be kept at an expected "
        f"error of {max_error * 100:g}% or less.",
        "",
        f"Wrote {', '.join(files)} to {out}.",
    )


def _print_workers(workers: "pd.DataFrame", bar: float, approximate: bool) -> None:
    keep, block, unsure = ((workers["verdict"] == v).sum() for v in ("keep", "block", "need-more"))
    say(
        f"At an accuracy of {bar:g}{', approximately' if approximate else ''}: keep {keep:,}, "
        f"block {block:,}, and {unsure:,} need more labels.",
        "",
        "The most suspect workers:",
    )
    shown = workers.loc[:, :"accuracy_high"].head(MOST_ROWS)
    print_table(shown.astype({"more_labels": "string"}).fillna({"more_labels": ""}))
    if len(wrong := workers["worker"][workers["kind"] == "consistently-wrong"]):
        say(
            f"Consistently wrong: {listed(wrong)}. Their labels are informative, so keep them in "
            "the fit; they may have misread the instructions."
        )
