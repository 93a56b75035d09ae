"""The commands in the docs, as they are written."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit

import bayescrowd as bc
from bayescrowd.cli.app import run
from tests.docs.pages import ROOT, blocks, commands, run_line
from tests.studies import CARIES, STRONGYLOIDES

OWN_TESTS = {"choosing.md", "diagnostic-tests.md", "ratings-and-questions.md"}
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary(folder, name="summary"):
    return json.loads(Path(folder, f"{name}.json").read_text())


@pytest.mark.xdist_group("docs")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if commands(page) and page.name not in OWN_TESTS],
    ids=lambda page: page.stem,
)
def test_every_command_runs(page):
    crowd = bc.simulate(items=120, workers=5, classes=2, per_item=4)
    frame = crowd.labels.to_frame()
    frame.to_csv("labels.csv", index=False)
    frame.to_excel("labels.xlsx", index=False)
    frame.assign(item="new " + frame["item"]).to_csv("batch2.csv", index=False)
    crowd.truth[:30].to_csv("gold.csv")
    ("text " + crowd.truth).rename("text").to_csv("texts.csv")
    half = (crowd.truth.index.astype(int) % 2).rename("group")
    pd.Series(half, crowd.truth.index).to_csv("groups.csv")
    Path("kinds.csv").write_text("worker,kind\n0,model\n1,model\n2,model\n3,person\n4,person\n")
    (0.2 + 0.6 * crowd.truth.astype(int)).rename("p_1").to_csv("classifier.csv")
    if page.name == "checks.md":
        for folder in ("out", "out-ds", "out-diff"):
            run_line(f"bayescrowd fit labels.csv --out {folder}")
    for line in commands(page):
        if "--processes" not in line:  # tests/runtime starts processes.
            run_line(line)


def caries_by_a_general_optimiser():
    """The maximum-likelihood prevalence, sensitivities and specificities."""
    positive = (CARIES.drop(columns="freq") == "carious").to_numpy()

    def minus_log_likelihood(logits):
        share, sensitivity, specificity = np.split(expit(logits), [1, 6])
        sick = share * np.where(positive, sensitivity, 1 - sensitivity).prod(1)
        well = (1 - share) * np.where(positive, 1 - specificity, specificity).prod(1)
        return -CARIES["freq"] @ np.log(sick + well)

    return np.split(expit(minimize(minus_log_likelihood, np.r_[-1, np.ones(10)]).x), [1, 6])


def test_the_two_likelihood_recipes_are_what_they_are_called():
    CARIES.to_csv("labels.csv", index=False)
    for line in commands("docs/choosing.md"):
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


def test_the_likelihood_recipe_gives_the_published_figure_for_carcinoma(shared):
    Path("labels.csv").write_bytes((shared / "data/raters/carcinoma.csv").read_bytes())
    run_line(commands("docs/choosing.md")[0])
    assert summary("likeliest")["log_posterior"] == pytest.approx(-317.2568, abs=1e-3)
    by_item = bc.load("likeliest").to_arviz().log_likelihood["labels"]
    assert float(by_item.sum()) == pytest.approx(-317.2568, abs=1e-3)


def test_random_effects_mend_the_misfit_on_caries(capsys):
    CARIES.to_csv("study.csv", index=False)
    for line in commands("docs/diagnostic-tests.md"):
        run_line(line)
    assert "--model random-effects" in summary("independent")["warnings"][0]
    figures = summary("independent", "check")["patterns"]
    assert (figures["g_squared"], figures["df"]) == (pytest.approx(129, abs=1), 20)
    assert f"G² is {figures['g_squared']:.1f} on 20 degrees" in capsys.readouterr().out
    patterns = pd.read_csv("independent/check_patterns.csv")
    all_positive = patterns[(patterns.filter(like="label_") == "carious").all(axis=1)].squeeze()
    assert (all_positive["observed"], all_positive["expected"]) == (100, pytest.approx(58, abs=1))

    assert (summary("dependent")["converged"], summary("dependent")["warnings"]) == (True, [])
    assert summary("dependent", "check")["reasons"] == []
    assert "The prior matters" in summary("dependent", "check")["notes"][0]
    _, worse = pd.read_csv("dependent/models.csv").itertuples()
    assert worse.model == "dawid-skene"
    assert worse.elpd_diff < -2 * worse.diff_se


def test_the_priors_file_gives_the_published_medians_for_strongyloides():
    STRONGYLOIDES.to_csv("study.csv", index=False)
    Path("priors.csv").write_text(*blocks("docs/fitting.md", "csv"))
    assert run(["fit", "study.csv", "--worker-priors", "priors.csv", "--out", "fit"]) == 0
    fit = bc.load("fit")
    median = fit.to_arviz().posterior["confusion"].median(("chain", "draw"))
    found = [
        median.sel(worker=test, true=k, given=k) for test in STRONGYLOIDES.columns[:2] for k in "10"
    ]
    prevalence = np.median(fit.estimate.draws["class_prior"][..., 1])
    np.testing.assert_allclose([prevalence, *found], [0.773, 0.305, 0.96, 0.888, 0.696], atol=0.015)
    assert fit.warnings == []
