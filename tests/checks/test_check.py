import json
from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.checks.check import check
from bayescrowd.checks.prior import prior_predictive
from bayescrowd.checks.ranking import compare_models
from bayescrowd.data.labels import from_codes
from bayescrowd.report import check_plots
from tests.checks.crowds import quiet_fit, relabelled, with_hard_items

DENSE = {"items": 300, "workers": 5, "classes": 3, "per_item": 5}


@pytest.fixture(scope="module")
def checked(gibbs_fit):
    return check(gibbs_fit)


def test_a_crowd_from_the_model_passes_every_check(checked):
    summary = json.loads(json.dumps(checked.summary(), allow_nan=False))
    assert summary["misfit"] is False and summary["reasons"] == []
    assert list(summary["skipped"]) == ["calibration"]
    assert checked.agreement()["z"].abs().max() < 3
    assert summary["loo"]["n_items"] == 300
    assert 60 < summary["loo"]["p_loo"] < 122  # At most its 20 × 3 × 2 + 2 parameters.
    assert "No misfit" in repr(checked)


@pytest.mark.slow
def test_misfit_is_rare_on_crowds_from_the_model():
    assert sum(check(quiet_fit(bc.simulate(seed=s).labels)).misfit for s in range(1, 11)) <= 1


def test_observed_agreement_matches_a_plain_count(checked):
    frame = checked.fit.labels.to_frame()
    pairs = frame.merge(frame, on="item").query("worker_x != worker_y")
    pairs["same"] = pairs["label_x"] == pairs["label_y"]
    items = checked.items().set_index("item")["agreement"]
    np.testing.assert_allclose(items, pairs.groupby("item")["same"].mean()[items.index])
    counted = pairs.groupby(["worker_x", "worker_y"])["same"].agg(["size", "mean"])
    table = checked.pairs().set_index(["worker_a", "worker_b"])
    assert len(table) == (counted["size"] >= 10).sum() / 2
    np.testing.assert_allclose(table[["n_common", "agreement"]], counted.loc[table.index])
    assert table["expected"].mean() == pytest.approx(table["agreement"].mean(), abs=0.04)


def test_hard_items_are_a_misfit_even_for_a_point_fit():
    fit = quiet_fit(with_hard_items().labels)
    result = check(fit)
    assert 'model="auto"' in result.reasons[0]
    assert result.agreement().set_index("statistic").loc["unanimous", "z"] > 4
    assert result.summary() == check(fit).summary()
    with pytest.raises(bc.InputError, match="needs draws"):
        result.loo()


def test_caries_is_a_misfit(shared):
    reasons = check(quiet_fit(shared / "data/raters/caries.csv")).reasons
    assert any("varies more from item to item" in reason for reason in reasons)


def test_a_copier_is_named_although_the_fit_calls_both_workers_perfect():
    labels = bc.simulate(**DENSE, seed=1).labels
    fit = quiet_fit(relabelled(labels, 3, labels.label[labels.worker == 1]))
    result = check(fit)
    assert fit.workers()["accuracy"][[1, 3]].min() > 0.95
    assert result.summary()["pairs"]["copying"] == [["1", "3"]]
    assert any("'1' and '3'" in reason for reason in result.reasons)
    assert "1 & 3" in [text.get_text() for text in check_plots.check(result).axes[1].texts]


@pytest.mark.parametrize("kind", ["experts", "constant"])
def test_workers_who_always_agree_need_not_be_copying(kind):
    crowd = bc.simulate(**DENSE, seed=1)
    answers = crowd.truth.astype(int).to_numpy() * (kind == "experts")
    result = check(quiet_fit(relabelled(relabelled(crowd.labels, 1, answers), 3, answers)))
    pairs = result.pairs()
    noted = any("'1' and '3' give the same label on 100%" in note for note in result.notes)
    assert noted == (kind == "experts")  # Chance explains the agreement of the others.
    assert not (pairs["copying"] | pairs["excessive"]).any()


def test_a_prior_that_promises_too_much_is_a_misfit(crowd):
    result = check(quiet_fit(crowd.labels, bc.DawidSkene(prior_diagonal=100)))
    assert any("agree less than the fit expects" in reason for reason in result.reasons)
    assert any("prior matters" in note for note in result.notes)


def test_sensitivity_matches_a_fit_with_that_prior(crowd):
    def accuracy(diagonal):
        model = bc.DawidSkene(prior_diagonal=diagonal, prior_off_diagonal=0.5)
        return quiet_fit(crowd.labels, model, bc.EM(restarts=1))

    own, trusting = accuracy(2), accuracy(4)
    shift = (own.workers()["accuracy"] - trusting.workers()["accuracy"]).abs()
    row = check(own).sensitivity().set_index("prior").loc["trusting"]
    assert row["accuracy_shift"] == pytest.approx(shift.mean(), rel=0.02)


def test_without_overlap_it_says_that_nothing_could_be_found():
    item = np.arange(40)
    result = check(quiet_fit(from_codes(item, item % 3, item % 2, (40, 3, 2))))
    assert {"shared_errors", "agreement", "pairs"} <= set(result.skipped)
    assert not result.misfit and "none could be" in repr(result)
    assert result.summary()["agreement"] is None
    assert not check_plots.check(result).axes[0].axison


def test_auto_is_not_blamed_for_what_it_discounts():
    result = check(quiet_fit(with_hard_items().labels, "auto", "em"))
    assert not result.misfit
    assert any("allows for that" in note for note in result.notes)


def test_loo_prefers_the_model_that_made_the_labels(checked, em_fit):
    short = bc.Gibbs(chains=2, warmup=100, draws=100)
    stubborn = quiet_fit(em_fit.labels, bc.DawidSkene(prior_diagonal=100), short)
    stubborn = replace(stubborn, estimate=replace(stubborn.estimate, converged=True))
    table = compare_models({"point": em_fit, "stubborn": stubborn, "default": checked})
    assert table["name"].tolist() == ["default", "stubborn", "point"]
    best, worse, point = table.itertuples()
    assert best.elpd_diff == 0 and np.isnan(point.elpd)
    assert worse.elpd_diff == pytest.approx(worse.elpd - best.elpd)
    assert worse.elpd_diff < -3 * worse.diff_se < 0


def test_bad_arguments_name_the_cause(em_fit):
    other = replace(em_fit, labels=bc.simulate(seed=1).labels)
    for call, message in [
        (lambda: check("out"), "needs a Fit"),
        (lambda: check(em_fit, prob=90), "between 0 and 1"),
        (lambda: compare_models(em_fit), "two fits or more"),
        (lambda: compare_models([em_fit, other]), "different labels"),
        (lambda: check_plots.check(em_fit), "result of bayescrowd.check"),
    ]:
        with pytest.raises(bc.InputError, match=message):
            call()


def test_the_prior_predictive_mean_has_its_closed_form(crowd):
    model = bc.DawidSkene(prior_diagonal=8, prior_off_diagonal=1)
    table = prior_predictive(crowd.labels, model)
    assert table["expected"][0] == pytest.approx(0.8**2 + 2 * 0.1**2, abs=0.01)
    line = check_plots.prior_predictive(crowd.labels, model).axes[0].lines[0]
    assert line.get_xdata()[0] == table["observed"][0]
