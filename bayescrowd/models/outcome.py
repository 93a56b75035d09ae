"""What a model says of an item: one of several classes, or a score on a scale."""

from dataclasses import dataclass

from bayescrowd.models.estimate import RATER_MEASURES


@dataclass(frozen=True, eq=False)
class Outcome:
    """`checks/registry.py` lists the checks of each, and `Fit.scores` has a scale's own figures."""

    ordered: bool  # The labels are read as levels, and gold is rounded to one.
    measures: tuple[str, ...]  # the model's own columns for each worker
    bars: dict[str, str]  # each bar that a worker can be held to, and the column that it is set on
    plot: str  # the one of `bayescrowd.plots` that shows the workers best
    why_no_other_bar: str
    why_no_plan: str | None = None
    why_no_shared_errors: str | None = None


CLASSES = Outcome(
    ordered=False,
    measures=(),
    bars={name: name for name in ("accuracy", "sensitivity", "specificity")},
    plot="workers",
    why_no_other_bar=(
        "--min-reliability is for ratings. Fit with --model ordinal, or use --min-accuracy."
    ),
)
SCALE = Outcome(
    ordered=True,
    measures=RATER_MEASURES,
    bars={"accuracy": "corrected_accuracy", "reliability": "reliability"},
    plot="raters",
    why_no_other_bar=(
        "Ratings on a scale have no class to find. Use --min-reliability, or fit another model."
    ),
    why_no_plan=(
        "A plan measures how often unordered classes come out right, so it says nothing of scores: "
        "use the widths of their intervals, which fall about as the square root of the ratings on "
        "an item."
    ),
    why_no_shared_errors=(
        "An error that all workers share is part of an item's score. Gold can show it."
    ),
)
