import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.data.labels import from_codes, select
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import fit_crowd
from bayescrowd.truth.crossing import errors_cross
from tests.auxiliary.studies import labels_for
from tests.crowds import independent, judges, sharing_errors
from tests.reference import fit_quietly

KINDS = {str(worker): "model" if worker < 4 else "person" for worker in range(7)}


@pytest.fixture(scope="module")
def fit():
    return bc.fit(judges()[0], "auto", worker_kinds=KINDS)  # Any warning would fail the test.


def cross(labels, kinds):
    found = fit_crowd(Crowd(labels))
    return errors_cross(labels, found.probabilities(), found.confusion(), kinds)


def fooled_models_and_people(truth, rng, n_seen, per_item=None, *, fooled=0.15, skill=(0.93, 0.93)):
    """Four models are fooled all alike on some items, and three people label the first `n_seen`."""
    models = labels_for(truth ^ (rng.random(len(truth)) < fooled), [skill[0]] * 4, rng)
    people = labels_for(truth[:n_seen], [skill[1]] * 3, rng, per_item)
    return pd.concat([models, people.assign(worker=people["worker"] + 4)])


def test_a_kind_that_is_fooled_all_alike_is_not_taken_for_independent():
    """Its errors leave no residual, so the people might as well be the ones who are misled."""
    rng = np.random.default_rng(0)
    truth = (rng.random(1500) < 0.65).astype(int)
    table = fooled_models_and_people(truth, rng, 400, per_item=2)
    found = fit_quietly(table, "auto", worker_kinds=KINDS).kinds()
    assert (found["low"] < [0.82, 0.93]).all() and (found["high"] > [0.8, 0.91]).all()


def test_people_are_not_outvoted_in_silence_by_two_kinds_that_may_be_alike():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=1200)
    table = fooled_models_and_people(truth, rng, 1200, 2, fooled=0.2, skill=(0.95, 0.88))
    with pytest.warns(bc.BayescrowdWarning, match="'a', 'b' agree with each other"):
        bc.fit(table, worker_kinds=KINDS | dict(zip("0123", "aabb", strict=True)))


@pytest.mark.slow
def test_random_effects_warn_when_they_put_the_shared_errors_on_a_small_kind():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=600)
    table = fooled_models_and_people(truth, rng, 300)
    with pytest.warns(bc.BayescrowdWarning, match="'4', '5', '6' go against the rest together"):
        bc.fit(table, "random-effects", "em", worker_kinds=KINDS)


@pytest.mark.slow
def test_people_who_are_right_where_the_models_err_are_not_called_copies():
    rng = np.random.default_rng(0)
    truth = (rng.random(800) < 0.45).astype(int)
    table = fooled_models_and_people(truth, rng, 500, per_item=2)
    assert not bc.check(fit_quietly(table, "auto", worker_kinds=KINDS)).misfit


@pytest.mark.slow
def test_a_person_who_copies_another_is_still_named():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=800)
    models = labels_for(truth ^ (rng.random(800) < 0.15), [0.93] * 4, rng)
    people = labels_for(truth, [0.8] * 5, rng)
    first, second = (people.loc[people["worker"] == w, "label"].to_numpy() for w in (0, 1))
    people.loc[people["worker"] == 1, "label"] = np.where(rng.random(800) < 0.85, first, second)
    table = pd.concat([models, people.assign(worker=people["worker"] + 4)])
    fit = fit_quietly(table, "auto", "em", worker_kinds=KINDS | {"7": "person", "8": "person"})
    assert fit.model.used_kinds(fit.estimate) and bc.check(fit).summary()["pairs"]["copying"] == [
        ["4", "5"]
    ]


def test_a_few_people_are_not_merged_with_the_bloc_that_outvotes_them():
    rng = np.random.default_rng(0)
    clear = np.where(rng.random(2000) < 0.65, 1.0, -1.0)
    looks = clear + 0.55 + 0.9 * rng.normal(size=2000)
    signal = np.column_stack([looks] * 4 + [clear] * 3) + 0.6 * rng.normal(size=(2000, 7))
    kinds = np.repeat([0, 1], [4, 3])
    for _ in range(5):
        item, worker = np.nonzero(rng.random(signal.shape) < np.where(kinds, 0.1, 1))
        labels = from_codes(item, worker, 1 * (signal[item, worker] > 0), (2000, 7, 2))
        assert not cross(labels, kinds)


def test_people_are_rated_above_models_that_share_their_errors(fit):
    workers, share = fit.workers(), judges()[1].mean()
    accuracy = np.repeat([0.75 + 0.15 * share, 0.93], [4, 3])
    assert workers["accuracy"][4:].min() > workers["accuracy"][:4].max()
    assert np.sum((workers["accuracy_low"] < accuracy) & (accuracy < workers["accuracy_high"])) >= 6
    assert "kind 'model' share their errors" in fit.estimate.description


def test_four_models_count_as_little_more_than_one(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    rows = [("one", "0"), *(("four", w) for w in "0123"), *(("people", w) for w in "456")]
    batch = pd.DataFrame([*rows, ("stranger", "new")], columns=["item", "worker"]).assign(label=0)
    with pytest.warns(bc.BayescrowdWarning, match="not seen 1 worker"):
        p = bc.predict(bc.load(tmp_path / "fit.nc"), batch).set_index("item")["p_0"]
    assert p["one"] < p["four"] < p["people"]
    assert p["stranger"] > 0.5
    np.testing.assert_allclose(bc.predict(fit, fit.labels)["p_0"], fit.items()["p_0"], atol=0.03)


def test_arbitrary_kinds_cost_independent_workers_little():
    labels, truth, skill = independent(400, 12, [0.5, 0.3, 0.2], 4, (0.65, 0.95))
    kinds = {str(worker): "ab"[worker % 2] for worker in range(12)}
    told = bc.fit(labels, "auto", "em", worker_kinds=kinds)
    plain = bc.fit(labels, "dawid-skene", "em")
    chances = (f.reported.item_probabilities[np.arange(400), truth] for f in (told, plain))
    assert np.diff([np.log(p).mean() for p in chances]) < 0.03
    assert np.abs(told.workers()["accuracy"] - skill).mean() < 0.04


def test_kinds_that_cannot_matter_leave_auto_as_it_is():
    labels = judges()[0]
    labels = select(labels, labels.item < 100)
    labels = bc.read_labels(labels.to_frame())
    told = fit_quietly(labels, "auto", "em", worker_kinds={worker: worker for worker in KINDS})
    pd.testing.assert_frame_equal(told.items(), fit_quietly(labels, "auto", "em").items())


def test_errors_that_the_whole_crowd_shares_are_told_from_those_of_one_kind():
    crowd = sharing_errors(1500, 20, [0.5, 0.3, 0.2], 8)[0]
    assert cross(crowd, np.arange(20) % 2)
    assert not cross(judges()[0], np.repeat([0, 1], [4, 3]))


def test_the_bloc_is_named_where_the_kinds_were_not_used():
    labels = judges()[0]
    assert (
        '`worker_kinds=` and `model="auto"`'
        in fit_quietly(labels, "dawid-skene", "em").warnings[-1]
    )
    told = fit_quietly(labels, "dawid-skene", "em", worker_kinds=KINDS)
    assert 'only summarises by kind: use `model="auto"`' in told.warnings[-1]
