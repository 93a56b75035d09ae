"""Fitting, from labels in any form to a Fit."""

import os
import platform
import sys
import time
from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from inspect import signature
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np

from bayescrowd import catalogue
from bayescrowd._version import __version__
from bayescrowd.auxiliary.classifiers import with_unlabelled
from bayescrowd.auxiliary.preparation import prepare
from bayescrowd.checks.doubts import doubts, with_warnings
from bayescrowd.checks.informedness import guessers_in_kinds_warnings
from bayescrowd.checks.scales import scale_note
from bayescrowd.data.labels import Labels
from bayescrowd.data.limits import check_size
from bayescrowd.data.overlap import overlap_warnings
from bayescrowd.data.reading import read_labels
from bayescrowd.data.scales import as_scale
from bayescrowd.errors import InputError, recorded_warnings, warn
from bayescrowd.files import FilePath
from bayescrowd.inference.convergence import flag_remedies, with_verdict
from bayescrowd.inference.external import External
from bayescrowd.inference.memory import memory_needed
from bayescrowd.inference.method import Method, Problem
from bayescrowd.models.base import Model
from bayescrowd.options import whole_number
from bayescrowd.own_runs.prior import learned_for, program_prior
from bayescrowd.results.correction import as_reported
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import carry_over, check_fade
from bayescrowd.results.loading import load
from bayescrowd.results.questions import QuestionFits
from bayescrowd.results.record import History
from bayescrowd.runtime.checkpoint import discard
from bayescrowd.runtime.distributed.team import Team
from bayescrowd.runtime.memory import check_memory
from bayescrowd.runtime.run import Run
from bayescrowd.text import quoted

Earlier = TypeVar("Earlier", Fit, QuestionFits)


def fit(
    labels: Any,
    model: Model | str | None = None,
    method: Method | str | None = None,
    *,
    gold: Any = None,
    random_gold: bool = False,
    groups: Any = None,
    worker_kinds: Any = None,
    probabilities: Any = None,
    worker_priors: Any = None,
    history: Fit | FilePath | None = None,
    fade: float = 1.0,
    seed: int = 0,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
    processes: int = 1,
    **reading: Any,
) -> Fit:
    """Infer each item's class and each worker's quality.

    Args:
        labels: `Labels`, or anything that `read_labels` reads.
        model: A model, such as `OneCoin()`, or its name, such as "one-coin", for its defaults.
            The default is auto, or Dawid-Skene if `worker_priors` are given.
        method: `Gibbs`, `NUTS` or `EM`, or its name: "gibbs", "nuts" or "em". The default is Gibbs,
            or NUTS for a model that Gibbs cannot sample.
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
        **reading: Any other keyword of `read_labels`, such as `item`, `label` or `classes`.

    Returns:
        A `Fit`. Read its `converged` and `warnings` before you use its tables.
    """
    _check_reading(reading)
    given = None if isinstance(method, Method) else ()
    model = catalogue.choose_model(model, has_prior=worker_priors is not None)
    method = catalogue.choose_method(method, model)
    whole_number(processes, "processes", least=1)
    if progress is None:
        progress = sys.stderr is not None and sys.stderr.isatty()
    if not isinstance(checkpoint, str | os.PathLike | None):
        raise InputError(f"checkpoint takes a file's name, such as 'run.ckpt', not {checkpoint!r}.")
    path, earlier = None if checkpoint is None else Path(checkpoint), earlier_fit(history, Fit)
    with Team(int(processes)) if processes > 1 else nullcontext() as team:
        run = Run(progress, path, resume=True, team=team)
        labels = read_labels(
            labels,
            gold=gold,
            random_gold=random_gold,
            groups=groups,
            worker_kinds=worker_kinds,
            probabilities=probabilities,
            ordered=reads_as_scale(model, earlier, reading.get("classes")),
            **reading,
        )
        result = fit_labels(labels, model, method, earlier, seed, run, given, worker_priors, fade)
    if path is not None:
        discard(path)
    return result


