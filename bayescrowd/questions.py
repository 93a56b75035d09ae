"""Fitting several questions in one run."""

import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayescrowd import catalogue
from bayescrowd.api import earlier_fit, fit_labels
from bayescrowd.auxiliary.tags import tag_models
from bayescrowd.data.form import Form, tag_questions
from bayescrowd.data.labels import Labels
from bayescrowd.data.options import as_list
from bayescrowd.data.question_classes import by_question
from bayescrowd.data.question_names import named
from bayescrowd.data.questions import read_questions
from bayescrowd.data.scales import can_be_scale
from bayescrowd.errors import InputError, warn
from bayescrowd.files import FilePath
from bayescrowd.inference.gibbs import Gibbs, default_draws
from bayescrowd.inference.method import Method
from bayescrowd.models.auto import Auto
from bayescrowd.models.base import Model
from bayescrowd.options import whole_number
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import check_fade
from bayescrowd.results.overall import OVERALL
from bayescrowd.results.questions import QuestionFits, failure_warnings, for_each, merged
from bayescrowd.runtime.run import Run
from bayescrowd.text import listed, quoted

# From a model, its method and the names of the method's options that the user set.
MethodFor = Callable[[Model], tuple[Method, Collection[str] | None]]


def fit_questions(
    labels: Any,
    model: Model | str | Mapping[str, Model | str] | None = None,
    method: Method | str | None = None,
    *,
    questions: Any = None,
    question_column: str | None = None,
    several: str = "refuse",
    classes: Any = None,
    gold: Any = None,
    worker_priors: Any = None,
    history: QuestionFits | FilePath | None = None,
    fade: float = 1.0,
    seed: int = 0,
    progress: bool | None = None,
    **reading: Any,
) -> QuestionFits:
    """Fit each question of a form.

    A question that cannot be fitted is reported, and the others are still fitted.

    Args:
        labels: Anything that `read_labels` reads, apart from `Labels`.
        model: One model for all the questions, or a mapping from question to model. "ordinal" is
            used only for the questions that can be scales. Any question that is left without a
            model gets auto, or Dawid-Skene if `worker_priors` are given.
        method: The method for every question, as in `fit`.
        questions: The columns, or the questions of an export, as a list or as "a,b,c"; or "all".
        question_column: The column that names each row's question.
        several: What to do with an answer that has several classes. "refuse" raises an error, and
            "skip" leaves it out. "split" reads it as a pick-all answer, so that every tag becomes a
            question with the classes 0 and 1.
        classes: A mapping from question to classes. Or lists of classes, each of which is used for
            the questions whose labels it covers.
        gold: A table of `item`, `question` and `truth`, or a mapping from question to gold.
        worker_priors: Priors for single workers, as in `fit`.
        history: An earlier result of this function, or its file or folder.
        fade: The weight that the history keeps in this fit, above 0 and at most 1.
        seed: The random seed. The same seed gives the same result.
        progress: Whether to show progress on standard error. By default it is shown on a terminal.
        **reading: Any other keyword of `read_labels`.

    Returns:
        `QuestionFits`, which holds a `Fit` for each question.
    """
    models, earlier = (
        Models.of(model, worker_priors is not None),
        earlier_fit(history, QuestionFits),
    )
    asked = {"questions": questions, "question_column": question_column, "several": several}
    form = read_questions(
        labels, gold=gold, classes=classes, **asked, **models.reading(earlier), **reading
    )
    if progress is None:
        progress = sys.stderr is not None and sys.stderr.isatty()

    def method_for(model: Model) -> tuple[Method, Collection[str] | None]:
        return catalogue.choose_method(method, model), None if isinstance(method, Method) else ()

    return fit_form(
        form, asked, models, method_for, earlier, seed, Run(progress), worker_priors, fade
    )


@dataclass(frozen=True)
class Models:
    """The models that the user chose, before the questions are known."""

    usual: Model
    own: Mapping[str, Model] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model | str | Mapping[str, Model | str] | None, has_prior: bool) -> "Models":
        if not isinstance(model, Mapping):
            return cls(catalogue.choose_model(model, has_prior=has_prior))
        usual = catalogue.choose_model(None, has_prior=has_prior)
        return cls(usual, {str(q): catalogue.choose_model(m) for q, m in model.items()})

    def reading(self, earlier: QuestionFits | None) -> dict[str, Any]:
        """The keywords of `read_questions` that follow from the models and from a history."""

        def is_scale(question: str) -> bool | None:
            if (name := named(self.own, question)) is None:
                return None if self.usual.is_ordinal else False
            if self.own[name].is_ordinal and earlier is not None:
                return None  # Named levels may get their order from the history.
            return self.own[name].is_ordinal

        return {"ordered": is_scale, "known_tags": earlier._tags if earlier else None}

    def by_question(self, form: Form, pasts: Mapping[str, Fit]) -> dict[str, Model]:
        own = by_question(self.own, [*form.labels, *form.tags, *form.failed], "--model")
        for question, tags in form.tags.items():
            if question in own:
                own = dict.fromkeys(tags.values(), own[question]) | own
        return {
            name: own.get(name) or self._usual_for(labels, pasts.get(name))
            for name, labels in form.labels.items()
        }

    def _usual_for(self, labels: Labels, past: Fit | None) -> Model:
        was_scale = past is not None and past.model.is_ordinal
        suits = not self.usual.is_ordinal or was_scale or can_be_scale(labels)
        return self.usual if suits else Auto()


