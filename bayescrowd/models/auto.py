"""The default model. Its second layer is in `truth/`."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar

from bayescrowd.errors import InputError
from bayescrowd.models.base import Model
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.estimate import Estimate


@dataclass(frozen=True, kw_only=True)
class Auto(DawidSkene):
    """Dawid-Skene under a learned prior, corrected for the gap between the crowd and the truth.

    This is the default model. It learns its priors, so it refuses all the shared options.
    """

    name: ClassVar = "auto"
    can_learn_prior: ClassVar = True
    can_use_kinds: ClassVar = True

    def __post_init__(self) -> None:
        for option in fields(Model):
            if getattr(self, option.name) is not option.default:
                raise InputError(
                    f"The auto model learns its priors from the labels, so it takes no "
                    f"{option.name}. Drop that option, or choose a model such as dawid-skene."
                )

    @property
    def has_gap(self) -> bool:
        return True

    @property
    def has_free_rows(self) -> bool:
        return True

    def structure(self) -> Any:
        return DawidSkene()

    def used_kinds(self, estimate: Estimate) -> bool:
        return "kinds" in estimate.figures