def fit_labels(
    labels: Labels,
    model: Model,
    method: Method,
    history: Fit | None,
    seed: int,
    run: Run,
    given: Collection[str] | None,
    worker_priors: Any = None,
    fade: float = 1.0,
) -> Fit:
    """`fit`, for a caller that starts the team and removes the checkpoint itself.

    `given` names the method's options that the user set; see `Method.suited_to`.
    """
    whole_number(seed, "seed", least=0)
    check_fade(fade, has_history=history is not None)
    catalogue.check_can_fit(method, model)
    if run.team is not None:
        _check_shardable(model, method)
    if history is None:
        _check_fit_for_use(labels)
    labels, carried, cautions = _with_history(labels, history, model.is_ordinal)
    if not model.is_ordinal:
        labels = _with_scale_note(labels)
    check_size(labels)
    known = prepare(labels, carried, fade, int(seed), by_assignment=model.has_gap)
    labels, model = known.labels, model.for_labels(labels)
    if worker_priors is not None:
        with recorded_warnings() as about_priors:  # The fit keeps them.
            model = model.with_worker_priors(worker_priors, labels)
        cautions = [*cautions, *about_priors]
    problem = Problem(labels, model.structure(), model.bind(labels, known.past), int(seed))
    method = method.suited_to(problem, given)
    check_memory(memory_needed(problem, method, run))

    began = time.perf_counter()
    problem = problem.prepared(learn=model.learns_prior)
    with jax.enable_x64(True):
        estimate = with_unlabelled(partial(method.run, run=run), problem)
    estimate = replace(estimate, extras=estimate.extras | known.extras)

    if estimate.sampling is not None:
        others = set(catalogue.methods_for(model)) - {method.name}
        estimate = with_verdict(estimate, flag_remedies(estimate.sampling, others))
    result = Fit(
        labels,
        model,
        method,
        int(seed),
        None,
        _versions(),
        estimate,
        known.history,
        learned_prior=problem.prior.confusion if problem.prior.is_learned else None,
    )
    result = as_reported(result)
    result = replace(result, seconds=time.perf_counter() - began)
    result = with_warnings(
        result, [*cautions, *known.warnings, *guessers_in_kinds_warnings(result)]
    )
    warn(*result.warnings)
    return result


def numpyro_model(labels: Labels, model: Model | str | None = None, **own: Any) -> None:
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


def from_numpyro(run: Any, labels: Any, model: Model | str | None = None) -> Fit:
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
    result = Fit(labels, chosen, method, 0, None, _versions(), estimate, learned_prior=learned)
    result = with_warnings(result, overlap_warnings(labels))
    warn(*result.warnings)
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


def reads_as_scale(model: Model, earlier: Fit | None, classes: object) -> bool:
    """Named levels need no `classes` again if the history has their order."""
    has_order = earlier is not None and earlier.labels.account.classes_given and classes is None
    return model.is_ordinal and not has_order


def _with_history(
    labels: Labels, history: Fit | None, ordered: bool
) -> tuple[Labels, History | None, list[str]]:
    if history is None:
        return as_scale(labels) if ordered else labels, None, []
    labels, carried, cautions = carry_over(history, labels, ordered=ordered)
    if history.model.is_ordinal and not ordered:
        cautions.append(
            "The history has scores, and this fit has none. For them, add --model ordinal."
        )
    if doubts(history).collapse:
        cautions.append(
            "The fit given as the history has collapsed, so what it carries over about the "
            "workers is wrong. Mend that fit as its warning says, or drop --history."
        )
    return labels, carried, cautions


def _with_scale_note(labels: Labels) -> Labels:
    note, account = scale_note(labels), labels.account
    if note is None or note in account.notes:
        return labels
    return replace(labels, account=replace(account, notes=(*account.notes, note)))


def _check_reading(reading: dict[str, Any]) -> None:
    if reading.keys() & {"questions", "question_column"}:
        raise InputError("`fit` gives one fit. For several questions, use `fit_questions`.")
    keywords = signature(read_labels).parameters.keys() - {"ordered"}  # The model settles that.
    if unknown := reading.keys() - keywords:
        raise TypeError(f"fit() got an unexpected keyword argument {min(unknown)!r}")


def _for_numpyro(source: Any, model: Model | None = None) -> Labels:
    labels = read_labels(source, ordered=model is not None and model.is_ordinal)
    if labels.groups or labels.probabilities or labels.random_gold:
        raise InputError(
            "Groups, probabilities and random gold are for `fit`. In a NumPyro model of your own, "
            "read the labels without them, and give class_prior a row for each item."
        )
    return replace(labels, evidence=None)


def _check_shardable(model: Model, method: Method) -> None:
    if not method.shardable:
        raise InputError(
            f"The {model.name} model by {method.name} runs in one process. Drop --processes, or "
            "fit a model such as dawid-skene with --method gibbs or em."
        )
    if not {type(model), type(method)} <= {*catalogue.MODELS.values(), *catalogue.METHODS.values()}:
        raise InputError(
            "A model or method of your own runs in one process, since the others do not have its "
            "class. Drop --processes."
        )


def _check_fit_for_use(labels: Labels) -> None:
    if labels.n_labels == 0:
        raise InputError("There are no labels to fit. Give rows of item, worker and label.")
    if np.ptp(labels.label) == 0:
        raise InputError(
            f"There is only one class in the labels, {quoted(labels.classes[labels.label[0]])}, so "
            "there is nothing to infer. Labels need two classes or more; if the wrong column was "
            "read, name the right one with --label."
        )


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("jax", "numpyro", "arviz", "numpy")}
    return {"bayescrowd": __version__, "python": platform.python_version()} | libraries
