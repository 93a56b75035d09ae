import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.checks.panel import panel
from bayescrowd.data.labels import from_codes
from tests.decisions.crowds import draw_crowd, even_confusion
from tests.reference import fit_quietly


def judged(labels, truth, n_gold=300):
    gold = pd.Series(truth, labels.item_ids)[:n_gold]
    fit = fit_quietly(labels, method="em", gold=gold, random_gold=True)
    return panel(fit, bc.calibrate(fit), 0.9)


@pytest.mark.parametrize("rho", [0, 0.4])
def test_a_panel_is_worth_kishs_number(rho):
    found = judged(*draw_crowd(even_confusion([0.75] * 9, 2), 900, 9, rho=rho))
    assert found.independent_workers == pytest.approx(9 / (1 + 8 * rho), rel=0.25)


def test_one_good_judge_among_copies_of_a_poor_one_is_named():
    rng = np.random.default_rng(0)
    truth, shared = rng.random((2, 900)) < [[0.5], [0.3]]
    answers = truth[:, None] ^ shared[:, None] ^ (rng.random((900, 9)) < 0.05)
    answers[:, 4] = truth ^ (rng.random(900) < 0.05)
    labels = from_codes(
        *np.indices((900, 9)).reshape(2, -1), answers.ravel().astype(int), (900, 9, 2)
    )
    found = judged(labels, truth.astype(int))
    assert found.smallest.workers == ["4"] and "Just 1 worker ('4')" in found.sentences()[1]
    assert found.smallest.accuracy == pytest.approx(0.95, abs=0.03)


def test_the_choice_is_not_scored_on_the_gold_that_made_it():
    """Among forty guessers, some set always does well on the gold that picked it."""
    labels, truth = draw_crowd(even_confusion([0.5] * 40, 2), 100, 40)
    assert judged(labels, truth, 100).smallest.accuracy < 0.62


def test_a_crowd_is_no_panel():
    labels, _ = draw_crowd(even_confusion([0.75] * 9, 2), 900, 3)
    assert panel(fit_quietly(labels, method="em"), None, 0.9) is None


def test_a_model_that_assumes_independence_does_not_report_it():
    labels, _ = draw_crowd(even_confusion([0.75] * 9, 2), 900, 9, rho=0.4)
    assert panel(fit_quietly(labels, "dawid-skene", "em"), None, 0.9) is None
