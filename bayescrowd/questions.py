"""Fitting several questions in one run."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from bayescrowd.api import earlier_fit, shows_progress
from bayescrowd.auxiliary.tags import tag_models
from bayescrowd.choices import Choices, FitOptions, Inference
from bayescrowd.data.form import Form, tag_questions
from bayescrowd.data.labels import READING, Labels
from bayescrowd.data.ledger import Ledger, log_notes
from bayescrowd.data.scales import can_be_scale
from bayescrowd.errors import InputError, warn
from bayescrowd.files import FilePath
from bayescrowd.findings import (
    Finding,
)
from bayescrowd.fitting import fit_labels
from bayescrowd.inference.gibbs import Gibbs, default_draws, default_warmup
from bayescrowd.inference.method import Method
from bayescrowd.models.auto import Auto
from bayescrowd.models.base import Model
from bayescrowd.reading.api import read_questions
from bayescrowd.reading.form_assembly import Scale
from bayescrowd.reading.inputs import LabelSource, SideTable
from bayescrowd.reading.options import as_list
from bayescrowd.reading.question_classes import by_question
from bayescrowd.reading.question_names import named
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import UNSUITED, fine_levels
from bayescrowd.results.overall import OVERALL
from bayescrowd.results.questions import QuestionFits, for_each, not_fitted
from bayescrowd.runtime.run import Run
from bayescrowd.text import listed, quoted


def fit_questions(
    labels: LabelSource,
    model: Model | str | Mapping[str, Model | str] | None = None,
    method: Method | str | None = None,
    *,
    questions: str | Iterable[object] | None = None,
    question_column: str | None = None,
    several: str = "refuse",
    classes: Iterable[object] | None = None,
    gold: SideTable | None = None,
    random_gold: bool = False,
    groups: SideTable | None = None,
    worker_kinds: SideTable | None = None,
    probabilities: Mapping[str, SideTable] | None = None,
    worker_priors: SideTable | None = None,
    history: QuestionFits | FilePath | None = None,
    fade: float = 1.0,
    seed: int = 0,
    progress: bool | None = None,
    **options: Unpack[FitOptions],
) -> QuestionFits:
    """Fit each question of a form.

    A question that cannot be fitted is reported, and the others are still fitted.

    Args:
        labels: Anything that `read_labels` reads, apart from `Labels`.
        model: One model for all the questions, or a mapping from question to model. "ordinal" is
            used only for the questions that can be scales. Any question that is left without a
            model gets auto, or Dawid-Skene if a prior is given.
        method: The method for every question, as in `fit`.
        questions: The columns, or the questions of an export, as a list or as "a,b,c"; or "all".
        question_column: The column that names each row's question.
        several: What to do with an answer that has several classes. "refuse" raises an error, and
            "skip" leaves it out. "split" reads it as a pick-all answer, so that every tag becomes a
            question with the classes 0 and 1.
        classes: A mapping from question to classes. Or lists of classes, each of which is used for
            the questions whose labels it covers.
        gold: A table of `item`, `question` and `truth`, or a mapping from question to gold.
        random_gold: Whether the gold items are a random sample, as in `fit`.
        groups: Each item's group, as in `fit`.
        worker_kinds: Each worker's kind, as in `fit`.
        probabilities: A mapping from question to a classifier's probabilities.
        worker_priors: Priors for single workers, as in `fit`.
        history: An earlier result of this function, or its file or folder.
        fade: The weight that the history keeps in this fit, above 0 and at most 1.
        seed: The random seed. The same seed gives the same result.
        progress: Whether to show progress on standard error. By default it is shown on a terminal.
        **options: Any other keyword of `read_labels`, or an option of the models or the method, as
            in `fit`.

    Returns:
        `QuestionFits`, which holds a `Fit` for each question.
    """
    shared: dict[str, Any] = {"worker_priors": worker_priors, "fade": fade, "seed": seed, **options}
    chosen = Choices.of(model, method, has_history=history is not None, **shared)
    earlier = earlier_fit(history, QuestionFits)
    asked: dict[str, Any] = {
        "questions": questions if isinstance(questions, str | None) else as_list(questions),
        "question_column": question_column,
        "several": several,
    }
    form = read_questions(
        labels,
        classes=classes,
        gold=gold,
        random_gold=random_gold,
        groups=groups,
        worker_kinds=worker_kinds,
        probabilities=probabilities,
        ordered=partial(_is_scale, chosen, earlier),
        known_tags=earlier.pick_all if earlier else None,
        **asked,
        **chosen.reading,
    )
    fits = _fit_form(form, asked, chosen, earlier, Run(shows_progress(progress)))
    said = *form.account.findings, *not_fitted(form.failed)  # by the reading
    warn(*(each for each in fits.findings if each not in said))
    return fits


def _is_scale(chosen: Choices, earlier: QuestionFits | None, question: str) -> Scale:
    """None is for "if it can be", as when named levels may get their order from the history."""
    name = named(chosen.own_models, question)
    if not (chosen.model if name is None else chosen.own_models[name]).outcome.ordered:
        return False
    if earlier is None:
        return None if name is None else True
    return fine_levels(earlier[past]) if (past := named(list(earlier), question)) else None


def _models(chosen: Choices, form: Form, pasts: Mapping[str, Fit]) -> dict[str, Model]:
    own = by_question(chosen.own_models, [*form.labels, *form.tags, *form.failed], "--model")
    for question, tags in form.tags.items():
        if question in own:
            own = dict.fromkeys(tags.values(), own[question]) | own

    def usual(name: str) -> Model:
        was_scale = name in pasts and pasts[name].model.outcome.ordered
        suits = not chosen.model.outcome.ordered or was_scale or can_be_scale(form.labels[name])
        return chosen.model if suits else Auto()

    return {name: own.get(name) or usual(name) for name in form.labels}


def _fit_form(
    form: Form, asked: Mapping[str, Any], chosen: Choices, earlier: QuestionFits | None, run: Run
) -> QuestionFits:
    if OVERALL in form.labels:
        raise InputError(f"{quoted(OVERALL)} stands for all the questions. Rename that question.")
    pasts, findings = _histories(form, earlier)
    models = _models(chosen, form, pasts)
    findings += _unordered(form, chosen, models)
    tags = tag_questions(form.tags)
    notes = _share_workers_across_tags(form, models) if chosen.worker_priors is None else []
    log_notes(*notes)
    methods = {name: chosen.inference(model) for name, model in models.items()}
    n_cells = sum(
        each.n_workers * each.n_classes**2 * models[name].for_labels(each).n_substates
        for name, each in form.labels.items()
    )

    n_labels = sum(each.n_labels for each in form.labels.values())

    def fit_one(name: str) -> Fit:
        labels, past = form.labels[name], pasts.get(name)
        if past is None and np.ptp(labels.label) == 0:
            raise InputError(_why_constant(labels, is_tag=name in tags))
        inference = _within_one_budget(methods[name], n_cells, n_labels)
        return fit_labels(labels, models[name], inference, past, chosen, run)

    fits, failed = for_each(form.labels, fit_one)
    unanimous = [name for name in failed if name in tags and form.labels[name].label.all()]
    ledger = Ledger(notes=dict.fromkeys(notes, False))
    for name, fit in fits.items():
        own, read = fit.labels.account, form.labels[name].account.notes
        ledger.notes |= {
            f"{quoted(name)}: {n}": n in own.doubts for n in own.notes if n not in read
        }
    account = ledger.added_to(form.account)
    failed = form.failed | failed
    return QuestionFits(fits, failed, form.tags, account, asked, unanimous, tuple(findings))


def _histories(form: Form, earlier: QuestionFits | None) -> tuple[dict[str, Fit], list[Finding]]:
    """Each question's earlier fit, and findings about those that do not match."""
    if earlier is None:
        return {}, []
    names, doubts = matched_questions(form, earlier), []
    if new := [name for name in form.labels if name not in names]:
        doubts.append(f"The history has no question {listed(new)}, so those start afresh.")
    if gone := [name for name in earlier if name not in names.values()]:
        doubts.append(
            f"These labels have no question {listed(gone)}, so its history is not carried on."
        )
    return {name: earlier[old] for name, old in names.items()}, list(map(UNSUITED, doubts))


