from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.results.record import History
from tests.decisions.crowds import draw_crowd, even_confusion, oracle_fit


def batch(*rows):
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


def probabilities(items):
    return items.filter(like="p_").to_numpy()


@pytest.fixture(scope="module")
def known():
    confusion = even_confusion([0.9, 0.6, 0.75], 2)
    return oracle_fit(draw_crowd(confusion, 1000, 3)[0], confusion)


def test_new_items_follow_bayes_rule(known):
    items = bc.predict(known, batch(("a", "0", "1"), ("a", "1", "0"), ("b", "1", "1")))
    assert list(items) == list(known.items())
    assert list(items["p_1"]) == pytest.approx([0.9 * 0.4 / (0.9 * 0.4 + 0.1 * 0.6), 0.6])


def test_an_unknown_worker_counts_as_typical(known):
    with pytest.warns(bc.BayescrowdWarning, match=r"not seen 1 worker \('new'\), with 50%"):
        items = bc.predict(known, batch(("a", "new", "1"), ("b", "0", "0")))
    assert list(items["confidence"]) == pytest.approx([0.75, 0.9])


def test_a_worker_known_only_from_history_is_remembered(known):
    history = History(pd.Index(["contrary"]), np.array([[[10.0, 990], [990, 10]]]))
    items = bc.predict(replace(known, history=history), batch(("a", "contrary", "1")))
    assert items["p_0"].item() == pytest.approx(0.99, abs=0.005)


def test_gold_stands_and_strange_classes_are_refused(known):
    rows = batch(("a", "0", "1"), ("b", "0", "0"))
    assert list(bc.predict(known, rows, gold={"a": "0"})["p_0"]) == pytest.approx([1, 0.9])
    with pytest.raises(bc.InputError, match="'7' are not among the classes"):
        bc.predict(known, batch(("a", "0", "7")))


def test_the_fits_own_labels_get_its_own_probabilities(crowd, em_fit, gibbs_fit):
    for fit, tolerance in ((em_fit, 1e-9), (gibbs_fit, 0.02)):
        again = bc.predict(fit, crowd.labels.to_frame()[::-1])
        assert np.abs(probabilities(again) - probabilities(fit.items())).mean() < tolerance


@pytest.mark.filterwarnings("ignore:This is a point fit")
@pytest.mark.parametrize("model", ["difficulty", "auto"])
def test_richer_models_predict_and_decide(crowd, model):
    fit = bc.fit(crowd.labels, model, "em")
    difference = probabilities(bc.predict(fit, crowd.labels)) - probabilities(fit.items())
    assert np.abs(difference).mean() < (0.02 if model == "auto" else 1e-9)
    worst = bc.decide(fit, 0.7).workers()["worker"].iloc[0]
    assert worst in crowd.accuracy.nsmallest(2).index
    right = (fit.items()["label"].to_numpy() == crowd.truth.to_numpy()).mean()
    row = bc.plan(fit, max_per_item=5).table().iloc[-1]
    assert row["low"] < right < row["high"]


@pytest.mark.parametrize("read", [lambda rows: rows, bc.read_labels])
def test_a_row_that_is_sent_twice_counts_once(em_fit, read):
    rows = em_fit.labels.to_frame().groupby("item").head(2).head(40)
    once, resent = bc.predict(em_fit, rows), read(pd.concat([rows, rows[:7], rows[:1]]))
    with pytest.warns(bc.BayescrowdWarning, match="Left out 8 rows"):
        pd.testing.assert_frame_equal(bc.predict(em_fit, resent), once)
    assert bc.predict(em_fit, resent, repeats="all")["n_labels"].sum() == 48
