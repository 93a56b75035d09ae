"""Fitting, from labels in any form to a Fit."""

import platform
import sys
import time
import warnings
from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from bayescrowd._version import __version__
from bayescrowd.checks.shared_errors import misfit_warning
from bayescrowd.data.labels import Labels
from bayescrowd.data.limits import check_size
from bayescrowd.data.overlap import overlap_warnings
from bayescrowd.data.reading import read_labels
from bayescrowd.errors import BayescrowdWarning, InputError
from bayescrowd.files import FilePath
from bayescrowd.inference.catalogue import choose_method
from bayescrowd.inference.convergence import judged
from bayescrowd.inference.memory import check_memory
from bayescrowd.inference.method import Estimate, Method, Problem
from bayescrowd.models.base import Model
from bayescrowd.models.catalogue import choose_model
from bayescrowd.options import whole_number
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import carry_over
from bayescrowd.runtime.checkpoint import discard
from bayescrowd.runtime.distributed.team import Team
from bayescrowd.text import quoted


def fit(
    labels: Any,
    model: Model | str = "dawid-skene",
    method: Method | str | None = None,
    *,
    gold: Any = None,
    history: Fit | FilePath | None = None,
    seed: int = 0,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
    processes: int = 1,
) -> Fit:
    """Infer each item's class and each worker's quality.

    labels: `Labels`, or anything that `read_labels` reads.
    model, method: an object, or a name for its default settings. The default method is Gibbs.
    gold: known classes for some items, as a file, table, Series or mapping.
    history: an earlier fit, or its file or folder. What it learned of workers joins their prior.
    seed: the same seed gives the same result.
    progress: show progress on standard error; by default, when that is a terminal.
    checkpoint: a file in which a long run keeps its state. If it is there, the run goes on from
        it, to the same result. It is removed at the end.
    processes: share the items among this many local processes, for EM and Gibbs.
    """
    unset = () if isinstance(method, Method) else ("warmup", "draws")
    model, method = choose_model(model), choose_method(method)
    whole_number(processes, "processes", least=1)
    if progress is None:
        progress = sys.stderr is not None and sys.stderr.isatty()
    path = None if checkpoint is None else Path(checkpoint)
    if path is not None and model.name == "auto":
        raise InputError("The auto model keeps no checkpoint. Drop it, or choose another model.")
    with Team(int(processes)) if processes > 1 else nullcontext() as team:
        run = Run(progress, path, True, team, unset)
        result = fit_labels(read_labels(labels, gold=gold), model, method, history, seed, run)
    if path is not None:
        discard(path)
    return result


class Run(NamedTuple):
    """How a fit is carried out. The fields before `unset` are those of `Problem`."""

    progress: bool
    checkpoint: Path | None
    resume: bool
    team: Team | None
    unset: Collection[str]  # the method's options that the user left open


def fit_labels(
    labels: Labels,
    model: Model,
    method: Method,
    history: Fit | FilePath | None,
    seed: int,
    run: Run,
) -> Fit:
    """`fit`, for a caller that starts the team and removes the checkpoint itself."""
    whole_number(seed, "seed", least=0)
    if run.team is not None:
        _check_shardable(model, method)
    if history is None:
        _check_fit_for_use(labels)
        carried, cautions = None, overlap_warnings(labels)
    else:
        labels, carried, cautions = carry_over(_as_fit(history), labels)
    check_size(labels)
    suited = method.defaults_for(labels.n_labels)
    method = replace(method, **{name: suited[name] for name in run.unset if name in suited})
    prior = model.bind(labels, None if carried is None else carried.for_workers(labels.worker_ids))
    problem = Problem(labels, model.structure(), prior, int(seed), *run[:-1])
    check_memory(problem, method)

    began = time.perf_counter()
    with jax.enable_x64(True):
        estimate = run_method(problem, method)
    seconds = time.perf_counter() - began

    if "converged" not in estimate.facts:
        estimate = judged(estimate, offer_nuts=method.name != "nuts" and model.name != "auto")
    result = Fit(labels, model, method, int(seed), seconds, _versions(), estimate, carried)
    messages = filter(None, (*cautions, *estimate.warnings, misfit_warning(result)))
    result = replace(result, estimate=replace(estimate, warnings=tuple(messages)))
    for message in result.warnings:
        warnings.warn(message, BayescrowdWarning, stacklevel=3)
    return result


def run_method(problem: Problem, method: Method) -> Estimate:
    if problem.model.name != "auto":
        return method.run(problem)
    from bayescrowd.auto import fit_auto

    return fit_auto(replace(problem, checkpoint=None), method)


def _check_shardable(model: Model, method: Method) -> None:
    if model.name == "auto":
        raise InputError(
            "The auto model runs in one process. Drop --processes, or choose another model."
        )
    if not method.shardable:
        raise InputError(
            f"The {method.name} method runs in one process. Drop --processes, or use --method "
            "gibbs or em."
        )


def _as_fit(source: Fit | FilePath) -> Fit:
    from bayescrowd.results.storage import load

    return source if isinstance(source, Fit) else load(source)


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
