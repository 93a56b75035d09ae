"""The collapsed sampler is exact on each of its paths. More such tests are in test_samplers."""

import subprocess
import sys

import jax
import numpy as np
import pytest
from scipy import stats

import bayescrowd as bc
from bayescrowd.data.labels import from_codes
from bayescrowd.inference import recorder
from bayescrowd.kernel import scan
from tests.reference import FIXED, exact_posterior, fit_quietly, ragged_labels

LONG = bc.Gibbs(draws=6000, thin=4)


@pytest.mark.parametrize("path", ["plain", "logarithms", "diagonals alone"])
def test_it_matches_the_exact_posterior_under_a_sparse_prior(path, monkeypatch):
    labels, model = ragged_labels(2, items=5, workers=4, classes=4, size=14), bc.DawidSkene(**FIXED)
    exact = exact_posterior(labels, np.ones(4), np.where(np.eye(4), 1.8, 0.7 / 3))
    if path == "logarithms":  # An idle worker's tiny prior makes a product of three odds unsafe.
        labels = from_codes(labels.item, labels.worker, labels.label, (5, 5, 4))
        model = bc.DawidSkene(worker_priors={"4": (1, 1e-100)}, **FIXED)
    if path == "diagonals alone":  # A real fit is thinned only past 256 MB of draws.
        monkeypatch.setattr(recorder, "MOST_BYTES", 2**18)
    estimate = fit_quietly(labels, model, LONG).estimate
    assert (estimate.stride > 1) == (path == "diagonals alone")
    np.testing.assert_allclose(estimate.item_probabilities, exact["items"], atol=0.012)
    np.testing.assert_allclose(estimate.confusion_mean[:4], exact["confusion"], atol=0.008)
    for name in ("class_prior", "accuracy"):
        np.testing.assert_allclose(estimate.draws[name].mean((0, 1))[:4], exact[name], atol=0.005)


def test_equal_class_shares_are_the_limit_of_a_firm_prior():
    labels = ragged_labels(2, items=5, workers=4, classes=4, size=14)
    exact = exact_posterior(labels, np.full(4, 1e6), np.where(np.eye(4), 1.8, 0.7 / 3))
    estimate = fit_quietly(labels, bc.DawidSkene(uniform_classes=True, **FIXED), LONG).estimate
    np.testing.assert_allclose(estimate.item_probabilities, exact["items"], atol=0.012)
    assert (estimate.draws["class_prior"] == 0.25).all()


