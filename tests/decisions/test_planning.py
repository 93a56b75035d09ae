from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import bayescrowd as bc
from bayescrowd.checks.registry import checked
from bayescrowd.decisions.planning import REFERENCE_WORK
from tests.decisions.crowds import draw_crowd, even_confusion, oracle_fit

EQUALS = even_confusion([0.75] * 12, 2)


@pytest.fixture(scope="module")
def independent():
    labels, _ = draw_crowd(EQUALS, 1500, 5)
    return bc.plan(oracle_fit(labels, EQUALS), target=0.91, cost_per_label=0.1, max_per_item=9)


def majority_is_right(n_labels):
    return stats.binom.sf(n_labels // 2, n_labels, 0.75)


def test_the_plan_follows_the_jury_theorem(independent):
    table = independent.table()
    assert list(table)[:4] == ["labels_per_item", "accuracy", "low", "high"]
    assert list(table["labels_per_item"]) == list(range(1, 10))
    odd = table.iloc[::2]
    exact = majority_is_right(odd["labels_per_item"].to_numpy())
    # A little low, since auto cannot quite rule out shared errors.
    assert np.allclose(odd["accuracy"], exact, atol=0.04)
    assert np.allclose(odd["model_alone"], exact, atol=0.01)
    assert ((odd["low"] < exact) & (exact < odd["high"])).sum() >= 4
    assert (table["high"] - table["low"]).max() < 0.1
    assert independent.current == pytest.approx(majority_is_right(5), abs=0.03)


def test_extrapolation_and_costs_are_marked(independent):
    table = independent.table()
    assert list(table["extrapolated"]) == [False] * 5 + [True] * 4
    # At five labels on average, the queue has bought more than five for the doubtful items.
    assert list(table["by_queue_extrapolated"][[1, 4]]) == [False, True]
    assert np.allclose(table["cost"], 150 * np.arange(1, 10))
    assert np.allclose(table["extra_cost"], [0, 0, 0, 0, 0, 150, 300, 450, 600])


def test_the_queue_is_the_cheapest_way_to_a_target(independent):
    ways = independent.cheapest().set_index(["start", "way"])
    assert (ways["accuracy"] >= 0.91).all()
    assert ways.loc[("scratch", "even"), "labels_per_item"] in (7, 8, 9)
    cost = ways["cost"]
    assert cost["scratch", "even"] - cost["now", "even"] == pytest.approx(5 * 150)
    assert 0 < cost["now", "queue"] < 0.5 * cost["now", "even"]
    assert cost["scratch", "queue"] < 0.8 * cost["scratch", "even"]
    assert "To reach 91%, buy by the relabel queue" in independent.advice()


def test_the_queues_band_holds_what_a_sequential_test_gets(independent):
    """Wald's rule asks until one answer leads by two. Here it is cut off at nine labels."""
    undecided, right, cost = np.array([0, 1.0, 0]), 0, 0  # by the right answer's lead, -1 to 1
    for _ in range(9):
        cost += undecided.sum()
        _, *undecided, won = np.convolve(undecided, [0.25, 0, 0.75])
        undecided, right = np.array(undecided), right + won
    table = independent.table()
    low, high = (
        np.interp(cost, table["labels_per_item"], table[f"by_queue_{side}"])
        for side in ("low", "high")
    )
    assert low < right + undecided[-1] < high < low + 0.08
    assert low > np.interp(cost, table["labels_per_item"], table["low"])


def test_a_target_is_out_of_reach_only_above_the_band(independent):
    last, no_way = independent.table().iloc[-1], independent.cheapest()[:0]
    for gap, words in (-0.001, "may be out of reach"), (0.001, "is out of reach"):
        assert words in replace(independent, target=last["high"] + gap, _cheapest=no_way).advice()


def test_shared_errors_do_not_fool_the_plan():
    labels, truth = draw_crowd(EQUALS, 600, 9, rho=0.35)
    with pytest.warns(bc.BayescrowdWarning, match="err on the same items"):
        result = bc.plan(checked(oracle_fit(labels, EQUALS)), target=0.97, max_per_item=9)
    real, last = (labels.votes().argmax(1) == truth).mean(), result.table().iloc[-1]
    assert last["model_alone"] > real + 0.1
    assert abs(last["accuracy"] - real) < abs(last["model_alone"] - real) - 0.03
    assert last["low"] < real < last["high"]
    assert result.cheapest().empty and "out of reach" in result.advice()


@pytest.mark.slow
def test_large_data_is_planned_from_a_part():
    labels, _ = draw_crowd(EQUALS, 70_000, 5)
    assert labels.n_labels * (labels.n_classes + 2) > REFERENCE_WORK
    table = bc.plan(oracle_fit(labels, EQUALS), max_per_item=3).table()
    assert table["accuracy"].iloc[-1] == pytest.approx(majority_is_right(3), abs=0.04)
    assert list(table["cost"]) == [70_000, 140_000, 210_000]


def test_one_label_per_item_promises_nothing():
    labels, _ = draw_crowd(EQUALS, 200, 1)
    with pytest.warns(bc.BayescrowdWarning, match="cannot be learned"):
        table = bc.plan(checked(oracle_fit(labels, EQUALS)), max_per_item=2).table()
    assert (table["low"] <= 0.5).all() and (table["high"] == 1).all()


@pytest.mark.parametrize(
    "option",
    [{"target": 95}, {"cost_per_label": -1}, {"max_per_item": 0}, {"max_per_item": 10**6}],
)
def test_bad_options_are_named(em_fit, option):
    with pytest.raises(bc.InputError, match=next(iter(option))):
        bc.plan(em_fit, **option)


def test_a_target_inside_the_band_may_be_missed(independent):
    fit = oracle_fit(draw_crowd(EQUALS, 1500, 5)[0], EQUALS)
    near, far = (
        bc.plan(fit, target=independent.current - gap, max_per_item=5) for gap in (0.005, 0.1)
    )
    assert "are enough" not in near.advice() and "may be missed" in near.advice()
    assert "are enough" in far.advice() and "may be missed" not in far.advice()


@pytest.mark.parametrize("n_gold", [0, 200, 400])
def test_accuracy_never_falls_as_labels_are_added(n_gold):
    labels, truth = draw_crowd(EQUALS, 400, 4, rho=0.3)
    gold = np.where(np.arange(400) < n_gold, truth, -1).astype(np.int32)
    fit = oracle_fit(replace(labels, gold=gold), EQUALS)
    result = bc.plan(fit, max_per_item=8)
    curves = result.table().filter(regex="^(accuracy|low|high|by_queue(_low|_high)?)$")
    assert curves.shape[1] == 6 and (curves.diff()[1:] >= 0).all(axis=None)
    assert (curves[["accuracy", "by_queue"]][3:] >= result.current).all(axis=None)
    if n_gold == 400:  # Gold must not lift today's figure, and with it the curve.
        assert result.current == pytest.approx((labels.votes().argmax(1) == truth).mean(), abs=0.05)
