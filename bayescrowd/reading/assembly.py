"""From answers as text to `Labels`: leave out what cannot be used, then code and sort the rest."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayescrowd.data.classes import folded, looks_missing, with_classes
from bayescrowd.data.labels import NO_GOLD, Account, Labels, Partition, in_order, text_index
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.limits import MAX_CLASSES, check_classes
from bayescrowd.data.rounding import rounded
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Answers
from bayescrowd.reading.choices import comparable, has_several, unwrapped
from bayescrowd.reading.columns import Column, Mask, id_codes, text_array
from bayescrowd.reading.joined_tags import SEVERAL_REMEDY, joined_texts, warn_of_joined
from bayescrowd.reading.limits import MAX_SPELLINGS
from bayescrowd.reading.options import EACH_FILE, Options, as_texts
from bayescrowd.reading.ordering import in_natural_order
from bayescrowd.reading.question_content import (
    PROBABILITIES_REMEDY,
    are_mostly_numbers,
    are_probabilities,
)
from bayescrowd.reading.spellings import marked_missing, to_classes
from bayescrowd.text import counted, listed, quoted

_MOST_IDS_COMPARED = 20_000
_TOTALS = (
    r"((grand |sub)?totals?|sum|mean|average|count|median|sd|std(ev)?|accuracy"
    r"|(\S+ )?(kappa|alpha)|(% ?|percent |raw )?agree(ment)?( ?\(?%\)?)?):?"
)


def usable(answers: Answers, options: Options, ledger: Ledger) -> Answers:
    """The answers that have an item, a worker and one label, or under split any number of tags."""
    if options.several != "split":
        if not (options.ordered and are_mostly_numbers(answers.label)):
            _refuse_probabilities(answers.label, options)
            _refuse_free_text(answers.label)
        if options.several == "skip":
            several = has_several(answers, options.classes or ())
            answers = answers.without({"answer with several classes": several}, ledger)
        answers = unwrapped(answers, is_gold=False)
    no_item, no_worker = answers.item.is_empty(), answers.worker.is_empty()
    no_label = answers.label.is_empty()
    missing = answers.label.where(marked_missing(answers.label.values.to_pylist(), options))
    reasons = {
        "empty row": no_item & no_worker & no_label,
        "empty label": no_label & (options.several != "split"),
        "label named by --missing": missing,
        "no item id": no_item,
        "no worker id": no_worker,
        "row of totals": _totals(answers),
    }
    if 2 * (no_item & ~no_worker & ~no_label).sum() >= answers.size > 0 and not no_item[0]:
        ledger.warn(
            "Most rows have no item id. If an id stands only on the first row of its group, fill "
            "it down the column and save the file again."
        )
    answers = _exported_once(answers.without(reasons, ledger), ledger)
    if options.keeps_one:
        step = 1 if options.repeats == "first" else -1
        again = _repeated([answers.item[::step], answers.worker[::step]])[::step]
        answers = answers.without({f"repeat rating (kept the {options.repeats})": again}, ledger)
    if answers.size == 0:
        raise no_labels(ledger)
    return answers


def no_labels(ledger: Ledger) -> InputError:
    counts = [f"{count:,} ({reason})" for reason, count in ledger.left_out.items()]
    cause = f"left out {', '.join(counts)}" if counts else "the table has no rows"
    return InputError(f"There are no labels: {cause}. Check the export and the columns used.")


def assembled(answers: Answers, layout: str, options: Options, ledger: Ledger) -> Labels:
    label = answers.label.compact()
    if options.ordered:  # Free numbers would be too many for classes.
        texts = label.values.to_pylist()
        if found := rounded(texts, label.codes, answers.item.codes, options.classes, ledger):
            label = Column(found[0][label.codes], text_array(found[1])).compact()
            options = replace(options, classes=tuple(found[1]))
    with _hinting_at_tags(answers.label):
        label, classes = to_classes(label, options, ledger)
    if options.classes is None:
        warn_of_joined(classes, ledger)
    return next(coded(answers, [label.codes], classes, layout, options, ledger))


def coded(
    answers: Answers,
    codes: Iterable[NDArray[np.integer]],
    classes: list[str],
    layout: str,
    options: Options,
    ledger: Ledger,
    swapped: Mask | None = None,
) -> Iterator[Labels]:
    """The answers' items and workers as `Labels`, once for each way of coding their classes."""
    item, item_ids = _coded(answers.item, "item", ledger)
    worker, worker_ids = _coded(answers.worker, "worker", ledger)
    shape = (len(item_ids), len(worker_ids), len(classes) * (1 if swapped is None else 2))
    account = Account(layout, classes_given=options.classes is not None)
    for label in codes:
        labels = Labels(
            *in_order(item, worker, label if swapped is None else 2 * label + swapped, shape),
            item_ids,
            worker_ids,
            text_index(classes),
            np.full(len(item_ids), NO_GOLD, np.int32),
            account,
        )
        again = (labels.item[1:] == labels.item[:-1]) & (labels.worker[1:] == labels.worker[:-1])
        if swapped is not None:  # It was sorted as a part of the label.
            labels = replace(
                labels, label=labels.label // 2, swapped=(is_odd := labels.label % 2 == 1)
            )
            again &= is_odd[1:] == is_odd[:-1]
        if answers.prompt is not None:
            prompts, ids = in_natural_order(
                values_by_item(labels, answers.item, answers.prompt, "--paired")
            )
            labels = replace(labels, paired=Partition(prompts, text_index(ids)))
        if again.any():
            ledger.note(
                f"Found {counted(int(again.sum()), 'repeat rating')} (the same worker on the same "
                "item). A fit counts them all. Use --repeats first or --repeats last to keep one."
            )
        yield labels


