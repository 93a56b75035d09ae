from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import dirichlet

import bayescrowd as bc
from bayescrowd.auxiliary.belief import Belief, ScoredLabels
from bayescrowd.auxiliary.change import detect_change, without_changed
from bayescrowd.data.labels import from_codes
from bayescrowd.results.history import carry_over
from bayescrowd.results.record import History
from tests.decisions.crowds import draw_crowd, even_confusion, oracle_fit

USUAL = np.full(10, 0.85)


def having(*first):
    return np.concatenate([first, USUAL[len(first) :]])


def flagged(before, labels, n_past=400):
    past = even_confusion(before, labels.n_classes) * n_past / labels.n_classes
    return list(np.flatnonzero(detect_change(labels, past, 0).probability > 0.5))


def week(accuracies, n_classes=2, n_items=250, per_item=4, seed=0):
    labels, _ = draw_crowd(even_confusion(accuracies, n_classes), n_items, per_item, seed=seed)
    return replace(labels, item_ids=f"{seed}-" + labels.item_ids)


@pytest.mark.parametrize(("sure", "tolerance"), [(1.0, 0.03), (0.85, 0.25)])
def test_the_marginal_likelihood_matches_monte_carlo(sure, tolerance):
    rng = np.random.default_rng(0)
    rows, habit = np.array([[6.0, 2], [1, 4]]), np.array([2.0, 3])
    true = rng.integers(2, size=12)
    label, classes = true ^ (rng.random(12) < 0.3), even_confusion([sure], 2)[0, true]
    skilled = np.stack([dirichlet(row).rvs(50_000, rng) for row in rows], 1)
    guesser = dirichlet(habit).rvs(50_000, rng)
    expected = 0.7 * (skilled[:, :, label] * classes.T).sum(1).prod(1).mean()
    expected += 0.3 * guesser[:, label].prod(1).mean()
    belief = Belief(np.log([[0.7, 0.3]]), rows[None, None], habit[None, None])
    found, _ = belief.observe(ScoredLabels(np.zeros(12, int), label, classes))
    assert found[0] == pytest.approx(np.log(expected), abs=tolerance)


@pytest.mark.parametrize(("n_classes", "n_changed"), [(2, 1), (2, 3), (6, 1)])
def test_only_those_who_fall_to_chance_are_flagged(n_classes, n_changed):
    labels = week(having(*[1 / n_classes] * n_changed), n_classes)
    assert flagged(USUAL, labels) == list(range(n_changed))


@pytest.mark.parametrize("ease", [0.65, 1.0, 1.3])
def test_harder_or_easier_items_are_no_change(ease):
    before = np.linspace(0.6, 0.85, 10)
    assert flagged(before, week(0.5 + ease * (before - 0.5))) == []


def test_when_most_of_the_crowd_starts_to_guess_decide_warns():
    earlier = bc.fit(week(USUAL, n_items=600), method="em")
    with pytest.warns(bc.BayescrowdWarning):
        fit = bc.fit(week(np.full(10, 0.6), n_items=600, seed=1), method="em", history=earlier)
        decisions = bc.decide(fit, 0.7)
    assert any("agree much less than the history" in text for text in decisions.warnings)


def test_a_small_drift_from_a_long_history_is_no_change():
    assert flagged(USUAL, week(having(0.81, 0.88), n_items=5000), n_past=100_000) == []


def test_lone_labels_show_one_answer_throughout_but_not_new_class_shares():
    rng, item = np.random.default_rng(0), np.arange(1000)
    label = (rng.random(1000) < 0.8) ^ (rng.random(1000) > 0.85)
    assert flagged(USUAL, from_codes(item, item % 10, label, (1000, 10, 2))) == []
    label[item % 10 == 0] = 0
    assert flagged(USUAL, from_codes(item, item % 10, label, (1000, 10, 2))) == [0]


def test_gold_shows_what_lone_labels_cannot():
    labels, truth = draw_crowd(even_confusion(having(0.5), 2), 1000, 1)
    assert flagged(USUAL, labels) == []
    assert flagged(USUAL, replace(labels, gold=truth.astype(np.int32))) == [0]


def test_a_workers_repeats_do_not_vouch_for_each_other():
    labels = week(having(0.5))
    rows = np.repeat(np.arange(labels.n_labels), np.where(labels.worker == 0, 3, 1))
    repeated = {name: getattr(labels, name)[rows] for name in ("item", "worker", "label")}
    assert flagged(USUAL, replace(labels, **repeated)) == [0]


def test_the_absent_keep_their_history_and_strangers_are_not_tested():
    history = History(pd.Index(["away", "1", "0"]), 200 * even_confusion(USUAL[:3], 2))
    after, _ = without_changed(history, week(having(0.5)), 0)
    assert np.isnan(after.p_changed[0]) and after.p_changed[1] < 0.5 < after.p_changed[2]
    assert after.counts.sum((1, 2)) == pytest.approx([400, 400, 0])
    after, warnings = without_changed(
        replace(history, worker_ids=pd.Index([*"abc"])), week(USUAL), 0
    )
    assert np.isnan(after.p_changed).all() and warnings == []


def test_changed_workers_are_judged_on_the_new_batch_from_then_on(tmp_path):
    before = having(0.85, 0.55)[:9]
    earlier = oracle_fit(week(before, n_items=1000, seed=1), even_confusion(before, 2))
    with pytest.warns(bc.BayescrowdWarning, match="2 workers .* Worse: '0'. Better: '1'"):
        bc.fit(week(having(0.5, 0.92)), "auto", "em", history=earlier).save(tmp_path / "fit.nc")
    fit = bc.load(tmp_path)
    table = fit.workers()
    assert table.columns[-1] == "p_changed"
    assert list(table["p_changed"].isna()) == [False] * 9 + [True]
    assert list(table["accuracy"][:2]) == pytest.approx([0.5, 0.92], abs=0.1)
    with pytest.warns(bc.BayescrowdWarning, match="point fit|probably changed"):
        verdicts = bc.decide(fit, min_accuracy=0.7).workers().set_index("worker")["verdict"]
    assert list(verdicts[["0", "1"]]) == ["block", "keep"]
    carried = carry_over(fit, week(USUAL, seed=2))[1].counts.sum((1, 2))
    assert carried[:2] == pytest.approx(table["n_labels"][:2])

    older = replace(fit, history=replace(fit.history, p_changed=None))
    assert older.workers()["p_changed"].isna().all()
    assert "p_changed" not in earlier.workers()
