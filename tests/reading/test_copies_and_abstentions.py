import pandas as pd
import pytest

import bayescrowd as bc

ROWS = pd.DataFrame({"item": [1, 1, 2, 2], "worker": list("abab"), "label": list("xyyy")})


def test_the_same_answers_under_two_names_count_once(tmp_path):
    ROWS.to_csv(tmp_path / "labels.csv", index=False)
    ROWS[::-1].to_parquet(tmp_path / "labels (1).parquet")
    with pytest.warns(bc.BayescrowdWarning, match="hold the same answers|in a copy of another"):
        labels = bc.read_labels([tmp_path / "labels.csv", tmp_path / "labels (1).parquet"])
    assert labels.n_labels == 4 == sum(labels.account.left_out.values())


def test_a_second_session_that_differs_is_kept():
    assert bc.read_labels([ROWS, ROWS.assign(label=list("yxyy"))]).n_labels == 8


def test_two_workers_files_may_be_alike(tmp_path):
    for name in ("ann", "bo"):
        ROWS[:3:2].drop(columns="worker").to_csv(tmp_path / f"{name}.csv", index=False)
    assert bc.read_labels([tmp_path / "ann.csv", tmp_path / "bo.csv"]).n_labels == 4


@pytest.mark.parametrize("name", ["Unsure", "not sure", "don’t know", "cant_tell", "skip"])
def test_a_class_that_may_mean_no_answer_draws_advice(name):
    rows = ROWS.assign(label=["x", "y", "y", name])
    with pytest.warns(bc.BayescrowdWarning, match="use `missing="):
        assert bc.read_labels(rows).n_classes == 3
    with pytest.warns(bc.BayescrowdWarning, match="Left out 1"):
        assert bc.read_labels(rows, missing=name).n_classes == 2
