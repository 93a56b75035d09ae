import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.results.groups import shown_classes
from bayescrowd.results.tables import standings
from tests.crowds import graded
from tests.reference import fit_quietly


def test_standings_are_those_of_the_draws():
    draws = np.array([[[3, 2, 0]] * 7 + [[2, 3, 0]] * 3], float)
    expected = {
        "rank": [1, 2, 3],
        "rank_low": [1, 1, 3],
        "rank_high": [2, 2, 3],
        "p_best": [0.7, 0.3, 0],
    }
    assert pd.DataFrame(standings(draws, 0.9)).to_dict("list") == expected
    assert np.isnan(standings(draws[:, :1], 0.9)["p_best"]).all()


def test_pairing_gives_the_interval_of_a_paired_t_test():
    rows = graded(600)[0]
    passes = (
        rows.query("worker == 0").pivot(index="prompt", columns="system", values="label") == "pass"
    )
    gold = rows.query("worker == 0").drop(columns="worker").rename(columns={"label": "truth"})
    options = {"item": "prompt,system", "groups": "system", "gold": gold, "draws": 500}
    apart, paired = (
        fit_quietly(rows, "dawid-skene", paired=name, **options) for name in (None, "prompt")
    )
    errors = np.sqrt(passes.var().sum() / 600), (passes["a"] * 1.0 - passes["b"]).std() / 600**0.5
    assert errors[0] > 1.3 * errors[1]
    for fit, error in zip((apart, paired), errors, strict=True):
        row, groups = fit.contrasts().iloc[1], fit.groups().query("`class` == 'pass'")
        assert row["high"] - row["low"] == pytest.approx(2 * 1.645 * error, rel=0.1)
        assert groups["p_best"].iloc[0] == pytest.approx(row["p_greater"], abs=0.03)
    pd.testing.assert_frame_equal(*(fit.groups().loc[:, :"high"] for fit in (apart, paired)))


def test_paired_alone_finds_the_item_and_needs_something_to_compare():
    rows = graded(30)[0]
    assert bc.read_labels(rows, groups="system", paired="prompt").n_items == 60
    with pytest.raises(bc.InputError, match="Add --groups or --pairs"):
        bc.fit(rows, item="prompt,system", paired="prompt")


@pytest.mark.parametrize(
    ("good", "bad"), [("correct", "incorrect"), ("pass", "fail"), ("Safe", "Unsafe")]
)
def test_a_leaderboard_is_of_the_good_class(good, bad):
    rows = graded(30)[0].replace({"pass": good, "fail": bad})
    assert list(
        shown_classes(fit_quietly(rows, method="em", groups="system", paired="prompt"))
    ) == [good]
