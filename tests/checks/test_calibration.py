from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.checks.calibration import calibrate, hidden_probabilities
from bayescrowd.checks.check import check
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


def test_gold_mends_an_overconfident_fit():
    crowd = with_hard_items()
    fit = quiet_fit(crowd.labels, gold=crowd.truth[:100])
    result = check(fit)
    calibration, real = result.calibration, errors(fit, crowd.truth)
    summary, items = calibration.summary(), calibration.items()
    assert summary["model_expected_errors"] < 0.5 * real
    assert calibration.expected_errors == pytest.approx(real, rel=0.3)
    assert (1 - items["confidence"]).sum() == pytest.approx(calibration.expected_errors)
    assert (items["confidence"][:100] == 1).all()
    assert any("gold items came out wrong" in reason for reason in result.reasons)
    rows = calibration.table().query("source == 'model'")
    assert rows["n_items"] @ (1 - rows["accuracy"]) == pytest.approx(summary["gold_errors"])


def test_the_default_fit_is_already_recalibrated():
    crowd = with_hard_items()
    fit = bc.fit(crowd.labels, method="em", gold=crowd.truth[:100])
    result = check(fit)
    assert result.calibration.items().equals(fit.items())
    assert not any("gold items came out wrong" in reason for reason in result.reasons)
    assert result.calibration.expected_errors == fit.summary()["expected_errors"]


def test_a_calibrated_fit_is_not_called_overconfident(crowd):
    fit = quiet_fit(crowd.labels, method=bc.Gibbs(draws=200), gold=crowd.truth[:100])
    summary = calibrate(fit).summary()
    assert not summary["overconfident"]
    low, high = summary["expected_errors_low"], summary["expected_errors_high"]
    assert low < summary["model_expected_errors"] < high


@pytest.mark.slow
def test_a_hundred_gold_items_on_dog_give_the_real_number_of_errors(shared):
    from bayescrowd.reading.sides.gold import read_gold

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
