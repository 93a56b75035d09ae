"""The README and the pages that a newcomer reads first: their examples run, and print as shown."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit

import bayescrowd as bc
from tests.docs.pages import commands, follow, run_line, summary
from tests.studies import CARIES

# Together, so that the pages share their compiled code.
pytestmark = pytest.mark.xdist_group("first pages")

START, CHOOSING = "docs/getting-started.md", "docs/choosing.md"
RECIPES = [line for line in commands(CHOOSING) if "--method em" in line]


def simulated_files():
    """Getting started's crowd, as the reader's own labels.csv and gold.csv."""
    run_line(commands(START)[0])
    shutil.copy("crowd/labels.csv", "labels.csv")
    pd.read_csv("crowd/truth.csv")[:30].to_csv("gold.csv", index=False)


@pytest.mark.slow
def test_getting_started_prints_what_it_shows():
    follow(START)
    assert summary("fit")["warnings"] == []
    assert all(Path("fit", name).exists() for name in ("workers.png", "confusion.png"))
    assert Path("fit/report.html").exists()
    assert 38 in set(pd.read_csv("fit/relabel.csv")["item"][:5])
    assert pd.read_csv("crowd/true_workers.csv").query("accuracy < 0.7").worker.tolist() == [2, 7]


def test_the_readme_prints_what_it_shows():
    simulated_files()
    names = follow("README.md")
    assert all(Path("fit", name).exists() for name in ("items.csv", "verdicts.csv", "report.html"))
    verdicts = bc.decide(names["fit"], 0.6).workers().set_index("worker")["verdict"]
    assert verdicts[["0", "3", "11"]].tolist() == ["block", "keep", "need-more"]


def test_the_loop_on_the_model_page_is_the_default_em():
    names = follow("docs/model.md")
    fit = bc.fit(names["labels"], "dawid-skene", method="em")
    assert fit.summary()["mode"] == "log-odds"
    np.testing.assert_allclose(names["q"], fit.items().filter(like="p_"), atol=1e-3)
    np.testing.assert_allclose(names["confusion"].ravel(), fit.confusion()["estimate"], atol=1e-3)


def test_the_auto_page_shows_what_it_says_of_dog(shared):
    shutil.copy(shared / "data/crowd/dog/label.csv", "labels.csv")
    follow("docs/auto.md")


@pytest.mark.slow
def test_the_commands_for_comparing_and_for_priors_run():
    simulated_files()
    follow(CHOOSING)
    findings = pd.read_csv("versus/workers.csv")[["map_outside", "uncertain", "map_enough"]]
    assert (findings.sum(axis=1) == 1).all()
    assert summary("informed")["n_gold"] == 30


def caries_by_a_general_optimiser():
    """The maximum-likelihood prevalence, sensitivities and specificities."""
    positive = (CARIES.drop(columns="freq") == "carious").to_numpy()

    def minus_log_likelihood(logits):
        share, sensitivity, specificity = np.split(expit(logits), [1, 6])
        sick = share * np.where(positive, sensitivity, 1 - sensitivity).prod(1)
        well = (1 - share) * np.where(positive, 1 - specificity, specificity).prod(1)
        return -CARIES["freq"] @ np.log(sick + well)

    return np.split(expit(minimize(minus_log_likelihood, np.r_[-1, np.ones(10)]).x), [1, 6])


@pytest.mark.slow
def test_the_two_likelihood_recipes_are_what_they_are_called():
    CARIES.to_csv("labels.csv", index=False)
    for line in RECIPES:
        run_line(line)
    prevalence, sensitivity, specificity = caries_by_a_general_optimiser()
    fit, workers = bc.load("likeliest"), pd.read_csv("likeliest/workers.csv")
    assert fit.classes().set_index("class").loc["carious", "estimate"] == pytest.approx(
        prevalence[0], abs=1e-3
    )
    assert fit.summary()["positive_class"] == "carious"
    np.testing.assert_allclose(workers["sensitivity"], sensitivity, atol=1e-3)
    np.testing.assert_allclose(workers["specificity"], specificity, atol=1e-3)
    assert pd.read_csv("equal/classes.csv")["estimate"].tolist() == [0.5, 0.5]


@pytest.mark.slow
def test_the_likelihood_recipe_gives_the_published_figure_for_carcinoma(shared):
    Path("labels.csv").write_bytes((shared / "data/raters/carcinoma.csv").read_bytes())
    run_line(RECIPES[0])
    assert summary("likeliest")["log_posterior"] == pytest.approx(-317.2568, abs=1e-3)
    with pytest.warns(bc.BayescrowdWarning, match="point fit"):
        by_item = bc.load("likeliest").to_arviz().log_likelihood["labels"]
    assert float(by_item.sum()) == pytest.approx(-317.2568, abs=1e-3)
