"""Warnings where the labels cannot tell, and their silence where they can."""

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import binom

import bayescrowd as bc
from bayescrowd.checks.identification import allowed_log_odds
from bayescrowd.checks.registry import checked
from bayescrowd.data.labels import select
from bayescrowd.findings import Topic
from tests.checks.crowds import quiet_fit
from tests.crowds import independent, judges, panel, rules
from tests.reference import fit_quietly

TWO_TESTS = [(0.9, 0.95), (0.98, 0.7)]


def said(fit):
    return " ".join(
        each.message for each in checked(fit).checked if each.topic is Topic.UNIDENTIFIED
    )


def expected_patterns(size, share, rates, items=10**6):
    votes = np.arange(size + 1)
    count = items * np.array([1 - share, share]) @ binom.pmf(votes, size, np.c_[rates])
    return np.column_stack([np.full(size + 1, size), votes, np.full(size + 1, -1), count.round()])


def test_pairs_allow_the_shares_between_the_closed_form_bounds():
    share, (low, high) = 0.1, (0.15, 0.85)
    mean, covariance = low + share * (high - low), share * (1 - share) * (high - low) ** 2
    bounds = covariance / (covariance + (1 - mean) ** 2), mean**2 / (mean**2 + covariance)
    found = allowed_log_odds(expected_patterns(2, share, [low, high], 10**5), logit(share))
    np.testing.assert_allclose(found, logit(bounds), atol=0.25)


def test_a_third_label_pins_the_share():
    found = allowed_log_odds(expected_patterns(3, 0.1, [0.15, 0.85]), logit(0.1))
    np.testing.assert_allclose(expit(found), 0.1)


@pytest.mark.parametrize("model", ["dawid-skene", "auto"])
def test_two_tests_are_not_identified_and_three_are(model):
    labels, _ = panel(2000, 0.2, [*TWO_TESTS, (0.9, 0.9)])
    assert not quiet_fit(labels, model, "em").warnings
    two = quiet_fit(select(labels, labels.worker < 2), model, "em")
    assert all(word in said(two) for word in ("Two tests", "third test", "gold", "prior", "Groups"))
    assert two.summary()["codes"] == ["two-tests"]


def test_gold_or_priors_answer_the_warning_on_two_tests():
    labels, truth = panel(2000, 0.2, TWO_TESTS)
    assert not said(quiet_fit(labels, gold={str(i): str(truth[i]) for i in range(400)}))
    assert not said(quiet_fit(labels, bc.DawidSkene(worker_priors={"0": (90, 10), "1": (80, 20)})))


@pytest.mark.slow
@pytest.mark.parametrize(("per_item", "warns"), [(2, True), (4, False)])
def test_a_share_from_pairs_of_labels_reflects_the_prior(per_item, warns):
    labels, _, _ = independent(1500, 50, [0.9, 0.1], per_item, (0.75, 0.95))
    assert ("mostly reflects the prior" in said(quiet_fit(labels))) == warns


@pytest.mark.slow
@pytest.mark.parametrize("model", ["dawid-skene", "auto"])
def test_rules_are_not_judged(model):
    fit = quiet_fit(rules(400, [0, 1] * 4, [0.6, 0.4])[0], model, "em")
    assert "each use one class" in said(fit)
    with pytest.warns(bc.BayescrowdWarning):
        assert set(bc.decide(fit, 0.7).workers()["verdict"]) == {"need-more"}


def test_a_bloc_that_outvotes_the_rest_is_named():
    assert "outvote the rest ('4', '5', '6')" in said(quiet_fit(judges()[0], "auto", "em"))


def test_workers_who_go_against_the_rest_together_are_named():
    right, loading = [(0.8, 0.8)] * 8, np.c_[[2.0] * 2 + [0] * 6]
    fit = quiet_fit(panel(1000, 0.5, right, loading)[0], "auto", "em")
    assert "'0', '1' go against the rest together" in said(fit)
    assert not said(quiet_fit(panel(1000, 0.5, right, 0.7)[0], "auto", "em"))


def test_workers_who_find_the_same_class_hard_are_no_bloc():
    right = [(0.99, 0.5)] * 2 + [(0.85, 0.85)] * 2 + [(0.6, 0.98)] * 2
    assert not quiet_fit(panel(3000, 0.5, right)[0], "auto", "em").warnings


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_accurate_people_among_models_are_not_called_copiers(seed):
    labels, _ = judges(seed)
    result = bc.check(quiet_fit(select(labels, labels.worker != 4 + labels.item % 3)))
    assert result.summary()["pairs"]["copying"] == []
    assert not any("drop" in text for text in result.reasons + result.notes)


@pytest.mark.slow
@pytest.mark.parametrize(("items", "classes"), [(30, 2), (200, 4), (2000, 3)])
def test_perfect_agreement_is_no_misfit(items, classes):
    labels, _, _ = independent(items, 3, np.full(classes, 1 / classes), 3, (1, 1))
    fit = quiet_fit(labels)
    assert not fit.warnings and not bc.check(fit).misfit


@pytest.mark.parametrize("pasting", [0, 12])
def test_many_accounts_that_paste_one_source_are_a_bloc(pasting):
    labels, truth, _ = independent(2000, 30, [0.5, 0.3, 0.2], 4, (0.78, 0.9))
    rng = np.random.default_rng(1)
    source = np.where(rng.random(2000) < 0.55, truth, rng.integers(3, size=2000))[labels.item]
    pasted = (labels.worker < pasting) & (rng.random(labels.n_labels) < 0.9)
    fit = fit_quietly(
        labels.to_frame().assign(label=np.where(pasted, source, labels.label)), method="em"
    )
    assert any("go against the rest together" in text for text in fit.warnings) == bool(pasting)