def fit_form(
    form: Form,
    asked: Mapping[str, Any],
    chosen: Models,
    method_for: MethodFor,
    earlier: QuestionFits | None,
    seed: int,
    run: Run,
    worker_priors: Any = None,
    fade: float = 1.0,
) -> QuestionFits:
    """`fit_questions`, for a caller that has read the form."""
    whole_number(seed, "seed", least=0)
    check_fade(fade, has_history=earlier is not None)
    if OVERALL in form.labels:
        raise InputError(f"{quoted(OVERALL)} stands for all the questions. Rename that question.")
    pasts, doubts = _histories(form, earlier)
    models = chosen.by_question(form, pasts)
    doubts += _scale_cautions(form, chosen, models)
    warn(*doubts)
    tags = tag_questions(form.tags)
    notes = _share_workers_across_tags(form, models) if worker_priors is None else []
    methods = {name: method_for(model) for name, model in models.items()}
    n_cells = sum(
        each.n_workers * each.n_classes**2 * models[name].for_labels(each).n_substates
        for name, each in form.labels.items()
    )

    def fit_one(name: str) -> Fit:
        labels, past = form.labels[name], pasts.get(name)
        if past is None and np.ptp(labels.label) == 0:
            raise InputError(_why_constant(labels, is_tag=name in tags))
        method, given = _within_one_budget(*methods[name], n_cells)
        own_fade = 1.0 if past is None else fade
        return fit_labels(
            labels, models[name], method, past, seed, run, given, worker_priors, own_fade
        )

    fits, failed = for_each(form.labels, fit_one)
    unanimous = [name for name in failed if name in tags and form.labels[name].label.all()]
    new = {name: _new_notes(form.labels[name], fit.labels) for name, fit in fits.items()}
    account = replace(
        form.account,
        notes=(*form.account.notes, *doubts, *notes, *merged(new)),
        doubts=(*form.account.doubts, *doubts),
    )
    result = QuestionFits(
        fits, form.failed | failed, form.tags, account, _as_saved(asked), unanimous
    )
    warn(*failure_warnings(failed))
    return result


def _new_notes(read: Labels, fitted: Labels) -> list[str]:
    return [note for note in fitted.account.notes if note not in read.account.notes]


def _as_saved(asked: Mapping[str, Any]) -> dict[str, Any]:
    """Lists of questions may come as any iterable, and a saved fit holds JSON."""
    is_plain = isinstance(asked["questions"], str | None)
    return dict(asked) if is_plain else {**asked, "questions": as_list(asked["questions"])}


def _histories(form: Form, earlier: QuestionFits | None) -> tuple[dict[str, Fit], list[str]]:
    """Each question's earlier fit, and warnings about those that do not match."""
    if earlier is None:
        return {}, []
    names, doubts = matched_questions(form, earlier), []
    if new := [name for name in form.labels if name not in names]:
        doubts.append(f"The history has no question {listed(new)}, so those start afresh.")
    if gone := [name for name in earlier if name not in names.values()]:
        doubts.append(
            f"These labels have no question {listed(gone)}, so its history is not carried on."
        )
    return {name: earlier[old] for name, old in names.items()}, doubts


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


def _scale_cautions(form: Form, chosen: Models, models: Mapping[str, Model]) -> list[str]:
    """Tags and yes-or-no questions are plainly not scales, but named levels may be."""
    unordered = [
        name
        for name, labels in form.labels.items()
        if chosen.usual.is_ordinal and labels.n_classes > 2 and not models[name].is_ordinal
        if named(chosen.own, name) is None
    ]
    if not unordered:
        return []
    return [
        f"The classes of {listed(unordered)} have no known order, so they get auto. For a "
        "scale, list its levels with --classes. To silence this, name the scales, as in --model "
        "QUESTION=ordinal."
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


def _within_one_budget(
    method: Method, given: Collection[str] | None, n_cells: int
) -> tuple[Method, Collection[str] | None]:
    """All the questions' draws go into one file, so their default number follows the total size."""
    if not isinstance(method, Gibbs) or given is None:
        return method, given
    draws = default_draws(n_cells)
    lengths: dict[str, Any] = {"draws": draws, "warmup": min(draws, method.warmup)}
    open_lengths = {name: size for name, size in lengths.items() if name not in given}
    return replace(method, **open_lengths), [*given, "draws"]


def _why_constant(labels: Labels, *, is_tag: bool) -> str:
    """A plainer reason than a single fit's, whose remedy is to read another column."""
    if is_tag:
        which = "Every" if labels.label[0] else "No"
        return f"{which} answer has this tag, so nothing can be inferred."
    return f"Every answer is {quoted(labels.classes[labels.label[0]])}, so nothing can be inferred."
