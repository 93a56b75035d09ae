import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bayescrowd as bc
from bayescrowd.estimator import MACE, DawidSkene, MajorityVote, OneCoinDawidSkene

pytestmark = pytest.mark.filterwarnings("ignore:::crowdkit")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    task, worker = np.divmod(np.arange(900), 6)
    truth = rng.integers(3, size=150)[task]
    label = np.where(
        rng.random(900) < np.linspace(0.4, 0.8, 6)[worker], truth, rng.integers(3, size=900)
    )
    table = pd.DataFrame({"task": task, "worker": [f"w{n}" for n in worker], "label": label * 5})
    return table.sample(frac=0.9, random_state=0)


@pytest.fixture(scope="module")
def kit():
    return pytest.importorskip("crowdkit.aggregation", reason="needs crowd-kit")


@pytest.fixture(scope="module")
def peer(kit):
    return kit.DawidSkene


@pytest.mark.parametrize("gold", [None, pd.Series({0: 5, 7: 0, 20: 10})])
def test_with_flat_priors_it_gives_crowd_kits_numbers(data, peer, gold):
    flat = bc.DawidSkene(prior_class=1, prior_diagonal=1, prior_off_diagonal=1)
    ours = DawidSkene(30, -np.inf, model=flat, restarts=1).fit(data, gold)
    theirs = peer(30, -np.inf).fit(data, gold)
    pd.testing.assert_series_equal(ours.labels_, theirs.labels_.sort_index())
    pd.testing.assert_frame_equal(ours.probas_, theirs.probas_, check_like=True, atol=1e-6, rtol=0)
    errors = theirs.errors_.set_axis(theirs.errors_.columns.astype(int), axis=1)
    # crowd-kit ends on an M-step, so its parameters are half an iteration further on.
    pd.testing.assert_frame_equal(ours.errors_, errors, check_like=True, atol=2e-3)
    np.testing.assert_allclose(ours.priors_, theirs.priors_.sort_index(), atol=2e-3)


def test_with_its_defaults_it_mostly_gives_crowd_kits_labels(data, peer):
    ours, theirs = DawidSkene().fit_predict(data), peer().fit_predict(data)
    assert (ours == theirs.sort_index()).mean() > 0.95


def test_results_keep_the_frames_own_values(data):
    names = {0: "task", 5: "worker", 10: "label"}
    named = data.assign(task=data.task + 0.5, label=data.label.map(names)).astype("category")
    fitted = DawidSkene().fit(named)
    assert fitted.labels_.tolist() == DawidSkene().fit_predict(data).map(names).tolist()
    assert list(fitted.labels_.index) == [n + 0.5 for n in range(150)]
    assert list(fitted.labels_) == list(fitted.fit_.items()["label"])
    probas = DawidSkene().fit_predict_proba(data, pd.Series({3: 10}))
    assert probas.loc[3].to_dict() == {0: 0, 5: 0, 10: 1}


@pytest.mark.parametrize("kind", [DawidSkene, MajorityVote])
def test_a_frame_without_labels_is_refused(data, kind):
    for frame, words in [
        (data[:0], "no labels"),
        (data.rename(columns={"task": "item"}), "no column 'task'"),
        (None, "must be a frame"),
    ]:
        with pytest.raises(bc.InputError, match=words):
            kind().fit(frame)


@pytest.mark.parametrize("kind", [DawidSkene, MajorityVote])
def test_only_the_three_columns_are_read(data, kind):
    mturk = {"HITId": "h", "WorkerId": "w", "AssignmentStatus": "Rejected", "Answer.x": "a"}
    wider, plain = data.assign(**mturk, count=2, gold=5), kind().fit_predict_proba(data)
    pd.testing.assert_frame_equal(kind().fit_predict_proba(wider), plain)
    np.testing.assert_array_equal(kind().fit_predict_proba(pa.table(wider)), plain)


SKILLS = pd.Series([0.11, 0.23, 0.47, 0.59, 0.97], [f"w{n}" for n in range(5)])


@pytest.mark.parametrize(
    ("options", "skills"),
    [
        ({}, None),
        ({"on_missing_skill": "ignore"}, SKILLS),
        ({"on_missing_skill": "value", "default_skill": 0.305}, SKILLS),
    ],
)
def test_the_vote_is_crowd_kits(data, kit, options, skills):
    data = data.sort_values("label")  # crowd-kit gives a tie to the class that it saw first.
    ours, theirs = (kind(**options).fit(data, skills) for kind in (MajorityVote, kit.MajorityVote))
    pd.testing.assert_frame_equal(ours.probas_, theirs.probas_, check_like=True)
    pd.testing.assert_series_equal(ours.labels_, theirs.labels_.sort_index())
    pd.testing.assert_series_equal(ours.skills_, theirs.skills_.sort_index())


