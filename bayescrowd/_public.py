"""The public names, for type checkers and editors. `__init__` loads them lazily."""

from bayescrowd.api import fit
from bayescrowd.checks.calibration import Calibration, calibrate
from bayescrowd.checks.check import Check, check
from bayescrowd.checks.prior import prior_predictive
from bayescrowd.checks.ranking import compare_models
from bayescrowd.data.labels import Labels
from bayescrowd.data.reading import read_labels
from bayescrowd.decisions.deciding import Decisions, decide
from bayescrowd.decisions.planning import Plan, plan
from bayescrowd.decisions.prediction import predict
from bayescrowd.errors import BayescrowdError, BayescrowdWarning, InputError
from bayescrowd.inference.em import EM
from bayescrowd.inference.gibbs import Gibbs
from bayescrowd.inference.nuts import NUTS
from bayescrowd.models.auto import Auto
from bayescrowd.models.class_conditional import ClassConditional
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.difficulty import Difficulty
from bayescrowd.models.one_coin import OneCoin
from bayescrowd.models.pooled import Pooled
from bayescrowd.models.program import numpyro_model
from bayescrowd.models.simulation import Simulation, simulate
from bayescrowd.models.spammer import Spammer
from bayescrowd.models.subtypes import Subtypes
from bayescrowd.report.page.writing import write_report
from bayescrowd.results.comparison import Comparison, compare
from bayescrowd.results.fit import Fit
from bayescrowd.results.storage import load

__all__ = [
    "EM",
    "NUTS",
    "Auto",
    "BayescrowdError",
    "BayescrowdWarning",
    "Calibration",
    "Check",
    "ClassConditional",
    "Comparison",
    "DawidSkene",
    "Decisions",
    "Difficulty",
    "Fit",
    "Gibbs",
    "InputError",
    "Labels",
    "OneCoin",
    "Plan",
    "Pooled",
    "Simulation",
    "Spammer",
    "Subtypes",
    "calibrate",
    "check",
    "compare",
    "compare_models",
    "decide",
    "fit",
    "load",
    "numpyro_model",
    "plan",
    "predict",
    "prior_predictive",
    "read_labels",
    "simulate",
    "write_report",
]
