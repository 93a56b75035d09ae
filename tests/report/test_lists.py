"""The report's lists in a real browser: sorted, searched, printed and handed on."""

import io
import re
from dataclasses import replace

import pandas as pd
import pytest

from bayescrowd.report.page import lists, views
from bayescrowd.report.page.writing import render
from bayescrowd.writing import write_csv
from tests.report.awkward import NAMES
from tests.report.browsing import ITEMS, PHONE, WORKERS, as_shown, as_table, downloaded, texts

pytestmark = pytest.mark.xdist_group("report")

SHOWING = ".showing [role=status]"


def as_written(table):
    stream = io.BytesIO()
    write_csv(table, stream)
    return stream.getvalue()


def test_workers_sort_as_numbers_and_filter(visit, small, findings):
    page, table = visit(small), findings.decisions.workers()
    page.click("#workers thead >> text=Accuracy")
    assert texts(page, WORKERS) == as_shown(table.nsmallest(15, "accuracy")["worker"])
    page.click("#workers thead >> text=Accuracy")
    assert texts(page, WORKERS) == as_shown(table.nlargest(15, "accuracy")["worker"])
    page.click("#workers button[value=keep]")
    assert set(texts(page, WORKERS)) == set(as_shown(table.query("verdict == 'keep'")["worker"]))
    page.click("#workers >> role=button[name='All']")
    page.fill("#workers input", "<IMG")
    assert texts(page, WORKERS) == [NAMES[1]]
    page.fill("#workers input", "nobody")
    assert page.inner_text(f"#workers {SHOWING}") == "Nothing matches “nobody”."
    assert page.is_disabled("#workers >> text=Copy")


def test_verdicts_sort_by_kind_and_then_by_the_labels_wanted(visit, large):
    page = visit(large)
    page.click("#workers thead >> text=Verdict")
    page.click("#workers >> text=Show all")
    assert list(dict.fromkeys(texts(page, "#workers .verdict")))[:2] == ["Block", "Need more"]
    wanted = re.findall(
        r"about ([\d,]+) more", " ".join(texts(page, "#workers [data-text=wanted]"))
    )
    counts = [int(each.replace(",", "")) for each in wanted]
    assert counts == sorted(counts) and counts[0] < 10 and counts[-1] > 1000


def test_a_search_puts_the_exact_id_first_and_says_what_a_filter_hides(visit, large, doubted):
    page = visit(large, PHONE, is_mobile=True, has_touch=True)
    assert large.stat().st_size < 2_500_000
    assert page.inner_text(f"#workers {SHOWING}") == "Showing 15 of 1,000."
    verdict = doubted.decisions.workers().set_index("worker")["verdict"]["12"]
    page.tap(f"#workers button[value={'keep' if verdict == 'block' else 'block'}]")
    page.fill("#workers input", " 12 ")
    assert "12" not in texts(page, WORKERS)
    assert re.search(r"“12”, filtered to .* hides \d+ more", page.inner_text(f"#workers {SHOWING}"))
    page.tap("#workers >> role=button[name='All']")
    exact, *others = texts(page, WORKERS)
    assert (exact, sorted(others[:10])) == ("12", [str(number) for number in range(120, 130)])


def test_the_last_item_of_the_queue_can_be_found(visit, large, doubted):
    page, last = visit(large), doubted.decisions.relabel()["item"].iloc[-1]
    page.fill("#queue [type=search]", last)
    assert (texts(page, ITEMS), texts(page, "#queue [data-text=place]")) == ([last], ["1500"])


def test_one_workers_share_of_the_queue_can_be_handed_on(visit, large, doubted):
    page, table = visit(large), doubted.decisions.relabel()
    worker = table["ask"].mode()[0]
    page.select_option("#queue select", worker)
    share = as_table(downloaded(page, "#queue").path())
    assert list(share["item"]) == list(table["item"][table["ask"] == worker])


def test_an_export_can_be_the_first_rows_and_says_what_narrowed_it(visit, large, doubted):
    page, items = visit(large), doubted.decisions.relabel()["item"]
    page.fill("#queue [type=number]", "25")
    file = downloaded(page, "#queue")
    assert file.suggested_filename == "relabel-first-25.csv"
    assert list(as_table(file.path())["item"]) == list(items[:25])
    page.fill("#queue [type=search]", "149")
    file, n_found = downloaded(page, "#queue"), items.str.contains("149").sum()
    assert file.suggested_filename == "relabel-search-149.csv"
    assert len(as_table(file.path())) == n_found < 25
    said = page.inner_text("#queue .export [role=status]")
    assert said == f"Downloaded {n_found} of 1,500 rows, narrowed by the search “149”"


def test_a_very_long_list_keeps_its_top():
    table = pd.DataFrame({"n": range(500_001)})
    listing = lists.Listing.of("numbers", table, lambda rows: {})
    assert (listing.size, listing.total) == (500_000, 500_001)
    assert listing.data["cells"]["n"][-1] == "499999"


def test_a_list_that_was_cut_says_so(visit, findings, tmp_path):
    view, file = views.page(findings.fit, {None: findings}), tmp_path / "cut.html"
    view["relabel"] = replace(view["relabel"], total=600_000)
    file.write_text(render(view, "Cut"), encoding="utf-8")
    page = visit(file)
    page.fill("#queue [type=search]", "an item further down")
    assert "holds 300 of the 600,000 rows" in page.inner_text("#queue")
    assert page.inner_text(f"#queue {SHOWING}").endswith("in the rows that this page holds.")


def test_the_download_of_the_queue_is_the_file_that_decide_writes(visit, large, doubted):
    file = downloaded(visit(large), "#queue")
    assert file.suggested_filename == "relabel.csv"
    expected = as_written(doubted.decisions.relabel())
    assert file.path().read_text("utf-8-sig").encode() == expected


def test_workers_are_handed_on_as_filtered_and_their_ids_stay_text(visit, small, findings):
    page = visit(small, permissions=["clipboard-read", "clipboard-write"])
    file = downloaded(page, "#workers").path()
    assert file.read_bytes().startswith(b"\xef\xbb\xbf")  # Excel then reads the Chinese name.
    table, expected = as_table(file), findings.decisions.workers()
    assert {"007", "工人 🙂", '\'=1+1,"two"', NAMES[0]} <= set(table["worker"])
    pd.testing.assert_frame_equal(table, as_table(io.BytesIO(as_written(expected))))

    page.click("#workers >> text=Copy")
    page.wait_for_selector("#workers >> text=Copied 20")
    pasted = as_table(io.StringIO(page.evaluate("navigator.clipboard.readText()")), "\t")
    pd.testing.assert_frame_equal(pasted, table)

    page.click("#workers button[value=block]")
    file = downloaded(page, "#workers")
    assert file.suggested_filename == "verdicts-block.csv"
    pd.testing.assert_frame_equal(as_table(file.path()), table.query("verdict == 'block'"))


def test_printing_keeps_every_blocked_worker(visit, large, doubted):
    page, table = visit(large), doubted.decisions.workers()
    blocked = set(as_shown(table.query("verdict == 'block'")["worker"]))
    assert len(blocked) > 100
    page.click("#workers thead >> text=Worker")
    page.evaluate(
        f"""addEventListener("beforeprint", () => window.printed =
            [...document.querySelectorAll("{WORKERS}")].map(cell => cell.textContent))"""
    )
    page.pdf(page_ranges="1")
    assert blocked < set(page.evaluate("window.printed"))
    assert len(texts(page, WORKERS)) == 15
