# The public names. `__init__.py` reads this list, and so do type checkers and editors.

from . import datasets as datasets, plots as plots, textbook as textbook
from ._version import __version__ as __version__
from .api import fit as fit, from_numpyro as from_numpyro, numpyro_model as numpyro_model
from .checks.calibration import Calibration as Calibration, calibrate as calibrate
from .checks.check import Check as Check, check as check
from .checks.comparison import Comparison as Comparison, compare as compare
from .checks.prior import prior_predictive as prior_predictive
from .checks.ranking import compare_models as compare_models
from .data.labels import Labels as Labels
from .decisions.api import decide as decide, predict as predict
from .decisions.assigning import assign as assign
from .decisions.auditing import audit as audit
from .decisions.deciding import Decisions as Decisions
from .decisions.planning import Plan as Plan, plan as plan
from .decisions.questions import QuestionDecisions as QuestionDecisions
from .decisions.releasing import Release as Release, release as release
from .errors import (
    BayescrowdError as BayescrowdError,
    BayescrowdWarning as BayescrowdWarning,
    InputError as InputError,
)
from .inference.em import EM as EM
from .inference.gibbs import Gibbs as Gibbs
from .inference.nuts import NUTS as NUTS
from .loading import load as load
from .models.auto import Auto as Auto
from .models.class_conditional import ClassConditional as ClassConditional
from .models.dawid_skene import DawidSkene as DawidSkene
from .models.difficulty import Difficulty as Difficulty
from .models.one_coin import OneCoin as OneCoin
from .models.ordinal.model import Ordinal as Ordinal
from .models.pooled import Pooled as Pooled
from .models.random_effects import RandomEffects as RandomEffects
from .models.spammer import Spammer as Spammer
from .models.subtypes import Subtypes as Subtypes
from .questions import fit_questions as fit_questions
from .reading.api import read_labels as read_labels
from .report.page.writing import write_report as write_report
from .results.fit import Fit as Fit
from .results.questions import QuestionFits as QuestionFits
from .simulation import Simulation as Simulation, simulate as simulate
