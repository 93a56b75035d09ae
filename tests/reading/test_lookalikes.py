"""Tables that look like one thing and are another."""

import numpy as np
import pandas as pd
import pytest

from tests.reading.helpers import as_csv, as_xlsx, notes_of, read, readings, refusal

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(1, 4, 30)
RATINGS = np.where(RNG.random((30, 4)) < 0.8, TRUTH[:, None], RNG.integers(1, 4, (30, 4)))


def wide(*names):
    return [
        ["id", *names],
        *([f"p{n}", *row[: len(names)]] for n, row in enumerate(RATINGS.tolist())),
    ]


@pytest.mark.parametrize("other", ["Ann_confidence", "Bo notes", "Diff", "sex", "Resolved label"])
def test_a_column_about_the_labels_is_no_worker(other):
    labels = read(as_csv(wide("Ann", other, "Bo")))
    assert list(labels.worker_ids) == ["Ann", "Bo"]
    assert f"the column '{other}'" in notes_of(labels)
    assert read(as_csv(wide("Ann", other, "Bo")), worker=f"Ann,{other}").n_workers == 2


@pytest.mark.parametrize(
    ("names", "doubt"),
    [
        (("Ann_toxic", "Ann_spam", "Bo_toxic", "Bo_spam"), "other questions"),
        (("ward", "R1", "R2", "R3"), "'ward' is not named like"),
    ],
)
def test_odd_workers_are_asked_about(names, doubt):
    assert doubt in refusal(as_csv(wide(*names)))
    fewer, every = readings(as_csv(wide(*names)))
    assert fewer.n_workers < every.n_workers == 4


def test_rows_of_statistics_are_left_out():
    footer = [["Cohen's kappa", 0.71, -0.1], ["% agree", "80%", "71%"]]
    labels = read(as_csv(wide("Ann", "Bo") + footer))
    assert (labels.n_items, labels.n_classes) == (30, 3)
    assert labels.account.left_out == {"row of totals": 4}


def test_vote_counts_with_unequal_totals_are_refused():
    counts = [[n, *np.bincount(row[: 3 + n % 2], minlength=4)[1:]] for n, row in enumerate(RATINGS)]
    assert "counts of votes" in refusal(as_csv([["id", "cat", "dog", "fox"], *counts]))


def test_three_raters_in_an_array_are_not_item_worker_and_label():
    assert "--layout wide" in refusal(RATINGS[:12, :3])
    assert read(RATINGS[:12, :3], layout="wide").n_labels == 36


def test_minus_one_in_an_array_may_be_a_gap():
    assert "--missing=-1" in refusal(RATINGS - 2)
    assert read(RATINGS - 2, missing=-1).n_classes == 2


def test_a_survey_has_a_row_for_each_worker():
    header, *rows = wide("Q1", "Q2", "Q3")
    further = [["Response ID", "One?", "Two?", "Three?"], ['{"ImportId":"x"}'] * 4]
    text = as_csv([["ResponseId", *header[1:]], *further, *rows])
    assert "wide-by-worker" in refusal(as_csv([header, *rows]))
    labels = read(text)
    assert (labels.n_items, labels.n_workers, labels.n_classes) == (3, 30, 3)
    assert read(as_csv([["Email Address", "One?", "Two?", "Three?"], *rows])).n_workers == 30


def test_a_batch_is_not_taken_for_the_item():
    rows = [(f"b{n % 2}", f"{n}.jpg", w, RATINGS[n, w]) for n in range(30) for w in range(3)]
    frame = pd.DataFrame(rows, columns=["task", "filename", "annotator", "label"])
    assert "`--item filename`" in refusal(frame)
    assert read(frame, item="filename").n_items == 30
    assert read(frame, item="task", repeats="all").n_items == 2


def test_formulas_that_were_never_calculated_are_named():
    rows = [[*row, f"=B{n}" if n > 1 else "Cy"] for n, row in enumerate(wide("Ann", "Bo"), 1)]
    assert "30 formulas with no stored result" in notes_of(read(as_xlsx({"labels": rows})))
