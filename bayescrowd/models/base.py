"""What every model has: its options, and what the rest of the package may ask of it.

`generative.py` adds a prior and a likelihood, and `conjugate.py` adds closed-form updates. Of a
model, only the constructor is public.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from bayescrowd.arrays import Arrays, Floats, normalise
from bayescrowd.data.labels import Labels
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.kernel.tables import Tables
from bayescrowd.models import priors
from bayescrowd.models.estimate import Estimate
from bayescrowd.models.outcome import CLASSES, Outcome
from bayescrowd.models.prediction import Batch, posterior_predictive
from bayescrowd.models.priors import Prior
from bayescrowd.options import Settings
from bayescrowd.reading.sides.worker_priors import read_worker_priors
from bayescrowd.text import listed


@dataclass(frozen=True, kw_only=True)
class Model(Settings):
    """The options that the models share.

    The priors are Dirichlet distributions, whose concentrations act like counts of labels seen in
    advance. K is the number of classes. In the models' equations, α is `prior_class`, and β is the
    matrix with `prior_diagonal` on its diagonal and `prior_off_diagonal` elsewhere.

    `DawidSkene`, `OneCoin`, `ClassConditional`, `Difficulty` and `Subtypes` learn β from the crowd,
    unless you give `prior_diagonal`, `prior_off_diagonal` or `worker_priors`. Otherwise β is fixed,
    and what you leave out has the default below.

    Args:
        prior_class: The concentration on each class's share, as one number, a list, or a mapping
            from class to number. The default is 1.
        prior_diagonal: The concentration on a worker's right answer. The default is 1.8.
        prior_off_diagonal: The concentration on each wrong answer. The default is 0.7 / (K - 1).
        uniform_classes: Whether to hold every class's share at 1/K.
        worker_priors: Priors for single workers, as a mapping from a worker's id to `(diagonal,
            off_diagonal)` or to a [true, given] matrix of concentrations.
    """

    prior_class: priors.ClassPrior | None = None
    prior_diagonal: float | None = None
    prior_off_diagonal: float | None = None
    uniform_classes: bool = False
    worker_priors: Mapping[str, ArrayLike] | None = None

    # The axes of each parameter of the model's own, as they are named in a saved fit.
    dims: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    # Completes "The model ...", if there is no prior and likelihood to simulate from or to check.
    why_not_generative: ClassVar[str | None] = "is not defined in this program"
    outcome: ClassVar[Outcome] = CLASSES
    has_item_effect: ClassVar[bool] = False  # Workers err together by it, within each class.
    least_labels: ClassVar[int] = 0  # on an item, to tell its own parameters from accuracy
    has_confusion_rows: ClassVar[bool] = True  # among its parameters, under a Dirichlet prior
    is_slow_to_sample: ClassVar[bool] = False
    target_accept: ClassVar[float | None] = None  # for NUTS, if the usual one would diverge
    can_flip: ClassVar[bool] = True  # Renaming the classes leaves its likelihood as it is.
    relative_budget: ClassVar[int] = 1  # of a default Gibbs run
    has_gibbs_step: ClassVar[bool] = False
    has_row_prior: ClassVar[bool] = False  # Its rows are free, given a `row_prior` that is sampled.
    can_use_kinds: ClassVar[bool] = False  # of worker. Other models only summarise by kind.
    in_log_odds: ClassVar[bool] = False  # Its point fit is, whatever the concentrations.
    can_learn_prior: ClassVar[bool] = False  # `population.prior` suits it.

    def __post_init__(self) -> None:
        for option in ("prior_diagonal", "prior_off_diagonal"):
            value = getattr(self, option)
            if value is not None and priors.positive(value, option).ndim:
                raise InputError(f"{option} must be one number. For a matrix, use worker_priors.")

    @property
    def n_substates(self) -> int:
        return 1

    @property
    def has_gap(self) -> bool:
        """Whether a fit is corrected for the gap between the crowd and the truth, gold or not."""
        return False

    @property
    def has_free_rows(self) -> bool:
        """Whether each confusion row is one draw from `Prior.confusion`, to be integrated out."""
        return False

    @property
    def has_given_prior(self) -> bool:
        """Whether the user has said anything of the workers' prior."""
        given = self.prior_diagonal, self.prior_off_diagonal, self.worker_priors or None
        return any(each is not None for each in given)

    @property
    def learns_prior(self) -> bool:
        """A subclass may have a prior of its own, so it does not inherit `can_learn_prior`."""
        return vars(type(self)).get("can_learn_prior", False) and not self.has_given_prior

    def structure(self) -> Self:
        """This model without its prior: hashable, and all that compiled code depends on."""
        return replace(
            self, prior_class=None, prior_diagonal=None, prior_off_diagonal=None, worker_priors=None
        )

    def for_labels(self, labels: Labels) -> Self:
        """The form of this model that suits what is known beside the labels."""
        return self

    def used_kinds(self, estimate: Estimate) -> bool:
        """Whether this fit let errors be shared within each kind of worker."""
        return False

    def bind(self, labels: Labels, history: Floats | None = None) -> Prior:
        """The fixed prior. `Problem.prepared` puts a learned one in its place."""
        classes = priors.class_concentration(self.prior_class, labels.classes)
        confusion = priors.by_worker(self._shared_prior(labels), self.worker_priors or {}, labels)
        smallest = min(confusion.min(), 1 if self.uniform_classes else classes.min())
        mode_shift = np.float64(smallest >= 1 and not self.in_log_odds)
        if labels.groups and self.uniform_classes:
            raise InputError(
                "--uniform-classes holds the class shares equal, and --groups asks how they differ "
                "between groups. Drop one of the two."
            )
        if labels.groups and len(labels.groups.ids) == 1:
            raise InputError(
                f"Every item is in one group, {listed(labels.groups.ids)}, so there is nothing to "
                "compare it with. Give two groups or more, or leave out --groups."
            )
        sizes = labels.labelled_by_group() if labels.groups else None
        return Prior(classes, confusion, mode_shift, history, labels.n_workers, sizes)

    def with_worker_priors(self, source: Any, labels: Labels, ledger: Ledger) -> Self:
        """`source` is a mapping like `worker_priors`, or a file or table of counts."""
        if self.worker_priors:
            raise InputError("The model has worker_priors already. Give them in one place.")
        if not isinstance(source, Mapping):
            source = read_worker_priors(source, labels, self._shared_prior(labels), ledger)
        model = replace(self, worker_priors=source)
        informed = np.trace(normalise(model.bind(labels).confusion), axis1=1, axis2=2)
        if source and (contrary := informed < 1 - 1e-9).any():
            ledger.warn(
                f"The priors of {listed(labels.worker_ids[contrary])} expect answers that are "
                "worse than chance. If that is not meant, check their order: a counts right "
                "answers and b wrong ones, and a matrix is [true class, given label]."
            )
        return model

    def comparable(self, draws: Arrays) -> Arrays:
        """The draws in a form that means the same in every chain, for R-hat."""
        return draws

    def table_draws(self, estimate: Estimate, most: int) -> Iterator[Tables]:
        """The kernel's tables under up to `most` of a fit's draws, as NumPy arrays."""
        for draw in estimate.parameter_draws(most):
            yield Tables(draw["class_prior"][:, None], draw["confusion"][:, :, None])

    def score(self, estimate: Estimate, batch: Batch) -> Floats:
        """What a fit makes of new labels, as [item, class]."""
        return posterior_predictive(partial(self.table_draws, estimate), batch, self.n_substates)

    def cannot(self, consequence: str) -> str:
        """Why something that needs a generative model cannot be done, as a sentence."""
        return f"The {self.name} model {self.why_not_generative}, so {consequence}."

    def _shared_prior(self, labels: Labels) -> Floats:
        diagonal, off_diagonal = self.prior_diagonal, self.prior_off_diagonal
        return priors.confusion_concentration(diagonal, off_diagonal, labels.n_classes)
