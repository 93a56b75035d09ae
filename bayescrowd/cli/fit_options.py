"""The flags that choose a model and a method, shared by `fit` and `compare`."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from bayescrowd.cli.flags import flag, switch
from bayescrowd.errors import InputError
from bayescrowd.options import one_of, probability

if TYPE_CHECKING:
    from bayescrowd.inference.method import Method
    from bayescrowd.models.base import Model
    from bayescrowd.questions import Models

MODEL_NAMES = (
    "dawid-skene, one-coin, class-conditional, spammer, pooled, difficulty, subtypes, "
    "random-effects, ordinal"
)
METHOD_FLAGS = ("chains", "warmup", "draws", "thin", "target_accept", "restarts", "max_iter", "tol")


@dataclass(frozen=True)
class FitFlags:
    model: Annotated[
        str | None,
        flag(
            "NAME",
            f"auto, {MODEL_NAMES}. The default is auto, or dawid-skene if a prior is given. With "
            "several questions, a list such as auto,tone=ordinal gives single questions their own.",
        ),
    ] = None
    method: Annotated[
        str | None,
        flag("NAME", "gibbs, nuts or em. The default is gibbs, or nuts for random-effects."),
    ] = None
    prob: Annotated[float, flag("P", "The probability that each interval covers.")] = 0.9
    seed: Annotated[int, flag("S", "The random seed. The same seed gives the same result.")] = 0
    prior_class: Annotated[
        float | None, flag("A", "The Dirichlet prior's count for each class (default 1).")
    ] = None
    prior_diagonal: Annotated[
        float | None,
        flag(
            "D",
            "Fix the prior, with this count for a worker's right answer. By default it is learned "
            "from the crowd, or else 1.8.",
        ),
    ] = None
    prior_off_diagonal: Annotated[
        float | None,
        flag(
            "O",
            "Fix the prior, with this count for each wrong answer. By default it is learned from "
            "the crowd, or else 0.7 / (classes - 1).",
        ),
    ] = None
    worker_priors: Annotated[
        Path | None, flag("FILE", "Priors for single workers, as Beta or Dirichlet counts.")
    ] = None
    history: Annotated[
        Path | None, flag("DIR", "An earlier fit, whose findings are added to each worker's prior.")
    ] = None
    fade: Annotated[
        float, flag("F", "The weight that the history keeps, above 0 and at most 1.")
    ] = 1.0
    uniform_classes: Annotated[
        bool, switch("--uniform-classes", "Hold the classes' shares equal.")
    ] = False
    chains: Annotated[int | None, flag("N", "Sampling: the number of chains (default 4).")] = None
    warmup: Annotated[
        int | None, flag("N", "Sampling: the warm-up steps of each chain (default up to 500).")
    ] = None
    draws: Annotated[
        int | None, flag("N", "Sampling: the draws that each chain keeps (default up to 1000).")
    ] = None
    thin: Annotated[
        int | None,
        flag("N", "Sampling: the steps for each kept draw. By default it is raised as needed."),
    ] = None
    target_accept: Annotated[
        float | None,
        flag("P", "NUTS: the acceptance rate to aim for (default 0.8; 0.95 for random-effects)."),
    ] = None
    restarts: Annotated[
        int | None,
        flag("R", "EM: the starts to try (default up to 32). The first is not random."),
    ] = None
    max_iter: Annotated[
        int | None, flag("N", "EM: the most iterations for each start (default 2000).")
    ] = None
    tol: Annotated[
        float | None,
        flag(
            "T",
            "EM: stop when an iteration gains less than this in log posterior for each label "
            "(default 1e-9). With 0, run exactly --max-iter plain iterations.",
        ),
    ] = None

    def __post_init__(self) -> None:
        probability(self.prob, "--prob")

    def build_model(self, name: str | None = None) -> "Model":
        from bayescrowd.catalogue import MODELS, default_model

        if name is None and "=" in (self.model or ""):
            raise InputError("--model QUESTION=NAME needs several questions. Add --questions.")
        names = "prior_class", "prior_diagonal", "prior_off_diagonal"
        priors = {option: getattr(self, option) for option in names}
        has_prior = self.uniform_classes or {*priors.values(), self.worker_priors} != {None}
        name = self.model if name is None else name
        kind = one_of(name or default_model(has_prior=has_prior), MODELS, "model")
        return kind(**priors, uniform_classes=self.uniform_classes)

    def build_models(self) -> "Models":
        """From `auto,quality=ordinal`: one for most questions, and those of single questions."""
        from bayescrowd.data.options import split_commas
        from bayescrowd.questions import Models

        parts = [part.rpartition("=") for part in split_commas(self.model or "")]
        own = {question.strip(): self.build_model(name) for question, _, name in parts}
        if len(own) < len(parts):
            raise InputError("--model gives a question two models. Write it as auto,tone=ordinal.")
        return Models(own.pop("") if "" in own else self.build_model(""), own)

    def method_flags(self) -> dict[str, Any]:
        """Those that the user gave."""
        values = {name: getattr(self, name) for name in METHOD_FLAGS}
        return {name: value for name, value in values.items() if value is not None}

    def build_methods(self, model: "Model", *names: str | None) -> "list[Method]":
        """Each named method with its flags. A flag that none of them takes is refused."""
        from bayescrowd.catalogue import METHODS, choose_method

        given = self.method_flags()
        kinds = [type(choose_method(name, model)) for name in names]
        for name in given:
            if not any(name in _options(kind) for kind in kinds):
                takers = " or ".join(key for key, kind in METHODS.items() if name in _options(kind))
                raise InputError(
                    f"--{name.replace('_', '-')} does not apply to {kinds[-1].name}. "
                    f"Drop it, or use --method {takers}."
                )
        return [kind(**{key: given[key] for key in _options(kind) & set(given)}) for kind in kinds]


def _options(kind: Any) -> set[str]:
    return {field.name for field in fields(kind)}
