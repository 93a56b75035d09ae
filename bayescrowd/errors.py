"""What the library raises and warns."""


class BayescrowdError(Exception):
    """A failure whose message names the cause and the remedy."""


class InputError(BayescrowdError, ValueError):
    """The labels, a file or an option cannot be used as given."""


class BayescrowdWarning(UserWarning):
    """The result stands, but something about it needs the user's attention."""
