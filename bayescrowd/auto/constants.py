"""The four constants that were chosen against gold.

`benchmarks/auto_constants.py` chooses them again with each data set left out.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    typical_rho: float = 0.5  # the middle of ρ's prior, where errors are shared at all
    easy_hard_rho: float = 0.25  # the part of ρ that the easy-hard member leaves unmodelled
    undiscounted_prior: float = 0.5  # see `Discount.undiscounted`
    drift: float = 0.1  # in log odds: how far a worker's doubtful items may all lean one way
