"""The report as one HTML file that needs nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayescrowd.decisions.bars import given_bars
from bayescrowd.decisions.releasing import Release
from bayescrowd.errors import InputError, warn
from bayescrowd.files import FilePath, as_path, check_writable, staged
from bayescrowd.reading.inputs import SideTable
from bayescrowd.report.page import formats, own_columns, releases, views
from bayescrowd.report.page.contents import gather
from bayescrowd.report.page.lists import View
from bayescrowd.report.page.workers import VERDICTS
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.results.questions import QuestionFits
from bayescrowd.text import counted, for_terminal, money, percent

PACKAGE = "bayescrowd.report.page"
SCRIPTS = ("lists.js", "maps.js", "evidence.js", "page.js")
FILTERS = (percent, formats.exact_percent, formats.number, money, counted)


def write_report(
    fit: Fit | QuestionFits,
    path: FilePath,
    *,
    min_accuracy: float | None = None,
    min_sensitivity: float | None = None,
    min_specificity: float | None = None,
    min_reliability: float | None = None,
    positive: object = None,
    target: float | None = None,
    cost_per_label: float | None = None,
    item_columns: SideTable | None = None,
    release: Release | FilePath | Sequence[Release | FilePath] | None = None,
    title: str = "Label quality report",
    prob: float = 0.9,
) -> Path:
    """Check the fit, decide and plan, and write it all as one page that works offline.

    With several questions it judges each worker over them all, and then reports on each question.
    The bars are those of `decide`. A question that none of them suits gets one from its own crowd.

    Args:
        fit: A fit of one question or several.
        path: A file ending in .html, or a folder to write report.html into.
        min_accuracy: The accuracy that a worker must have. By default it is ten points under the
            crowd's.
        min_sensitivity: The share of the positive items that a worker must find. For tags it is by
            default half of the crowd's.
        min_specificity: The share of the other items that a worker must not call positive. For
            tags it is by default ten points under the crowd's.
        min_reliability: For ratings, a bar on reliability. By default it is half of a good rater's.
        positive: The class that sensitivity is about.
        target: An accuracy of the final labels, to find the cheapest way to.
        cost_per_label: The price of one label. Without it, costs are counted in labels.
        item_columns: A file or frame of item ids and your own columns, such as the text, to show.
        release: A `Release` of this fit or its release.json, or a list with one for each question.
        title: The page's heading.
        prob: The mass of the intervals.

    Returns:
        The path of the file that was written.
    """
    file = _destination(path)
    if not isinstance(fit, QuestionFits):
        need_fit(fit, "write_report")
    bars = given_bars(min_accuracy, min_sensitivity, min_specificity, min_reliability, positive)
    own = None if item_columns is None else own_columns.read(item_columns, fit.by_question.values())
    given: Any = release if isinstance(release, list | tuple) else [release] * (release is not None)
    released = releases.matched(given, fit.by_question)
    view = views.page(fit, gather(fit, bars, target, cost_per_label, prob), own, released)
    text = render(view, title)
    with staged(file.parent) as scratch:
        (scratch / file.name).write_text(text, encoding="utf-8", newline="\n")
    warn(*view["trust"].warnings)
    return file


def render(view: View, title: str) -> str:
    environment = Environment(
        loader=PackageLoader(PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        lstrip_blocks=True,
    )
    environment.filters |= {each.__name__: each for each in FILTERS}
    environment.globals |= {"span": formats.span, "VERDICTS": VERDICTS}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    script = "".join(
        files(PACKAGE).joinpath("templates", name).read_text(encoding="utf-8") for name in SCRIPTS
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # A form, and each question in it, is laid out by the same template as one question alone.
    sections = environment.get_template("sections.html")
    return environment.get_template("report.html").render(
        view,
        sections=lambda own: sections.render(view | own),
        title=str(title),
        script=script,
        script_digest=digest,
    )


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
