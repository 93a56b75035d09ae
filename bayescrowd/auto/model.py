"""Auto as a model. The rest of it is imported on use, so that other fits do not wait for SciPy."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar

from bayescrowd.arrays import Floats
from bayescrowd.errors import InputError
from bayescrowd.kernel.tables import Tables
from bayescrowd.models.base import Model
from bayescrowd.models.estimate import Estimate
from bayescrowd.models.prediction import Batch


@dataclass(frozen=True, kw_only=True)
class Auto(Model):
    """A blend of models, with its evidence discounted for the errors that workers share.

    It learns its priors from the labels, so it refuses all the shared options. Its draws are class
    shares and confusion matrices, as Dawid-Skene's are, and `rho`, the correlation of errors. With
    kinds of worker, errors are shared only within a kind, and `rho` is 0.
    """

    name: ClassVar = "auto"
    dims: ClassVar = {"rho": ()}
    why_not_generative: ClassVar = "learns its priors from the labels and blends likelihoods"
    discounts_shared_errors: ClassVar = True
    can_use_kinds: ClassVar = True
    relative_cost: ClassVar = 20

    def __post_init__(self) -> None:
        for option in fields(Model):
            if getattr(self, option.name) is not option.default:
                raise InputError(
                    f"The auto model learns its priors from the labels, so it takes no "
                    f"{option.name}. Drop that option, or choose a model such as dawid-skene."
                )

    def adapt(self, method: Any) -> Any:
        from bayescrowd.auto.methods import adapt

        return adapt(method)

    def used_kinds(self, estimate: Estimate) -> bool:
        return "kinds" in estimate.figures

    def table_draws(self, estimate: Estimate, most: int) -> Iterator[Tables]:
        from bayescrowd.auto.blend import Blend
        from bayescrowd.auto.kinds.saved import SavedKinds

        if kinds := SavedKinds.from_arrays(estimate.extras):
            yield from kinds.table_draws(min(most, estimate.kept_draws))
            return
        blend = Blend.from_arrays(estimate.extras)
        for draw in estimate.parameter_draws(most):
            yield blend.tables(float(draw["rho"]), draw["class_prior"], draw["confusion"])

    def score(self, estimate: Estimate, batch: Batch) -> Floats:
        from bayescrowd.auto.blend import Blend
        from bayescrowd.auto.kinds.saved import SavedKinds

        blend, kinds = Blend.from_arrays(estimate.extras), SavedKinds.from_arrays(estimate.extras)
        return kinds.score(batch, blend) if kinds else blend.score(batch)
