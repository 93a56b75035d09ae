"""The guides and the page on the report run as written, and show what they say that they show."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from tests.docs.pages import enter_example, follow, summary
from tests.studies import CARIES


@pytest.mark.xdist_group("docs")
def test_a_labelling_project():
    enter_example("labelling-project")
    names = follow("docs/labelling-project.md")
    kinds = names["blocked"].set_index("worker")["kind"].to_dict()
    assert kinds == {"w10": "guesser", "w11": "consistently-wrong"}
    assert names["chance"] > 0.99

    truth, final = pd.read_csv("truth.csv", index_col="item")["truth"], names["final"]
    assert (final["label"] != final["item"].map(truth)).mean() < 0.05
    shipped = names["shipped"]
    assert len(shipped) > 200 and (shipped["label"] != shipped["item"].map(truth)).mean() <= 0.05
    assert (final["text"] == "The text of " + final["item"]).all()
    plain, helped = (
        (pd.read_csv(f"{folder}/items.csv", index_col="item")["label"] != truth).sum()
        for folder in ("fit", "with-classifier")
    )
    assert plain == pytest.approx(38, abs=10)
    assert helped < 0.7 * plain

    with pytest.warns(bc.BayescrowdWarning, match="Worse: 'w03'"):
        later = bc.decide(bc.load("fit2"), min_accuracy=0.65).workers().set_index("worker")
    assert later.loc["w03", "verdict"] == "block"
    assert pd.read_csv("fit2/workers.csv").query("p_changed > 0.5")["worker"].tolist() == ["w03"]


@pytest.mark.slow
@pytest.mark.xdist_group("docs")  # It reuses what the labelling project compiled.
def test_the_page_on_the_report():
    enter_example("labelling-project")
    follow("docs/report.md")
    for report in ("result/report.html", "report.html"):
        card = re.search(r'(?s)id="to-act-on".*?</article>', Path(report).read_text("utf-8"))[0]
        assert "w10" in card and "w03" not in card


@pytest.mark.slow
def test_a_rater_study():
    enter_example("rater-study")
    assert pd.read_csv("study.csv").to_numpy().tolist() == CARIES.to_numpy().tolist()

    follow("docs/rater-study.md")
    random_effects_mend_the_misfit_on_caries()
    the_priors_give_the_published_medians_for_strongyloides()
    prevalences = pd.read_csv("populations/groups.csv").query("`class` == 1")["estimate"]
    np.testing.assert_allclose(prevalences, [0.0268, 0.7168], atol=0.005)  # Hui and Walter's


def random_effects_mend_the_misfit_on_caries():
    assert "--model random-effects" in summary("independent")["warnings"][0]
    figures = summary("independent", "check")["patterns"]
    assert (figures["g_squared"], figures["df"]) == (pytest.approx(129, abs=1), 20)
    patterns = pd.read_csv("independent/check_patterns.csv")
    all_positive = patterns[(patterns.filter(like="label_") == "carious").all(axis=1)].squeeze()
    assert (all_positive["observed"], all_positive["expected"]) == (100, pytest.approx(58, abs=1))

    assert summary("dependent", "check")["patterns"]["p"] > 0.05
    assert pd.read_csv("dependent/classes.csv")["estimate"][0] == pytest.approx(0.09, abs=0.025)
    elpd = pd.read_csv("dependent/models.csv", index_col="name")["elpd"]
    assert elpd["dependent"] - elpd["independent"] == pytest.approx(53, abs=5)


def the_priors_give_the_published_medians_for_strongyloides():
    fit = bc.load("two-tests")
    median = fit.to_arviz().posterior["confusion"].median(("chain", "draw"))
    found = [
        median.sel(worker=test, true=k, given=k) for test in ("stool", "serology") for k in "10"
    ]
    prevalence = np.median(fit.estimate.draws["class_prior"][..., 1])
    np.testing.assert_allclose([prevalence, *found], [0.773, 0.305, 0.96, 0.888, 0.696], atol=0.03)


@pytest.mark.slow
def test_a_judge_evaluation():
    enter_example("judges")
    table = follow("docs/judges.md")["arena"].systems().set_index("system")
    true = pd.Series([-0.6, -0.2, 0, 0.8], ["old", "small", "tuned", "large"])[table.index]
    assert true.between(table["low"], table["high"]).all()

    assert len(pd.read_csv("to-label.csv").drop_duplicates()) == 300
    alone, corrected = (
        pd.read_csv(f"{folder}/contrasts.csv", index_col="class").loc["pass"]
        for folder in ("judges-alone", "corrected")
    )
    assert alone["difference"] < 0 and alone["low"] < 0.1 < alone["high"]
    assert 0 < corrected["low"] < 0.1 < corrected["high"]

    graded = pd.read_csv("judged.csv").merge(pd.read_csv("truth.csv"))
    true = (graded["label"] == graded["truth"]).groupby(graded["worker"]).mean()
    np.testing.assert_allclose(pd.read_csv("corrected/workers.csv")["accuracy"], true, atol=0.03)
    as_good = pd.read_csv("by-kind/kind_contrasts.csv", index_col="worker")["p_as_good"]
    assert as_good["judge-d"] < 0.05 < as_good["judge-a"] < 0.5
