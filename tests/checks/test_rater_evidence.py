import numpy as np

from bayescrowd.checks.rater_evidence import RaterEvidence


def test_a_noisy_rater_can_be_strict_too_but_not_by_chance():
    bias = np.random.default_rng(0).normal([0, 0, 0, -1, -1], [0.1, 0.1, 0.1, 0.3, 2], (500, 5))
    ones = np.ones_like(bias)
    raters = RaterEvidence(bias, ones, ones * [1, 1, 1, 2, 1], ones, ones, ones[0], span=10)
    assert raters.kinds()[3] == "noisy"
    assert list(raters.leanings()) == ["", "", "", "strict", ""]
