"""Plots of fits and checks.

Each is a matplotlib `Figure` that is made without pyplot. It shows itself in a notebook, and
`figure.savefig(path)` writes it to a file.
"""

from bayescrowd.report.chain_plots import em_trace, ranks, trace
from bayescrowd.report.check_plots import calibration, check, prior_predictive
from bayescrowd.report.comparison_plot import comparison
from bayescrowd.report.confusion_plot import confusion
from bayescrowd.report.group_plot import groups
from bayescrowd.report.rater_plot import raters
from bayescrowd.report.system_plot import systems
from bayescrowd.report.worker_plot import workers

__all__ = [
    "calibration", "check", "comparison", "confusion", "em_trace", "groups", "prior_predictive",
    "ranks", "raters", "systems", "trace", "workers",
]  # fmt: skip
