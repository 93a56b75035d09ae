"""The report as one HTML file that needs nothing else."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayescrowd.errors import InputError, warn
from bayescrowd.files import FilePath, as_path, check_writable, staged
from bayescrowd.report.page import questions, views
from bayescrowd.report.page.findings import gather
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.results.questions import QuestionFits
from bayescrowd.text import counted, for_terminal

PACKAGE = "bayescrowd.report.page"


def write_report(
    fit: Fit | QuestionFits,
    path: FilePath,
    *,
    min_accuracy: float | None = None,
    target: float | None = None,
    cost_per_label: float | None = None,
    title: str = "Label quality report",
    prob: float = 0.9,
) -> Path:
    """Check the fit, decide and plan, and write it all as one offline page. Returns the file.

    With several questions the page covers them all, by the checks that follow every fit.

    path: a file ending in .html, or a folder to write report.html into.
    min_accuracy: the workers' bar; by default ten points under the crowd's accuracy.
    target, cost_per_label: as for `plan`. Without a price, costs are counted in labels.
    prob: the mass of the intervals.
    """
    file = _destination(path)
    if isinstance(fit, QuestionFits):
        if (target, cost_per_label) != (None, None):
            raise InputError(
                "The report on several questions has no plan. Drop --target and --cost-per-label, "
                "and give them to `plan`."
            )
        template, view = "questions.html", questions.page(fit, min_accuracy, prob)
    else:
        need_fit(fit, "write_report")
        findings = gather(fit, min_accuracy, target, cost_per_label, prob)
        template, view = "report.html", views.page(findings)
    text = render(template, view, title)
    with staged(file.parent) as scratch:
        (scratch / file.name).write_text(text, encoding="utf-8", newline="\n")
    warn(*view["trust"].reasons)
    return file


def render(template: str, view: views.View, title: str) -> str:
    environment = Environment(
        loader=PackageLoader(PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "number": "{:,.0f}".format, "counted": counted}
    script = files(PACKAGE).joinpath("templates", "script.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template(template).render(
        view, title=str(title), script=script, script_digest=digest
    )


def percent(share: float, digits: int = 0) -> str:
    """Rounding never turns a doubt into a certainty."""
    step = 10.0 ** -(digits + 2)
    if 0 < share < step / 2:
        return f"<{step:.{digits}%}"
    return f">{1 - step:.{digits}%}" if 1 - step / 2 <= share < 1 else f"{share:.{digits}%}"


def _printable(value: Any) -> Any:
    """Escaping leaves control codes alone, and one of them can reverse the rest of a line."""
    return for_terminal(value) if type(value) is str else value


def _destination(path: object) -> Path:
    file = as_path(path)
    if file.is_dir() or not file.suffix:
        file /= "report.html"
    elif file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is HTML, so {file} would mislead. End its name in .html.")
    check_writable(file.parent)
    return file
