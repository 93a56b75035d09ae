"""The README and the pages that a newcomer reads first: their examples run, and print as shown."""

import doctest
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit

import bayescrowd as bc
from tests.docs.pages import ROOT, blocks, commands, run_line
from tests.studies import CARIES

# Together, so that the pages share their compiled code.
pytestmark = pytest.mark.xdist_group("first pages")

START, CHOOSING = "docs/getting-started.md", "docs/choosing.md"
RECIPES = [line for line in commands(CHOOSING) if "--method em" in line]
NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tokens(text):
    """Words and numbers, whatever the spacing."""
    return re.findall(rf"{NUMBER}|[^\s\d]+", text)


def alike(shown, printed):
    """Numbers get a tolerance, since versions of JAX draw differently."""
    if not (re.fullmatch(NUMBER, shown) and re.fullmatch(NUMBER, printed)):
        return shown == printed
    one, other = (float(each.replace(",", "")) for each in (shown, printed))
    return other == pytest.approx(one, abs=0.04 if one < 1.1 else 0.2 * one)


def shows(shown, printed):
    """Whether each part of `shown`, between its `...`, is printed, and in that order."""
    rest = tokens(printed)
    for part in map(tokens, shown.split("...")):
        starts = range(len(rest) - len(part) + 1)
        found = next((at for at in starts if all(map(alike, part, rest[at:]))), None)
        if found is None:
            return False
        rest = rest[found + len(part) :]
    return True


def run_session(page):
    """The page's `>>>` examples, in order."""
    names, examples = {}, doctest.DocTestParser().get_examples("\n".join(blocks(page, "pycon")))
    checker = doctest.OutputChecker()
    checker.check_output = lambda shown, printed, _: shows(shown, printed)
    session = doctest.DocTest(examples, names, page, page, 0, None)
    failed, tried = doctest.DocTestRunner(checker, verbose=False).run(session, clear_globs=False)
    assert tried and not failed
    return session.globs


def simulated_files():
    """Getting started's crowd, as the reader's own labels.csv and gold.csv."""
    run_line(commands(START)[0])
    shutil.copy("crowd/labels.csv", "labels.csv")
    pd.read_csv("crowd/truth.csv")[:30].to_csv("gold.csv", index=False)


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def test_output_that_has_changed_is_noticed():
    assert shows("keep 0.51\n... cost 1,000", "first keep  0.52, then a cost 1,050")
    for printed in ("block 0.51 cost 1,000", "keep 0.61 cost 1,000", "cost 1,000 keep 0.51"):
        assert not shows("keep 0.51\n... cost 1,000", printed)


def test_getting_started_prints_what_it_shows(capsys):
    steps = re.findall(
        r"(?s)```sh\n(bayescrowd [^\n]*)\n```\n(?:\n```text\n(.*?)```)?",
        (ROOT / START).read_text("utf-8"),
    )
    assert [line for line, _ in steps] == commands(START)
    assert [shown for _, shown in steps if shown] == blocks(START, "text")
    for line, shown in steps:
        run_line(line)
        out, err = capsys.readouterr()
        # For a worker near the bar, these two figures vary widely with the draws.
        steady = re.sub(r"\S+ need-more +\d+", "... need-more ...", shown)
        assert shows(steady, err + out), err + out
    assert summary("fit")["warnings"] == []
    for shown, file in zip(blocks(START, "csv"), ("crowd/labels", "fit/items"), strict=True):
        cells = (text.replace(",", " ") for text in (shown, Path(f"{file}.csv").read_text()))
        assert shows(*cells)
    assert all(Path("fit", name).exists() for name in ("workers.png", "confusion.png"))
    assert Path("fit/report.html").exists()

    run_session(START)
    assert pd.read_csv("crowd/true_workers.csv").query("accuracy < 0.7").worker.tolist() == [2, 7]


def test_the_readme_prints_what_it_shows():
    names = run_session("README.md")
    verdicts = bc.decide(names["fit"], 0.6).workers().set_index("worker")["verdict"]
    assert verdicts[["0", "3", "9", "11"]].tolist() == ["block", "keep", "need-more", "need-more"]


def test_the_readmes_commands_run():
    simulated_files()
    for line in commands("README.md"):
        run_line(line)
    assert Path("fit/verdicts.csv").exists() and Path("fit/report.html").exists()


def test_the_loop_on_the_model_page_is_the_default_em():
    names = {}
    exec(*blocks("docs/model.md", "python"), names)
    fit = bc.fit(names["labels"], method="em")
    assert fit.summary()["mode"] == "log-odds"
    np.testing.assert_allclose(names["q"], fit.items().filter(like="p_"), atol=1e-3)
    np.testing.assert_allclose(names["confusion"].ravel(), fit.confusion()["estimate"], atol=1e-3)


def test_the_auto_page_shows_what_it_says_of_dog(shared, capsys):
    shutil.copy(shared / "data/crowd/dog/label.csv", "labels.csv")
    run_line(*commands("docs/auto.md"))
    printed = capsys.readouterr().out
    assert shows(*blocks("docs/auto.md", "text"), printed), printed


def test_the_commands_for_comparing_and_for_priors_run():
    simulated_files()
    for line in commands(CHOOSING):
        if line not in RECIPES:
            run_line(line)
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


def test_the_likelihood_recipe_gives_the_published_figure_for_carcinoma(shared):
    Path("labels.csv").write_bytes((shared / "data/raters/carcinoma.csv").read_bytes())
    run_line(RECIPES[0])
    assert summary("likeliest")["log_posterior"] == pytest.approx(-317.2568, abs=1e-3)
    by_item = bc.load("likeliest").to_arviz().log_likelihood["labels"]
    assert float(by_item.sum()) == pytest.approx(-317.2568, abs=1e-3)
