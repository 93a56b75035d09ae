from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.checks.calibration import calibrate, hidden_probabilities
from bayescrowd.checks.check import check
from bayescrowd.checks.recalibration import Recalibration
from tests.checks.crowds import quiet_fit, with_hard_items


def errors(fit, truth):
    items = fit.items().set_index("item")
    return (items["label"] != truth[items.index]).sum()


def test_a_gold_items_own_class_does_not_reach_its_hidden_probabilities(crowd):
    fit = quiet_fit(crowd.labels, gold=crowd.truth[:30])
    gold = fit.labels.gold.copy()
    gold[0] = (gold[0] + 1) % 3
    changed = replace(fit, labels=replace(fit.labels, gold=gold))
    before, after = (hidden_probabilities(each, np.arange(30), 5) for each in (fit, changed))
    assert np.array_equal(before[0], after[0])
    assert not np.array_equal(before[1], after[1])


def test_nor_does_it_reach_its_recalibrated_confidence():
    p, sizes = np.random.default_rng(0).dirichlet([0.3] * 3, 50), np.full(50, 5)
    true = p.argmax(1)
    changed = np.where(np.arange(50) == 0, p.argmin(1), true)
    before, after = (Recalibration.learn(p, sizes, t, True).left_out()[0] for t in (true, changed))
    assert before[0] == pytest.approx(after[0]) and (after[1:] < before[1:]).all()


def test_recalibration_undoes_a_known_overconfidence():
    rng = np.random.default_rng(0)
    honest, sizes = rng.dirichlet([1] * 3, 1500), np.full(1500, 6)
    true = (honest / rng.exponential(size=honest.shape)).argmax(1)
    bold = honest**3 / (honest**3).sum(1, keepdims=True)
    mended, _ = Recalibration.learn(bold, sizes, true, True).apply(bold, sizes)
    assert np.abs(mended - honest).mean() < 0.015


def test_gold_mends_an_overconfident_fit_and_keeps_its_labels():
    crowd = with_hard_items()
    fit = quiet_fit(crowd.labels, gold=crowd.truth[:100])
    result = check(fit)
    calibration, real = result.calibration, errors(fit, crowd.truth)
    summary, items = calibration.summary(), calibration.items()
    assert summary["model_expected_errors"] < 0.5 * real
    assert calibration.expected_errors == pytest.approx(real, rel=0.3)
    assert (1 - items["confidence"]).sum() == pytest.approx(calibration.expected_errors)
    assert items["label"].equals(fit.items()["label"])
    assert (items["confidence"][:100] == 1).all()
    assert any("gold items came out wrong" in reason for reason in result.reasons)
    for _, rows in calibration.table().groupby("source"):
        assert rows["n_items"] @ (1 - rows["accuracy"]) == pytest.approx(summary["gold_errors"])


def test_a_calibrated_fit_is_not_called_overconfident(crowd):
    fit = quiet_fit(crowd.labels, method=bc.Gibbs(draws=200), gold=crowd.truth[:100])
    summary = calibrate(fit).summary()
    assert not summary["overconfident"]
    low, high = summary["expected_errors_low"], summary["expected_errors_high"]
    assert low < summary["model_expected_errors"] < high


def test_honest_probabilities_stay_honest_over_many_choices_of_gold(gibbs_fit):
    p, sizes = gibbs_fit.estimate.item_probabilities, gibbs_fit.labels.per_item()
    rng, ratios = np.random.default_rng(0), []
    for _ in range(30):
        true = (p / rng.exponential(size=p.shape)).argmax(1)
        mended, _ = Recalibration.learn(p[:100], sizes[:100], true[:100], False).apply(p, sizes)
        ratios.append((1 - mended.max(1)).sum() / (1 - p.max(1)).sum())
    assert np.median(ratios) == pytest.approx(1, abs=0.1)


def test_a_hundred_gold_items_on_dog_give_the_real_number_of_errors(shared):
    from bayescrowd.data.gold import read_gold

    labels = bc.read_labels(shared / "data/crowd/dog/label.csv")
    truth, ratios = read_gold(labels, shared / "data/crowd/dog/truth.csv"), []
    for seed in range(8):
        fit = quiet_fit(labels, gold=truth.sample(100, random_state=seed))
        ratios.append(calibrate(fit).expected_errors / errors(fit, truth))
    assert (np.abs(np.array(ratios) - 1) <= 1 / 3).sum() >= 6
    assert np.median(ratios) == pytest.approx(1, abs=0.15)
    assert check(fit).misfit


def test_too_little_gold_is_refused(em_fit):
    with pytest.raises(bc.InputError, match="needs 20 gold items"):
        calibrate(em_fit)


def test_gold_on_every_item_leaves_nothing_to_mend(crowd):
    calibration = calibrate(quiet_fit(crowd.labels, gold=crowd.truth))
    assert calibration.expected_errors == calibration.summary()["expected_errors_high"] == 0
    assert "other" not in repr(calibration)
