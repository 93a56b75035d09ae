"""From each question's answers to a `Form`. A question that fails does not stop the rest."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.data.classes import match_classes
from bayescrowd.data.labels import Labels
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.scales import can_be_scale, scaled
from bayescrowd.errors import InputError
from bayescrowd.reading import rules
from bayescrowd.reading.answers import NOTHING_TICKED, Answers, combined
from bayescrowd.reading.assembly import assembled, usable, with_categories
from bayescrowd.reading.choices import has_several
from bayescrowd.reading.columns import Column, joined
from bayescrowd.reading.draft import Draft
from bayescrowd.reading.gathering import Gathered
from bayescrowd.reading.names import means
from bayescrowd.reading.options import Options, as_list, as_texts
from bayescrowd.reading.pairs import assembled_pairs
from bayescrowd.reading.question_classes import ClassLists, by_question
from bayescrowd.reading.question_content import are_mostly_numbers, is_free_text, other_content
from bayescrowd.reading.question_names import named
from bayescrowd.reading.question_rows import answers_by_question
from bayescrowd.reading.sides.gold import with_carried_gold
from bayescrowd.reading.tags.pick_all import TAG_CLASSES, tag_gold, tag_labels, ticks_of
from bayescrowd.reading.tags.tick_rows import (
    has_row_for_each_tick,
    with_absent_rows,
    without_copies,
)
from bayescrowd.text import counted, listed, quoted

Scale = bool | tuple[str, ...] | None  # whether a question is one, or its levels
Ordered = bool | Collection[str] | Callable[[str], Scale]


@dataclass
class FormAssembly:
    """Turns each question's answers into the labels of a draft."""

    draft: Draft
    found: Gathered
    lists: ClassLists
    source: Any

    def __post_init__(self) -> None:
        self.options, self.ledger, self.own = self.draft.options, self.draft.ledger, self.draft.own
        self.is_own = all(kind.is_own for kind in self.found.formats)

    def read(self, ordered: Ordered, known_tags: Mapping[str, Collection[str]]) -> Draft:
        asked, form = answers_by_question(self.found.answers, self.options, self.ledger), self.draft
        known = {name: as_texts(tags) for name, tags in known_tags.items()}
        if self.options.has_question_columns and not self.options.questions:
            asked = self._questions_among(asked, known, ordered)
        asked, known = self._with_known(asked, known)
        self.lists.bind(asked)
        is_scale = _scale_rule(ordered, asked)
        spread = self._with_rows_of_ticks(asked, known)
        if spread and self.options.has_question_columns:
            asked = {
                name: own if name in spread else without_copies(own, self.own[name])
                for name, own in asked.items()
            }
        for name, answers in asked.items():
            try:
                # Alone under split, it is pick-all even if nobody ticked two tags.
                is_lone = len(asked) == 1 and self.options.several == "split" and not known_tags
                if name in known or name in spread or is_lone or self._is_pick_all(name, answers):
                    tags = self._tags(name, answers, known.get(name, ()))
                    self._add_tags(name, tags, asked)
                else:
                    self._single(name, answers, is_scale(name))
            except InputError as error:
                form.failed[name] = str(error)
                n_counted = self.own[name].left_out.total()
                self.own[name].leave_out("question that failed", answers.size - n_counted)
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
            self._warn_of_blank_rows(asked)
        return form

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
                reason = _not_a_question(name, answers, self.is_own)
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

    def _with_rows_of_ticks(self, asked: dict[str, Answers], known: Collection[str]) -> list[str]:
        """The questions that have a row for each tick, beside other questions."""
        if self.options.keeps_one or not self.is_own or len(asked) == 1:
            return []
        found = []
        for name in asked if self.options.several == "split" else known:
            with suppress(InputError):  # It fails again when the question is read.
                is_spread = has_row_for_each_tick(asked[name], name in known, self.own[name])
                found += [name] if is_spread else []
        return found

    def _is_pick_all(self, name: str, answers: Answers) -> bool:
        if self.options.several != "split":
            return False
        # Declared classes are whole, whatever their punctuation.
        own = self.lists.by_question.get(name)
        several = has_several(answers, own or ())
        if own is None and self.lists.unnamed and several.any():
            found = answers.label[several].distinct()
            return bool((match_classes(found, self.lists.every_class()) < 0).any())
        return bool(several.any())

    def _single(self, name: str, answers: Answers, is_scale: Scale) -> None:
        ledger, carried = self.own[name], (answers.item, answers.gold)
        levels = is_scale if isinstance(is_scale, tuple) else None
        options = replace(
            self.options,
            classes=self.lists.by_question.get(name, levels),
            ordered=is_scale is not False,
            several="skip" if self.options.several == "skip" else "refuse",
        )
        answers = usable(answers, options, ledger)
        if self.options.several == "split" and ledger.left_out["empty label"]:
            ledger.note(
                "No answer has two tags, so it is read as a single choice, and an empty answer is "
                "left out. If it is pick-all, read it alone with --several split."
            )
        is_rated = options.ordered and are_mostly_numbers(answers.label)
        may_be_text = not (options.is_one_question or is_rated)
        options = self._with_classes(answers.label, options, ledger, may_be_text)
        if options.pairs:
            if carried[1] is not None:
                ledger.warn("The gold in the export is not used for pairs. Give it with --gold.")
            self.draft.add(
                name,
                assembled_pairs(answers, self.draft.layout, options, ledger),
                replace(options, classes=None),
            )
            return
        labels = assembled(answers, self.draft.layout, options, ledger)
        if options.ordered:
            own_column = self.source
            if isinstance(self.source, pd.DataFrame) and options.has_question_columns:
                own_column = self.source.filter([name])
            ordered = with_categories(labels, own_column)
            options = replace(options, ordered=bool(is_scale) or can_be_scale(ordered))
            labels = scaled(ordered, ledger) if options.ordered else labels
        if carried[1] is not None:
            labels = with_carried_gold(labels, carried[0], carried[1], options, ledger)
        self.draft.add(name, labels, options)

    def _tags(self, name: str, answers: Answers, known: Collection[str]) -> dict[str, Labels]:
        ledger, item, gold = self.own[name], answers.item, answers.gold
        options = replace(self.options, classes=self.lists.by_question.get(name), several="split")
        if self.options.question_column is not None and self.draft.layout == "long":
            answers = with_absent_rows(answers, self.found.answers, options, ledger)
        answers = usable(answers, options, ledger)
        if n_missing := ledger.left_out["label named by --missing"]:
            ledger.warn(
                f"--missing leaves out {counted(n_missing, 'whole answer')}. Such an answer counts "
                'as unseen, and not as "no tag applies". If it means that no tag applies, do not '
                f"name it in --missing, or write {NOTHING_TICKED} in its place."
            )
        ticks = ticks_of(answers, (*known, *self.lists.every_class())).flat()
        options = self._with_classes(ticks, options, ledger, may_be_text=not known)
        tags = tag_labels(answers, known, self.draft.layout, options, ledger)
        if gold is None or (unknown := gold.is_empty()).all():
            return tags
        try:
            truths = tag_gold(item[~unknown], gold[~unknown], list(tags), ledger)
        except InputError as error:
            ledger.warn(f"The gold in the export is not used. {error}")
            return tags
        return {
            tag: with_carried_gold(labels, item[~unknown], truths[tag], Options(), ledger)
            for tag, labels in tags.items()
        }

    def _add_tags(self, name: str, tags: dict[str, Labels], asked: Collection[str]) -> None:
        is_nameless = any(name == kind.nameless for kind in self.found.formats)
        is_nameless = is_nameless and tags.keys().isdisjoint(asked)
        keys = {tag: tag if len(asked) == 1 or is_nameless else f"{name}/{tag}" for tag in tags}
        if len(asked) > 1 and (taken := [key for key in keys.values() if key in asked]):
            raise InputError(f"Its tag {listed(taken)} is named like a question. Rename one.")
        self.draft.tags[name] = keys
        options = Options(missing=self.options.missing, classes=TAG_CLASSES)
        for tag, key in keys.items():
            self.draft.add(key, tags[tag], options, name)

    def _with_classes(
        self, label: Column, options: Options, ledger: Ledger, may_be_text: bool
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

    def _warn_of_blank_rows(self, asked: dict[str, Answers]) -> None:
        """A row that answers nothing at all may be one that the worker never reached."""
        if not self.options.has_question_columns or len(self.draft.tags) == len(asked):
            return
        every = combined(list(asked.values()))
        every = every.rows(~(every.item.is_empty() | every.worker.is_empty()))
        pair = joined([every.item, every.worker])
        if n_blank := len(pair.values) - len(pair[~every.label.is_empty()].compact().values):
            self.ledger.warn(
                f"No question is answered in {counted(n_blank, 'row')}, which still ticks nothing "
                f"on {listed(self.draft.tags)}. Remove rows that the worker never reached."
            )


def _not_a_question(name: str, answers: Answers, is_own: bool) -> str | None:
    """What a column holds, if that is not answers. An export has already said what was asked."""
    if (content := other_content(answers.label)) or not is_own:
        return content
    rows = ~(answers.item.is_empty() | answers.worker.is_empty())
    is_long = max(map(len, answers.label.values[:100].to_pylist())) > 100
    for role, ids in (("item", answers.item[rows]), ("worker", answers.worker[rows])):
        n_repeats = len(ids) - len(ids.compact().values)
        enough = 1 if means(name, role) or is_long else rules.MANY
        if n_repeats >= enough and not answers.label[rows].varies_within(ids):
            return f"the same in all rows of each {role}"
    is_design = rules.never_agrees(answers.label, [answers.item])
    return "never the same in two rows of an item" if is_design else None


def _is_prose(answers: Answers) -> bool:
    """Free text, and not the many combinations of a few tags."""
    try:
        if not is_free_text(answers.label):
            return False
        some = answers.rows(np.flatnonzero(~answers.label.is_empty())[:5000])
        is_joined = 5 * has_several(some).sum() > some.size
        return not is_joined or is_free_text(ticks_of(some).flat())
    except InputError:  # drawings and the like, which then fail with their own message
        return False


def _scale_rule(ordered: Ordered, questions: Collection[str]) -> Callable[[str], Scale]:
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
