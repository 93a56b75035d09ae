"""What the user chose for a fit, before the labels are known. Each flag of `fit` is a keyword."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self, TypedDict

from bayescrowd import catalogue
from bayescrowd.errors import InputError
from bayescrowd.inference.method import Method
from bayescrowd.models.base import Model
from bayescrowd.models.priors import ClassPrior
from bayescrowd.options import whole_number
from bayescrowd.reading.inputs import Comparing, Reading, SideTable
from bayescrowd.results.history import check_fade


class ModelOptions(TypedDict, total=False):
    prior_class: ClassPrior | None
    prior_diagonal: float | None
    prior_off_diagonal: float | None
    uniform_classes: bool


class MethodOptions(TypedDict, total=False):
    chains: int
    warmup: int
    draws: int
    thin: int
    target_accept: float
    restarts: int
    max_iter: int
    tol: float


class FitOptions(Reading, ModelOptions, MethodOptions, total=False):
    pass


class OneQuestionOptions(FitOptions, Comparing, total=False):
    pass


class Inference(NamedTuple):
    method: Method
    given: Collection[str] | None  # the options that the user set; see `Method.suited_to`


@dataclass(frozen=True)
class Choices:
    model: Model
    own_models: Mapping[str, Model]  # of single questions
    method: Method | str | None
    method_options: Mapping[str, Any]
    reading: dict[str, Any]  # the keywords that are left
    worker_priors: SideTable | None
    fade: float
    seed: int

    @classmethod
    def of(
        cls,
        model: Model | str | Mapping[Any, Model | str] | None,
        method: Method | str | None,
        *,
        has_history: bool,
        worker_priors: SideTable | None,
        fade: float,
        seed: int,
        **options: Any,
    ) -> Self:
        """In a mapping from question to model, the key None stands for all the other questions."""
        whole_number(seed, "seed", least=0)
        check_fade(fade, has_history=has_history)
        priors, sampling = (
            {name: options.pop(name) for name in kind.__annotations__ if name in options}
            for kind in (ModelOptions, MethodOptions)
        )
        models = {None: None, **model} if isinstance(model, Mapping) else {None: model}
        chosen = {
            name: catalogue.choose_model(each, has_prior=worker_priors is not None, **priors)
            for name, each in models.items()
        }
        usual, own = chosen.pop(None), {str(name): each for name, each in chosen.items()}
        return cls(usual, own, method, sampling, options, worker_priors, fade, int(seed))

    def inference(self, model: Model) -> Inference:
        method = catalogue.choose_method(self.method, model)
        for name in self.method_options:
            if not _takes(method, name):
                takers = (key for key, kind in catalogue.METHODS.items() if _takes(kind, name))
                raise InputError(
                    f"--{name.replace('_', '-')} does not apply to {method.name}. "
                    f"Drop it, or use --method {' or '.join(takers)}."
                )
        given = None if isinstance(self.method, Method) else list(self.method_options)
        return Inference(replace(method, **self.method_options), given)


def _takes(method: Method | type[Method], option: str) -> bool:
    return any(field.name == option for field in fields(method))
