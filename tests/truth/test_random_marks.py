"""The column of a gold table that says which of its rows are random."""

import warnings

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from tests.crowds import sharing_errors

LABELS, TRUTH, _ = sharing_errors(300, 6, [0.6, 0.4], 5)
ROWS = LABELS.to_frame()
FORM = pd.concat([ROWS.assign(question=name) for name in "ab"])


def gold(n_random, n_gold=40):
    table = pd.DataFrame({"item": LABELS.item_ids, "truth": TRUTH})[:n_gold]
    return table.assign(random=np.arange(n_gold) < n_random)


def test_a_few_random_rows_measure_nothing_and_say_so():
    with pytest.warns(bc.BayescrowdWarning) as caught:
        fit = bc.fit(ROWS, method="em", gold=gold(3))
    assert any("random marks 3" in str(each.message) for each in caught)
    assert fit.summary()["n_measuring_gold"] == 0
    assert bc.calibrate(fit).summary()["n_gold"] == 40
    with pytest.raises(bc.InputError, match="there are 3"):
        bc.read_labels(ROWS, gold=gold(3), random_gold=True)


def test_marks_belong_to_the_question_of_their_row():
    both = pd.concat([gold(40).assign(question="a"), gold(0).assign(question="b")])
    with warnings.catch_warnings(action="ignore"):  # that the workers share errors
        fits = bc.fit_questions(FORM, method="em", question_column="question", gold=both)
    form = {name: fits[name].labels for name in "ab"}
    assert (form["a"].random_gold, form["a"].picked.sum()) == (True, 0)
    assert (form["b"].random_gold, form["b"].picked.sum()) == (False, 40)
    for name in "ab":
        one = bc.read_labels(ROWS.rename(columns={"label": name}), label=name, gold=both)
        assert one.random_gold == (name == "a")


def test_new_gold_does_not_inherit_the_marks_of_what_it_replaces():
    picked = bc.read_labels(ROWS, gold=gold(0))
    assert bc.read_labels(picked, gold=gold(0, 30).drop(columns="random")).picked.sum() == 10


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")
def test_a_rated_item_keeps_the_level_that_goes_with_its_score(tmp_path):
    labels, truth, _ = sharing_errors(200, 6, [0.3, 0.4, 0.3], 5)
    known = {"gold": pd.Series(truth, labels.item_ids)[:40]}
    plain = bc.fit(labels.to_frame(), "ordinal", "em", **known)
    bc.fit(labels.to_frame(), "ordinal", "em", **known, random_gold=True).save(tmp_path / "fit.nc")
    fit = bc.load(tmp_path)
    pd.testing.assert_frame_equal(fit.items(), plain.items())
    pd.testing.assert_frame_equal(bc.predict(fit, labels), bc.predict(plain, labels))
    assert not fit.classes().equals(plain.classes())
    assert bc.calibrate(fit).expected_errors > fit.summary()["expected_errors"]
