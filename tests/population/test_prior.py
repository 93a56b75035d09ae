"""The learned prior, as a user meets it."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from numpyro import handlers

import bayescrowd as bc
from bayescrowd.checks.refit import with_gold
from bayescrowd.data.labels import from_codes, select
from bayescrowd.population.prior import affordable_items, learn_prior
from tests.crowds import accuracy, independent, with_guessers
from tests.reference import FIXED, exact_posterior, fit_quietly, ragged_labels

SHORT = bc.Gibbs(chains=2, warmup=100, draws=300, thin=1)
SHORT_NUTS = bc.NUTS(chains=2, warmup=150, draws=100)


def concentrations(fit):
    return fit.prior()["concentration"].to_numpy().reshape(fit.estimate.confusion_mean.shape)


def mean_accuracy(beta):
    return (np.einsum("wkk->wk", beta) / beta.sum(2)).mean()


def test_every_method_and_the_numpyro_model_have_one_prior(crowd, em_fit, gibbs_fit):
    other_seed = bc.fit(crowd.labels, method="em", seed=7)
    assert em_fit.prior().equals(gibbs_fit.prior()) and em_fit.prior().equals(other_seed.prior())
    trace = handlers.trace(handlers.seed(bc.numpyro_model, jax.random.key(0))).get_trace(
        crowd.labels
    )
    assert_allclose(
        trace["confusion"]["fn"].base_dist.concentration, concentrations(em_fit), rtol=1e-6
    )


@pytest.mark.slow
@pytest.mark.parametrize("method", [bc.Gibbs(draws=6000, thin=4), bc.NUTS(draws=4000, thin=1)])
def test_the_samplers_draw_from_the_exact_posterior_under_it(method):
    labels = ragged_labels(2, items=5, workers=4, classes=3, size=14)
    fit = fit_quietly(labels, "dawid-skene", method=method)
    exact = exact_posterior(labels, np.ones(3), concentrations(fit))
    assert_allclose(fit.estimate.item_probabilities, exact["items"], atol=0.015)
    assert_allclose(fit.estimate.confusion_mean, exact["confusion"], atol=0.01)


@pytest.mark.parametrize(
    ("given", "first_row"),
    [
        ({"prior_diagonal": 3}, [3, 0.35, 0.35]),
        ({"prior_off_diagonal": 1}, [1.8, 1, 1]),
        ({"worker_priors": {"1": (9, 1)}}, [1.8, 0.35, 0.35]),
    ],
)
def test_a_given_prior_is_not_learned(crowd, given, first_row):
    fit = fit_quietly(crowd.labels, bc.DawidSkene(**given), "em")
    assert not fit.summary()["learned_prior"]
    assert_allclose(concentrations(fit)[0, 0], first_row)


def test_it_finds_how_good_the_crowd_is():
    for low, high in [(0.55, 0.65), (0.85, 0.95)]:
        labels, _, skill = independent(1500, 100, [1 / 3] * 3, 5, (low, high))
        assert mean_accuracy(learn_prior(labels).concentration) == pytest.approx(
            skill.mean(), abs=0.03
        )


@pytest.mark.parametrize("size", [2, 5, 40])
def test_with_nothing_to_learn_from_it_is_weak_and_as_hopeful_for_any_number_of_classes(size):
    labels = independent(200, 3, np.full(size, 1 / size), 1, (0.8, 0.8))[0]
    beta = learn_prior(labels).concentration
    assert 0.55 < mean_accuracy(beta) < 0.8 and beta.sum(2).max() < 8


def test_guessers_get_equal_rows_and_do_not_capture_the_fit():
    labels, truth, _ = with_guessers(500, 12, np.eye(3)[[0] * 24], 3)
    fit, fixed = (fit_quietly(labels, bc.DawidSkene(**given), SHORT) for given in ({}, FIXED))
    rows = concentrations(fit) / concentrations(fit).sum(2, keepdims=True)
    assert np.ptp(rows[12:], axis=1).max() < 0.02 < 0.7 < np.ptp(rows[:12], axis=1).min()
    seen = select(labels, labels.worker < 12).per_item() > 0
    learned, misled = (
        accuracy(f.estimate.item_probabilities[seen], truth[seen]) for f in (fit, fixed)
    )
    assert misled < 0.5 and learned > 0.88


@pytest.mark.slow
def test_a_sample_of_a_large_crowd_gives_nearly_the_true_prior():
    labels, _, skill = independent(70_000, 60, [0.25] * 4, 4, (0.6, 0.95))
    assert len(affordable_items(labels, np.random.default_rng(0))) < labels.n_items
    assert mean_accuracy(learn_prior(labels).concentration) == pytest.approx(skill.mean(), abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("workers", "items", "crowds"), [(3, 300, 50), (10, 300, 15), (300, 1500, 2)]
)
def test_intervals_hold_the_accuracies_of_independent_workers(workers, items, crowds):
    held = []
    for seed in range(crowds):
        labels, _, skill = independent(
            items, workers, [0.5, 0.3, 0.2], min(workers, 4), (0.65, 0.95), seed
        )
        table = fit_quietly(labels, method=SHORT).workers()
        held.extend((table["accuracy_low"] <= skill) & (skill <= table["accuracy_high"]))
    assert 0.82 < np.mean(held) < 0.96


def test_hidden_gold_leaves_no_trace_in_the_prior(crowd, em_fit):
    fit = bc.fit(crowd.labels, method="em", gold=crowd.truth[:60])
    assert not np.allclose(concentrations(fit), concentrations(em_fit))
    assert_allclose(with_gold(fit, crowd.labels.gold).prior.confusion, concentrations(em_fit))


def reversed_majority():
    labels, truth, _ = independent(600, 20, [0.6, 0.4], 5, (0.8, 0.92))
    label = labels.label ^ (labels.worker < 12)
    return from_codes(labels.item, labels.worker, label, (600, 20, 2)), truth


@pytest.mark.parametrize(
    ("model", "method"),
    [
        ("dawid-skene", "em"),
        pytest.param("dawid-skene", SHORT, marks=pytest.mark.slow),
        pytest.param("dawid-skene", SHORT_NUTS, marks=pytest.mark.slow),
        (bc.DawidSkene(prior_diagonal=8), "em"),
        (bc.DawidSkene(prior_diagonal=8), SHORT),
        pytest.param("pooled", SHORT, marks=pytest.mark.slow),
        ("auto", "em"),
    ],
)
def test_random_gold_decides_which_class_is_which(model, method):
    labels, truth = reversed_majority()
    gold = {str(item): str(truth[item]) for item in range(30)}
    fit = fit_quietly(labels, model, method, gold=gold, random_gold=True)
    assert accuracy(fit.estimate.item_probabilities, truth) > 0.95
    assert any("reads them in reverse" in text for text in fit.warnings)
    assert not fit.summary().get("flipped_chains")


def test_gold_that_may_be_the_crowds_mistakes_does_not():
    labels, truth = reversed_majority()
    fit = fit_quietly(labels, method=SHORT, gold={str(i): str(truth[i]) for i in range(30)})
    assert accuracy(fit.estimate.item_probabilities, truth) < 0.1
    assert any("say so with `random_gold=True`" in text for text in fit.warnings)


def test_a_sample_keeps_the_gold_that_names_the_classes():
    labels, truth, _ = independent(40_000, 10, [0.05] * 20, 5, (0.8, 0.92))
    is_gold = np.arange(40_000) % 2000 == 0
    labels = replace(labels, gold=np.where(is_gold, truth, -1).astype(np.int32))
    kept = affordable_items(labels, np.random.default_rng(0))
    assert (len(kept), is_gold[kept].sum()) == (10_000, 20)


@pytest.mark.slow
def test_random_gold_that_cannot_tell_leaves_the_names_to_the_workers_priors():
    labels, truth = reversed_majority()
    priors = {str(worker): (2, 20) if worker < 12 else (20, 2) for worker in range(20)}
    model = bc.DawidSkene(worker_priors=priors)
    gold = {str(i): str(truth[i] ^ i % 2) for i in range(20)}
    fit = fit_quietly(labels, model, "em", gold=gold, random_gold=True)
    assert accuracy(fit.estimate.item_probabilities, truth) > 0.95
    assert not any("flipped" in text for text in fit.warnings)


def test_a_subclass_keeps_the_prior_that_it_binds(crowd):
    class Firm(bc.DawidSkene):
        def bind(self, labels, history=None):
            return replace(super().bind(labels, history), confusion=50 * np.eye(3)[None] + 2)

    assert_allclose(concentrations(fit_quietly(crowd.labels, Firm(), "em"))[0, 0], [52, 2, 2])
