"""Bars on sensitivity and specificity, confusions for retraining, and verdicts that need gold."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.cli.app import run
from bayescrowd.decisions.evidence import Rate
from bayescrowd.decisions.settling import labels_to_settle
from tests.crowds import panel, sharing_errors
from tests.decisions.crowds import draw_crowd, even_confusion, oracle_fit
from tests.reference import fit_quietly

pytestmark = pytest.mark.filterwarnings("ignore::bayescrowd.BayescrowdWarning")
SHORT = bc.Gibbs(chains=2, warmup=100, draws=300)
# Specificity and sensitivity. Worker 3 hardly ever finds the rare class, and 4 cries wolf.
RIGHT = [(0.98, 0.92)] * 3 + [(0.995, 0.05), (0.8, 0.95)]


@pytest.fixture(scope="module", params=["em", SHORT], ids=["em", "gibbs"])
def rare(request):
    return fit_quietly(panel(2000, 0.05, RIGHT)[0], method=request.param)


def blocked(fit, **bars):
    return set(bc.decide(fit, **bars).workers().query("verdict == 'block'")["worker"])


def test_each_bar_blocks_those_who_miss_it(rare):
    assert blocked(rare, min_accuracy=0.75) == set()
    assert (
        blocked(rare, min_sensitivity=0.6)
        == {"3"}
        == blocked(rare, min_specificity=0.6, positive=0)
    )
    assert blocked(rare, min_specificity=0.9) == {"4"}
    assert blocked(rare, min_accuracy=0.7, min_sensitivity=0.6, min_specificity=0.9) == {"3", "4"}


def test_p_below_is_the_share_of_draws_under_either_bar():
    fit = fit_quietly(panel(2000, 0.05, RIGHT)[0], "dawid-skene", method=SHORT)
    confusion = fit.estimate.draws["confusion"]
    under = (confusion[..., 1, 1] < 0.92) | (confusion[..., 0, 0] < 0.98)
    table = bc.decide(fit, min_sensitivity=0.92, min_specificity=0.98).workers()
    table = table.sort_values("worker", ignore_index=True)
    np.testing.assert_allclose(table["p_below"], under.mean((0, 1)))
    rates = table.filter(regex="^s.*ity")
    pd.testing.assert_frame_equal(rates, fit.workers()[rates.columns])


def test_a_worker_who_met_no_positive_is_not_judged_on_them():
    labels, truth = panel(2000, 0.05, RIGHT)
    kept = (labels.worker != 3) | (truth[labels.item] == 0)
    labels = replace(
        labels, item=labels.item[kept], worker=labels.worker[kept], label=labels.label[kept]
    )
    table = bc.decide(fit_quietly(labels, method=SHORT), min_sensitivity=0.999).workers()
    row = table.set_index("worker").loc["3"]
    assert row["p_below"] > 0.95 and row["verdict"] == "need-more" and row["more_labels"] >= 20


def test_bad_bars_name_the_remedy(gibbs_fit):
    for bars, message in (
        ({"positive": "1"}, "Set one of those"),
        ({"min_sensitivity": 0.8}, "With 3 classes.*--positive"),
        ({"min_sensitivity": 0.8, "positive": "cat"}, "no class 'cat'"),
        ({"min_accuracy": 0.8, "positive": "1"}, "Set one of those"),
        ({"min_specificity": 80, "positive": "1"}, "min_specificity"),
    ):
        with pytest.raises(bc.InputError, match=message):
            bc.decide(gibbs_fit, **bars)


def test_weak_workers_commonest_confusion_is_named():
    confusion = even_confusion([0.9] * 5, 3)
    confusion[0, 2] = [0.05, 0.75, 0.2]
    table = bc.decide(oracle_fit(draw_crowd(confusion, 900, 5)[0], confusion), 0.8).workers()
    assert table.loc[0, ["worker", "confused_true", "confused_given"]].tolist() == ["0", "2", "1"]
    assert table.loc[0, "confused_share"] == pytest.approx(0.75, abs=0.06)
    assert table.loc[0, "confused_labels"] == pytest.approx(300, abs=30)
    assert table.loc[1:, "confused_true"].isna().all()


def test_the_command_takes_a_bar_on_sensitivity(rare, tmp_path, capsys):
    rare.save(tmp_path / "fit.nc")
    assert run(["decide", str(tmp_path), "--min-sensitivity", "0.6"]) == 0
    printed = capsys.readouterr().out
    assert "At sensitivity 0.6 for '1'" in printed and "'3' labels '1' as '0' on about" in printed


def test_doubt_that_labels_cannot_shrink_needs_gold():
    def settle(n_labels, spread):
        draws = np.random.default_rng(0).normal(0.8, spread, (1, 4000, 1))
        return labels_to_settle(Rate(draws, np.array([n_labels]), 1.0), np.array([0.5]), 0.95, True)

    # Binomial noise alone has a spread of 0.04 on 100 labels, and of 0.004 on 10,000.
    assert 400 < settle(100, 0.04) < 800 and settle(10_000, 0.04) == np.inf


def test_where_errors_are_shared_a_busy_worker_near_the_bar_needs_gold():
    fit = fit_quietly(sharing_errors(4000, 6, [0.6, 0.4], 6)[0], "auto", SHORT)
    decisions = bc.decide(fit, float(fit.workers()["accuracy"][0]))
    row = decisions.workers().set_index("worker").loc["0"]
    assert row["verdict"] == "need-more" and row["needs_gold"] and pd.isna(row["more_labels"])
    assert "Gold is needed" in decisions.warnings[-1]
