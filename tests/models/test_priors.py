import numpy as np
import pytest

import bayescrowd as bc
from tests.reference import ragged_labels


@pytest.mark.parametrize("classes", [3, 10, 200])
def test_default_prior_accuracy_does_not_depend_on_the_number_of_classes(classes):
    def mean_accuracy(size):
        row = bc.DawidSkene().bind(ragged_labels(0, classes=size)).confusion[0, 0]
        return row[0] / row.sum()

    assert mean_accuracy(classes) == pytest.approx(mean_accuracy(2))


def test_a_named_workers_prior_moves_that_worker_alone(crowd, em_fit):
    model = bc.DawidSkene(worker_priors={"3": (1e5, 1)}, prior_class={"0": 1, "1": 1, 2: 1})
    accuracy = bc.fit(crowd.labels, model, "em").workers()["accuracy"]
    assert accuracy[3] > 0.999
    assert np.delete(accuracy - em_fit.workers()["accuracy"], 3).std() < 0.03


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior_diagonal": 0}, "above 0"),
        ({"prior_off_diagonal": float("nan")}, "above 0"),
        ({"prior_diagonal": [1, 2]}, "one number"),
        ({"prior_class": -1}, "above 0"),
        ({"prior_class": [1, 2]}, "2 values for 3 classes"),
        ({"prior_class": {"cat": 1}}, "classes are"),
        ({"worker_priors": {"nobody": (2, 1)}}, "nobody"),
        ({"worker_priors": {"1": np.ones((2, 2))}}, "3 × 3"),
    ],
)
def test_bad_priors_are_refused(crowd, options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit(crowd.labels, bc.DawidSkene(**options), "em")
