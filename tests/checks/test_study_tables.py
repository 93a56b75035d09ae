"""Answer patterns, residual correlations, predictive values and differences."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import power_divergence

import bayescrowd as bc
from bayescrowd.checks.correlations import correlation, residual_correlations
from bayescrowd.checks.patterns import compare_patterns
from bayescrowd.data.labels import select
from tests.checks.crowds import quiet_fit
from tests.studies import CARIES

pytestmark = pytest.mark.xdist_group("study tables")
SHORT = bc.Gibbs(chains=2, warmup=100, draws=100)


@pytest.fixture(scope="module")
def caries():
    labels = bc.read_labels(CARIES, classes=["sound", "carious"])
    return bc.check(quiet_fit(labels, method=SHORT), prob=0.8)


def draws_of(result):
    draws = result.fit.estimate.draws
    confusion = draws["confusion"].reshape(-1, 5, 2, 2)
    return draws["class_prior"][..., 1].reshape(-1, 1), confusion[..., 1, 1], confusion[..., 0, 0]


def test_expected_patterns_and_g_squared_follow_their_formulas(caries):
    table, (prevalence, sensitivity, specificity) = caries.patterns(), draws_of(caries)
    assert table["observed"].tolist() == CARIES["freq"].tolist()
    positive = (table.filter(like="label_") == "carious").to_numpy()[:, None]
    sick = np.where(positive, sensitivity, 1 - sensitivity).prod(2)
    well = np.where(positive, 1 - specificity, specificity).prod(2)
    expected = 3859 * (sick * prevalence.T + well * (1 - prevalence.T)).mean(1)
    np.testing.assert_allclose(table["expected"], expected)
    wanted = power_divergence(table["observed"], expected, lambda_="log-likelihood").statistic
    assert caries.summary()["patterns"]["g_squared"] == pytest.approx(wanted)
    assert "on 100 items against" in caries.reasons[-1]


def test_residual_correlations_are_pearsons_less_those_of_the_expected_table(caries):
    table, found = caries.patterns(), caries.correlations().set_index(["worker_a", "worker_b"])
    positive = (table[["label_A", "label_C"]] == "carious").to_numpy().T
    for column in ("observed", "expected"):
        covariance = np.cov(positive, aweights=table[column])
        wanted = covariance[0, 1] / np.sqrt(covariance.diagonal().prod())
        assert found.loc[("A", "C"), column] == pytest.approx(wanted, abs=1e-3)
    assert found["residual"].idxmax() == ("A", "C")
    assert found["residual"].max() > found["high"].max()


def test_the_correlation_of_several_classes_is_one_for_agreement_and_zero_for_none():
    tables = np.array(
        [np.diag([5, 3, 1]), np.outer([5, 3, 1], [1, 2, 2]), [[1, 2, 3], [0] * 3, [0] * 3]]
    )
    np.testing.assert_allclose(correlation(tables), [1, 0, 0], atol=1e-12)


@pytest.mark.slow
def test_independent_tests_pass_and_chance_leaves_the_stated_share_of_residuals_outside():
    crowds = (bc.simulate(items=400, workers=5, classes=2, per_item=5, seed=s) for s in range(12))
    fits = [quiet_fit(crowd.labels, method="gibbs") for crowd in crowds]
    assert min(compare_patterns(fit, 0.9).p for fit in fits) > 0.02
    table = pd.concat(residual_correlations(fit, 0.9) for fit in fits)
    assert 0.82 < table["residual"].between(table["low"], table["high"]).mean() < 0.97


def test_predictive_values_follow_bayes_rule_in_each_draw(caries):
    (prevalence, sensitivity, specificity), found = draws_of(caries), caries.predictive_values()
    hit, clear = prevalence * sensitivity, (1 - prevalence) * specificity
    wanted = {
        "ppv": hit / (hit + 1 - prevalence - clear),
        "npv": clear / (clear + prevalence - hit),
    }
    assert set(found["class"]) == {"carious"}
    for name, draws in wanted.items():
        figures = [draws.mean(0), *np.quantile(draws, [0.1, 0.9], axis=0)]
        np.testing.assert_allclose(found.filter(like=name).T, figures)


def test_a_difference_is_taken_in_each_draw_and_in_the_order_given(caries):
    gap = np.diff(draws_of(caries)[1][:, [0, 3]]).ravel()
    row = caries.differences("D", "A").set_index("measure").loc["sensitivity"]
    wanted = [gap.mean(), *np.quantile(gap, [0.1, 0.9]), (gap > 0).mean()]
    np.testing.assert_allclose(row[["difference", "low", "high", "p_greater"]].tolist(), wanted)
    assert len(caries.differences()) == 10 * 3
    for workers in (["A"], ["A", "Z"]):
        with pytest.raises(bc.InputError, match="two or more workers"):
            caries.differences(*workers)


def test_items_that_lack_a_label_are_counted_and_make_misfit_only_a_note(caries):
    labels = caries.fit.labels
    result = bc.check(quiet_fit(select(labels, (labels.item >= 50) | (labels.worker > 0))))
    assert result.summary()["patterns"]["n_left_out"] == 50
    assert any("Only items with one label from each" in note for note in result.notes)


def test_a_crowd_has_no_table_of_patterns_and_says_why(em_fit):
    result = bc.check(em_fit)
    assert result.summary()["patterns"] is None
    with pytest.raises(bc.InputError, match="too many for a table"):
        result.patterns()
    assert len(result.predictive_values()) == 20 * 3
    assert result.correlations()["high"].isna().all()
    assert result.differences()["p_greater"].isna().all()
