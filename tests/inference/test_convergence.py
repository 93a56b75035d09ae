from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from tests.reference import judged

NOISE = np.random.default_rng(0).normal(size=(4, 1000))


@pytest.mark.parametrize(
    ("energy", "divergences", "remedy"),
    [(NOISE, 0, None), (NOISE, 3, "--target-accept"), (NOISE.cumsum(1), 0, "E-BFMI")],
)
def test_each_problem_names_its_remedy(gibbs_fit, energy, divergences, remedy):
    statistics = {"energy": energy, "diverging": np.arange(4000).reshape(4, 1000) < divergences}
    result = judged(
        replace(gibbs_fit.estimate, sample_stats=statistics), bc.DawidSkene(), {"gibbs"}
    )
    assert result.converged == (remedy is None)
    assert result.convergence.divergences == divergences
    assert [remedy in each.message for each in result.findings] == [True] * (remedy is not None)


def test_one_stray_confusion_entry_fails_the_verdict(gibbs_fit):
    confusion = gibbs_fit.estimate.draws["confusion"].copy()
    confusion[0, :, 7, 1, 2] += 0.2
    draws = gibbs_fit.estimate.draws | {"confusion": confusion}
    result = judged(replace(gibbs_fit.estimate, draws=draws), bc.DawidSkene(), {"nuts"})
    assert result.convergence.verdict.startswith("Not converged")
    assert "R-hat reaches" in result.findings[0].message


def test_a_point_fit_has_the_same_table_left_empty(em_fit, gibbs_fit):
    point, sampled = em_fit.diagnostics(), gibbs_fit.diagnostics()
    assert point["parameter"].equals(sampled["parameter"])
    assert point.drop(columns="parameter").isna().all(axis=None)
    assert sampled.notna().all(axis=None)
