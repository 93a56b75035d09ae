"""The choice that leaves the model to the data. The work is in `bayescrowd.auto`."""

from dataclasses import dataclass, fields
from typing import ClassVar

from bayescrowd.errors import InputError
from bayescrowd.models.dawid_skene import DawidSkene


@dataclass(frozen=True, kw_only=True)
class Auto(DawidSkene):
    """A blend of models, with its evidence discounted for the errors that workers share.

    It learns its priors from the labels, so it takes no options. Its draws are class shares and
    confusion matrices, as Dawid-Skene's are, and `rho`, the correlation of errors.
    """

    name: ClassVar = "auto"
    dims: ClassVar = {"rho": ()}

    def __post_init__(self) -> None:
        for option in fields(self):
            if getattr(self, option.name) is not option.default:
                raise InputError(
                    f"The auto model learns its priors from the labels, so it takes no "
                    f"{option.name}. Drop that option, or choose a model such as dawid-skene."
                )
