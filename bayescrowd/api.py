"""Fitting, from labels in any form to a Fit."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from numpy.typing import ArrayLike

from bayescrowd import catalogue
from bayescrowd.checks.registry import checked
from bayescrowd.choices import Choices, OneQuestionOptions
from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError, warn
from bayescrowd.files import FilePath
from bayescrowd.fitting import fit_labels, versions
from bayescrowd.inference.external import External
from bayescrowd.inference.method import Method
from bayescrowd.loading import load
from bayescrowd.models.base import Model
from bayescrowd.options import whole_number
from bayescrowd.own_runs.prior import learned_for, program_prior
from bayescrowd.reading.api import read_labels
from bayescrowd.reading.inputs import LabelSource, SideTable
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import fine_levels
from bayescrowd.results.questions import QuestionFits
from bayescrowd.runtime.checkpoint import discard
from bayescrowd.runtime.distributed.team import Team
from bayescrowd.runtime.run import Run

if TYPE_CHECKING:
    from numpyro.distributions import Distribution
    from numpyro.infer import MCMC

Earlier = TypeVar("Earlier", Fit, QuestionFits)


def fit(
    labels: LabelSource,
    model: Model | str | None = None,
    method: Method | str | None = None,
    *,
    classes: Iterable[object] | None = None,
    several: str = "refuse",
    gold: SideTable | None = None,
    random_gold: bool = False,
    groups: SideTable | None = None,
    worker_kinds: SideTable | None = None,
    probabilities: SideTable | Sequence[SideTable] | None = None,
    worker_priors: SideTable | None = None,
    history: Fit | FilePath | None = None,
    fade: float = 1.0,
    seed: int = 0,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
    processes: int = 1,
    **options: Unpack[OneQuestionOptions],
) -> Fit:
    """Infer each item's class and each worker's quality.

    Args:
        labels: `Labels`, or anything that `read_labels` reads.
        model: A model, such as `OneCoin()`, or its name, such as "one-coin", for its defaults.
            The default is auto, or Dawid-Skene if a prior is given.
        method: `Gibbs`, `NUTS` or `EM`, or its name: "gibbs", "nuts" or "em". The default is Gibbs,
            or NUTS for a model that Gibbs cannot sample.
        classes: All the classes, in order, as in `read_labels`.
        several: What to do with an answer that has several classes, as in `read_labels`.
        gold: The known classes of some items, as a file or table of `item` and `truth`, a Series or
            a mapping.
        random_gold: Whether the gold items are a random sample of all the items. If so, they
            measure the gap between the crowd and the truth, under any model. A `random` column in
            the gold's table says this of single rows.
        groups: Each item's group, as a column of the labels or a file, table, Series or mapping.
            Each group gets its own class shares.
        worker_kinds: Each worker's kind, such as person or model, as a file, table, Series or
            mapping.
        probabilities: A classifier's probabilities, as a file or table of `item` and `p_<class>`
            columns. Give those of several classifiers as a list, or as a mapping from their names.
        worker_priors: Priors for single workers, as a file or table of Beta or Dirichlet counts, or
            as the mapping that a model's `worker_priors` takes.
        history: An earlier fit, or its file or folder. What it learned about each worker is added
            to that worker's prior, unless the worker has changed since.
        fade: The weight that the history keeps in this fit, above 0 and at most 1.
        seed: The random seed. The same seed gives the same result.
        progress: Whether to show progress on standard error. By default it is shown on a terminal.
        checkpoint: A file in which a long run keeps its state. If the file exists, the run
            continues from it and reaches the same result. It is removed at the end.
        processes: The number of local processes that share the items, for EM and Gibbs.
        **options: Any other keyword of `read_labels`, such as `item`, `pairs` or `paired`. Or an
            option of the model or method that has a flag, such as `prior_diagonal` or `draws`.

    Returns:
        A `Fit`. Read its `converged` and `warnings` before you use its tables.
    """
    whole_number(processes, "processes", least=1)
    if not isinstance(checkpoint, str | os.PathLike | None):
        raise InputError(f"checkpoint takes a file's name, such as 'run.ckpt', not {checkpoint!r}.")
    path = None if checkpoint is None else Path(checkpoint)
    with Team(int(processes)) if processes > 1 else nullcontext() as team:
        result = fit_in(
            Run(shows_progress(progress), path, resume=True, team=team),
            labels,
            model,
            method,
            classes=classes,
            several=several,
            gold=gold,
            random_gold=random_gold,
            groups=groups,
            worker_kinds=worker_kinds,
            probabilities=probabilities,
            worker_priors=worker_priors,
            history=history,
            fade=fade,
            seed=seed,
            **options,
        )
    if path is not None:
        discard(path)
    return result


def fit_in(
    run: Run,
    source: LabelSource,
    model: Model | str | None,
    method: Method | str | None,
    history: Fit | FilePath | None,
    **options: Any,
) -> Fit:
    """`fit`, for a caller that joins several hosts, and keeps the checkpoint until it has saved."""
    if isinstance(model, Mapping):
        raise InputError("--model QUESTION=NAME needs several questions. Add --questions.")
    chosen = Choices.of(model, method, has_history=history is not None, **options)
    _check_reading(chosen.reading)
    inference, earlier = chosen.inference(chosen.model), earlier_fit(history, Fit)
    # Named levels need no `classes` again if the history has their order.
    has_order = earlier and earlier.labels.account.classes_given and options["classes"] is None
    reading = {**chosen.reading, "ordered": chosen.model.outcome.ordered and not has_order}
    if options["classes"] is None and (levels := fine_levels(earlier)):
        reading |= {"classes": levels, "ordered": True}
    labels = read_labels(source, **reading)
    result = fit_labels(labels, chosen.model, inference, earlier, chosen, run)
    warn(*result.estimate.findings, *result.checked)
    return result


def shows_progress(progress: bool | None) -> bool:
    return sys.stderr is not None and sys.stderr.isatty() if progress is None else progress


def numpyro_model(
    labels: Labels, model: Model | str | None = None, **own: "Distribution | ArrayLike"
) -> None:
    """The model as a NumPyro model function.

    Give it to `MCMC`, `SVI`, `Predictive` or `log_likelihood`, or call it from a model of your own.
    Its sites include `class_prior`, `confusion`, `accuracy`, each item's `state`, and the observed
    `labels`, which has a log probability for each item. `from_numpyro` turns a run into a `Fit`.
    The prior is the one that `fit` would use, so by default it is learned from these labels.

    Args:
        labels: The result of `read_labels`, without groups, probabilities or random gold.
        model: A model or its name. The default is Dawid-Skene, which also stands for auto.
        **own: Under the name of a parameter, a NumPyro distribution to use as its prior, or an
            array to use as its value. `class_prior` may be an array with a row for each item.
    """
    from bayescrowd.models.replacement import run_with  # NumPyro is slow to import.

    chosen = catalogue.choose_generative(
        "dawid-skene" if model is None else model, "it has no NumPyro program"
    )
    labels = _for_numpyro(labels, chosen)
    chosen = chosen.for_labels(labels)
    run_with(chosen, program_prior(chosen, labels), labels, own)


def from_numpyro(
    run: "MCMC | Mapping[str, ArrayLike]", labels: LabelSource, model: Model | str | None = None
) -> Fit:
    """Turn a run that you made with NumPyro into a fit.

    Args:
        run: The `MCMC` object, or a mapping from each site's name to its draws, as [draw, ...] or
            [chain, draw, ...]. Sites of your own are kept.
        labels: The labels that the run was made on, with any gold.
        model: The model that the run used. It is not needed for an `MCMC` object that called
            `numpyro_model`.

    Returns:
        A `Fit`, with the usual tables, verdict on convergence and checks.
    """
    from bayescrowd.own_runs.draws import estimate_from, model_of
    from bayescrowd.own_runs.reading import read_run

    labels = _for_numpyro(labels, None if model is None else catalogue.choose_model(model))
    own = read_run(run, labels)
    named = own.model or model or model_of(own.draws)
    chosen = catalogue.choose_generative(named, "it has no NumPyro program").for_labels(labels)
    estimate, method = estimate_from(own, chosen, labels), External(own_priors=own.own_priors)
    learned = learned_for(chosen, labels) if own.model and not method.brings_knowledge else None
    result = Fit(labels, chosen, method, 0, None, versions(), estimate, learned_prior=learned)
    result = checked(result)
    warn(*result.estimate.findings, *result.checked)
    return result


def earlier_fit(history: object, kind: type[Earlier]) -> Earlier | None:
    """The history as a `Fit` or as `QuestionFits`, whichever is needed."""
    if history is None:
        return None
    earlier = load(history) if isinstance(history, str | os.PathLike) else history
    if isinstance(earlier, kind):
        return earlier
    if isinstance(earlier, QuestionFits):
        raise InputError(
            "The history is of several questions, and these labels are read as one. Read them with "
            "the flags that it was made with, such as --questions."
        )
    if isinstance(earlier, Fit):
        raise InputError(
            "The history is of one question, and these labels are read as several. Give the fit "
            "of an earlier batch of the same form."
        )
    raise InputError(
        f"history takes an earlier fit, or its file or folder, but got a {type(history).__name__}. "
        "Fit the earlier labels first."
    )


def _check_reading(reading: dict[str, Any]) -> None:
    if reading.keys() & {"questions", "question_column"}:
        raise InputError("`fit` gives one fit. For several questions, use `fit_questions`.")
    keywords = signature(read_labels).parameters.keys() - {"ordered"}  # The model settles that.
    if unknown := reading.keys() - keywords:
        raise TypeError(f"fit() got an unexpected keyword argument {min(unknown)!r}")


def _for_numpyro(source: Any, model: Model | None = None) -> Labels:
    labels = read_labels(source, ordered=model is not None and model.outcome.ordered)
    if labels.groups or labels.probabilities or labels.random_gold or labels.pairs:
        raise InputError(
            "Groups, pairs, probabilities and random gold are for `fit`. In a NumPyro model of "
            "your own, read the labels without them, and give class_prior a row for each item."
        )
    return replace(labels, evidence=None)
