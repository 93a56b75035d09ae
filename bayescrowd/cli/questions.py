"""What the commands do and print for several questions."""

from typing import TYPE_CHECKING, Any

import bayescrowd as bc
from bayescrowd.cli.printing import MOST_ROWS, print_table, say
from bayescrowd.errors import InputError
from bayescrowd.text import listed

if TYPE_CHECKING:
    import pandas as pd

MOST_QUESTIONS = 40


def one_question(fit: "bc.Fit | bc.QuestionFits", question: str | None) -> "bc.Fit":
    if isinstance(fit, bc.Fit):
        if question is not None:
            raise InputError("This fit has one question. Drop --question.")
        return fit
    if question is None:
        raise InputError(
            f"This takes one question at a time. Name one of {listed(fit, 20)} with --question."
        )
    return fit[question]


def print_fits(fits: "bc.QuestionFits", prob: float) -> None:
    import pandas as pd

    say(f"Fitted {len(fits):,} questions in {fits.summary()['seconds']:.1f} s.", "")
    print_table(pd.DataFrame([_row(name, fits[name], prob) for name in [*fits][:MOST_QUESTIONS]]))
    if len(fits) > MOST_QUESTIONS:
        say(f"And {len(fits) - MOST_QUESTIONS:,} more.")
    if fits.failed:
        say(f"Not fitted: {listed(fits.failed, 20)}.")
    workers = fits.overall_workers(prob)
    order = "accuracy_high" if workers["accuracy_high"].notna().any() else "accuracy"
    say("", f"Workers over all questions{', the most surely weak first' * (len(workers) > 1)}:")
    shown = workers.nsmallest(MOST_ROWS, order)
    print_table(shown.drop(columns=shown.filter(regex="ity_(low|high)$").columns))
    if any(fits[name].scores for name in fits):
        say("On a scale, a low accuracy may only be a bias. `decide` tells strict from noisy.")


def print_verdicts(verdicts: "pd.DataFrame", decisions: "bc.QuestionDecisions") -> None:
    import pandas as pd

    from bayescrowd.results.overall import OVERALL

    counts = pd.crosstab(verdicts["question"], verdicts["verdict"])
    counts = counts.reindex(verdicts["question"].unique(), columns=["keep", "block", "need-more"])
    say("Verdicts on workers, by question and over all of them:")
    print_table(counts.fillna(0).astype(int).rename_axis(columns=None).reset_index())
    if tags := decisions.own_bars:
        levels = decisions[tags[0]].bars.levels
        say(
            "Accuracy says little of a tag, so tags are also held to sensitivity "
            f"{levels['sensitivity']:g} and specificity {levels['specificity']:g}, which come from "
            "this crowd. To set them, give --min-sensitivity and --min-specificity."
        )
    overall = verdicts[verdicts["question"] == OVERALL]
    say("", "The most suspect workers over all questions:")
    rates = overall.filter(regex="^(.*accuracy|s.*ity|reliability)$")
    print_table(overall[["worker", "p_below", "verdict", "n_labels"]].join(rates).head(MOST_ROWS))


def _row(name: str, fit: "bc.Fit", prob: float) -> dict[str, Any]:
    return {
        "question": name,
        "model": fit.model.name,
        "classes": fit.labels.n_classes,
        "items": f"{fit.labels.n_items:,}",
        "converged": "yes" if fit.converged else "no",
        "the model expects": fit.expectation(prob),
    }
