"""Workers with one skill, whose rows the first layer takes to be independent."""

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.data.labels import from_codes
from bayescrowd.truth.pooling import widen
from tests.reference import fit_quietly

WORKERS, CLASSES, PER_ITEM = 200, 8, 4
SKILL = np.random.default_rng(0).uniform(0.55, 0.9, WORKERS)


def crowd(items, seed):
    rng = np.random.default_rng(seed)
    true, item = rng.integers(CLASSES, size=items), np.arange(items).repeat(PER_ITEM)
    worker = rng.random((items, WORKERS)).argsort(1)[:, :PER_ITEM].ravel()
    slip = rng.integers(1, CLASSES, len(item)) * (rng.random(len(item)) > SKILL[worker])
    return from_codes(item, worker, (true[item] + slip) % CLASSES, (items, WORKERS, CLASSES)), true


@pytest.fixture(scope="module")
def fit():
    return fit_quietly(crowd(3000, 1)[0], "auto", bc.Gibbs(chains=2, warmup=50, draws=300))


@pytest.mark.parametrize("is_new", [False, True])
def test_its_labels_are_nearly_as_good_as_with_the_skills_known(fit, is_new, tmp_path):
    labels, true = crowd(3000, 1 + is_new)
    fit.save(tmp_path / "fit.nc")
    table = bc.predict(bc.load(tmp_path), labels) if is_new else fit.items()
    table = table.set_index("item").loc[labels.item_ids]
    scores, weight = np.zeros((3000, CLASSES)), np.log(SKILL / (1 - SKILL) * (CLASSES - 1))
    np.add.at(scores, (labels.item, labels.label), weight[labels.worker])
    wrong, best = np.mean(table["label"].astype(int) != true), np.mean(scores.argmax(1) != true)
    assert wrong < best + 0.01
    assert 1 - table["confidence"].mean() == pytest.approx(wrong, rel=0.25)


def test_its_intervals_hold_the_skills(fit):
    workers = fit.workers()
    assert (
        0.86
        < np.mean((workers["accuracy_low"] < SKILL) & (workers["accuracy_high"] > SKILL))
        < 0.96
    )


def test_widened_rows_are_distributions_with_the_widened_accuracy():
    rng, shares = np.random.default_rng(0), np.array([0.6, 0.3, 0.1])
    confusion = rng.dirichlet([1, 1, 1], (2, 500, 4, 3))
    before = np.einsum("cdwkk,k->cdw", confusion, shares)
    draws = {"accuracy": before.copy(), "confusion": confusion[:, ::2]}
    widen(draws, np.array([0, 0.1, 0.5, 1]), 2, rng)
    accuracy, confusion = draws.values()
    assert confusion.min() >= 0
    np.testing.assert_allclose(confusion.sum(4), 1)
    np.testing.assert_allclose(np.einsum("cdwkk,k->cdw", confusion, shares), accuracy[:, ::2])
    moves = np.log(accuracy / (1 - accuracy) * (1 - before) / before)
    np.testing.assert_allclose(moves.std((0, 1)), [0, 0.1, 0.5, 1], rtol=0.1, atol=1e-9)
