from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.data.labels import Partition, from_codes
from bayescrowd.models.estimate import Estimate
from bayescrowd.results.kinds import kind_contrasts, kinds

PLAIN = from_codes(np.array([0, 0, 0, 1]), np.array([0, 1, 2, 2]), np.zeros(4, int), (2, 3, 2))
LABELS = replace(PLAIN, kinds=Partition(np.int32([0, 1, 1]), pd.Index(["model", "person"])))


def with_accuracy(draws):
    return Estimate(np.zeros(0), {"accuracy": draws}, np.zeros(0))


def test_the_tables_match_the_normal_distribution():
    draws = np.random.default_rng(0).normal([0.8, 0.8, 0.9], 0.04, (2, 20_000, 3))
    table = kinds(LABELS, with_accuracy(draws), 0.9).set_index("kind")
    assert table.loc["person"].tolist() == pytest.approx([2, 3, 0.85, 0.8035, 0.8965], abs=0.001)
    first, *others = kind_contrasts(LABELS, with_accuracy(draws), 0.9).to_numpy().tolist()
    assert first[:3] == ["0", "model", "person"]
    assert first[3:] == pytest.approx([-0.05, -0.1306, 0.0306, 0.1537], abs=0.004)
    assert [row[:3] for row in others] == [["1", "person", "model"], ["2", "person", "model"]]


def test_a_point_fit_has_no_intervals():
    table = kind_contrasts(LABELS, with_accuracy(np.array([[[0.8, 0.8, 0.9]]])), 0.9)
    assert table["difference"].tolist() == pytest.approx([-0.05, 0, 0.1])
    assert table[["low", "high", "p_as_good"]].isna().all(axis=None)


def test_without_kinds_the_error_names_the_flag():
    with pytest.raises(bc.InputError, match="--worker-kinds"):
        kinds(PLAIN, with_accuracy(np.ones((1, 1, 3))), 0.9)
