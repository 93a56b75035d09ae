"""Several processes on one fit. Every use of JAX's private modules is in `cluster.py`."""