def values_by_item(labels: Labels, item: Column, values: Column, name: str) -> Column:
    """Each item's one value, from a column beside `item`."""
    codes, row = id_codes(item, labels.item_ids), np.zeros(labels.n_items, int)
    row[codes] = np.arange(len(codes))
    if (odd := values.is_empty() | (values.codes[row][codes] != values.codes)).any():
        raise InputError(
            f"The rows of item {quoted(item.at(odd.argmax()))} do not have one value for {name}. "
            "Give each row of an item the same, or make that column part of --item."
        )
    return values[row]


@contextmanager
def _hinting_at_tags(label: Column) -> Iterator[None]:
    """Too many classes, or ones that were not declared, may be combinations of a few tags."""
    try:
        yield
    except InputError as error:
        if not (found := joined_texts(label.compact().values[:MAX_CLASSES].to_pylist())):
            raise
        raise InputError(
            f"{error} {quoted(found[0])} looks like several labels in one answer. {SEVERAL_REMEDY}"
        ) from None


def with_given_classes(labels: Labels, classes: Sequence[str]) -> Labels:
    account = replace(labels.account, classes_given=True)
    return replace(with_classes(labels, classes), account=account)


def with_categories(labels: Labels, source: object) -> Labels:
    """A frame's ordered Categorical gives the classes, if it is the only one that holds them."""
    if labels.account.classes_given or not isinstance(source, pd.DataFrame):
        return labels
    orders = {as_texts(kind.categories) for kind in source.dtypes if getattr(kind, "ordered", 0)}
    fitting = [order for order in orders if set(labels.classes) <= set(order)]
    return with_given_classes(labels, fitting[0]) if len(fitting) == 1 else labels


def _refuse_probabilities(label: Column, options: Options) -> None:
    if options.classes is None and are_probabilities(label):
        values = label.compact().values
        texts = [text for text in values[:500].to_pylist() if not isinstance(folded(text), str)]
        raise InputError(
            f"The labels look like probabilities: they take {len(values):,} values, such as "
            f"{listed(texts, 3)}. {PROBABILITIES_REMEDY} If they are ratings, use --model ordinal, "
            "and if they are classes, list them with --classes."
        )


