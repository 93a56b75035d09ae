"""From answers as text to `Labels`: leave out what cannot be used, then code and sort the rest."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayescrowd.data.answers import EACH_FILE, Answers
from bayescrowd.data.choices import comparable, has_several, unwrapped
from bayescrowd.data.classes import folded, looks_missing, marked_missing, to_classes
from bayescrowd.data.columns import Column, Mask, text_index
from bayescrowd.data.joined_tags import SEVERAL_REMEDY, joined_texts, warn_of_joined
from bayescrowd.data.labels import NO_GOLD, Account, Labels, in_order
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.limits import MAX_CLASSES, MAX_SPELLINGS, check_classes
from bayescrowd.data.misplaced_probabilities import refuse_probable_labels
from bayescrowd.data.options import Options
from bayescrowd.data.ordering import in_natural_order
from bayescrowd.errors import InputError
from bayescrowd.text import counted, listed, quoted

REPEATS = ("all", "first", "last")
SEVERAL = ("refuse", "skip", "split")
_MOST_IDS_COMPARED = 20_000
_TOTALS = (
    r"((grand |sub)?totals?|sum|mean|average|count|median|sd|std(ev)?|accuracy"
    r"|(\S+ )?(kappa|alpha)|(% ?|percent |raw )?agree(ment)?( ?\(?%\)?)?):?"
)


def usable(answers: Answers, options: Options, ledger: Ledger) -> Answers:
    """The answers that have an item, a worker and one label, or under split any number of tags."""
    if options.several != "split":
        refuse_probable_labels(answers.label, options)
        _refuse_free_text(answers.label)
        if options.several == "skip":
            several = has_several(answers, options.classes or ())
            answers = answers.without(several, "answer with several classes", ledger)
        answers = unwrapped(answers, SEVERAL_REMEDY)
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
    if 2 * (no_item & ~no_worker & ~no_label).sum() >= len(answers) > 0 and not no_item[0]:
        ledger.warn(
            "Most rows have no item id. If an id stands only on the first row of its group, fill "
            "it down the column and save the file again."
        )
    answers = _exported_once(answers.without_each(reasons, ledger), ledger)
    if options.repeats != "all":
        step = 1 if options.repeats == "first" else -1
        again = _repeated([answers.item[::step], answers.worker[::step]])[::step]
        answers = answers.without(again, f"repeat rating (kept the {options.repeats})", ledger)
    if len(answers) == 0:
        raise no_labels(ledger)
    return answers


def no_labels(ledger: Ledger) -> InputError:
    counts = [f"{count:,} ({reason})" for reason, count in ledger.left_out.items()]
    cause = f"left out {', '.join(counts)}" if counts else "the table has no rows"
    return InputError(f"There are no labels: {cause}. Check the export and the columns used.")


def assembled(answers: Answers, layout: str, options: Options, ledger: Ledger) -> Labels:
    with _hinting_at_tags(answers.label):
        label, classes = to_classes(answers.label.compact(), options, ledger)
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
) -> Iterator[Labels]:
    """The answers' items and workers as `Labels`, once for each way of coding their classes."""
    item, item_ids = _coded(answers.item, "item", ledger)
    worker, worker_ids = _coded(answers.worker, "worker", ledger)
    shape = (len(item_ids), len(worker_ids), len(classes))
    account = Account(layout, classes_given=options.classes is not None)
    for label in codes:
        labels = Labels(
            *in_order(item, worker, label, shape),
            item_ids,
            worker_ids,
            text_index(classes),
            np.full(len(item_ids), NO_GOLD, np.int32),
            account,
        )
        again = (labels.item[1:] == labels.item[:-1]) & (labels.worker[1:] == labels.worker[:-1])
        if again.any():
            ledger.note(
                f"{counted(int(again.sum()), 'repeat rating')} (the same worker on the same item) "
                "count as labels. Use --repeats first or --repeats last to keep one."
            )
        yield labels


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
    return np.zeros(len(answers), bool)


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
    return answers.without(again, "exported twice", ledger)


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
