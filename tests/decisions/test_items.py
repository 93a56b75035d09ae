from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.checks.repeating import error_correlation
from bayescrowd.data.labels import select
from bayescrowd.decisions.deciding import abstentions
from tests.decisions.crowds import draw_crowd, even_confusion, exact_posterior, oracle_fit


@pytest.fixture(scope="module")
def known():
    confusion = np.random.default_rng(1).gamma(1 + 6 * np.eye(3), size=(40, 3, 3))
    confusion /= confusion.sum(2, keepdims=True)
    labels, truth = draw_crowd(confusion, 3000, 4)
    return oracle_fit(labels, confusion), truth


def test_the_queue_holds_every_item_with_the_wrong_ones_early(known):
    fit, truth = known
    queue = bc.decide(fit, 0.5).relabel()
    assert sorted(queue["item"]) == sorted(fit.labels.item_ids)
    assert queue["gain"].is_monotonic_decreasing
    wrong = queue["label"].astype(int) != truth[queue["item"].astype(int)]
    assert wrong[:600].sum() > 0.55 * wrong.sum()


def test_the_queue_follows_the_rule_of_assign_and_spreads_its_load(known):
    queue, batch = bc.decide(known[0]).relabel(), bc.assign(known[0], 50)
    assert (
        queue[["item", "ask"]][:1].to_numpy().tolist()
        == batch[["item", "worker"]][:1].to_numpy().tolist()
    )
    assert queue["gain"][0] == pytest.approx(batch["gain"][0])
    assert set(batch["item"]) <= set(queue["item"][:50])
    for size in 10, 200, 1000:
        assert queue["ask"][:size].value_counts().max() <= size / 5


def test_nobody_is_asked_twice_and_gold_is_left_out():
    confusion = even_confusion([0.8, 0.7, 0.9], 2)
    labels, _ = draw_crowd(confusion, 60, 3)
    labels = select(labels, (labels.item != 7) | (labels.worker != 1))
    labels = replace(labels, gold=np.where(np.arange(60) == 3, 0, -1).astype(np.int32))
    queue = bc.decide(oracle_fit(labels, confusion), 0.6).relabel().set_index("item")
    assert queue["ask"].dropna().to_dict() == {"7": "1"}
    assert len(queue) == 59 and "3" not in queue.index
    assert (queue["gain"] > 0).all()  # from a newcomer


@pytest.mark.parametrize("rho", [0, 0.1, 0.4])
def test_the_correlation_of_errors_is_recovered(rho):
    confusion = even_confusion([0.7] * 10, 3)
    labels, truth = draw_crowd(confusion, 3000, 5, rho=rho)
    found = error_correlation(labels, np.eye(3)[truth], confusion)
    assert found == pytest.approx(rho, abs=0.02)


def test_single_labels_show_no_correlation():
    confusion = even_confusion([0.7] * 10, 3)
    labels, _ = draw_crowd(confusion, 100, 1)
    assert error_correlation(labels, exact_posterior(labels, confusion), confusion) == 0


@pytest.mark.parametrize("max_error", [0.01, 0.03])
def test_the_training_export_meets_its_error_rate(known, max_error):
    fit, truth = known
    table = bc.decide(fit, 0.5, max_error=max_error).training()
    assert list(table) == ["item", "label", "confidence", "abstain", "p_0", "p_1", "p_2"]
    wrong = table["label"].astype(int) != truth
    assert wrong[~table["abstain"]].mean() == pytest.approx(max_error, rel=0.4)
    assert wrong[table["abstain"]].mean() > 4 * max_error


def test_equal_confidences_abstain_together():
    confidence = np.array([0.8, 1.0, 0.8, 0.99, 0.5])
    assert list(abstentions(confidence, 0.08)) == [True, False, True, False, True]
    assert list(abstentions(confidence, 0.11)) == [False, False, False, False, True]
