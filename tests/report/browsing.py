"""Reading the report in a browser."""

import pandas as pd

from tests.report.awkward import CONTROL, CONTROL_SHOWN

DESKTOP, PHONE = {"width": 1200, "height": 850}, {"width": 360, "height": 740}
WORKERS, ITEMS = "#workers tbody th bdi", "#queue tbody th bdi"
TOO_WIDE = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
TOO_SMALL = """[...document.querySelectorAll("a, button, select, input, summary")].filter(each => {
    const {width, height} = each.getBoundingClientRect();
    return width && Math.min(width, height) < 40;
}).map(each => each.outerHTML)"""


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def as_shown(ids):
    return [CONTROL_SHOWN if name == CONTROL else name for name in ids]


def downloaded(page, section):
    with page.expect_download() as started:
        page.click(f"{section} >> text=Download CSV")
    return started.value


def as_table(source, separator=","):
    return pd.read_csv(source, sep=separator, dtype=str, keep_default_na=False)
