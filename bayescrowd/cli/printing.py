"""Results on standard output, as plain text."""

import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import bayescrowd as bc
from bayescrowd.text import counted, for_terminal, quoted

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS, MOST_WIDTH = 12, 40


def say(*lines: str) -> None:
    print(*map(for_terminal, lines), sep="\n")


def heading(question: str | None) -> list[str]:
    return [] if question is None else [f"Question {quoted(question)}:"]


def note(text: str) -> None:
    print("Note:", for_terminal(text), file=sys.stderr)


def print_table(table: "pd.DataFrame", digits: int = 3) -> None:
    """Columns that are wholly empty are left out."""
    shown = table.dropna(axis=1, how="all").map(
        lambda value: _cut(for_terminal(value)) if isinstance(value, str) else value
    )
    print(shown.to_string(index=False, float_format=f"{{:.{digits}f}}".format, na_rep=""))


def print_fit(fit: "bc.Fit", prob: float) -> None:
    say(f"{fit.model.name} by {fit.method.name} in {fit.seconds:.1f} s.", *_how_it_went(fit))
    if fit.labels.pairs:
        _print_pairs(fit, prob)
    elif fit.scores:
        _print_ratings(fit, fit.scores.margin(prob), prob)
    else:
        _print_classes(fit, prob)
    _print_what_else(fit, prob)


def _print_pairs(fit: "bc.Fit", prob: float) -> None:
    from bayescrowd.results.groups import group_basis

    systems, workers = fit.systems(prob), fit.workers(prob)
    say("", f"Strengths in log odds, with {prob * 100:g}% intervals{_shown(len(systems), 'best')}:")
    print_table(systems.head(MOST_ROWS), digits=2)
    say(group_basis(fit), "", f"Judges{_intervals(fit, prob)}{_shown(len(workers), 'busiest')}:")
    shown = workers.nlargest(MOST_ROWS, "n_labels").filter(regex="^(worker$|n_labels|acc|position)")
    print_table(shown.rename(columns=lambda name: re.sub(".*_(low|high)", r"\1", name)))
    say(
        "A position bias above zero favours the answer shown first.",
        fit.wrong_labels.sentence(prob),
    )


def _print_ratings(fit: "bc.Fit", margin: float, prob: float) -> None:
    workers, labels = fit.workers(prob), fit.labels
    say(f"A usual item's score is known to within {margin:.2g}, by its {prob * 100:g}% interval.")
    _print_shares(fit, prob)
    say("", f"Workers' bias and noise{_intervals(fit, prob)}{_shown(labels.n_workers, 'busiest')}:")
    shown = workers.nlargest(MOST_ROWS, "n_labels").sort_values("bias")
    print_table(shown.filter(regex="^(worker$|n_labels|bias|noise|within_one$)"), digits=2)
    relative = (
        "" if labels.has_gold or fit.history else " With no gold, it is relative to the crowd."
    )
    say(f"A negative bias is strict, and a positive one lenient.{relative}")


def _print_classes(fit: "bc.Fit", prob: float) -> None:
    labels, wrong = fit.labels, fit.wrong_labels
    say(*filter(None, [wrong.sentence(prob), wrong.advice(prob)]))
    _print_shares(fit, prob)
    which = "most surely weak" if fit.has_intervals else "weakest"
    say("", f"Worker accuracy{_intervals(fit, prob)}{_shown(labels.n_workers, which)}:")
    workers = fit.workers(prob)
    # By the top of the interval: those who are surely weak, not those with one unlucky label.
    workers = workers.nsmallest(MOST_ROWS, "accuracy_high" if fit.has_intervals else "accuracy")
    rates = workers.filter(regex="^(sensitivity|specificity)").columns
    is_split = fit.has_intervals and not rates.empty
    print_table(workers.drop(columns=rates) if is_split else workers)
    if fit.has_intervals and fit.gap and fit.gap.exact < 0.5 and not fit.is_measured:
        say("Much of this doubt moves all workers together. Only gold narrows it; ranks are surer.")
    if not is_split:
        return
    say("", f"Their sensitivity and specificity{_intervals(fit, prob)}:")
    print_table(workers[["worker", *rates]].rename(columns=lambda name: name.split("_")[-1]))


def _print_shares(fit: "bc.Fit", prob: float) -> None:
    from bayescrowd.data.classes import positive_is_a_guess

    summary, labels = fit.summary(), fit.labels
    if (unlabelled := summary.get("n_unlabelled")) and not fit.is_measured:
        say(f"Class shares leave out the {counted(unlabelled, 'item')} with probabilities alone.")

    say("", f"Class shares{_intervals(fit, prob)}{_shown(labels.n_classes, 'largest')}:")
    print_table(fit.classes(prob).nlargest(MOST_ROWS, "estimate").sort_index())
    if "positive_class" in summary:
        say(f"Positive class: {summary['positive_class']}. Its share is the prevalence.")
        if positive_is_a_guess(labels.classes) and not labels.account.classes_given:
            say("If the other class is the positive one, list it last in --classes.")


def _intervals(fit: "bc.Fit", prob: float) -> str:
    return f", with {prob * 100:g}% intervals" if fit.has_intervals else ""


def _print_what_else(fit: "bc.Fit", prob: float) -> None:
    from bayescrowd.results.groups import clearest_contrasts, group_basis, shown_classes

    labels = fit.labels
    if labels.groups:
        table = fit.groups(prob)
        table = table[table["class"].isin(shown_classes(fit))].sort_values(["class", "rank"])
        say("", f"Class shares by group{_shown(len(table), 'top rows')}:")
        print_table(table.head(MOST_ROWS))
        say("", "The clearest differences, as group less other:")
        print_table(clearest_contrasts(fit, prob, MOST_ROWS // 2))
        say(group_basis(fit))
    if labels.kinds:
        table = fit.kind_contrasts(prob)
        say("", f"Accuracy by kind{_shown(len(labels.kinds.ids), 'top rows')}:")
        print_table(fit.kinds(prob).head(MOST_ROWS))
        if 0 < len(table) <= MOST_ROWS:
            say("", "Each worker's accuracy less the mean of another kind:")
            print_table(table)
        elif len(table):
            say("The table kind_contrasts compares each worker with the other kinds.")
    if labels.probabilities:
        say("", "Probabilities count with this weight; 1 is as given, and 0 is not at all:")
        print_table(fit.classifiers())


def _how_it_went(fit: "bc.Fit") -> Iterator[str]:
    estimate = fit.estimate
    if estimate.convergence:
        yield estimate.convergence.verdict
    if estimate.stride > 1:
        yield (
            f"To fit in memory, one confusion draw in {estimate.stride:,} was kept. "
            "Accuracies and class shares use every draw."
        )
    if (point := estimate.optimisation) and point.log_posterior is not None:
        state = "Converged in" if estimate.converged else "Stopped after"
        iterations = counted(point.iterations, "iteration")
        yield f"{state} {iterations}; log posterior {point.log_posterior:.4f}."
        if point.mode == "log-odds":
            yield "A concentration is below 1, so this is the mode in log-odds coordinates."
    if estimate.description:
        yield estimate.description


def _shown(total: int, which: str) -> str:
    return f" (the {MOST_ROWS} {which} of {total:,})" if total > MOST_ROWS else ""


def _cut(text: str) -> str:
    return text if len(text) <= MOST_WIDTH else text[: MOST_WIDTH - 3] + "..."
