"""Plots and the HTML report."""

import lazy_loader

# matplotlib is slow to load, and few pages need it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