def _refuse_free_text(label: Column) -> None:
    """Refuse before any work is done for each distinct label."""
    if len(label.values) > MAX_SPELLINGS:
        values = label.compact().values
        if len(values) > MAX_SPELLINGS:
            with _hinting_at_tags(label):
                check_classes(len(values), values[:4].to_pylist())


def _totals(answers: Answers) -> Mask:
    """An item named like a total, whose labels are numbers that include one nobody else gave."""
    rows = answers.label.matches(r"-?[\d.,%]*")
    if rows.any() and len(answers.label.values) > 2:
        named = answers.item.matches(_TOTALS)
        if named.any() and rows[named].all():
            own = set(answers.label[named].distinct()) - set(answers.label[~named].distinct())
            if own and (~named).any():
                return named
    return np.zeros(answers.size, bool)


def _exported_once(answers: Answers, ledger: Ledger) -> Answers:
    """An answer is there twice only if the tool's id, the item, the worker and the label match."""
    if answers.key is None:
        return answers
    ids = [answers.key, answers.item, answers.worker]
    same_id = _repeated(ids) & ~answers.key.is_empty()
    if not same_id.any():
        return answers
    again = same_id & _repeated([*ids, comparable(answers.label)])
    if (differs := same_id & ~again).any():
        row = differs.argmax()
        ledger.warn(
            f"Kept {counted(int(differs.sum()), 'answer')} with the id of an earlier one but "
            f"another label, such as that of worker {quoted(answers.worker.at(row))} on item "
            f"{quoted(answers.item.at(row))}. If they were edited between downloads, give the "
            "newest file last and use --repeats last. If each file is one person's, from their "
            f"own install, use --worker {EACH_FILE}."
        )
    return answers.without({"exported twice": again}, ledger)


def _repeated(columns: list[Column]) -> Mask:
    """The rows that equal an earlier row in all these columns."""
    return pd.DataFrame(dict(enumerate(each.codes for each in columns))).duplicated().to_numpy()


def _coded(column: Column, role: str, ledger: Ledger) -> tuple[NDArray[np.int32], pd.Index]:
    codes, ids = in_natural_order(column)
    _note_odd_ids(ids, role, ledger)
    return codes, text_index(ids)


def _note_odd_ids(ids: pa.Array, role: str, ledger: Ledger) -> None:
    """Ids stay as typed, but some are likely to be slips."""
    odd = ids.filter(pc.invert(pc.ascii_is_decimal(ids)))
    if len(odd) == 0:
        return
    mangled = odd.filter(pc.match_substring_regex(odd, r"^\d\.\d+E\+\d+$"))
    if len(mangled):
        ledger.warn(
            f"Some {role} ids, such as {quoted(mangled[0].as_py())}, look rounded by a "
            "spreadsheet, which can make different ids equal. If so, export them as text."
        )
    if pc.all(pc.match_substring_regex(odd, r"^-?\d+\.0$")).as_py():
        ledger.note(
            f"Ids are kept as typed, so the {role} {quoted(odd[0].as_py())} keeps its decimal "
            "point. Gold files and later batches must spell it the same way."
        )
    if len(ids) > _MOST_IDS_COMPARED:
        return
    if gaps := [text for text in odd.to_pylist() if len(text) < 8 and looks_missing(text)]:
        ledger.note(
            f"Kept {listed(gaps)} as the id of one {role}. Empty the cell if it is unknown."
        )
    first: dict[object, str] = {}
    for text in ids.to_pylist():
        other = first.setdefault(folded(text), text)
        if other != text and not all(t.isascii() and t.isdigit() for t in (text, other)):
            ledger.note(
                f"Ids are kept as typed, so {quoted(other)} and {quoted(text)} are different "
                f"{role}s. If they are one, correct the spelling."
            )
            return
