from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.results.history import carry_over
from tests.decisions.crowds import draw_crowd, even_confusion, oracle_fit

CONFUSION = even_confusion([0.9, 0.7, 0.8], 2)


def batch(seed, prefix, workers=("ann", "bo", "cy"), classes=("cat", "dog")):
    labels, _ = draw_crowd(CONFUSION, 40, 3, seed=seed)
    names = {"worker_ids": pd.Index(workers), "classes": pd.Index(classes)}
    return replace(labels, item_ids=prefix + labels.item_ids, **names)


def following(previous, labels):
    labels, history, warnings = carry_over(previous, labels)
    return replace(oracle_fit(labels, CONFUSION), history=history), warnings


@pytest.fixture(scope="module")
def first():
    return oracle_fit(batch(0, "a"), CONFUSION)


def counted_by_hand(fit):
    counts = np.zeros((3, 2, 2))
    for item, worker, label in zip(
        fit.labels.item, fit.labels.worker, fit.labels.label, strict=True
    ):
        counts[worker, :, label] += fit.estimate.item_probabilities[item]
    return counts


def test_counts_add_up_across_fits_and_the_absent_are_kept(first):
    second, warnings = following(first, batch(1, "b", workers=("bo", "di", "ann")))
    _, history, later_warnings = carry_over(second, batch(2, "c"))
    one, two = counted_by_hand(first), counted_by_hand(second)
    found = history.for_workers(pd.Index(["ann", "bo", "cy", "di", "nobody"]))
    assert np.allclose(found, [one[0] + two[2], one[1] + two[0], one[2], two[1], np.zeros((2, 2))])
    assert warnings == later_warnings == []


@pytest.mark.parametrize(
    ("given", "classes", "places"),
    [(("DOG", "cat"), ["dog", "cat"], [1, 0]), (("owl", "dog"), ["cat", "dog", "owl"], [0, 1])],
)
def test_classes_are_matched_by_name(first, given, classes, places):
    new = batch(1, "b", classes=given)
    labels, history, _ = carry_over(first, new)
    assert list(labels.classes) == classes
    assert list(labels.to_frame()["label"]) == list(new.to_frame()["label"].str.lower())
    assert np.allclose(history.counts[:, places][:, :, places], counted_by_hand(first))
    assert history.counts.sum() == pytest.approx(120)


def test_another_task_is_refused_and_other_workers_are_noted(first):
    with pytest.raises(bc.InputError, match="none of them"):
        carry_over(first, batch(1, "b", classes=("yes", "no")))
    (warning,) = carry_over(first, batch(1, "b", workers=("x", "y", "z")))[2]
    assert "No worker here is in the history" in warning.message


def test_labels_that_would_count_twice_are_noticed(first, tmp_path):
    assert "120 labels of these 120" in carry_over(first, batch(0, "a"))[2][0].message
    following(first, batch(1, "b"))[0].save(tmp_path / "fit.nc")
    assert "count twice" in carry_over(bc.load(tmp_path), batch(0, "a"))[2][0].message


def test_reused_item_ids_are_not_repeats(first):
    assert carry_over(first, batch(1, "a"))[2] == []


def test_history_narrows_the_next_fits_intervals(crowd, gibbs_fit):
    renamed = replace(crowd.labels, item_ids="new" + crowd.labels.item_ids)
    fits = gibbs_fit, bc.fit(renamed, "dawid-skene", history=gibbs_fit)
    before, after = (fit.workers().eval("accuracy_high - accuracy_low").mean() for fit in fits)
    assert after / before == pytest.approx(2**-0.5, abs=0.08)


def test_each_fit_fades_all_that_came_before(crowd, gibbs_fit):
    fit = gibbs_fit
    for prefix in "ab":
        renamed = replace(crowd.labels, item_ids=prefix + crowd.labels.item_ids)
        fit = bc.fit(renamed, history=fit, fade=0.5)
    assert np.allclose(fit.history.counts.sum((1, 2)), (0.25 + 0.5) * crowd.labels.per_worker())


@pytest.mark.parametrize("fade", [0, -0.5, 1.5, float("nan"), "0.5", True, None])
def test_fade_must_be_a_weight(first, fade):
    with pytest.raises(bc.InputError, match="above 0 and at most 1"):
        bc.fit(batch(1, "b"), history=first, fade=fade)


def test_fade_needs_a_history():
    with pytest.raises(bc.InputError, match="there is no history"):
        bc.fit(batch(1, "b"), fade=0.5)
