from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bayescrowd.checks.informedness import guessers_in_kinds
from bayescrowd.data.labels import Partition
from tests.decisions.crowds import draw_crowd, even_confusion, oracle_fit


@pytest.mark.parametrize(("kinds", "n_warnings"), [([0, 0, 0, 1, 1], 1), ([0, 0, 1, 1, 2], 0)])
def test_a_guesser_who_lowers_the_mean_of_a_kind_is_named(kinds, n_warnings):
    confusion = even_confusion([0.85] * 4 + [1 / 3], 3)
    labels = draw_crowd(confusion, 300, 5)[0]
    labels = replace(labels, kinds=Partition(np.array(kinds), pd.Index(["a", "b", "c"])))
    found = guessers_in_kinds(oracle_fit(labels, confusion))
    assert ["answers of '4' hardly" in str(each) for each in found] == [True] * n_warnings
