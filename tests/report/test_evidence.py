"""Opening an item or a worker in a real browser, and the story that the cards tell."""

import json
import re
from dataclasses import replace
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.cli.app import run
from bayescrowd.report.page import evidence, own_columns, releases
from bayescrowd.report.page.contents import Contents
from bayescrowd.report.page.formats import chance
from tests.decisions.crowds import draw_crowd, even_confusion, oracle_fit
from tests.report.awkward import CONTROL, CONTROL_SHOWN, NAMES
from tests.report.browsing import ITEMS, PHONE, TOO_SMALL, as_shown, as_table, downloaded, texts
from tests.report.gathering import written

pytestmark = pytest.mark.xdist_group("report")

TEXT = f"{NAMES[0]}\n{NAMES[2]}, a needle {CONTROL}"


def opened(page, name):
    return texts(page, f"dialog .answers [data-text={name}]")


@pytest.fixture(scope="module")
def with_text(findings, tmp_path_factory):
    items = findings.decisions.relabel()["item"]
    frame = pd.DataFrame({"item": items, "label": "plain", "=formula": NAMES[7]})
    frame.loc[40, "label"] = TEXT
    with pytest.warns(bc.BayescrowdWarning, match="label_own"):
        own = own_columns.read(frame, [findings.fit])
    return written(findings, tmp_path_factory.mktemp("report") / "text.html", own=own)


def test_an_item_shows_its_classes_and_who_said_what(visit, small, findings):
    fit, page = findings.fit, visit(small)
    item = findings.decisions.relabel()["item"][0]
    page.click(ITEMS)
    page.wait_for_selector("dialog[open]")
    assert page.text_content("dialog h2") == f"Item {item}"
    shares = fit.items().set_index("item").filter(like="p_").loc[item].sort_values(ascending=False)
    assert texts(page, ".chances .name") == [name.removeprefix("p_") for name in shares.index]
    assert texts(page, ".chances b") == list(map(chance, shares))
    answers = fit.answers().query("item == @item").merge(fit.workers())
    accuracy = [re.search(r"accuracy (\S+)", each)[1] for each in opened(page, "record")]
    shown = zip(*(opened(page, name) for name in ("id", "said", "wrong")), accuracy, strict=True)
    figures = (map(chance, answers[name]) for name in ("p_wrong", "accuracy"))
    expected = zip(as_shown(answers["worker"]), answers["label"], *figures, strict=True)
    assert sorted(shown) == sorted(expected)


def test_a_link_opens_a_worker_on_their_likeliest_mistakes(visit, small, findings):
    page = visit(small, PHONE, at="#" + urlencode({"worker": NAMES[1]}))
    answers = findings.fit.answers().query("worker == @NAMES[1]").nlargest(20, "p_wrong")
    assert opened(page, "id") == list(answers["item"])
    assert opened(page, "wrong") == list(map(chance, answers["p_wrong"]))
    assert page.eval_on_selector("dialog", "box => box.scrollWidth - box.clientWidth") == 0
    assert (page.evaluate(TOO_SMALL), page.evaluate("window.ran")) == ([], None)
    page.evaluate("location.hash = 'worker=nobody'")
    page.wait_for_selector("dialog >> text=no answers under that id")


def test_back_restores_the_search_even_if_the_page_loads_again(visit, small):
    page = visit(small)
    page.click("#queue thead >> text=Confidence")
    page.fill("#queue [type=search]", "2")
    found = texts(page, ITEMS)
    page.click(ITEMS)
    page.click("dialog tbody a")
    page.wait_for_selector("dialog h2 >> text=Worker")
    page.go_back()
    page.wait_for_selector("dialog h2 >> text=Item")
    page.reload()
    assert page.text_content("dialog h2") == f"Item {found[0]}"
    page.go_back()
    page.wait_for_selector("dialog", state="hidden")
    assert (page.input_value("#queue [type=search]"), texts(page, ITEMS)) == ("2", found)
    for _ in range(2):  # Closing clears the address, so the same link works again.
        page.click(ITEMS)
        page.click("dialog >> text=Close")
        page.wait_for_function("() => !location.hash")


