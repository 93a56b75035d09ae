"""Opening a saved fit. xarray is slow to import, so it loads when called."""

from typing import Any

from bayescrowd.files import FilePath
from bayescrowd.results.fit import Fit
from bayescrowd.results.migration import migrated
from bayescrowd.results.questions import QuestionFits
from bayescrowd.results.record import Record


def load(path: FilePath) -> Any:
    """Open a saved fit.

    Args:
        path: A file that `save` wrote, or an output folder of the command line.

    Returns:
        The `Fit`, or `QuestionFits` if there were several questions.
    """
    from bayescrowd.results.storage import read

    saved = read(path)
    if isinstance(saved, Record):
        return Fit(**vars(migrated(saved)))
    fits = {name: Fit(**vars(migrated(record))) for name, record in saved.records.items()}
    return QuestionFits(fits, saved.failed, saved.tags, saved.account, saved.asked, saved.unanimous)
