"""The methods by name."""

from bayescrowd.inference.em import EM
from bayescrowd.inference.gibbs import Gibbs
from bayescrowd.inference.method import Method
from bayescrowd.inference.nuts import NUTS
from bayescrowd.options import one_of

METHODS: dict[str, type[Method]] = {method.name: method for method in (EM, NUTS, Gibbs)}
DEFAULT_METHOD = Gibbs


def choose_method(method: Method | str | None) -> Method:
    """A name stands for that method with its default settings."""
    if method is None:
        return DEFAULT_METHOD()
    return method if isinstance(method, Method) else one_of(method, METHODS, "method")()
