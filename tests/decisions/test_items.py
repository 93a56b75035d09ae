from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.data.labels import select
from bayescrowd.decisions import relabel
from bayescrowd.decisions.deciding import abstentions
from bayescrowd.decisions.next_label import NextLabel, error_correlation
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


def test_the_worker_to_ask_is_the_best_by_brute_force(known):
    confusion = known[0].estimate.confusion_mean[:32]  # All are on the shortlist.
    fit = oracle_fit(draw_crowd(confusion, 9000, 4)[0], confusion)
    decisions = bc.decide(fit, 0.7)
    allowed = set(decisions.workers().query("verdict != 'block'")["worker"].astype(int))
    assert len(allowed) < 32
    assert 9000 * len(allowed) * 3 > relabel.CELLS_IN_CACHE  # The items come in several parts.
    for row in decisions.relabel().head(40).itertuples():
        item, risk = int(row.item), {}
        for worker in allowed - set(fit.labels.worker[fit.labels.item == item]):
            joint = fit.estimate.item_probabilities[item] * fit.estimate.confusion_mean[worker].T
            risk[worker] = sum(
                each.sum() * (1 - ((each / each.sum()) ** 2).sum()) for each in joint
            )
        assert int(row.ask) == min(risk, key=risk.get)


def test_the_shortlist_loses_little(known):
    labels, estimate = known[0].labels, known[0].estimate
    queue = bc.decide(known[0], 0.5).relabel()[["item", "ask"]].astype(int)
    of_all = relabel._best_askers(
        labels, estimate.item_probabilities, estimate.confusion_mean, np.arange(40)
    )
    assert (queue["ask"] == of_all[queue["item"]]).mean() > 0.98


def test_nobody_is_asked_twice_and_gold_comes_last():
    confusion = even_confusion([0.8, 0.7, 0.9], 2)
    labels, _ = draw_crowd(confusion, 60, 3)
    labels = select(labels, (labels.item != 7) | (labels.worker != 1))
    labels = replace(labels, gold=np.where(np.arange(60) == 3, 0, -1).astype(np.int32))
    queue = bc.decide(oracle_fit(labels, confusion), 0.6).relabel().set_index("item")
    assert queue["ask"].dropna().to_dict() == {"7": "1"}
    assert (queue.index[-1], queue["gain"].iloc[-1]) == ("3", 0)


def test_the_gain_is_exact_at_a_tie_and_smaller_where_errors_are_shared():
    typical, tie, votes = even_confusion([0.8], 2), np.full((2, 2), 0.5), np.array([[1, 1], [5, 5]])
    assert NextLabel(typical, typical[0], 0.0).gain(tie, votes) == pytest.approx([0.3, 0.3])
    few, many = NextLabel(typical, typical[0], 0.2).gain(tie, votes)
    assert 0.3 > few > many > 0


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
