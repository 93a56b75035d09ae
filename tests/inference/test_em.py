import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy.optimize import minimize
from scipy.special import softmax

import bayescrowd as bc
from tests.reference import RATER_PRIOR, classic_em, fit_quietly, joint_by_loop, ragged_labels

FLAT = bc.DawidSkene(prior_class=1, prior_diagonal=1, prior_off_diagonal=1)
CLASSIC = replace(FLAT, uniform_classes=True)


def four_items():
    answers = ["AA-B", "BBC-", "CC-A", "DD-C"]
    rows = [
        (item, worker, label)
        for item, given_labels in enumerate(answers, 1)
        for worker, label in enumerate(given_labels, 1)
        if label != "-"
    ]
    return bc.read_labels(pd.DataFrame(rows, columns=["item", "worker", "label"]))


@pytest.mark.parametrize("labels", [four_items(), ragged_labels(0)], ids=["four items", "ragged"])
def test_classic_updates_equal_a_plain_loop_at_every_iteration(labels):
    trace = []
    for iterations, (confusion, q, log_likelihood) in enumerate(classic_em(labels, 15), 1):
        fit = fit_quietly(labels, CLASSIC, bc.EM(restarts=1, max_iter=iterations, tol=0))
        trace.append(log_likelihood)
        assert fit.summary()["iterations"] == iterations
        np.testing.assert_allclose(fit.confusion()["estimate"], confusion.ravel(), atol=1e-11)
        np.testing.assert_allclose(fit.items().filter(like="p_"), q, atol=1e-11)
        np.testing.assert_allclose(fit.trace(), trace, rtol=1e-11)


def test_four_items_get_the_majority_vote():
    assert list(fit_quietly(four_items(), method="em").items()["label"]) == list("ABCD")


concentrations = st.floats(0.05, 20)


@pytest.mark.slow
@settings(max_examples=40)
@given(st.integers(0, 10**6), concentrations, concentrations, concentrations, st.booleans())
def test_objective_never_falls(seed, prior_class, diagonal, off_diagonal, plain):
    model = bc.DawidSkene(
        prior_class=prior_class, prior_diagonal=diagonal, prior_off_diagonal=off_diagonal
    )
    method = bc.EM(restarts=1, max_iter=60, tol=0 if plain else 1e-12)
    trace = fit_quietly(ragged_labels(seed), model, method).trace()
    assert np.isfinite(trace).all()
    assert (np.diff(trace) > -1e-9).all()


@pytest.mark.parametrize(("off_diagonal", "mode"), [(1.5, "simplex"), (0.4, "log-odds")])
def test_a_general_optimiser_finds_the_same_objective_and_nothing_higher(off_diagonal, mode):
    labels, shift = ragged_labels(0), mode == "simplex"
    model = bc.DawidSkene(prior_class=2, prior_diagonal=3, prior_off_diagonal=off_diagonal)
    fit = fit_quietly(labels, model, bc.EM(tol=1e-13))
    beta = np.where(np.eye(3), 3, off_diagonal)

    def loss(logits):
        rows = softmax(logits.reshape(-1, 3), axis=1)
        shares, confusion = rows[0], rows[1:].reshape(5, 3, 3)
        joint = joint_by_loop(labels, shares[:, None], confusion[:, :, None])
        prior = (2 - shift) * np.log(shares).sum() + ((beta - shift) * np.log(confusion)).sum()
        return -np.log(joint.sum((1, 2))).sum() - prior

    start = np.log(np.r_[fit.classes()["estimate"], fit.confusion()["estimate"]])
    assert fit.summary()["mode"] == mode
    assert fit.summary()["log_posterior"] == pytest.approx(-loss(start), abs=1e-9)
    assert minimize(loss, start).fun > loss(start) - 1e-6


@pytest.mark.slow
def test_acceleration_reaches_the_plain_optimum_sooner():
    labels = ragged_labels(5)
    fast = fit_quietly(labels, method=bc.EM(restarts=1, tol=1e-12)).trace().to_numpy()
    plain = fit_quietly(labels, method=bc.EM(restarts=1, tol=0, max_iter=1500)).trace().to_numpy()
    assert fast[-1] == pytest.approx(plain[-1], abs=1e-7)
    assert plain[len(fast) - 1] < fast[-1]


def test_the_iteration_cap_warns(crowd):
    with pytest.warns(bc.BayescrowdWarning, match="max_iter="):
        fit = bc.fit(crowd.labels, method=bc.EM(max_iter=2))
    assert not fit.converged


def test_maximum_likelihood_figures_of_1979(shared):
    fit = fit_quietly(shared / "data/raters/anesthesia_1979.csv", FLAT, bc.EM(restarts=1))
    assert fit.summary()["log_posterior"] == pytest.approx(-192.8909, abs=1e-4)
    np.testing.assert_allclose(fit.classes()["estimate"], [0.40, 0.42, 0.11, 0.07], atol=0.0051)
    first = [0.89, 0.11, 0, 0, 0.07, 0.88, 0.05, 0, 0, 0.34, 0.66, 0, 0, 0, 0.56, 0.44]
    np.testing.assert_allclose(fit.confusion()["estimate"][:16], first, atol=0.0051)


@pytest.mark.slow
def test_default_restarts_find_the_best_map(shared):
    model = bc.DawidSkene(**RATER_PRIOR)
    labels = fit_quietly(shared / "data/raters/anesthesia.csv", model, "em").labels
    best = json.loads((shared / "data/raters/anesthesia_reference.json").read_text())["map"]
    for seed in range(10):
        fit = fit_quietly(labels, model, "em", seed=seed)
        assert fit.summary()["log_posterior"] == pytest.approx(-238.0047, abs=1e-4)
        np.testing.assert_allclose(
            fit.confusion()["estimate"], np.ravel(best["confusion"]), atol=1e-3
        )
    voted = fit_quietly(labels, model, bc.EM(restarts=1))
    assert voted.summary()["log_posterior"] == pytest.approx(-240.3417, abs=1e-4)


@pytest.mark.slow
def test_two_hundred_classes_are_no_worse_than_voting():
    crowd = bc.simulate(items=1500, workers=40, classes=200, per_item=5, model="one-coin")
    votes, truth = crowd.labels.votes(), crowd.truth.astype(int).to_numpy()
    leads = votes == votes.max(1, keepdims=True)
    voted = (leads[np.arange(1500), truth] / leads.sum(1)).mean()
    fit = fit_quietly(crowd.labels, method="em")
    assert (fit.items()["label"] == crowd.truth.to_numpy()).mean() > voted - 0.01


@pytest.mark.parametrize("options", [{"restarts": 0}, {"max_iter": 1.5}, {"tol": -1}])
def test_bad_options_are_named(options):
    with pytest.raises(bc.InputError, match=next(iter(options))):
        bc.EM(**options)
