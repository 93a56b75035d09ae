"""The one path from labels to a checked fit."""

import platform
import time
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version

import jax
import numpy as np

from bayescrowd import catalogue
from bayescrowd._version import __version__
from bayescrowd.auxiliary.classifiers import with_unlabelled
from bayescrowd.auxiliary.preparation import prepare
from bayescrowd.checks.collapse import COLLAPSE
from bayescrowd.checks.registry import checked
from bayescrowd.checks.scales import scale_note
from bayescrowd.choices import Choices, Inference
from bayescrowd.data.labels import Account, Labels
from bayescrowd.data.ledger import Ledger, log_notes
from bayescrowd.data.limits import check_size
from bayescrowd.data.pairs import CLASSES
from bayescrowd.data.scales import as_scale
from bayescrowd.errors import InputError
from bayescrowd.findings import Finding
from bayescrowd.inference.convergence import flag_remedies, with_verdict
from bayescrowd.inference.memory import memory_needed
from bayescrowd.inference.method import Method, Problem
from bayescrowd.models.base import Model
from bayescrowd.results.correction import as_reported
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import UNSUITED, carry_over
from bayescrowd.results.record import History
from bayescrowd.results.systems import with_known_shares
from bayescrowd.runtime.memory import check_memory
from bayescrowd.runtime.run import Run
from bayescrowd.text import listed, quoted


def fit_labels(
    labels: Labels,
    model: Model,
    inference: Inference,
    history: Fit | None,
    chosen: Choices,
    run: Run,
) -> Fit:
    (method, given), seed, ordered = inference, chosen.seed, model.outcome.ordered
    catalogue.check_can_fit(method, model)
    if run.team is not None:
        _check_shardable(model, method)
    if history is None:
        _check_fit_for_use(labels)
    labels, carried, findings = _with_history(labels, history, ordered)
    if not ordered:
        labels = _with_scale_note(labels)
    check_size(labels)
    _check_comparisons(labels, model)
    known = prepare(labels, carried, chosen.fade, seed, model)
    labels, model = known.labels, model.for_labels(labels)
    if chosen.worker_priors is not None:
        model = model.with_worker_priors(chosen.worker_priors, labels, ledger := Ledger())
        findings += ledger.added_to(Account()).findings
    prior = with_known_shares(model.bind(labels, known.past), labels, known.extras)
    problem = Problem(labels, model.structure(), prior, seed)
    method = method.suited_to(problem, given)
    check_memory(memory_needed(problem, method, run))

    began = time.perf_counter()
    problem = problem.prepared(learn=model.learns_prior)
    with jax.enable_x64(True):
        estimate = with_unlabelled(partial(method.run, run=run), problem)
    findings += [*known.findings, *estimate.findings]
    estimate = replace(estimate, extras=estimate.extras | known.extras, findings=tuple(findings))
    if estimate.sampling is not None:
        others = set(catalogue.methods_for(model)) - {method.name}
        estimate = with_verdict(estimate, flag_remedies(estimate.sampling, others))
    learned = problem.prior.confusion if problem.prior.is_learned else None
    result = Fit(labels, model, method, seed, None, versions(), estimate, known.history)
    result = as_reported(replace(result, learned_prior=learned))
    return checked(replace(result, seconds=time.perf_counter() - began))


def _with_history(
    labels: Labels, history: Fit | None, ordered: bool
) -> tuple[Labels, History | None, list[Finding]]:
    if history is None:
        return as_scale(labels) if ordered else labels, None, []
    labels, carried, findings = carry_over(history, labels, ordered=ordered)
    if COLLAPSE.among(history.findings):
        findings.append(
            UNSUITED(
                "The fit given as the history has collapsed, so what it carries over about the "
                "workers is wrong. Mend that fit as its warning says, or drop --history."
            )
        )
    return labels, carried, findings


def _with_scale_note(labels: Labels) -> Labels:
    note, account = scale_note(labels), labels.account
    if note is None or note in account.notes:
        return labels
    log_notes(note)
    return replace(labels, account=replace(account, notes=(*account.notes, note)))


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


def _check_comparisons(labels: Labels, model: Model) -> None:
    if labels.paired and not (labels.groups or labels.pairs):
        raise InputError("--paired matches items across groups or pairs. Add --groups or --pairs.")
    if labels.pairs and (model.uniform_classes or model.prior_class is not None):
        raise InputError(
            "The strengths set the class shares. Drop --prior-class and --uniform-classes."
        )
    if labels.pairs and (
        model.outcome.ordered or tuple(labels.classes) != CLASSES[: labels.n_classes]
    ):
        raise InputError(
            f"Pairs have the unordered classes {listed(CLASSES)}, and this fit would have "
            f"{listed(labels.classes)}. Drop any --classes, --history or --model that changes them."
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
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("jax", "numpyro", "arviz", "numpy")}
    return {"bayescrowd": __version__, "python": platform.python_version()} | libraries