@pytest.mark.slow
def test_ranks_of_sparse_confusion_entries_are_uniform():
    """Simulation-based calibration. Gold keeps the chain from renaming the classes."""
    model = bc.DawidSkene(prior_class=3, prior_diagonal=1.8, prior_off_diagonal=0.15)
    method, ranks = bc.Gibbs(chains=1, warmup=100, draws=99, thin=10), []
    for seed in range(25):
        crowd = bc.simulate(model=model, seed=seed)
        fit = fit_quietly(crowd.labels, model, method, seed=seed, gold=crowd.truth[:30])
        below = fit.estimate.draws["confusion"][0] < crowd.parameters["confusion"]
        ranks.extend(below[:, :, [0, 1, 2], [1, 2, 0]].sum(0).ravel())
    assert stats.chisquare(np.bincount(np.array(ranks) // 10)).pvalue > 0.001


class Blocked(bc.DawidSkene):
    has_free_rows, can_learn_prior = False, True


@pytest.mark.slow
def test_a_crowd_of_several_pieces_agrees_with_the_blocked_sweep():
    labels = bc.simulate(items=5 * scan.PIECE + 7, workers=10, per_item=5).labels
    method = bc.Gibbs(chains=2, warmup=100, draws=1000, thin=2)
    found, blocked = (fit_quietly(labels, m, method).estimate for m in (bc.DawidSkene(), Blocked()))
    assert np.sort(scan.visiting_periods(found.item_probabilities))[-scan.PIECE] > 2
    assert 0 < np.abs(found.item_probabilities - blocked.item_probabilities).max() < 0.05
    for name in ("class_prior", "accuracy"):
        ours, theirs = found.draws[name], blocked.draws[name]
        np.testing.assert_allclose(ours.mean((0, 1)), theirs.mean((0, 1)), atol=0.002)
        np.testing.assert_allclose(ours.std((0, 1)), theirs.std((0, 1)), rtol=0.1)


def test_the_items_that_may_be_in_a_rare_class_are_visited_in_every_sweep():
    q = np.repeat([[0.5, 0.5, 1e-6], [0.99, 1e-6, 0.01], [1, 1e-6, 1e-6]], 100, axis=0)
    periods = scan.visiting_periods(q)
    assert periods[::100].tolist() == [1, 1, scan.LONGEST_PERIOD]


def test_thousands_of_labels_on_an_item_do_not_underflow():
    rng = np.random.default_rng(0)
    item, worker = np.indices((6, 3000)).reshape(2, -1)
    label = np.where(rng.random(len(item)) < 0.7, item % 3, rng.integers(3, size=len(item)))
    method = bc.Gibbs(chains=1, warmup=10, draws=10)
    fit = fit_quietly(from_codes(item, worker, label, (6, 3000, 3)), method=method)
    np.testing.assert_allclose(
        fit.estimate.item_probabilities, np.eye(3)[np.arange(6) % 3], atol=1e-6
    )


@pytest.mark.slow
@pytest.mark.parametrize(("items", "per_item", "most_wrong"), [(48, 20, 0.05), (900, 4, 0.2)])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", [bc.DawidSkene(), bc.DawidSkene(**FIXED)])
def test_workers_who_seldom_change_their_answer_do_not_trap_the_chains(
    items, per_item, most_wrong, seed, model
):
    """The vote is near a poor mode here, in which one class holds most of the items."""
    rng, item = np.random.default_rng(seed), np.arange(items).repeat(per_item)
    worker = rng.random((items, 30)).argsort(1)[:, :per_item].ravel()
    meant = np.where(worker < 13, item % 3, 0)
    label = np.where(rng.random(len(item)) < 0.87, meant, rng.integers(3, size=len(item)))
    labels = from_codes(item, worker, label, (items, 30, 3))
    fit = fit_quietly(labels, model, bc.Gibbs(draws=200, thin=1))
    right = fit.estimate.item_probabilities[np.arange(items), np.arange(items) % 3]
    assert (right < 0.5).mean() < most_wrong


SMALLEST = """
import itertools, warnings
import numpy as np, pandas as pd, bayescrowd as bc
warnings.simplefilter("ignore")
for items, workers, repeats in [(200, 1, 3), (2, 1, 1), (1, 1, 2), (1, 2, 1)]:
    rows = list(itertools.product(range(items), range(workers), range(repeats)))
    labels = pd.DataFrame(rows, columns=["item", "worker", "n"])[["item", "worker"]]
    labels["label"] = np.arange(len(rows)) // min(5, len(rows) - 1) % 2
    for model in ("dawid-skene", "auto") if items > 2 else ("dawid-skene",):
        fit = bc.fit(labels, model, bc.Gibbs(chains=1, warmup=4, draws=20, thin=2))
        print(np.isfinite(fit.workers()["accuracy"]).sum())
"""


@pytest.mark.slow
def test_a_single_worker_or_item_does_not_abort_the_compiler():
    """In a process of its own, since an abort would take the test run with it."""
    done = subprocess.run([sys.executable, "-c", SMALLEST], capture_output=True, text=True)
    assert done.stdout.split() == ["1", "1", "1", "1", "2"], done.stderr[-2000:]


def test_no_later_jax_is_given_the_hint(monkeypatch):
    monkeypatch.setattr(jax, "__version_info__", (99, 0, 0))
    monkeypatch.setitem(sys.modules, "jax.experimental.xla_metadata", None)
    labels = ragged_labels(0, items=7, workers=13, classes=5, size=41)  # A shape of its own.
    fit = fit_quietly(labels, method=bc.Gibbs(chains=1, warmup=4, draws=8))
    np.testing.assert_allclose(fit.estimate.item_probabilities.sum(1), 1)
