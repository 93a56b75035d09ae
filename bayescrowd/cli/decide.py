"""`bayescrowd decide`."""

from typing import TYPE_CHECKING, Annotated, Any

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import (
    FitFolder,
    MinReliability,
    MinSensitivity,
    MinSpecificity,
    Positive,
    Prob,
    flag,
)
from bayescrowd.cli.printing import MOST_ROWS, print_table, say
from bayescrowd.cli.questions import print_verdicts
from bayescrowd.text import counted, listed, quoted

if TYPE_CHECKING:
    import pandas as pd

SCALE_ADVICE = {
    "strict": "They rate low, which the fit corrects.",
    "lenient": "They rate high, which the fit corrects.",
    "noisy": "Their ratings vary more than others' do, which the fit cannot correct.",
}


def decide(
    folder: FitFolder,
    min_accuracy: Annotated[
        float | None, flag("A", "The accuracy that a worker must have, such as 0.7.")
    ] = None,
    min_sensitivity: MinSensitivity = None,
    min_specificity: MinSpecificity = None,
    min_reliability: MinReliability = None,
    positive: Positive = None,
    certainty: Annotated[
        float,
        flag("P", "How probable it must be that a worker is below or above a bar, for a verdict."),
    ] = 0.95,
    max_error: Annotated[
        float, flag("E", "The expected share of wrong labels that the training labels may contain.")
    ] = 0.05,
    item_columns: Annotated[
        str | None, flag("FILE", "Item ids and your own columns, to add to training.csv.")
    ] = None,
    prob: Prob = 0.9,
) -> None:
    """Say whom to keep or block, what to relabel, and which labels to train on."""
    fit = bc.load(folder)
    decisions = bc.decide(
        fit,
        min_accuracy,
        min_sensitivity=min_sensitivity,
        min_specificity=min_specificity,
        min_reliability=min_reliability,
        positive=positive,
        certainty=certainty,
        max_error=max_error,
        prob=prob,
    )
    files = {"relabel.csv": decisions.relabel(), "training.csv": decisions.training(item_columns)}
    queue, training = files.values()
    files["answers.csv"] = fit.answers()
    if {min_accuracy, min_sensitivity, min_specificity, min_reliability} != {None}:
        files = {"verdicts.csv": decisions.workers()} | files
    out = outputs.folder_of(folder)
    outputs.check_output(out, files, [item_columns], remedy=outputs.MOVE)
    outputs.save(out, files)
    outputs.note_other_prob(out, prob)

    is_one = "question" not in queue
    if "verdicts.csv" not in files:
        bar = "--min-reliability 0.3" if "score" in queue else "--min-accuracy 0.7"
        say(f"For verdicts on workers, set a bar such as {bar}.")
    elif isinstance(decisions, bc.Decisions):
        _print_workers(files["verdicts.csv"], decisions.bar_text(), decisions.approximate)
    else:
        print_verdicts(files["verdicts.csv"], decisions)
    say("", "Relabel these first:")
    print_table(queue.head(5) if is_one else queue.groupby("question").head(1).head(MOST_ROWS))
    kept = int((~training["abstain"]).sum())
    total = counted(len(training), "item" if is_one else "label")
    say(
        "",
        f"For training, {kept:,} of {total} can be kept at an expected "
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
    rates = workers.filter(regex="^(s.*ity|(reliability|corrected_accuracy|bias|noise)$)")
    if rates.empty:
        rates = workers.filter(like="accuracy")
    more = workers["more_labels"].astype("string").fillna("").mask(workers["needs_gold"], "gold")
    print_table(workers.loc[:, :"n_labels"].assign(more_labels=more).join(rates).head(MOST_ROWS))
    if len(weak := workers.dropna(subset="confused_true").head(MOST_ROWS)):
        say("", "The commonest confusion of each weak worker, for retraining:")
        say(*map(_confusion, weak.itertuples()))
    for kind, advice in SCALE_ADVICE.items():
        if len(who := workers["worker"][workers.filter(["kind", "leaning"]).eq(kind).any(axis=1)]):
            say(f"{kind.capitalize()}: {listed(who)}. {advice}")
    if len(wrong := workers["worker"][workers["kind"] == "consistently-wrong"]):
        say(
            f"Consistently wrong: {listed(wrong)}. Their labels are informative, so keep them in "
            "the fit; they may have misread the instructions."
        )


def _confusion(row: Any) -> str:
    return (
        f"- {quoted(row.worker)} labels {quoted(row.confused_true)} as "
        f"{quoted(row.confused_given)} on about {row.confused_share * row.confused_labels:,.0f} of "
        f"{counted(row.confused_labels, 'such item')}."
    )
