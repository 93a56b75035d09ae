"""The report on several questions, with ratings and tags among them, in a real browser."""

from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.errors import quietly
from bayescrowd.report.page import views
from bayescrowd.report.page.contents import gather
from bayescrowd.report.page.writing import render
from tests.ratings.panel import form
from tests.report.awkward import NAMES
from tests.report.browsing import PHONE, TOO_SMALL, TOO_WIDE, as_table, downloaded, texts

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("ratings"),  # It reuses what those tests compile.
    pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning"),
]


@pytest.fixture(scope="module")
def fits():
    """The worker `lazy` answers the other questions well, but ticks one true tag in twenty."""
    frame = form()[0].rename(columns={"topic": NAMES[0]})
    is_lazy = frame["worker"] == "usual1"
    frame.loc[is_lazy & (np.random.default_rng(0).random(len(frame)) > 0.05), "tags"] = ""
    frame.loc[is_lazy, "worker"] = "lazy"
    asked = {"questions": ["quality", NAMES[0], "tags", "flat"], "several": "split"}
    with quietly():
        return bc.fit_questions(frame, {"quality": "ordinal"}, "em", **asked)


@pytest.fixture(scope="module")
def file(fits, tmp_path_factory):
    contents = gather(fits, {"accuracy": 0.5, "positive": None}, None, None, 0.9)
    last = list(fits)[-1]  # It stands for a question past the limit on the slow checks.
    contents[last] = replace(contents[last], check=None, plan=None, comparison=None)
    file = tmp_path_factory.mktemp("report") / "form.html"
    file.write_text(render(views.page(fits, contents), "A form"), encoding="utf-8")
    return file


def test_the_card_the_table_and_decide_block_the_same_workers(visit, file, fits):
    page, overall = visit(file), bc.decide(fits, 0.5).workers().query("question == '(all)'")
    blocked = list(overall.query("verdict == 'block'")["worker"])
    assert "lazy" in blocked and not any(name.startswith("usual") for name in blocked)
    assert page.inner_text("#to-act-on .figure").startswith(f"{len(blocked)} to block")
    assert texts(page, "#to-act-on .name") == blocked
    page.click("#workers button[value=block]")
    table = as_table(downloaded(page, "#workers").path()).set_index("worker")
    assert list(table.index) == blocked
    assert (
        float(table["sensitivity"]["lazy"]) < 0.2 < 0.5 < float(table["corrected_accuracy"]["lazy"])
    )
    page.click("#workers tbody a >> text=lazy")
    page.wait_for_selector("dialog >> text=Over all questions: Block.")
    assert texts(page, "dialog h3") == list(fits)


def test_each_question_has_the_report_that_it_would_alone(visit, file, small, fits):
    sections = "parts => parts.map(part => part.id)"
    alone, page = visit(small).eval_on_selector_all("section", sections), visit(file, PHONE)
    assert texts(page, "#questions tbody th") == [*fits, "flat"]
    page.click("#questions tbody a >> nth=1")
    assert page.eval_on_selector_all("#question-2 section", sections) == [f"{id}-2" for id in alone]
    queue = as_table(downloaded(page, "#queue-2").path())
    assert list(queue["item"]) == list(bc.decide(fits[NAMES[0]], 0.5).relabel()["item"])
    assert "quick checks" in page.text_content("#diagnostics-5")
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert (page.evaluate(TOO_WIDE), page.evaluate(TOO_SMALL)) == (0, [])
    page.click("#queue-2 tbody a")
    page.wait_for_selector("dialog[open]")
    assert (texts(page, "dialog h3"), page.evaluate("window.ran")) == ([NAMES[0]], None)


def test_scores_biases_and_noises_have_intervals_and_sort(visit, file, fits):
    page, fit = visit(file, at="#ratings-1"), fits["quality"]
    table = bc.decide(fit, 0.5).workers()
    assert texts(page, "#ratings-1 tbody th bdi")[0] == "strict"
    assert texts(page, "#ratings-1 .habit")[0] == "strict"
    page.click("#ratings-1 thead >> text=Noise")
    table = table.nlargest(10, "noise")
    assert texts(page, "#ratings-1 tbody th bdi") == list(table["worker"])
    assert texts(page, "#ratings-1 [data-text=bias_text]") == [f"{b:+.2f}" for b in table["bias"]]
    item = fit.items().set_index("item").loc[texts(page, "#queue-1 tbody th bdi")[0]]
    interval = f"{item['score_low']:.2f} to {item['score_high']:.2f}"
    assert texts(page, "#queue-1 [data-text=score_interval]")[0] == interval
