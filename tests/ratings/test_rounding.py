"""Sliders and free numbers."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.checks.scales import slider_as_classes
from bayescrowd.report.page.formats import scores
from tests.ratings.panel import holds
from tests.reading.helpers import notes_of, read, refusal
from tests.reference import fit_quietly

BIAS = np.array([-12.0, -6, 0, 6, 12])


def slider(noise=22.0, seed=0, items=200):
    """Five workers' free numbers, mostly from -100 to 100, and the true scores."""
    rng = np.random.default_rng(seed)
    true = rng.normal(0, 30, items)
    wide = pd.DataFrame(true[:, None] + BIAS + rng.normal(0, noise, (items, 5)), columns=[*"abcde"])
    wide.index = wide.index + 1000 * seed
    return wide.reset_index(names="item").melt("item", var_name="worker", value_name="label"), true


def whole(frame):
    return frame.assign(label=frame["label"].clip(-100, 100).round().astype(int))


def step_of(labels):
    return float(labels.classes[1]) - float(labels.classes[0])


@pytest.mark.parametrize("unit", [1, 1e-3, 1e4])
def test_each_rating_goes_to_its_nearest_level_whatever_the_unit(unit):
    frame = slider(items=300)[0].sort_values(["item", "worker"]).eval("label = label * @unit")
    labels = read(frame, ordered=True)
    given = labels.classes.astype(float)[labels.label]
    assert step_of(labels) == pytest.approx(10 * unit)
    assert np.abs(given - frame["label"]).max() <= 5 * unit
    assert "Rounded 1,500 ratings" in notes_of(labels)


def test_precise_workers_get_finer_levels_and_then_a_warning():
    assert [step_of(read(whole(slider(noise)[0]), ordered=True)) for noise in (22, 8)] == [10, 5]
    frame = slider(0.1)[0]
    frame["label"] -= np.repeat(BIAS, 200)
    assert "less precise than the ratings" in notes_of(read(frame, ordered=True))


def test_labels_that_are_already_read_are_rounded_alike_and_only_once():
    frame, gold = whole(slider()[0]), {0: 13}
    direct = read(frame, ordered=True, gold=gold)
    late = read(read(frame, gold=gold), ordered=True)
    for labels in (late, read(direct, ordered=True)):
        assert list(labels.classes) == list(direct.classes)
        assert (labels.label == direct.label).all() and labels.classes[labels.gold[0]] == "10"


def test_listed_levels_are_kept():
    frame = whole(slider()[0]).eval("label = label // 2")
    assert "Rounded" not in notes_of(read(frame, ordered=True, classes=range(-50, 51)))
    assert step_of(read(frame, ordered=True, classes=range(-50, 51, 2))) == 2


@pytest.mark.parametrize(("code", "remedy"), [("999", "--missing=999"), ("n/a", "--missing 'n/a'")])
def test_a_code_for_no_answer_is_not_a_rating(code, remedy):
    frame = slider(items=300)[0].astype({"label": str})
    frame.loc[:4, "label"] = code
    assert remedy in refusal(frame, ordered=True)
    assert read(frame, ordered=True, missing=code).n_labels == 1495
    levels = read(frame, ordered=True, missing=code).classes
    assert code in refusal(frame, ordered=True, classes=levels)


def test_a_wider_batch_is_held_to_the_ends_with_a_warning():
    frame = slider()[0]
    labels = read(frame, ordered=True, classes=range(-40, 41, 5))
    assert f"stand for {(frame['label'].abs() > 45).sum()} ratings past them" in notes_of(labels)


def test_a_slider_is_not_trusted_as_classes():
    frame = whole(slider(items=100)[0])
    fit = SimpleNamespace(labels=read(frame))
    assert "--model ordinal" in next(slider_as_classes(fit)).message
    ids = dict(zip(range(-100, 101), np.random.default_rng(0).permutation(201), strict=True))
    fit.labels = read(frame.assign(label=frame["label"].map(ids)))
    assert not list(slider_as_classes(fit))


@pytest.fixture(scope="module")
def fitted():
    frame, true = slider()
    return fit_quietly(frame, "ordinal", "em", gold=pd.Series(true[:20])), frame, true


@pytest.mark.slow
def test_free_numbers_are_fitted_and_later_batches_keep_the_levels(fitted):
    fit, frame, true = fitted
    items, mean, true = fit.items()[20:], frame.groupby("item")["label"].mean()[20:], true[20:]
    assert (items["score"] - true).std() < 1.02 * (mean - true).std()
    assert 0.85 < holds(items, "score", true).mean() < 0.95
    np.testing.assert_allclose(fit.workers()["bias"], BIAS, atol=3.5)

    same = slider(seed=2, items=100)[0]
    for shift, changed in ((0, []), (60, ["a"])):
        batch = same.assign(label=same["label"] + shift * (same["worker"] == "a"))
        workers = fit_quietly(batch, "ordinal", "em", history=fit).workers()
        assert workers.query("p_changed > 0.5")["worker"].tolist() == changed

    later, true = slider(8, seed=1, items=40)
    assert np.abs(bc.predict(fit, later)["score"] - true).mean() < 5
    assert fit_quietly(later, "ordinal", "em", history=fit).labels.classes.equals(
        fit.labels.classes
    )


@pytest.mark.slow
def test_near_enough_is_right_on_a_slider(fitted):
    fit, _, true = fitted
    answers, tested = fit.answers(), bc.calibrate(fit)
    off = answers["label"].astype(float) - true[answers["item"].astype(int)].round(-1)
    assert "wrong by more than 20," in tested.sentences()[0]
    assert answers["p_wrong"].mean() == pytest.approx((off.abs() > 20).mean(), abs=0.03)
    assert tested.summary()["gold_errors"] <= 1 and tested.summary()["model_gold_errors"] < 1
    shown, intervals = scores(fit, 0.9, np.arange(200))
    assert "." not in "".join([*shown, *intervals])


@pytest.mark.slow
def test_a_forms_slider_keeps_its_levels_too():
    first, later = (
        frame.rename(columns={"label": "warmth"}).eval("liked = warmth > 0")
        for frame in (slider()[0], slider(8, seed=1, items=40)[0])
    )
    asked = {"questions": "warmth,liked", "model": {"warmth": "ordinal"}, "method": "em"}
    fits = bc.fit_questions(first, **asked)
    again = bc.fit_questions(later, history=fits, **asked)
    assert bc.predict(fits, later)["score"].count() == 40
    assert again["warmth"].labels.classes.equals(fits["warmth"].labels.classes)
