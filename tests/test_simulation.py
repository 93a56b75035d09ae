import numpy as np
import pytest

import bayescrowd as bc


def test_labels_follow_the_true_parameters():
    crowd = bc.simulate(items=30_000, workers=4, classes=3, per_item=3, class_shares=[6, 3, 1])
    labels, truth = crowd.labels, crowd.truth.astype(int).to_numpy()
    np.testing.assert_allclose(np.bincount(truth) / len(truth), [0.6, 0.3, 0.1], atol=0.01)
    counts = np.zeros((4, 3, 3))
    np.add.at(counts, (labels.worker, truth[labels.item], labels.label), 1)
    observed = counts / counts.sum(2, keepdims=True)
    np.testing.assert_allclose(observed, crowd.parameters["confusion"], atol=0.035)
    right = np.einsum("akk->a", counts) / counts.sum((1, 2))
    np.testing.assert_allclose(right, crowd.accuracy, atol=0.012)


def test_each_item_has_distinct_workers_and_the_seed_decides():
    first, again, other = (bc.simulate(activity=1.5, seed=seed).labels for seed in (1, 1, 2))
    assert (first.to_frame().groupby("item")["worker"].nunique() == 5).all()
    assert first.per_worker()[0] > 5 * first.per_worker()[-1]
    assert first.to_frame().equals(again.to_frame())
    assert not first.to_frame().equals(other.to_frame())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per_item": 21}, "only 20 workers"),
        ({"classes": 1}, "2 or more"),
        ({"items": 0}, "items"),
        ({"class_shares": [1, 1]}, "3 numbers"),
    ],
)
def test_impossible_crowds_are_refused(options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.simulate(**options)
