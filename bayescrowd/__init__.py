"""True classes and worker quality from noisy labels, with uncertainty that can be trusted.

The public names are listed in `__init__.pyi`. They load on first use, so that importing the package
does not import JAX.
"""

import lazy_loader

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# The modules are left out, so that `import *` neither loads them nor hides a user's `datasets`.
__all__ = [name for name in _names if name not in ("__version__", "datasets", "plots", "textbook")]
del _names, lazy_loader
