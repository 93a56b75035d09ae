"""The report's contents for one question, and its page."""

from bayescrowd.report.page import views
from bayescrowd.report.page.contents import gather
from bayescrowd.report.page.writing import render
from tests.report.awkward import NAMES


def gathered(fit, bar=None, target=None, price=None):
    return gather(fit, {"accuracy": bar, "positive": None}, target, price, 0.9)[None]


def written(findings, file, **more):
    view = views.page(findings.fit, {None: findings}, **more)
    file.write_text(render(view, NAMES[1]), encoding="utf-8")
    return file
