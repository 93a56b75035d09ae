"""The report in a real browser: what it says, and how it is laid out."""

from itertools import combinations

import numpy as np
import pytest

import bayescrowd as bc
from tests.report.awkward import NAMES
from tests.report.browsing import (
    DESKTOP,
    ITEMS,
    PHONE,
    TOO_SMALL,
    TOO_WIDE,
    WORKERS,
    as_shown,
    texts,
)

pytestmark = pytest.mark.xdist_group("report")


def add_matrix(page, worker):
    page.select_option("#maps select", label=worker)
    page.click("#maps >> text=Add")


def matrices(page):
    """Each worker's name, with the estimates and the intervals that stand under it."""
    return {
        each.locator("h3 bdi").text_content(): (texts(each, "td b"), texts(each, "td small"))
        for each in page.locator(".of-worker").all()
    }


def assert_matrices_are_the_fits(page, fit):
    table = fit.confusion()
    table = table.assign(worker=as_shown(table["worker"])).set_index("worker")
    for worker, (estimates, intervals) in matrices(page).items():
        found = [
            [float(part.strip("<>")) for part in (estimate, *interval.split("–"))]
            for estimate, interval in zip(estimates, intervals, strict=True)
        ]
        expected = 100 * table.loc[worker, ["estimate", "low", "high"]].to_numpy()
        np.testing.assert_allclose(found, expected, atol=1)


def test_what_matters_is_on_the_first_screen(visit, small, findings):
    page = visit(small)
    for card in page.locator(".card .figure, .card .pairs").all():
        assert card.bounding_box()["y"] < DESKTOP["height"]
    wrong = findings.wrong_labels()
    figures = f"About {wrong.expected:.0f}", "interval {:.0f} to {:.0f}".format(*wrong.interval)
    assert all(each in page.inner_text("#wrong-labels") for each in figures)
    blocked = findings.decisions.workers().query("verdict == 'block'")["worker"]
    assert texts(page, "#to-act-on .name") == as_shown(blocked) != []
    assert page.locator(".caution").count() == 0


def test_trust_comes_first_on_a_phone_and_stands_beside_each_action(visit, large, doubted):
    page = visit(large, PHONE)
    card = page.locator(".card").first
    assert "Not yet" in card.inner_text() and "did not converge" in card.inner_text()
    assert card.bounding_box()["y"] + card.bounding_box()["height"] < PHONE["height"]
    for action in "#wrong-labels", "#to-act-on", "#workers", "#queue", "#plan":
        assert "did not converge" in page.inner_text(f"{action} .caution")
    (approximate,) = [text for text in doubted.decisions.warnings if "point fit" in text]
    for place in "#workers .caution", "#diagnostics":
        assert approximate in page.inner_text(place)
    assert "by EM are approximate" in page.inner_text("#to-act-on .caution")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")[0]


def test_markup_in_ids_stays_text(visit, small, findings):
    page = visit(small)
    page.click("#workers >> text=Show all")
    assert sorted(texts(page, WORKERS)) == sorted(as_shown(findings.fit.labels.worker_ids))
    assert texts(page, "#crowd-map tbody bdi") == texts(page, ".legend .name") == NAMES[:3]
    assert texts(page, ITEMS) == list(findings.decisions.relabel()["item"][:10])
    for name in NAMES:
        add_matrix(page, name)
    assert set(NAMES) <= matrices(page).keys()
    assert page.title() == NAMES[1]
    assert page.evaluate("window.ran") is None
    assert page.locator("script:not([type='application/json'])").count() == 1


def test_workers_stand_side_by_side_in_order_and_with_intervals(visit, small, findings):
    page = visit(small)
    for _ in range(2):
        page.click("#maps >> text=Remove")
    add_matrix(page, "19")
    page.fill("#workers input", "12")
    page.click(WORKERS)
    page.click("dialog >> text=Confusion matrix")
    page.wait_for_selector(".of-worker >> nth=1")
    assert list(matrices(page)) == ["12", "19"]
    assert_matrices_are_the_fits(page, findings.fit)
    first, second = (each.bounding_box() for each in page.locator(".of-worker").all())
    assert first["x"] < second["x"] and 0 < first["y"] == second["y"] < DESKTOP["height"]


