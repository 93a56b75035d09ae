"""The flags that choose a model and a method, shared by `fit` and `compare`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from bayescrowd.cli.flags import flag, switch
from bayescrowd.errors import InputError
from bayescrowd.models import BY_NAME
from bayescrowd.options import probability

MODEL_NAMES = ", ".join(name for name in BY_NAME if name != "auto")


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

    def models(self) -> Any:
        """A name; or from `auto,quality=ordinal`, a mapping in which None is any other question."""
        from bayescrowd.reading.options import split_commas

        if self.model is None or "=" not in self.model:
            return self.model
        parts = [part.rpartition("=") for part in split_commas(self.model)]
        models = {question.strip() or None: name for question, _, name in parts}
        if len(models) < len(parts):
            raise InputError("--model gives a question two models. Write it as auto,tone=ordinal.")
        return models

    def keywords(self) -> dict[str, Any]:
        """For `fit`. A flag that was not given is left to the model or the method."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        if not self.uniform_classes:
            del given["uniform_classes"]
        del given["prob"]
        usual = {"method": None, "worker_priors": None, "history": None}
        return usual | given | {"model": self.models()}
