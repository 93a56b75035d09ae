"""What the library raises and warns."""

import inspect
import warnings
from pathlib import Path

from bayescrowd.findings import Finding


class BayescrowdError(Exception):
    """A failure whose message names the cause and the remedy."""


class InputError(BayescrowdError, ValueError):
    """The labels, a file or an option cannot be used as given."""


class BayescrowdWarning(UserWarning):
    """The result stands, but something about it needs the user's attention.

    Attributes:
        code: The kind of warning, as in the summary's `codes`, or None if it is not about a result.
    """

    code: str | None = None


def quietly() -> warnings.catch_warnings:
    """For a caller of the public functions that gives their findings in its own way."""
    return warnings.catch_warnings(action="ignore", category=BayescrowdWarning)


def warn(*messages: Finding | str) -> None:
    """Each warning points at the user's own line: the first caller outside the package."""
    level, frame, package = 1, inspect.currentframe(), Path(__file__).parent
    while frame and frame.f_back and Path(frame.f_code.co_filename).is_relative_to(package):
        level, frame = level + 1, frame.f_back
    for message in messages:
        warning = BayescrowdWarning(str(message))
        warning.code = message.code if isinstance(message, Finding) else None
        warnings.warn(warning, stacklevel=level)
