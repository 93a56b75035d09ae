"""The report in a real browser."""

import os
import shutil

import pytest

import bayescrowd as bc
from bayescrowd.report.page import views
from bayescrowd.report.page.writing import render, write_report
from tests.checks.crowds import quiet_fit
from tests.report.awkward import CONTROL, CONTROL_SHOWN, NAMES, renamed

sync_api = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
DESKTOP, PHONE = {"width": 1200, "height": 850}, {"width": 360, "height": 740}
WORKERS = "#workers tbody th"
TOO_WIDE = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def browser():
    found = os.environ.get("BAYESCROWD_BROWSER") or next(
        filter(None, map(shutil.which, BROWSERS)), None
    )
    if found is None:
        pytest.skip("needs Chromium or Chrome on PATH, or its path in BAYESCROWD_BROWSER")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def visit(browser):
    """Opens a file offline. Afterwards, it must have asked for nothing and logged nothing."""
    contexts, complaints = [], []

    def opened(file, viewport=DESKTOP, **options):
        contexts.append(browser.new_context(viewport=viewport, offline=True, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("request", lambda ask: ask.url == file.as_uri() or complaints.append(ask.url))
        page.goto(file.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert complaints == []


@pytest.fixture(scope="module")
def small(browser, findings, tmp_path_factory):
    file = tmp_path_factory.mktemp("report") / "small.html"
    file.write_text(render("report.html", views.page(findings), NAMES[1]), encoding="utf-8")
    return file


@pytest.fixture(scope="module")
def large(browser, tmp_path_factory):
    crowd = bc.simulate(items=1500, workers=1000, model="one-coin")
    fit = renamed(quiet_fit(crowd.labels, "one-coin", bc.EM(restarts=1)))
    return write_report(fit, tmp_path_factory.mktemp("report"))


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def as_shown(ids):
    return [CONTROL_SHOWN if name == CONTROL else name for name in ids]


def test_what_matters_is_on_the_first_screen(visit, small, findings):
    page = visit(small)
    for card in page.locator(".card .figure, .card .pairs").all():
        assert card.bounding_box()["y"] < DESKTOP["height"]
    expected = (1 - findings.fit.items()["confidence"]).sum()
    assert f"About {expected:.0f}" in page.inner_text("#wrong-labels")
    blocked = findings.decisions.workers().query("verdict == 'block'")["worker"]
    assert texts(page, "#to-act-on .name") == as_shown(blocked) != []
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_markup_in_ids_stays_text(visit, small, findings):
    page = visit(small)
    page.click("#workers >> text=Show all")
    assert sorted(texts(page, WORKERS)) == sorted(as_shown(findings.fit.labels.worker_ids))
    assert texts(page, "#crowd-map thead th") == NAMES[:3]
    assert texts(page, "#queue tbody th") == list(findings.decisions.relabel()["item"][:10])
    assert page.title() == NAMES[1]
    assert page.evaluate("window.ran") is None
    assert page.locator("script").count() == 2


def test_workers_sort_as_numbers_and_filter(visit, small, findings):
    page, table = visit(small), findings.decisions.workers()
    page.click("#workers thead >> text=Accuracy")
    assert texts(page, WORKERS) == as_shown(table.nsmallest(15, "accuracy")["worker"])
    page.click("#workers thead >> text=Accuracy")
    assert texts(page, WORKERS) == as_shown(table.nlargest(15, "accuracy")["worker"])
    page.click("[data-only=keep]")
    assert set(texts(page, WORKERS)) == set(as_shown(table.query("verdict == 'keep'")["worker"]))
    page.click("#workers >> role=button[name='All']")
    page.fill("#workers input", "<IMG")
    assert texts(page, WORKERS) == [NAMES[1]]
    page.fill("#workers input", "nobody")
    assert page.inner_text("#workers [role=status]") == "Nothing matches."


def test_a_workers_name_leads_to_their_confusion_map(visit, small, findings):
    page = visit(small)
    page.fill("#workers input", "17")
    page.click(f"{WORKERS} a")
    expected = findings.fit.confusion().query("worker == '17'")["estimate"]
    assert texts(page, "#worker-map tbody td") == [f"{100 * share:.0f}" for share in expected]
    sync_api.expect(page.locator("#worker-map")).to_be_in_viewport()


def test_without_scripts_every_worker_is_there(visit, small):
    page = visit(small, java_script_enabled=False)
    assert page.locator(WORKERS).count() == 20
    assert not page.is_visible("#workers input")


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_nothing_overflows_the_screen(visit, small, large, viewport):
    for file in small, large:
        page = visit(file, viewport)
        page.click("#workers >> text=Show all")
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        assert page.evaluate(TOO_WIDE) == 0


def test_a_thousand_workers_can_be_searched_and_sorted_on_a_phone(visit, large):
    page = visit(large, PHONE, is_mobile=True, has_touch=True)
    assert large.stat().st_size < 2_000_000
    assert page.inner_text("#workers [role=status]") == "Showing 15 of 1,000"
    page.tap("#workers thead >> text=Labels")
    page.tap("#workers >> text=Show more")
    counts = list(map(int, texts(page, "#workers tbody td:nth-child(4)")))
    assert (len(counts), counts) == (65, sorted(counts, reverse=True))
    page.fill("#workers input", "999")
    assert texts(page, WORKERS) == ["999"]


@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")
def test_the_report_on_several_questions_keeps_text_as_text_on_a_phone(visit, crowd, tmp_path):
    frame = crowd.labels.to_frame().replace({"worker": {"0": NAMES[1]}})
    frame = frame.assign(**{NAMES[0]: frame["label"], "flat": "same"})
    fits = bc.fit_questions(frame, method="em", questions=["label", NAMES[0], "flat"])
    page = visit(write_report(fits, tmp_path), PHONE)
    assert page.locator("#questions tbody th").all_inner_texts() == ["label", NAMES[0], "flat"]
    page.fill("#overall input", "onerror")
    assert page.locator("#overall tbody th").all_inner_texts() == [NAMES[1]]
    assert (page.evaluate("window.ran"), page.evaluate(TOO_WIDE)) == (None, 0)
