from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.cli.app import run
from tests.checks.crowds import with_hard_items
from tests.crowds import with_guessers
from tests.reference import FIXED, fit_quietly


def test_summary_agrees_with_the_fits(crowd, em_fit, gibbs_fit):
    comparison = bc.compare(gibbs_fit, em_fit, truth=crowd.truth)
    summary, truth = comparison.summary(), crowd.truth.to_numpy()
    em, mcmc = em_fit.items()["label"], gibbs_fit.items()["label"]
    assert summary["accuracy"]["em"] == pytest.approx((em == truth).mean())
    assert summary["accuracy"]["mcmc"] == pytest.approx((mcmc == truth).mean())
    assert summary["disagreements"]["em_mcmc"] == (em != mcmc).sum()
    np.testing.assert_array_equal(
        comparison.workers()["map_accuracy"], em_fit.workers()["accuracy"]
    )

    modes = (
        crowd.labels.to_frame().groupby("item", sort=False)["label"].agg(lambda x: set(x.mode()))
    )
    credit = [(true in top) / len(top) for true, top in zip(truth, modes, strict=True)]
    assert summary["accuracy"]["vote"] == pytest.approx(np.mean(credit))
    differ = [a != b or a not in top for a, b, top in zip(em, mcmc, modes, strict=True)]
    assert list(comparison.items()["item"]) == list(modes.index[differ])


def test_map_is_enough_for_busy_workers_only():
    labels = bc.simulate(activity=2).labels
    comparison = bc.compare(
        fit_quietly(labels, "dawid-skene", method="em"), fit_quietly(labels, "dawid-skene")
    )
    workers = comparison.workers().sort_values("n_labels")
    assert workers["map_enough"].tail(3).all()
    assert not workers["map_enough"].head(3).any()
    assert workers["uncertain"].head(3).all() and not workers["map_outside"].any()
    verdict = comparison.summary()["verdict"][1]
    assert "inside the interval for all 20 workers" in verdict and "wrong" not in verdict
    assert f"uncertain the accuracy is for {workers['uncertain'].sum()} workers" in verdict
    assert f"('{(workers['accuracy_high'] - workers['accuracy_low']).idxmax()}', " in verdict


def test_a_map_outside_its_interval_is_called_wrong(crowd, gibbs_fit):
    far_off = fit_quietly(crowd.labels, bc.DawidSkene(prior_diagonal=60), "em")
    comparison = bc.compare(far_off, gibbs_fit)
    workers = comparison.workers()
    assert (workers[["map_outside", "uncertain", "map_enough"]].sum(axis=1) == 1).all()
    outside = (workers["map_accuracy"] > workers["accuracy_high"]).sum()
    worst = workers["worker"][workers["difference"].where(workers["map_outside"]).idxmax()]
    verdict = comparison.summary()["verdict"][1]
    assert f"MAP is wrong about {outside} of 20 workers ('{worst}', " in verdict


def test_mismatched_fits_are_refused(em_fit, gibbs_fit):
    with pytest.raises(bc.InputError, match="method='em'"):
        bc.compare(em_fit, em_fit)
    with pytest.raises(bc.InputError, match="different labels"):
        bc.compare(bc.fit(bc.simulate(seed=1).labels, "dawid-skene", method="em"), gibbs_fit)


def assert_no_verdict(comparison, reason):
    verdict = " ".join(comparison.summary()["verdict"])
    assert reason in verdict and "is enough" not in verdict
    assert (comparison.workers()[["map_outside", "uncertain"]].sum(axis=1) == 1).all()
    assert not comparison.workers()["map_enough"].any()


def test_map_is_not_called_enough_beside_a_sampler_that_has_not_converged(em_fit, gibbs_fit):
    assert bc.compare(em_fit, gibbs_fit).workers()["map_enough"].any()
    unsettled = replace(gibbs_fit, estimate=replace(gibbs_fit.estimate, converged=False))
    assert_no_verdict(bc.compare(em_fit, unsettled), "the sampler has not converged")


def test_two_collapsed_fits_agree_and_show_nothing():
    labels, model = with_guessers(500, 12, np.eye(3)[[0] * 24], 3)[0], bc.DawidSkene(**FIXED)
    short = bc.Gibbs(chains=2, warmup=100, draws=100)
    comparison = bc.compare(*(fit_quietly(labels, model, method) for method in ("em", short)))
    assert comparison.summary()["disagreements"]["em_mcmc"] <= 5
    assert_no_verdict(comparison, "has collapsed")


def test_the_command_prints_each_warning_once(tmp_path, capsys):
    with_hard_items().labels.to_frame().to_csv(tmp_path / "labels.csv", index=False)
    arguments = ["compare", str(tmp_path / "labels.csv"), "--out", str(tmp_path / "out")]
    assert run([*arguments, "--model", "dawid-skene", "--max-iter", "2"]) == 0
    printed = " ".join(capsys.readouterr().err.split())
    assert printed.count("Workers err on the same items") == printed.count("EM stopped at") == 1
