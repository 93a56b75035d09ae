"""What the library raises and warns."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class BayescrowdError(Exception):
    """A failure whose message names the cause and the remedy."""


class InputError(BayescrowdError, ValueError):
    """The labels, a file or an option cannot be used as given."""


class BayescrowdWarning(UserWarning):
    """The result stands, but something about it needs the user's attention."""


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Hold back our warnings. The list has their texts once the block has ended."""
    texts: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=BayescrowdWarning) as seen:
        yield texts
    for each in seen or ():
        if each.category is BayescrowdWarning:
            texts.append(str(each.message))
        else:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)


def warn(*messages: str) -> None:
    """Each warning points at the user's own line: the first caller outside the package."""
    level, frame, package = 1, sys._getframe(), Path(__file__).parent
    while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(package):
        level, frame = level + 1, frame.f_back
    for message in messages:
        warnings.warn(message, BayescrowdWarning, stacklevel=level)
