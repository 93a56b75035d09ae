"""Opening a saved fit. xarray is slow to import, so it loads when called."""

from dataclasses import replace

from bayescrowd._version import __version__
from bayescrowd.checks.registry import checked
from bayescrowd.files import FilePath
from bayescrowd.results.fit import Fit
from bayescrowd.results.migration import migrated
from bayescrowd.results.questions import QuestionFits
from bayescrowd.results.record import Record


def load(path: FilePath) -> Fit | QuestionFits:
    """Open a saved fit.

    Args:
        path: A file that `save` wrote, or an output folder of the command line.

    Returns:
        The `Fit`, or `QuestionFits` if there were several questions.
    """
    from bayescrowd.results.storage import read

    saved = read(path)
    if isinstance(saved, Record):
        return _opened(saved)
    fits = {name: _opened(record) for name, record in saved.by_question.items()}
    return replace(QuestionFits(**vars(saved)), by_question=fits)


def _opened(saved: Record) -> Fit:
    """The fit of another release gets today's checks, in place of any warnings that they repeat."""
    fit = Fit(**vars(migrated(saved)))
    if fit.versions.get("bayescrowd") == __version__:
        return fit
    fit = checked(fit)
    again = {each.message for each in fit.checked}
    others = tuple(each for each in fit.estimate.findings if each.message not in again)
    return replace(fit, estimate=replace(fit.estimate, findings=others))