def test_own_columns_are_searched_shown_and_exported_as_text(visit, with_text, findings):
    page, item = visit(with_text), findings.decisions.relabel()["item"][40]
    page.fill("#queue [type=search]", "NEEDLE")
    assert texts(page, ITEMS) == [item]
    (row,) = as_table(downloaded(page, "#queue").path()).to_dict("records")
    assert row["label_own"].startswith(TEXT[:-1]) and row["'=formula"] == f"'{NAMES[7]}"
    page.click(ITEMS)
    page.wait_for_selector("dialog[open]")
    assert texts(page, "dialog dd") == [TEXT.replace(CONTROL, CONTROL_SHOWN), NAMES[7]]
    assert page.evaluate("window.ran") is None


def test_past_its_limit_the_page_keeps_the_text_of_the_top_of_the_queue(findings):
    table = pd.DataFrame({"text": "x" * 100_000}, findings.fit.labels.item_ids)
    view = own_columns.view(table, [findings])
    assert (view["ids"], view["total"]) == (list(findings.decisions.relabel()["item"][:100]), 300)


@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")
def test_past_its_limit_the_page_keeps_each_workers_mistakes_and_the_doubtful_items():
    confusion = even_confusion([0.8] * 10, 2)
    fit = oracle_fit(draw_crowd(confusion, 52_000, 5)[0], confusion)
    decisions, answers = bc.decide(fit, 0.7), fit.answers()
    view = evidence.view(Contents(fit, 0.9, False, decisions, None, 1))
    held = pd.DataFrame(view["answers"])
    sizes = held["item"].map(dict(enumerate(view["items"]["id"]))).value_counts()
    assert len(held) == 250_000 < len(answers)
    assert (sizes[decisions.relabel()["item"][:49_000]] == 5).all()
    worst = answers.query("worker == '3'")["p_wrong"].nlargest(20)
    assert list(held.query("worker == 3")["wrong"][:20]) == list(np.rint(100 * worst))


def test_a_page_that_lacks_some_answers_says_so(visit, findings, tmp_path):
    page = visit(written(replace(findings, n_questions=500), tmp_path / "cut.html"))
    assert "holds 500 of the 1,500 answers" in page.inner_text("#queue")
    page.click("#workers tbody a")
    page.click("dialog tbody a")
    page.wait_for_selector("dialog >> text=/holds \\d of its 5 answers/")


def test_the_cards_and_the_plan_tell_one_story(visit, small, large, findings, doubted):
    for file, found in (small, findings), (large, doubted):
        page, right = visit(file), f"About {found.plan.current:.1%} of the final labels"
        assert right in page.inner_text("#wrong-labels") and right in page.inner_text("#plan")
        assert page.inner_text("#more-labels .figure") == found.plan.outlook()[0]
        blocked = as_shown(found.decisions.workers().query("verdict == 'block'")["worker"])
        assert texts(page, "#to-act-on .name") == blocked[:6]
        assert "'" not in page.inner_text("#to-act-on").replace("crowd's", "")


@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")
def test_the_page_foresees_an_audit_and_then_shows_the_release(visit, crowd, tmp_path, capsys):
    fit, out = bc.fit(crowd.labels, method="em"), str(tmp_path)
    fit.save(tmp_path / "fit.nc")
    audit, page = bc.audit(fit, 50), visit(bc.write_report(fit, tmp_path / "a.html", target=0.5))
    assert audit.attrs["advice"] in page.inner_text("#release")
    assert "No more labels are needed." in page.inner_text("#more-labels")

    audit.assign(truth=audit["item"].map(crowd.truth)).to_csv(tmp_path / "done.csv", index=False)
    assert run(["release", out, str(tmp_path / "done.csv")]) == run(["report", out]) == 0
    saved = json.loads((file := tmp_path / "release.json").read_text())
    assert saved["advice"] in visit(tmp_path / "report.html").inner_text("#release")

    file.write_text(json.dumps(saved | {"draw": "50 of 300; seed 0; fit 0; for 0.05 at 0.9"}))
    with pytest.warns(bc.BayescrowdWarning, match="from another fit"):
        assert releases.matched([file], fit.by_question) == {}
    file.write_text("[]")
    assert run(["report", out]) == 2 and "Run release again" in capsys.readouterr().err
