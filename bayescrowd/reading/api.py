"""Read labels from files, frames and arrays. One question is read as a form of one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from bayescrowd.data.form import Form
from bayescrowd.data.labels import Labels
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.scales import scaled
from bayescrowd.errors import InputError
from bayescrowd.options import one_of
from bayescrowd.reading.assembly import with_given_classes
from bayescrowd.reading.columns import text_of
from bayescrowd.reading.draft import Draft
from bayescrowd.reading.form_assembly import FormAssembly, Ordered
from bayescrowd.reading.formats import FORMATS
from bayescrowd.reading.gathering import gathered
from bayescrowd.reading.inputs import LabelSource, SideTable
from bayescrowd.reading.names import plain
from bayescrowd.reading.options import Options, as_list, as_texts
from bayescrowd.reading.question_classes import ClassLists
from bayescrowd.reading.sides.adding import Sides, add_sides
from bayescrowd.reading.sides.partitions import group_column
from bayescrowd.text import listed, quoted


def read_labels(
    source: LabelSource,
    *,
    item: str | int | None = None,
    worker: str | int | None = None,
    label: str | int | None = None,
    classes: Iterable[object] | None = None,
    ordered: bool = False,
    missing: object = None,
    layout: str | None = None,
    gold: SideTable | None = None,
    random_gold: bool = False,
    groups: SideTable | None = None,
    worker_kinds: SideTable | None = None,
    probabilities: SideTable | Sequence[SideTable] | None = None,
    repeats: str | None = None,
    several: str = "refuse",
    exact_labels: bool = False,
    sheet: str | Iterable[str] | None = None,
    encoding: str | None = None,
    pairs: str | Sequence[str] | None = None,
    paired: str | None = None,
) -> Labels:
    """Read labels, working out the kind of file and its layout.

    Whatever is left out or changed is counted in the result's `account`, and raised as a
    `BayescrowdWarning`. Input that cannot be read, or could be read two ways, is an `InputError`.

    Args:
        source: A file or folder, "-" for standard input, an open file, a pandas or Polars frame, or
            a list of any of these. It may also be a tuple of items, workers and labels; an array
            with those three columns; or an array with a row for each item and a column for each
            worker.
        item: The column of item ids, or several columns as "a,b". Among them, "each-file" stands
            for the file. This and the next two reach inner keys of JSON, by name or dotted path.
        worker: The column of worker ids. In a wide table, name the workers' columns as "a,b,c".
            With "each-file", each export holds the labels of one worker.
        label: The column of labels, or the question in a tool's export.
        classes: All the classes, in order. Those that nobody used are kept.
        ordered: Whether the classes are the levels of a scale. Numbers are then put in ascending
            order and gain the levels that nobody used, names need `classes` or an ordered
            Categorical, and gold between two levels goes to the nearest.
        missing: A label, or several, that means that no answer was given.
        layout: One of long, wide, wide-by-worker, patterns, mturk, label-studio, toloka, prodigy,
            argilla, zooniverse, doccano, labelbox and sagemaker. By default it is detected.
        gold: The known classes of some items, as a file or frame of `item` and `truth`, a Series
            indexed by item, or a mapping.
        random_gold: Whether the gold items are a random sample of all the items.
        groups: Each item's group, as the name of a column of the labels, or as `item` and `group`
            in any of the forms that `gold` takes.
        worker_kinds: Each worker's kind, as `worker` and `kind` in any of those forms.
        probabilities: A classifier's probabilities, as a file or frame of `item` and `p_<class>`
            columns. Give those of several classifiers as a list, or as a mapping from their names.
        repeats: Which of a worker's labels on one item to keep: "all", the "first" or the "last".
            By default all are kept, unless another column shows that they are no repeats.
        several: What to do with an answer that has several classes. "refuse" raises an error, and
            "skip" leaves it out and counts it. For pick-all answers, see `fit_questions`.
        exact_labels: Whether to keep apart spellings such as Cat and cat, or 1 and 1.0.
        sheet: The sheet of a workbook to read, or several.
        encoding: The encoding of text files, such as "cp1251". By default it is detected.
        pairs: The two columns that name the systems shown first and second. A label is then first,
            second or tie, another usual word for these, or the better system's name.
        paired: A column, such as the prompt, that matches items across groups, or across pairs.

    Returns:
        `Labels`, which `fit` takes.
    """
    if isinstance(source, Form):
        raise InputError("This holds several questions. Choose one from its `labels`.")
    if several == "split":
        raise InputError(
            'several="split" makes a question of each tag, and this reads one question. Use '
            "`bayescrowd.fit_questions`, or on the command line `bayescrowd fit`."
        )
    roles = {"item": item, "worker": worker, "label": label}
    options = _options(
        roles, groups, missing, layout, repeats, several, exact_labels, sheet, encoding
    )
    options = _comparing(options, pairs, paired, ordered)
    declared = None if classes is None else as_list(classes)
    sides = Sides.of(gold, random_gold, groups, worker_kinds, probabilities)
    if isinstance(source, Labels):
        if options == Options() and declared is None and not ordered and sides.is_empty:
            return source
        draft = _already_read(source, replace(options, classes=declared, ordered=bool(ordered)))
    else:
        lists = ClassLists(unnamed=[] if declared is None else [declared])
        options = replace(options, ordered=bool(ordered))
        draft = _drafted(source, options, lists, lambda _: bool(ordered), {})
    add_sides(draft, sides, source)
    return draft.only_labels(is_new=not isinstance(source, Labels))


def read_questions(
    source: Any,
    *,
    questions: str | Iterable[Any] | None = None,
    question_column: str | int | None = None,
    several: str = "refuse",
    classes: Any = None,
    ordered: Ordered = False,
    known_tags: Mapping[str, Collection[str]] | None = None,
    gold: Any = None,
    random_gold: bool = False,
    groups: Any = None,
    worker_kinds: Any = None,
    probabilities: Any = None,
    missing: Any = None,
    layout: str | None = None,
    repeats: str | None = None,
    exact_labels: bool = False,
    sheet: str | Iterable[str] | None = None,
    encoding: str | None = None,
    item: str | int | None = None,
    worker: str | int | None = None,
    label: str | int | None = None,
) -> Form:
    """As `fit_questions` reads. A question that cannot be used goes to `failed`, with a warning.

    Args:
        ordered: Which questions are scales: True for all that can be, their names, or a function
            from a name to True, False, None for "if it can be", or a tuple of the levels.
        known_tags: Questions that are pick-all, each with tags that count even if nobody ticked
            them.
    """
    roles = {"item": item, "worker": worker, "label": label}
    options = _options(
        roles, groups, missing, layout, repeats, several, exact_labels, sheet, encoding
    )
    sides = Sides.of(gold, random_gold, groups, worker_kinds, probabilities)
    if isinstance(source, Labels):
        raise InputError("These labels are already read as one question. Give the file or frame.")
    if isinstance(source, Form):
        if (
            replace(options, several="refuse") != Options()
            or classes is not None
            or not sides.is_empty
        ):
            raise InputError("These questions are already read. Give the options with the file.")
        return source
    options = replace(_asking(options, questions, question_column), ordered=ordered is True)
    draft = _drafted(source, options, ClassLists.of(classes), ordered, known_tags or {})
    draft.is_form = True
    add_sides(draft, sides, source)
    return draft.form()


def _drafted(
    source: Any,
    options: Options,
    lists: ClassLists,
    ordered: Ordered,
    known_tags: Mapping[str, Collection[str]],
) -> Draft:
    # The formats need to know that an empty answer may count, and which text is surely a class.
    told, ledger = replace(options, classes=lists.every_class() or None), Ledger()
    if known_tags:
        told = replace(told, several="split", pick_all=tuple(known_tags))
    found = gathered(source, told, ledger)
    pa.default_memory_pool().release_unused()
    draft = FormAssembly(
        Draft(options, ledger, found.title, found.grouping), found, lists, source
    ).read(ordered, known_tags)
    pa.default_memory_pool().release_unused()
    return draft


def _options(
    roles: Mapping[str, str | int | None],
    groups: Any,
    missing: Any,
    layout: str | None,
    repeats: str | None,
    several: str,
    exact_labels: bool,
    sheet: str | Iterable[str] | None,
    encoding: str | None,
) -> Options:
    if repeats not in (None, "all", "first", "last"):
        raise InputError(f"--repeats takes all, first or last, not {quoted(repeats)}.")
    if several not in ("refuse", "skip", "split"):
        raise InputError(f"--several takes refuse, skip or split, not {quoted(several)}.")
    if layout is not None:
        spelled = next((name for name in FORMATS if plain(name) == plain(str(layout))), layout)
        layout = one_of(spelled, {name: name for name in FORMATS}, "layout")
    item, worker, label = (None if name is None else text_of(name) for name in roles.values())
    return Options(
        item,
        worker,
        label,
        group_column(groups),
        missing=as_texts(missing),
        layout=layout,
        repeats=repeats,
        several=several,
        exact_labels=exact_labels,
        sheets=as_texts(sheet),
        encoding=encoding,
    )


def _comparing(options: Options, pairs: Any, paired: Any, ordered: bool) -> Options:
    names = () if pairs is None else as_list(pairs)
    if pairs is not None and not len(names) == len(set(names)) == 2:
        raise InputError(
            f"--pairs takes two columns, as in first,second, but has {listed(names) or 'none'}."
        )
    if names and ordered:
        raise InputError("A verdict on a pair is not a rating. Drop --pairs, or --model ordinal.")
    if not isinstance(paired, str | int | None):
        raise InputError("paired takes the name of a column of the labels, such as 'prompt'.")
    return replace(options, pairs=names, paired=None if paired is None else text_of(paired))


def _asking(options: Options, questions: Any, column: str | int | None) -> Options:
    names = None if questions is None else as_list(questions)
    if names is not None and (not names or "" in names or len(set(names)) < len(names)):
        raise InputError(
            f"--questions takes all, or each question once, but has {listed(names) or 'none'}."
        )
    if isinstance(questions, str) and questions.strip().lower() == "all":
        names = ()
    options = replace(
        options, questions=names, question_column=None if column is None else text_of(column)
    )
    if options.has_question_columns and options.label is not None:
        raise InputError(
            "--label reads one question and --questions several. Leave out --label, or name the "
            "column that holds each row's question with --question-column."
        )
    return options


def _already_read(labels: Labels, options: Options) -> Draft:
    if options.group is not None:
        raise InputError(
            f"There is no file {quoted(options.group)}, and labels that are already read have no "
            "columns left. Give `groups` to `read_labels` with the file or frame, or give "
            "item,group as a file, Series or mapping."
        )
    if (
        replace(options, classes=None, ordered=False, repeats=None) != Options()
        or options.keeps_one
    ):
        raise InputError(
            "These labels are already read, so only `classes`, `gold`, `random_gold`, `groups`, "
            "`worker_kinds` and `probabilities` apply to them. Give the other options with the "
            "file or frame."
        )
    draft = Draft(options, Ledger())
    if options.classes is not None:
        labels = with_given_classes(labels, options.classes)
    return draft.add("", scaled(labels, draft.ledger) if options.ordered else labels, options)
