import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.data.classes import positive_class
from bayescrowd.results.tables import interval
from tests.reference import fit_quietly


def test_columns_follow_the_interface(gibbs_fit):
    assert list(gibbs_fit.items()) == [
        "item",
        "label",
        "confidence",
        "n_labels",
        "p_0",
        "p_1",
        "p_2",
    ]
    assert list(gibbs_fit.workers()) == [
        "worker",
        "n_labels",
        "accuracy",
        "accuracy_low",
        "accuracy_high",
    ]
    assert list(gibbs_fit.confusion()) == ["worker", "true", "given", "estimate", "low", "high"]
    assert list(gibbs_fit.classes()) == ["class", "estimate", "low", "high"]


def test_accuracy_is_computed_per_draw(gibbs_fit):
    posterior = gibbs_fit.to_arviz().posterior
    accuracy = np.einsum("cdk,cdakk->cda", posterior["class_prior"], posterior["confusion"])
    expected = [accuracy.mean((0, 1)), *np.quantile(accuracy, [0.25, 0.75], axis=(0, 1))]
    np.testing.assert_allclose(gibbs_fit.workers(0.5).iloc[:, 2:5].T, expected)


@pytest.mark.parametrize("prob", [0.01, 0.9, 0.99999])
def test_intervals_equal_numpy_quantiles(prob):
    draws = np.random.default_rng(0).normal(size=(3, 41, 2, 5))
    expected = np.quantile(draws, [(1 - prob) / 2, (1 + prob) / 2], axis=(0, 1))
    np.testing.assert_allclose(interval(draws, prob), expected)


def test_a_percentage_for_prob_is_refused(em_fit):
    with pytest.raises(bc.InputError, match=r"such as 0\.9"):
        em_fit.workers(90)


def test_two_classes_give_sensitivity_and_specificity():
    crowd = bc.simulate(classes=2)
    table = crowd.labels.to_frame().replace({"label": {"0": "abnormal", "1": "normal"}})
    fit = fit_quietly(table, method="em")
    diagonal = (
        fit.confusion().query("true == given").pivot(index="worker", columns="true")["estimate"]
    )
    workers = fit.workers().set_index("worker").loc[diagonal.index]
    assert fit.summary()["positive_class"] == "abnormal"
    np.testing.assert_array_equal(workers["sensitivity"], diagonal["abnormal"])
    np.testing.assert_array_equal(workers["specificity"], diagonal["normal"])


@pytest.mark.parametrize(
    ("classes", "positive"), [(["0", "1"], 1), (["no", "yes"], 1), (["hate", "not hate"], 0)]
)
def test_positive_class(classes, positive):
    assert positive_class(pd.Index(classes)) == positive
