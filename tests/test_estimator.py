import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.estimator import DawidSkene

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
def peer():
    return pytest.importorskip("crowdkit.aggregation", reason="needs crowd-kit").DawidSkene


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


def test_an_empty_frame_is_refused(data):
    with pytest.raises(bc.InputError, match="no labels"):
        DawidSkene().fit(data[:0])
