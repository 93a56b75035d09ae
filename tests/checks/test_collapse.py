import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.checks.collapse import collapse_warning
from tests.reference import fit_quietly


def answers(prevalence, accuracy, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random((300, 1)) < prevalence
    return (truth ^ (rng.random((300, 4)) > accuracy)).astype(int)


def test_a_fit_captured_by_a_constant_worker_says_so():
    table = answers(0.5, 0.8)
    table[:, 3] = 0
    labels = bc.read_labels(table, layout="wide")
    with pytest.warns(bc.BayescrowdWarning, match="of the items in the class '0'"):
        fit = bc.fit(labels, "one-coin", "em")
    assert (fit.items()["label"] == "0").all()
    assert bc.check(fit).reasons[0] in fit.warnings
    assert collapse_warning(fit_quietly(labels, method="em")) is None


def test_a_rare_class_among_noisy_workers_is_no_collapse():
    for seed in range(5):
        labels = bc.read_labels(answers(0.0, 0.6, seed), layout="wide")
        fit = fit_quietly(labels, bc.OneCoin(prior_class=[1000, 1]), "em")
        assert (fit.items()["label"] == "0").all()
        assert (labels.votes()[:, 1] > 2).mean() > 0.1
        assert collapse_warning(fit) is None


def test_a_guesser_who_meets_the_bar_is_named():
    table = answers(0.1, 0.95)
    table[:, 3] = 0
    fit = fit_quietly(bc.read_labels(table, layout="wide"), method="em")
    with pytest.warns(bc.BayescrowdWarning) as caught:
        workers = bc.decide(fit, 0.8).workers().set_index("worker")
    assert workers.loc["3", ["verdict", "kind"]].tolist() == ["keep", "guesser"]
    assert "'3' would be kept" in str(caught[-1].message)