@pytest.mark.parametrize(
    ("options", "skills", "words"),
    [
        ({}, SKILLS, "no value for 'w5'"),
        ({"on_missing_skill": "value"}, SKILLS, "default_skill"),
        ({"on_missing_skill": "guess"}, SKILLS, "Choose from"),
        ({"on_missing_skill": "ignore"}, -SKILLS, "0 or more"),
    ],
)
def test_the_vote_refuses_skills_that_it_cannot_use(data, options, skills, words):
    with pytest.raises(bc.InputError, match=words):
        MajorityVote(**options).fit(data, skills)


def test_one_coin_with_two_classes_and_flat_priors_gives_crowd_kits_numbers(data, kit):
    data = data.assign(label=data.label.clip(0, 5))
    flat = bc.OneCoin(prior_class=1, prior_diagonal=1, prior_off_diagonal=1)
    ours = OneCoinDawidSkene(40, 0, model=flat, restarts=1).fit(data)
    theirs = kit.OneCoinDawidSkene(40, -np.inf).fit(data)
    pd.testing.assert_frame_equal(ours.probas_, theirs.probas_, check_like=True, atol=1e-6, rtol=0)
    pd.testing.assert_series_equal(ours.skills_, theirs.skills_.sort_index(), atol=1e-4, rtol=0)


def test_one_coin_is_close_to_crowd_kits(data, kit):
    ours, theirs = OneCoinDawidSkene().fit(data), kit.OneCoinDawidSkene().fit(data)
    assert ours.fit_.model.name == "one-coin"
    assert ours.labels_.eq(theirs.labels_).mean() > 0.95
    pd.testing.assert_series_equal(ours.skills_, theirs.skills_.sort_index(), atol=0.03, rtol=0)


def test_mace_is_close_to_crowd_kits(data, kit):
    ours, theirs = MACE().fit(data), kit.MACE(n_restarts=1).fit(data)
    assert ours.labels_.eq(theirs.labels_).mean() > 0.95
    as_first_seen = ours.skills_.index.get_indexer(data.worker.unique())
    np.testing.assert_allclose(ours.spamming_[as_first_seen], theirs.spamming_, atol=0.03)
    np.testing.assert_array_equal(ours.skills_, ours.spamming_[:, 1])
    assert ours.thetas_.shape == theirs.thetas_.shape


@pytest.mark.parametrize("kind", [DawidSkene, MajorityVote])
def test_the_frame_is_taken_exactly_as_it_is(data, kind):
    tasks = {0: "count", 1: "Total", 2: " a", 3: "a", 4: 7, 5: "7", 6: ""}
    classes = {0: "cat", 5: "Cat", 10: "[1, 2]"}
    odd = data.assign(
        task=data.task.map(lambda n: tasks.get(n, f"t{n}")), label=data.label.map(classes)
    )
    found, plain = kind().fit_predict_proba(odd), kind().fit_predict_proba(data)
    plain = plain.rename(index=lambda n: tasks.get(n, f"t{n}"), columns=classes)
    assert found.shape == (150, 3)
    np.testing.assert_allclose(found.loc[plain.index, plain.columns], plain, atol=0.03)


def test_missing_values_and_gold_that_does_not_match_are_told_of(data):
    with pytest.warns(bc.BayescrowdWarning, match=r"Left out 1 \(missing value"):
        MajorityVote().fit(pd.concat([data, data[:1].assign(label=None)]))
    for gold, words in [({"0": 5}, "None of the tasks"), ({0: "5"}, "same type and spelling")]:
        with pytest.raises(bc.InputError, match=words):
            DawidSkene().fit(data, pd.Series(gold))


@pytest.mark.parametrize("kind", [DawidSkene, OneCoinDawidSkene, MACE, MajorityVote])
def test_the_manual_lists_the_arguments_that_are_not_taken(kit, kind):
    def arguments(own):
        return {*inspect.signature(own).parameters, *inspect.signature(own.fit).parameters}

    page = (Path(__file__).parents[1] / "docs/crowd-kit.md").read_text("utf-8")
    row = re.search(rf"(?m)^\| `{kind.__name__}` \|(.*)", page.partition("## Arguments")[2])[1]
    absent = arguments(getattr(kit, kind.__name__)) - arguments(kind)
    assert set(re.findall(r"`(\w+)`", row)) == absent


def test_a_column_that_stands_twice_is_refused():
    frame = pd.DataFrame([[1, "u", "a", "b"]], columns=["task", "worker", "label", "label"])
    with pytest.raises(bc.InputError, match="several columns named 'label'"):
        MajorityVote().fit(frame)