def test_each_matrix_is_under_its_own_name_after_going_back(visit, small, findings):
    page = visit(small)
    add_matrix(page, "17")
    page.fill("#workers input", "12")
    page.goto("about:blank")
    page.go_back()
    assert matrices(page)
    assert_matrices_are_the_fits(page, findings.fit)
    assert (page.input_value("#workers input"), texts(page, WORKERS)) == ("12", ["12"])


def test_only_a_worker_with_few_labels_is_said_to_have_few(visit, small, large):
    for file, is_few in (small, False), (large, True):
        notes = texts(visit(file), ".of-worker figcaption")
        assert ["Few" in note for note in notes] == [is_few] * 2


@pytest.mark.slow
def test_a_study_gets_its_rates_differences_and_kinds(visit, tmp_path):
    labels = bc.simulate(items=300, workers=4, classes=2, per_item=4).labels
    fit = bc.fit(
        labels,
        "dawid-skene",
        worker_kinds=dict(zip("0123", ["model"] * 2 + ["person"] * 2, strict=True)),
    )
    page, first = visit(bc.write_report(fit, tmp_path), PHONE), fit.workers().iloc[0]
    assert texts(page, "#rates tbody tr:first-child b") == [
        f"{first[name]:.0%}" for name in ("sensitivity", "specificity")
    ]
    page.select_option("#pairs [name=what]", "Sensitivity")
    sensitivity = fit.workers()["sensitivity"]
    expected = [f"{100 * (a - b):+.1f}" for a, b in combinations(sensitivity, 2)]
    assert texts(page, "#pairs [data-text=points]") == expected
    assert "The workers are 2 model and 2 person." in page.inner_text("body > header")
    page.select_option("#workers select", "person")
    assert sorted(texts(page, WORKERS)) == ["2", "3"]
    assert texts(page, "#workers [data-text=worker_kind]") == ["person"] * 2
    assert texts(page, "#kinds [data-text=second]") == ["person"] * 2 + ["model"] * 2
    assert (page.evaluate(TOO_WIDE), page.evaluate(TOO_SMALL)) == (0, [])


def test_em_against_mcmc_names_its_workers(visit, small, findings):
    missed = findings.comparison.workers().query("not map_enough")["worker"]
    page = visit(small)
    assert set() < set(texts(page, "#methods tbody th bdi")) <= set(as_shown(missed))
    assert page.text_content("#methods .showing [role=status]").endswith(f" of {len(missed)}.")


def test_the_plan_states_its_price_and_has_both_bands(visit, small, large, findings):
    page, row = visit(small), findings.plan.table().iloc[2]
    assert "at a price of 0.002 per label" in page.inner_text("#plan")
    assert page.locator("#plan polygon").count() == 2
    band = f"{100 * row['by_queue_low']:.0f}–{row['by_queue_high']:.0%}"
    assert texts(page, "#plan tbody tr:nth-child(3) small")[1] == band
    assert "No price was given" in visit(large).inner_text("#plan")


def test_without_scripts_the_lists_are_there_and_say_if_they_are_cut(visit, small, large):
    page = visit(small, java_script_enabled=False)
    assert page.locator(WORKERS).count() == 20 and len(matrices(page)) == 2
    assert not page.is_visible("#workers input")
    assert "The rest need JavaScript" in visit(large, java_script_enabled=False).inner_text(
        "#queue"
    )


@pytest.mark.slow
@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_nothing_overflows_the_screen(visit, small, large, viewport):
    for file in small, large:
        page = visit(file, viewport)
        page.click("#workers >> text=Show more")
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        assert page.evaluate(TOO_WIDE) == 0


def test_on_a_phone_every_section_is_in_sight_and_every_control_fits_a_finger(visit, large):
    page = visit(large, PHONE)
    assert page.eval_on_selector("nav", "bar => bar.scrollWidth - bar.clientWidth") == 0
    assert page.evaluate(TOO_SMALL) == []
