import numpy as np
import pytest

import bayescrowd as bc
from tests.reference import fit_quietly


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
    comparison = bc.compare(fit_quietly(labels, method="em"), fit_quietly(labels))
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
        bc.compare(bc.fit(bc.simulate(seed=1).labels, method="em"), gibbs_fit)
