"""`decide` and `predict`, for one question or several."""

from typing import Any

import pandas as pd

from bayescrowd.decisions.deciding import decide_one
from bayescrowd.decisions.prediction import predict_one
from bayescrowd.decisions.questions import decide_questions, predict_questions
from bayescrowd.results.fit import Fit
from bayescrowd.results.questions import QuestionFits


def decide(
    fit: Fit | QuestionFits,
    min_accuracy: float | None = None,
    *,
    min_sensitivity: float | None = None,
    min_specificity: float | None = None,
    min_reliability: float | None = None,
    positive: object = None,
    certainty: float = 0.95,
    max_error: float = 0.05,
    prob: float = 0.9,
) -> Any:
    """Whom to keep or block, what to relabel, and which labels to train on.

    The result is `Decisions`. For several questions it is `QuestionDecisions`, and each bar goes to
    the questions that it suits.

    min_accuracy, min_sensitivity, min_specificity: the bars that a worker must meet. Without
        one there are no verdicts on workers.
    min_reliability: for ratings, the share of the scores' variance that a worker's must reveal.
        There `min_accuracy` is set on what a worker's accuracy would be without their bias.
    positive: the class that sensitivity is about. With two classes it defaults to the positive one.
    certainty: how probable it must be that a worker is below the bar, or above it, for a verdict.
    max_error: the expected share of wrong labels that the training export may keep.
    prob: the mass of the intervals on accuracy and rank.
    """
    bars = {
        "min_accuracy": min_accuracy,
        "min_sensitivity": min_sensitivity,
        "min_specificity": min_specificity,
        "min_reliability": min_reliability,
        "positive": positive,
    }
    if isinstance(fit, QuestionFits):
        return decide_questions(fit, bars, certainty, max_error, prob)
    return decide_one(fit, bars, certainty, max_error, prob)


def predict(
    fit: Fit | QuestionFits,
    labels: Any,
    *,
    gold: Any = None,
    groups: Any = None,
    probabilities: Any = None,
    prob: float = 0.9,
    **reading: Any,
) -> pd.DataFrame:
    """Each new item's class probabilities, as in `Fit.items`, without refitting.

    labels: `Labels`, or anything that `read_labels` reads. Workers are matched by id, and one whom
        the fit has not seen counts as typical of those it has.
    gold: known classes for some of the new items.
    groups, probabilities: as in `fit`, for a fit that had them.
    prob: the mass of the intervals on scores, for a fit of the ordinal model.
    reading: any other keyword of `read_labels`. Several questions are found as in the fit, unless
        `questions`, `question_column` or `several` says otherwise.
    """
    known = {"gold": gold, "groups": groups, "probabilities": probabilities, **reading}
    if isinstance(fit, QuestionFits):
        return predict_questions(fit, labels, prob, **known)
    return predict_one(fit, labels, prob, **known)
