"""The models by name."""

from bayescrowd.models.auto import Auto
from bayescrowd.models.base import Model
from bayescrowd.models.class_conditional import ClassConditional
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.difficulty import Difficulty
from bayescrowd.models.one_coin import OneCoin
from bayescrowd.models.pooled import Pooled
from bayescrowd.models.spammer import Spammer
from bayescrowd.models.subtypes import Subtypes
from bayescrowd.options import one_of

MODELS: dict[str, type[Model]] = {
    model.name: model
    for model in (
        DawidSkene,
        OneCoin,
        ClassConditional,
        Spammer,
        Pooled,
        Difficulty,
        Subtypes,
        Auto,
    )
}


def choose_model(model: Model | str) -> Model:
    """A name stands for that model with its default settings."""
    return model if isinstance(model, Model) else one_of(model, MODELS, "model")()