def matched_questions(form: Form, fits: QuestionFits) -> dict[str, str]:
    """For each of the form's questions that the fits have, its name there."""
    names = {name: name if name in fits else None for name in form.labels}
    spare = [name for name in fits if name not in names]
    tags = tag_questions(form.tags)
    names |= {n: named(spare, n) for n, old in names.items() if old is None and n not in tags}
    if not any(names.values()):
        raise InputError(
            f"The fit is of the questions {listed(fits)}, and these labels have none of them: "
            f"{listed(form.labels)}. Read them with the flags that the fit was made with."
        )
    return {name: old for name, old in names.items() if old is not None}


def _unordered(form: Form, chosen: Choices, models: Mapping[str, Model]) -> list[Finding]:
    """Tags and yes-or-no questions are plainly not scales, but named levels may be."""
    unordered = [
        name
        for name, labels in form.labels.items()
        if labels.n_classes > 2 and models[name].outcome is not chosen.model.outcome
        if named(chosen.own_models, name) is None
    ]
    if not unordered:
        return []
    return [
        READING(
            f"The classes of {listed(unordered)} have no known order, so they get auto. For a "
            "scale, list its levels with --classes. To silence this, give each scale its model by "
            "name, as in --model QUESTION=ordinal."
        )
    ]


def _share_workers_across_tags(form: Form, models: dict[str, Model]) -> list[str]:
    """Give tags the `Tag` model where they have plain Dawid-Skene, and say where they do not."""
    notes = []
    for question, tags in form.tags.items():
        names = [name for name in tags.values() if form.labels[name].label.any()]
        plain = [name for name in names if _is_plain(models[name])]
        labels = [form.labels[name] for name in names]
        # Two answers on an item identify little, and priors would silence that warning.
        if len(names) < 2 or labels[0].per_item().max() < 3:
            continue
        if plain:
            shared = dict(zip(names, tag_models(labels, models[plain[0]]), strict=True))
            models |= {name: shared[name] for name in plain}
        else:
            notes.append(
                f"Each tag of {quoted(question)} is fitted alone. Tags share what they show of the "
                "workers only under auto, or dawid-skene with its default priors."
            )
    return notes


def _is_plain(model: Model) -> bool:
    return model.has_free_rows and not model.has_given_prior


def _within_one_budget(inference: Inference, n_cells: int, n_labels: int) -> Inference:
    """All the questions' draws go into one file, so their default number follows the total size."""
    method, given = inference
    if not isinstance(method, Gibbs) or given is None:
        return inference
    lengths: dict[str, Any] = {"draws": default_draws(n_cells), "warmup": default_warmup(n_labels)}
    open_lengths = {name: size for name, size in lengths.items() if name not in given}
    return Inference(replace(method, **open_lengths), [*given, "draws"])


def _why_constant(labels: Labels, *, is_tag: bool) -> str:
    """A plainer reason than a single fit's, whose remedy is to read another column."""
    if is_tag:
        which = "Every" if labels.label[0] else "No"
        return f"{which} answer has this tag, so nothing can be inferred."
    return f"Every answer is {quoted(labels.classes[labels.label[0]])}, so nothing can be inferred."
