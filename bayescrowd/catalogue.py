"""The models and methods by name."""

from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from bayescrowd.errors import InputError
from bayescrowd.inference.em import EM
from bayescrowd.inference.gibbs import Gibbs
from bayescrowd.inference.method import Method
from bayescrowd.inference.nuts import NUTS
from bayescrowd.models import BY_NAME
from bayescrowd.models.auto import Auto
from bayescrowd.models.base import Model
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.generative import GenerativeModel
from bayescrowd.options import one_of

MODELS: dict[str, type[Model]] = {
    name: resolve_name(f"bayescrowd.models.{place}") for name, place in BY_NAME.items()
}
METHODS: dict[str, type[Method]] = {method.name: method for method in (EM, NUTS, Gibbs)}


def choose_model(model: Model | str | None, *, has_prior: bool = False, **priors: Any) -> Model:
    """A name stands for that model's defaults. Whoever gives a prior wants it uncorrected."""
    if model is None:
        has_prior |= any(each is not None and each is not False for each in priors.values())
        model = DawidSkene.name if has_prior else Auto.name
    if isinstance(model, Model):
        return replace(model, **priors) if priors else model
    return one_of(model, MODELS, "model")(**priors)


def choose_generative(model: Model | str, consequence: str) -> GenerativeModel:
    """`choose_model`, for a caller that needs a likelihood. Auto stands for its first layer."""
    chosen = choose_model(model)
    chosen = DawidSkene() if isinstance(chosen, Auto) else chosen
    if not isinstance(chosen, GenerativeModel):
        raise InputError(f"{chosen.cannot(consequence)} Choose another model, such as difficulty.")
    return chosen


def choose_method(method: Method | str | None, model: Model) -> Method:
    """A name stands for that method with its default settings. None is the fastest sampler."""
    if method is None:
        return Gibbs() if Gibbs().can_fit(model) else NUTS()
    return method if isinstance(method, Method) else one_of(method, METHODS, "method")()


def methods_for(model: Model) -> list[str]:
    return [name for name, kind in METHODS.items() if kind().can_fit(model)]


def check_can_fit(method: Method, model: Model) -> None:
    if method.can_fit(model):
        return
    others = [f"--method {name}" for name in methods_for(model)]
    if not others:
        raise InputError(
            f"{model.cannot('it cannot be fitted')} Import its class, or choose another."
        )
    raise InputError(
        f"The {model.name} model cannot be fitted with {method.name}. Use {' or '.join(others)}."
    )
