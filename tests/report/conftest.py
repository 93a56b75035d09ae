import os
import shutil
from dataclasses import replace

import pytest

import bayescrowd as bc
from bayescrowd.inference.convergence import NOT_CONVERGED
from tests.checks.crowds import quiet_fit
from tests.report.awkward import renamed
from tests.report.browsing import DESKTOP
from tests.report.gathering import gathered, written

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")


@pytest.fixture(scope="session")
def findings(gibbs_fit):
    return gathered(renamed(gibbs_fit), bar=0.7, target=0.9, price=0.002)


@pytest.fixture(scope="session")
def doubted():
    """A thousand workers under a high bar, from a fit that did not converge."""
    crowd = bc.simulate(items=1500, workers=1000, model="one-coin")
    fit = renamed(quiet_fit(crowd.labels, "one-coin", bc.EM(restarts=1)))
    estimate = replace(fit.estimate, converged=False, findings=(NOT_CONVERGED("EM ran out."),))
    found = gathered(replace(fit, estimate=estimate), 0.85)
    verdicts = found.decisions._verdicts
    verdicts.loc[verdicts["more_labels"].idxmax(), "more_labels"] = 6047  # shown with a comma
    return found


@pytest.fixture(scope="session")
def small(findings, tmp_path_factory):
    return written(findings, tmp_path_factory.mktemp("report") / "small.html")


@pytest.fixture(scope="session")
def large(doubted, tmp_path_factory):
    return written(doubted, tmp_path_factory.mktemp("report") / "large.html")


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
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

    def opened(file, viewport=DESKTOP, at="", **options):
        contexts.append(browser.new_context(viewport=viewport, offline=True, **options))
        page, own = contexts[-1].new_page(), file.as_uri()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("request", lambda ask: ask.url.startswith(own) or complaints.append(ask.url))
        page.goto(own + at)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert complaints == []
