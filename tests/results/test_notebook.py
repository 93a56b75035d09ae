from dataclasses import replace
from xml.etree import ElementTree

from bayescrowd.data.labels import READING
from tests.report.awkward import NAMES, renamed


def parsed(fit):
    return ElementTree.fromstring(fit._repr_html_().replace("<br>", " "))


def test_the_summary_lists_the_weakest_workers_with_intervals_if_there_are_any(em_fit, gibbs_fit):
    worst = gibbs_fit.workers().sort_values("accuracy").iloc[0]
    cells = [cell.text for cell in parsed(gibbs_fit).find("table/tbody/tr")]
    assert cells[0] == worst["worker"]
    assert cells[3] == f"{worst['accuracy_low']:.2f} to {worst['accuracy_high']:.2f}"
    assert len(parsed(em_fit).find("table/tbody/tr")) == 3


def test_ids_and_warnings_stay_text(gibbs_fit):
    fit = renamed(gibbs_fit)
    accuracy = fit.estimate.draws["accuracy"].copy()
    accuracy[..., :5] = 0
    draws = fit.estimate.draws | {"accuracy": accuracy}
    page = parsed(
        replace(fit, estimate=replace(fit.estimate, draws=draws, findings=(READING("<hr>"),)))
    )
    assert [row[0].text for row in page.find("table/tbody")] == NAMES[:5]
    assert "Warning: <hr>" in "".join(page.itertext())
