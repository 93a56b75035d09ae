"""Read several questions at once, and pick-all answers as a question for each tag."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.data.answers import Answers, combined
from bayescrowd.data.assembly import assembled, usable
from bayescrowd.data.choices import has_several
from bayescrowd.data.classes import key_function, match_classes
from bayescrowd.data.columns import Column, joined, text_of
from bayescrowd.data.form import Form
from bayescrowd.data.gathering import gathered
from bayescrowd.data.gold import add_carried_gold
from bayescrowd.data.labels import Account, Labels
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.limits import MAX_QUESTIONS
from bayescrowd.data.options import Options, as_list, as_texts
from bayescrowd.data.pick_all import TAG_CLASSES, tag_gold, tag_labels, ticks_of
from bayescrowd.data.question_classes import ClassLists, by_question
from bayescrowd.data.question_content import is_free_text, not_a_question
from bayescrowd.data.question_names import by_name, named, no_question
from bayescrowd.data.question_sides import (
    with_form_gold,
    with_partitions,
    with_probabilities,
    with_random_gold,
)
from bayescrowd.data.reading import checked_options, with_categories
from bayescrowd.data.reused_ids import warn_of_reused_ids
from bayescrowd.data.scales import can_be_scale, scaled
from bayescrowd.data.side_tables import Pairs
from bayescrowd.errors import InputError, warn
from bayescrowd.text import counted, listed, quoted

__all__ = ["Form", "read_questions"]

Ordered = bool | Collection[str] | Callable[[str], bool | None]


def read_questions(
    source: Any,
    *,
    questions: str | Iterable[Any] | None = None,
    question_column: str | int | None = None,
    several: str = "refuse",
    classes: Any = None,
    ordered: Ordered = False,
    known_tags: Mapping[str, Sequence[str]] | None = None,
    item: str | int | None = None,
    worker: str | int | None = None,
    label: str | int | None = None,
    missing: Any = None,
    layout: str | None = None,
    gold: Any = None,
    random_gold: bool = False,
    groups: Any = None,
    worker_kinds: Any = None,
    probabilities: Any = None,
    repeats: str = "all",
    exact_labels: bool = False,
    sheet: str | Iterable[str] | None = None,
    encoding: str | None = None,
) -> Form:
    """Read the labels of several questions. The keywords not listed are those of `read_labels`.

    A question whose own answers cannot be used goes to the result's `failed`, with a warning.

    Args:
        questions: Columns, or questions of an export, as a list or as "a,b,c"; or "all".
        question_column: The column that names each row's question. `questions` may pick some.
        several: An answer with several classes fails its question under "refuse", and is left out
            under "skip". Under "split", each tag becomes a question with classes 0 and 1.
        classes: A mapping by question; or a list, or several, for the questions whose labels they
            cover. The classes of a pick-all question are its tags.
        ordered: Which questions are scales: True for all that can be, their names, or a function
            from a name to True, False, or None for "if it can be".
        known_tags: Questions that are pick-all, each with tags that count even if nobody ticked
            them.
        gold: A table of item, question and truth; or of item and a column for each question; or a
            mapping by question. A pick-all question's truth lists its tags.
        probabilities: A mapping by question.
    """
    options = checked_options(
        item=item,
        worker=worker,
        label=label,
        missing=missing,
        layout=layout,
        random_gold=random_gold,
        groups=groups,
        repeats=repeats,
        several=several,
        exact_labels=exact_labels,
        sheet=sheet,
        encoding=encoding,
    )
    if isinstance(probabilities, list | tuple | Mapping) and not probabilities:
        probabilities = None
    if isinstance(source, Form):
        more = (classes, gold, groups, worker_kinds, probabilities, random_gold or None)
        if replace(options, several="refuse") != Options() or any(x is not None for x in more):
            raise InputError("These questions are already read. Give the options with the file.")
        return source
    options = _asking(source, options, questions, question_column)
    lists, ledger = ClassLists.of(classes), Ledger()
    # The layouts need to know that an empty answer may count, and which text is surely a class.
    told = replace(options, classes=lists.every_class() or None, ordered=ordered is True)
    title, files, answers = gathered(
        source, replace(told, several="split") if known_tags else told, ledger
    )
    reader = _Reader(source, title, files, options, lists, ledger)
    form = reader.read(_by_question(answers, options, ledger), ordered, known_tags or {})
    # Probabilities come first, since they can add items that gold and groups then name.
    if probabilities is not None:
        form = with_probabilities(form, probabilities, reader.readings)
    if gold is not None:
        form = with_form_gold(form, gold, options, ledger, reader.readings)
    if random_gold:
        form = with_random_gold(form, ledger)
    groups = groups if answers.grouping is None else Pairs(*answers.grouping)
    return reader.accounted(with_partitions(form, groups, worker_kinds, options, ledger))


def _asking(source: Any, options: Options, questions: Any, column: str | int | None) -> Options:
    if isinstance(source, Labels):
        raise InputError("These labels are already read as one question. Give the file or frame.")
    names = None if questions is None else as_list(questions)
    if names is not None and (not names or "" in names or len(set(names)) < len(names)):
        raise InputError(
            f"--questions takes all, or each question once, but has {listed(names) or 'none'}."
        )
    if isinstance(questions, str) and questions.strip().lower() == "all":
        names = ()
    named_column = None if column is None else text_of(column)
    options = replace(options, by_question=True, questions=names, question_column=named_column)
    if options.has_question_columns and options.label is not None:
        raise InputError(
            "--label reads one question and --questions several. Leave out --label, or name the "
            "column that holds each row's question with --question-column."
        )
    return options


def _by_question(answers: Answers, options: Options, ledger: Ledger) -> dict[str, Answers]:
    if answers.question is None or len(answers) == 0:
        usable(answers, options, ledger)  # says why there are none
    assert answers.question is not None
    if options.questions is None and options.question_column is None:
        return {answers.question.at(0): answers}  # whatever each file calls its one label
    blank = answers.item.is_empty() & answers.worker.is_empty() & answers.label.is_empty()
    if options.question_column is not None:
        answers = answers.without(blank, "empty row", ledger)
        assert answers.question is not None
        answers = answers.without(answers.question.is_empty(), "no question", ledger)
        assert answers.question is not None
    if (n_found := len(answers.question.compact().values)) > MAX_QUESTIONS:
        raise InputError(
            f"There are {n_found:,} questions, and the limit is {MAX_QUESTIONS:,}. If they are "
            "items, name their column with --item."
        )
    rows = answers.question.rows_by_value()
    if options.question_column is not None:
        rows = _picked(rows, options, ledger)
    elif options.questions:
        if absent := [name for name in options.questions if name not in rows]:
            raise no_question(absent[0], rows, "--questions all, or some of")
        rows = {name: rows[name] for name in options.questions}
    return {name: replace(answers, question=None).rows(own) for name, own in rows.items()}


def _picked(rows: dict[str, np.ndarray], options: Options, ledger: Ledger) -> dict[str, np.ndarray]:
    """The rows of the questions that a column names. Its spellings fold as classes do."""
    key, first = key_function(options), {}
    merged = defaultdict(list)
    for name in sorted(rows, key=lambda name: (-len(rows[name]), name)):
        first.setdefault(key(name) if isinstance(key(name), str) else name, name)
    for name, own in rows.items():
        if (usual := first.get(key(name), name)) != name:
            ledger.warn(f"Read the question {quoted(name)} as {quoted(usual)}.")
        merged[usual].append(own)
    rows = {name: np.sort(np.concatenate(parts)) for name, parts in merged.items()}
    if not options.questions:
        return rows
    chosen = by_name(rows, options.questions, ledger)
    others = (len(own) for name, own in rows.items() if name not in chosen.values())
    ledger.leave_out("question not in --questions", sum(others))
    return {name: rows[own] for name, own in chosen.items()}


@dataclass
class _Reader:
    """Turns each question's answers into labels, and keeps a ledger for each."""

    source: Any
    layout: str
    files: list[str]
    options: Options
    lists: ClassLists
    ledger: Ledger
    own: dict[str, Ledger] = field(default_factory=lambda: defaultdict(Ledger))
    readings: dict[str, tuple[Options, Ledger]] = field(default_factory=dict)

    def read(
        self, asked: dict[str, Answers], ordered: Ordered, known_tags: Mapping[str, Sequence[str]]
    ) -> Form:
        known = {name: as_texts(tags) for name, tags in known_tags.items()}
        if self.options.has_question_columns and not self.options.questions:
            asked = self._questions_among(asked, known, ordered)
        asked, known = self._with_known(asked, known)
        self.lists.bind(asked)
        is_scale = _scale_rule(ordered, asked)
        form = Form({}, {}, {}, Account(self.layout))
        for name, answers in asked.items():
            try:
                # Alone under split, it is pick-all even if nobody ticked two tags.
                is_lone = len(asked) == 1 and self.options.several == "split" and not known_tags
                if name in known or is_lone or self._is_pick_all(name, answers):
                    tags = self._tags(name, answers, known.get(name, ()))
                    self._add_tags(form, name, tags, asked)
                else:
                    form.labels[name] = self._single(name, answers, is_scale(name))
            except InputError as error:
                form.failed[name] = str(error)
                n_counted = self.own[name].left_out.total()
                self.own[name].leave_out("question that failed", len(answers) - n_counted)
        if not form.labels:
            raise _all_failed(form.failed)
        if not form.failed:
            self.lists.check_all_used()
        elif unused := self.lists.unused():
            self.ledger.warn(f"--classes {listed(unused[0], 20)} fits no question that was read.")
        if form.tags and len(asked) > 1:
            self.ledger.note(
                f"Read as pick-all, with a question for each tag: {listed(form.tags)}."
            )
            self._warn_of_blank_rows(asked, form)
        return form

    def accounted(self, form: Form) -> Form:
        """The form with its accounts. A note that several questions share is given once."""
        having: dict[tuple[str, bool], list[str]] = defaultdict(list)
        for name, own in self.own.items():
            self.ledger.left_out.update(own.left_out)
            for note in own.notes.items() if name not in form.failed else ():
                having[note].append(name)
        everyone = {*form.asked(), *form.failed}
        for (text, warns), names in having.items():
            which = "" if set(names) == everyone else f"{listed(names, 5)}: "
            self.ledger.notes[which + text] = warns
        self.ledger.emit()
        warn(*(f"Could not read {quoted(name)}. {why}" for name, why in form.failed.items()))
        labels = {
            key: replace(own, account=self.readings[key][1].added_to(own.account))
            for key, own in form.labels.items()
        }
        return replace(form, labels=labels, account=self.ledger.added_to(form.account))

    def _questions_among(
        self, columns: dict[str, Answers], known: Collection[str], ordered: Ordered
    ) -> dict[str, Answers]:
        """What `all` takes. A question that another option names is always one."""
        sure = {named(columns, name) for name in (*known, *self.lists.by_question)}
        if not isinstance(ordered, bool | np.bool_) and not callable(ordered):
            sure |= {named(columns, name) for name in as_list(ordered)}
        reasons = {}
        for name, answers in columns.items():
            if name not in sure:
                reason = not_a_question(name, answers, own_table=self.layout == "long")
                reasons[name] = reason or ("free text" if _is_prose(answers) else None)
        if aside := [f"{quoted(name)} ({why})" for name, why in reasons.items() if why]:
            text = f"Not read as questions: {', '.join(aside[:20])}{', ...' * (len(aside) > 20)}."
            remedy = "To choose the questions, list them as --questions a,b,c."
            if len(aside) == len(columns):
                raise InputError(f"No column holds answers. {text} {remedy}")
            self.ledger.warn(f"{text} {remedy}")
        return {name: answers for name, answers in columns.items() if not reasons.get(name)}

    def _with_known(
        self, asked: dict[str, Answers], known: dict[str, tuple[str, ...]]
    ) -> tuple[dict[str, Answers], dict[str, tuple[str, ...]]]:
        """The questions, with those that are known to be pick-all under their known names."""
        names = {own: name for name in known if (own := named(asked, name)) is not None}
        if not names and len(asked) == len(known) == 1:
            ((own, answers),), ((name, tags),) = asked.items(), known.items()
            found = ticks_of(answers, tags).flat().distinct()
            is_chosen = self.options.questions or self.options.question_column
            if not (is_chosen and found) or (match_classes(found, tags) >= 0).any():
                names = {own: name}
        asked = {names.get(own, own): answers for own, answers in asked.items()}
        return asked, {name: known[name] for name in names.values()}

    def _is_pick_all(self, name: str, answers: Answers) -> bool:
        if self.options.several != "split" or len(answers.label.compact().values) > 10**6:
            return False
        declared = self.lists.by_question.get(name) or ()
        return bool(has_several(answers, declared).any())

    def _single(self, name: str, answers: Answers, is_scale: bool | None) -> Labels:
        ledger, carried = self.own[name], (answers.item, answers.gold)
        options = replace(
            self.options,
            classes=self.lists.by_question.get(name),
            ordered=is_scale is not False,
            several="skip" if self.options.several == "skip" else "refuse",
        )
        answers = usable(answers, options, ledger)
        options = self._with_classes(answers.label, options, ledger)
        labels = assembled(answers, self.layout, options, ledger)
        warn_of_reused_ids(answers, self.files, ledger)
        if options.ordered:
            own_column = self.source
            if isinstance(self.source, pd.DataFrame) and options.has_question_columns:
                own_column = self.source.filter([name])
            ordered = with_categories(labels, own_column)
            options = replace(options, ordered=is_scale or can_be_scale(ordered))
            labels = scaled(ordered, ledger) if options.ordered else labels
        if carried[1] is not None:
            labels = add_carried_gold(labels, carried[0], carried[1], options, ledger)
        self.readings[name] = options, ledger
        return labels

    def _tags(self, name: str, answers: Answers, known: Sequence[str]) -> dict[str, Labels]:
        ledger, item, gold = self.own[name], answers.item, answers.gold
        options = replace(self.options, classes=self.lists.by_question.get(name), several="split")
        answers = usable(answers, options, ledger)
        ticks = ticks_of(answers, (*known, *self.lists.every_class())).flat()
        options = self._with_classes(ticks, options, ledger, may_be_text=not known)
        tags = tag_labels(answers, known, self.layout, options, ledger)
        if gold is None or (unknown := gold.is_empty()).all():
            return tags
        try:
            truths = tag_gold(item[~unknown], gold[~unknown], list(tags), ledger)
        except InputError as error:
            ledger.warn(f"The gold in the export is not used. {error}")
            return tags
        return {
            tag: add_carried_gold(labels, item[~unknown], truths[tag], Options(), ledger)
            for tag, labels in tags.items()
        }

    def _add_tags(
        self, form: Form, name: str, tags: dict[str, Labels], asked: Collection[str]
    ) -> None:
        keys = {tag: tag if len(asked) == 1 else f"{name}/{tag}" for tag in tags}
        if len(asked) > 1 and (taken := [key for key in keys.values() if key in asked]):
            raise InputError(f"Its tag {listed(taken)} is named like a question. Rename one.")
        form.tags[name] = keys
        for tag, key in keys.items():
            form.labels[key] = tags[tag]
            self.readings[key] = (
                Options(missing=self.options.missing, classes=TAG_CLASSES),
                self.own[name],
            )

    def _with_classes(
        self, label: Column, options: Options, ledger: Ledger, may_be_text: bool = True
    ) -> Options:
        if options.classes is not None:
            return options
        classes = self.lists.covering(label.distinct(), options, ledger)
        if classes is None and may_be_text and is_free_text(label):
            found = label.compact().values
            raise InputError(
                f"It looks like free text: {counted(len(label), 'label')} take {len(found):,} "
                f"values, such as {listed(found[:4].to_pylist(), 3)}. If those are classes, list "
                "them with --classes."
            )
        return replace(options, classes=classes)

    def _warn_of_blank_rows(self, asked: dict[str, Answers], form: Form) -> None:
        """A row that answers nothing at all may be one that the worker never reached."""
        if not self.options.has_question_columns or len(form.tags) == len(asked):
            return
        every = combined(list(asked.values()))
        every = every.rows(~(every.item.is_empty() | every.worker.is_empty()))
        pair = joined([every.item, every.worker])
        if n_blank := len(pair.values) - len(pair[~every.label.is_empty()].compact().values):
            self.ledger.warn(
                f"No question is answered in {counted(n_blank, 'row')}, which still ticks nothing "
                f"on {listed(form.tags)}. Remove rows that the worker never reached."
            )


def _is_prose(answers: Answers) -> bool:
    """Free text, and not the many combinations of a few tags."""
    try:
        if not is_free_text(answers.label):
            return False
        some = answers.rows(np.flatnonzero(~answers.label.is_empty())[:5000])
        is_joined = 5 * has_several(some).sum() > len(some)
        return not is_joined or is_free_text(ticks_of(some).flat())
    except InputError:  # drawings and the like, which then fail with their own message
        return False


def _scale_rule(ordered: Ordered, questions: Collection[str]) -> Callable[[str], bool | None]:
    if callable(ordered):
        return ordered
    if isinstance(ordered, bool | np.bool_):
        return lambda name: None if ordered else False
    return by_question(dict.fromkeys(as_list(ordered)), questions, "`ordered`").__contains__


def _all_failed(failed: dict[str, str]) -> InputError:
    if len(failed) == 1:
        return InputError(*failed.values())
    reasons = " ".join(f"{quoted(name)}: {why}" for name, why in list(failed.items())[:3])
    return InputError(f"None of the {len(failed):,} questions could be read. {reasons}")
