"""`bayescrowd decide`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import FitFolder, Prob, flag
from bayescrowd.cli.printing import MOST_ROWS, print_table, say
from bayescrowd.errors import InputError
from bayescrowd.text import counted, listed, quoted

if TYPE_CHECKING:
    import pandas as pd


def decide(
    folder: FitFolder,
    min_accuracy: Annotated[
        float | None, flag("A", "The accuracy that a worker must have, such as 0.7.")
    ] = None,
    min_sensitivity: Annotated[
        float | None, flag("S", "The share of positive items that a worker must find.")
    ] = None,
    min_specificity: Annotated[
        float | None, flag("S", "The share of other items that a worker must not call positive.")
    ] = None,
    positive: Annotated[
        str | None, flag("CLASS", "The class to find. Needed with three classes or more.")
    ] = None,
    certainty: Annotated[float, flag("P", "How probable a verdict must be.")] = 0.95,
    max_error: Annotated[
        float, flag("E", "The share of wrong labels that training may keep.")
    ] = 0.05,
    item_columns: Annotated[
        str | None, flag("FILE", "Item ids and your own columns, to add to training.csv.")
    ] = None,
    prob: Prob = 0.9,
) -> None:
    """Say whom to keep or block, what to relabel, and which labels to train on."""
    decisions = bc.decide(
        bc.load(folder),
        min_accuracy,
        min_sensitivity=min_sensitivity,
        min_specificity=min_specificity,
        positive=positive,
        certainty=certainty,
        max_error=max_error,
        prob=prob,
    )
    files = {"relabel.csv": decisions.relabel(), "training.csv": decisions.training(item_columns)}
    queue, training = files.values()
    if any(bar is not None for bar in (min_accuracy, min_sensitivity, min_specificity)):
        files = {"verdicts.csv": decisions.workers()} | files
    out = outputs.folder_of(folder)
    if item_columns and Path(item_columns).resolve() in {(out / n).resolve() for n in files}:
        raise InputError(f"This would overwrite the input {item_columns}. Move or rename it.")
    outputs.save(out, files)

    if "verdicts.csv" in files:
        _print_workers(files["verdicts.csv"], decisions._bar_text(), decisions.approximate)
    else:
        say("For verdicts on workers, set a bar such as --min-accuracy 0.7.")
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


def _print_workers(workers: "pd.DataFrame", bar: str, approximate: bool) -> None:
    keep, block, unsure = ((workers["verdict"] == v).sum() for v in ("keep", "block", "need-more"))
    say(
        f"At {bar}{', approximately' if approximate else ''}: keep {keep:,}, "
        f"block {block:,}, and {unsure:,} need more evidence."
    )
    if not keep + block and workers["needs_gold"].all():
        return
    say("", "The most suspect workers:")
    rates = workers.filter(regex="^s.*ity")
    if rates.empty:
        rates = workers.filter(like="accuracy")
    more = workers["more_labels"].astype("string").fillna("").mask(workers["needs_gold"], "gold")
    print_table(workers.loc[:, :"n_labels"].assign(more_labels=more).join(rates).head(MOST_ROWS))
    if len(weak := workers.dropna(subset="confused_true").head(MOST_ROWS)):
        say("", "The commonest confusion of each weak worker, for retraining:")
        say(*map(_confusion, weak.itertuples()))
    if len(wrong := workers["worker"][workers["kind"] == "consistently-wrong"]):
        say(
            f"Consistently wrong: {listed(wrong)}. Their labels are informative, so keep them in "
            "the fit; they may have misread the instructions."
        )


def _confusion(row: Any) -> str:
    return (
        f"- {quoted(row.worker)} labels {quoted(row.confused_true)} as "
        f"{quoted(row.confused_given)} {row.confused_share:.0%} of the time."
    )
