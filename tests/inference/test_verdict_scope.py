"""What the verdict covers, and what it claims."""

from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.models.estimate import Estimate, Sampling
from tests.crowds import sharing_errors
from tests.every_model import each_model, fitted
from tests.reference import fit_quietly, judged

WITH_OWN = "difficulty", "pooled", "spammer", "subtypes"  # parameters
SHORT = bc.Gibbs(chains=2, warmup=20, draws=200)


def well_mixed(**own):
    rng = np.random.default_rng(0)
    shapes = {"class_prior": (2,), "accuracy": (3,), "confusion": (3, 2, 2)} | own
    draws = {name: rng.random((4, 1000, *shape)) for name, shape in shapes.items()}
    return Estimate(np.ones((1, 2)), draws, np.ones((3, 2, 2)), sampling=Sampling(4, 1000, 1))


def test_a_models_own_parameter_can_fail_the_verdict_which_states_its_limits():
    estimate = well_mixed(level_shares=(3,))
    passed = judged(estimate, bc.Difficulty(), set())
    assert passed.converged and "(limit 1.010)" in passed.convergence.verdict
    assert (passed.summary()["rhat_limit"], passed.summary()["ess_limit"]) == (1.01, 400)
    estimate.draws["level_shares"][0, :, 1] += 0.15
    failed = judged(estimate, bc.Difficulty(), set())
    assert not failed.converged and "in level_shares" in failed.findings[0].message


def test_subtypes_that_swap_places_between_chains_are_no_failure():
    estimate = well_mixed(subtype_shares=(2, 2), subtype_confusion=(3, 2, 2, 2))
    estimate.draws["subtype_shares"][:2, ..., 0] += 1
    estimate.draws["subtype_shares"][2:, ..., 1] += 1
    assert judged(estimate, bc.Subtypes(), set()).converged


@pytest.mark.parametrize(
    "name", [each for each in each_model("gibbs") if each.values[0] in WITH_OWN]
)
def test_diagnostics_have_every_parameter_and_agree_with_the_verdict(name):
    fit = fitted(name, "gibbs")
    table = fit.diagnostics()
    assert len(table) == sum(draws[0, 0].size for draws in fit.estimate.draws.values())
    assert table["r_hat"].max() == pytest.approx(fit.summary()["max_rhat"], abs=0.003)


def test_a_handful_of_scenarios_has_not_converged():
    labels = sharing_errors(600, 12, [0.6, 0.4], 6)[0]
    fit = fit_quietly(labels, "auto", bc.Gibbs(chains=1, draws=4))
    assert not fit.converged and "Raise `draws=`" in fit.warnings[0]


def test_a_fit_that_did_not_converge_is_marked_and_never_ranked_first(gibbs_fit):
    stubborn = fit_quietly(gibbs_fit.labels, bc.DawidSkene(prior_diagonal=100), SHORT)
    fits = {"default": gibbs_fit, "stubborn": stubborn}

    def ranking(unconverged):
        marked = {
            name: replace(fit, estimate=replace(fit.estimate, converged=name != unconverged))
            for name, fit in fits.items()
        }
        return bc.compare_models(marked)

    best = ranking(None)["name"][0]
    table = ranking(best)
    assert table["name"][1] == best and table["converged"].tolist() == [True, False]
    assert table["elpd_diff"][0] == 0 < table["elpd_diff"][1]


def test_the_verdict_on_auto_is_about_its_chain():
    labels = sharing_errors(600, 12, [0.6, 0.4], 6)[0]
    auto, plain = (fit_quietly(labels, model, SHORT) for model in ("auto", "dawid-skene"))
    assert auto.summary()["verdict"] == plain.summary()["verdict"]
    assert auto.diagnostics().equals(plain.diagnostics())
