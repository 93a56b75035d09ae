"""`decide` and `predict`, for one question or several."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import pandas as pd

from bayescrowd.decisions.bars import given_bars
from bayescrowd.decisions.deciding import Decisions, decide_one
from bayescrowd.decisions.prediction import predict_one
from bayescrowd.decisions.questions import QuestionDecisions, decide_questions, predict_questions
from bayescrowd.errors import warn
from bayescrowd.reading.inputs import Comparing, LabelSource, Reading, SideTable
from bayescrowd.results.fit import Fit
from bayescrowd.results.questions import QuestionFits


class BatchReading(Reading, Comparing, total=False):
    classes: Iterable[object] | None
    several: str
    questions: str | Iterable[object] | None
    question_column: str | None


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
) -> Decisions | QuestionDecisions:
    """Decide whom to keep or block, what to relabel, and which labels to train on.

    The four `min_` arguments are bars: levels that a worker must reach. Without a bar there are no
    verdicts on workers. With several questions, each bar applies to the questions that it suits.
    Tags are never judged by accuracy alone: they are then also held to half of their crowd's
    sensitivity, and to ten points under its specificity.

    Args:
        fit: The result of `fit`, `fit_questions` or `load`.
        min_accuracy: The share of items that a worker must get right. For ratings, it applies to
            the accuracy that the worker would have without their bias.
        min_sensitivity: The share of the positive items that a worker must find.
        min_specificity: The share of the other items that a worker must not call positive.
        min_reliability: For ratings, the share of the variance of the items' scores that a worker's
            ratings must explain.
        positive: The class that sensitivity is about. With two classes, the default is the fit's
            positive class.
        certainty: How probable it must be that a worker is below a bar, or above it, for a verdict.
        max_error: The expected share of wrong labels that the training labels may contain.
        prob: The probability that each interval on accuracy and rank covers.

    Returns:
        `Decisions`, or `QuestionDecisions` for several questions.
    """
    bars = given_bars(min_accuracy, min_sensitivity, min_specificity, min_reliability, positive)
    deciding: Any = decide_questions if isinstance(fit, QuestionFits) else decide_one
    decisions = deciding(fit, bars, certainty, max_error, prob)
    warn(*decisions.findings)
    return decisions


def predict(
    fit: Fit | QuestionFits,
    labels: LabelSource,
    *,
    gold: SideTable | None = None,
    groups: SideTable | None = None,
    probabilities: SideTable | Sequence[SideTable] | None = None,
    prob: float = 0.9,
    **reading: Unpack[BatchReading],
) -> pd.DataFrame:
    """Infer the classes of new items from what a fit has learned, without refitting.

    Args:
        fit: The result of `fit`, `fit_questions` or `load`.
        labels: The new `Labels`, or anything that `read_labels` reads. Workers are matched by id,
            and one whom the fit has not seen is taken to be typical of those that it has. Rows
            with the same item, worker and label count once, unless `repeats` is "all".
        gold: The known classes of some of the new items.
        groups: Each new item's group, if the fit had groups.
        probabilities: The classifiers' probabilities for the new items, if the fit had them.
        prob: The probability that each interval on a score covers, for the ordinal model.
        **reading: Any other keyword of `read_labels`. Several questions are found as they were in
            the fit, unless `questions`, `question_column` or `several` says otherwise.

    Returns:
        A table of the new items, with the columns of `Fit.items` or `QuestionFits.items`.
    """
    known = {"gold": gold, "groups": groups, "probabilities": probabilities, **reading}
    predicting: Any = predict_questions if isinstance(fit, QuestionFits) else predict_one
    items, findings = predicting(fit, labels, prob, **known)
    warn(*findings)
    return items
