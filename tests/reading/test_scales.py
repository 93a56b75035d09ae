import warnings

import krippendorff
import numpy as np
import pandas as pd
import pytest

from bayescrowd.checks.observed_agreement import agreement, scale_alphas
from bayescrowd.data.scales import as_scale, can_be_scale, levels
from bayescrowd.errors import BayescrowdWarning, InputError
from tests.reading.helpers import gold_of, notes_of, read, refusal, rows_of


def ratings(values):
    return pd.DataFrame({"item": range(len(values)), "worker": "u", "label": values})


def quiet_scale(labels):
    with warnings.catch_warnings(action="ignore", category=BayescrowdWarning):
        return as_scale(labels)


@pytest.mark.parametrize(
    ("values", "given", "classes", "expected"),
    [
        ([5, 1, 2, 4], None, "1 2 3 4 5", [1, 2, 3, 4, 5]),
        ([0, 5, 20], None, "0 5 10 15 20", [0, 5, 10, 15, 20]),
        ([1, 1.5, 3], None, "1 1.5 2 2.5 3", [1, 1.5, 2, 2.5, 3]),
        ([-2, 1, -1], None, "-2 -1 0 1", [-2, -1, 0, 1]),
        ([1, 1.33, 2], None, "1 1.33 1.67 2", [1, 1.33, 1.67, 2]),
        (["10-top", "-1-bad", "2-ok"], None, "-1-bad 2-ok 10-top", [-1, 2, 10]),
        ([1, 5], "1,2,5", "1 2 5", [1, 2, 5]),
        ([1, 3], "3,2,1", "1 2 3", [1, 2, 3]),
        ([1, 3], "3,1,2", "3 1 2", [1, 2, 3]),
        (["low", "high"], "low,mid,high", "low mid high", [1, 2, 3]),
        (["1d", "2h"], "30m,2h,1d", "30m 2h 1d", [1, 2, 3]),
    ],
)
def test_order_and_levels(values, given, classes, expected):
    plain = read(ratings(values), classes=given)
    for labels in (quiet_scale(plain), read(ratings(values), classes=given, ordered=True)):
        assert list(labels.classes) == classes.split()
        assert levels(labels.classes) == tuple(expected)
        assert rows_of(labels) == rows_of(plain)
        assert as_scale(labels) is labels
    assert can_be_scale(plain)


@pytest.mark.parametrize(
    ("values", "remedy"),
    [
        (["low", "mid", "high"], "--classes low,mid,high"),
        (["bad", "good"], "--classes low,mid,high"),
        ([1, 2, 3, "N/A"], "--missing 'N/A'"),
        ([0, 1, 101], "102 levels, and the limit is 101"),
        (["1", "2", "1e900"], "limit is 101"),
    ],
)
def test_classes_with_no_order_are_refused(values, remedy):
    assert remedy in refusal(ratings(values), ordered=True)
    assert not can_be_scale(read(ratings(values)))
    with pytest.raises(InputError, match=remedy):
        as_scale(read(ratings(values)))


def test_what_gives_the_classes():
    named = ratings(["mid", "low"])
    assert not read(named).account.classes_given
    again = read(read(read(named), classes=["low", "mid", "high"]), gold={0: "high"}, ordered=True)
    assert again.account.classes_given
    assert gold_of(again) == {"0": "high"}
    categories = ratings(pd.Categorical(["mid", "low"], ["low", "mid", "high"], ordered=True))
    assert list(read(categories, ordered=True).classes) == ["low", "mid", "high"]
    assert list(read(categories).classes) == ["low", "mid"]
    assert not can_be_scale(read(ratings([0, 1])))


def test_a_code_for_no_answer_is_doubted():
    assert "--missing=99" in notes_of(read(ratings([1, 2, 3, 4, 5, 99]), ordered=True))


def test_gold_goes_to_the_nearest_level():
    table, gold = ratings([1, 2, 4, 5]), {0: 4.667, 1: 1.333, 2: 3, 3: 7}
    labels = read(table, gold=gold, ordered=True)
    assert gold_of(labels) == {"0": "5", "1": "1", "2": "3", "3": "7"}
    assert list(labels.classes) == list("1234567")
    assert "Moved 2 gold values" in notes_of(labels)
    assert "It has '7'" in refusal(table, gold=gold, ordered=True, classes="1,2,3,4,5")
    assert "It has '60'" in refusal(table, gold={0: 60, 1: 80, 2: 1}, ordered=True)
    assert "It has 'good'" in refusal(table, gold={0: "good", 1: 1, 2: 1}, ordered=True)
    # Gold that came first must not make a finer scale.
    late = quiet_scale(read(table, gold={0: 1, 1: 2, 2: 4.4}))
    assert (list(late.classes), gold_of(late)["2"]) == (list("12345"), "4")


def test_long_scales_are_not_free_text_or_probabilities():
    values = np.r_[0, 1, 100, np.random.default_rng(0).permutation(100)[:40]]
    for scale in (values, values / 100):
        labels = read(ratings(scale), ordered=True)
        assert labels.n_classes == 21
        assert len(labels.account.notes) == 1
    assert "probabilities" in refusal(ratings(values / 100))


def test_a_small_wide_table_of_a_long_scale_keeps_every_rater():
    values = np.random.default_rng(1).integers(0, 21, (12, 3)) + 7 * np.arange(12)[:, None]
    table = pd.DataFrame(values, columns=["ann", "bob", "cy"]).rename_axis("item")
    labels = read(table.to_csv(), ordered=True)
    assert (labels.n_labels, list(labels.worker_ids)) == (36, ["ann", "bob", "cy"])


@pytest.mark.parametrize("domain", [[1, 2, 3, 4, 5], [0, 1, 4, 10]])
def test_alphas_match_the_krippendorff_package(domain):
    rng = np.random.default_rng(0)
    place = np.clip(rng.integers(0, 5, 60) + rng.integers(-1, 2, (4, 60)), 0, len(domain) - 1)
    matrix = np.where(rng.random(place.shape) < 0.4, np.nan, np.array(domain)[place])
    labels = read(matrix.T, layout="wide", ordered=True)
    expected = [
        krippendorff.alpha(matrix, level_of_measurement=level)
        for level in ("nominal", "ordinal", "interval")
    ]
    assert [agreement(labels).alpha, *scale_alphas(labels)] == pytest.approx(expected)
    assert scale_alphas(read(ratings([1, 2, 3]))) is None
