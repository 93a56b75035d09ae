from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.checks.shared_errors import shared_errors_test
from bayescrowd.data.labels import from_codes, select
from bayescrowd.data.sample import sample_items
from tests.checks.crowds import QUICK_EM, quiet_fit, with_hard_items
from tests.reference import found


def voted(fit, labels):
    """The check starts from a fit's probabilities, so the vote can stand in at any shape."""
    votes = labels.votes() + 0.01
    estimate = replace(fit.estimate, item_probabilities=votes / votes.sum(1, keepdims=True))
    return replace(fit, labels=labels, estimate=estimate)


def test_a_plain_fit_warns_of_shared_errors():
    with pytest.warns(bc.BayescrowdWarning, match="confidence is too high.*model=.auto"):
        fit = bc.fit(with_hard_items().labels, "dawid-skene", method=QUICK_EM)
    assert "shared-errors" in fit.summary()["codes"]


def test_it_is_silent_on_independent_workers_whatever_their_prior(em_fit):
    rng, scores = np.random.default_rng(0), []
    for _ in range(100):
        items, size, per_item = (
            rng.choice([40, 150, 600]),
            rng.choice([2, 3, 9]),
            rng.integers(2, 7),
        )
        workers, right = rng.choice([6, 30, 500]), rng.choice([0.55, 0.8, 0.97])
        mean = np.where(np.eye(size), right, (1 - right) / (size - 1))
        rows = rng.gamma(mean * rng.choice([2, 50]), size=(workers, size, size)) + 1e-12
        item = np.repeat(np.arange(items), per_item)
        worker = rng.random((items, workers)).argsort(1)[:, :per_item].ravel()
        chances = rows[worker, rng.integers(size, size=items)[item]]
        label = (chances / rng.exponential(size=chances.shape)).argmax(1)
        labels = from_codes(item, worker, label, (items, workers, size))
        scores.append(shared_errors_test(voted(em_fit, labels)))
    assert not any(score.found for score in scores)
    assert 0.5 < np.std([score.z for score in scores]) < 1.3


@pytest.mark.parametrize("path", ["crowd/dog/label.csv", "raters/caries.csv"])
def test_it_finds_the_misfit_of_real_crowds(shared, em_fit, path):
    assert shared_errors_test(voted(em_fit, bc.read_labels(shared / "data" / path))).z > 6


def test_repeated_labels_are_shared_errors(crowd, em_fit):
    codes = (np.tile(getattr(crowd.labels, name), 2) for name in ("item", "worker", "label"))
    assert "shared-errors" in found(voted(em_fit, from_codes(*codes, (300, 20, 3))))


def test_one_label_for_each_item_cannot_be_tested(crowd, em_fit):
    single = select(crowd.labels, np.arange(crowd.labels.n_labels) % 5 == 0)
    assert shared_errors_test(voted(em_fit, single)) is None


def test_a_model_of_difficulty_explains_what_dawid_skene_cannot():
    labels = with_hard_items().labels
    plain, rich = (
        shared_errors_test(quiet_fit(labels, name)) for name in ("dawid-skene", "difficulty")
    )
    assert rich.z < plain.z - 2


def test_a_sample_holds_whole_items_within_its_budget(crowd):
    labels, rng = crowd.labels, np.random.default_rng(0)
    sample = sample_items(labels, rng, 100, first=np.array([7, 250]))
    rows = np.isin(labels.item, sample.codes)
    assert len(sample.item) == 100 and {7, 250} <= set(sample.codes)
    assert np.array_equal(sample.worker, labels.worker[rows])
    assert np.array_equal(sample.label, labels.label[rows])

    cut = sample_items(labels, rng, 10_000, most_per_item=3)
    assert cut.per_item().tolist() == [3] * 300
    kept = set(zip(cut.codes[cut.item], cut.worker, cut.label, strict=True))
    assert len(kept) == 900
    assert kept < set(zip(labels.item, labels.worker, labels.label, strict=True))
