"""A form while it is being read, with a ledger for the whole and one for each question."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd
import pyarrow as pa

from bayescrowd.data.form import FAILED, Form
from bayescrowd.data.labels import Account, Labels, text_index
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import warn
from bayescrowd.reading.columns import Column, concatenated
from bayescrowd.reading.options import Options
from bayescrowd.reading.ordering import in_natural_order
from bayescrowd.text import counted, listed, quoted


@dataclass
class Draft:
    options: Options
    ledger: Ledger
    layout: str = ""
    grouping: tuple[Column, Column] | None = None  # items and groups, if a column holds them
    is_form: bool = False  # The user asked for several questions, or for tags.
    labels: dict[str, Labels] = field(default_factory=dict)  # by question or tag
    tags: dict[str, dict[str, str]] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    own: dict[str, Ledger] = field(default_factory=lambda: defaultdict(Ledger))  # by question
    readings: dict[str, tuple[Options, Ledger]] = field(default_factory=dict)  # like `labels`

    def add(self, key: str, labels: Labels, options: Options, question: str | None = None) -> Self:
        self.labels[key] = labels
        self.readings[key] = options, self.own[key if question is None else question]
        return self

    @property
    def questions(self) -> list[str]:
        return [*Form(self.labels, self.tags, {}, Account()).asked(), *self.failed]

    def ids(self, role: str) -> pd.Index:
        """Of every item or worker."""
        found = [getattr(labels, f"{role}_ids") for labels in self.labels.values()]
        if len(distinct := {id(own): own for own in found}) == 1:  # Tags share theirs.
            return found[0]
        columns = [Column.from_arrow(pa.array(own)) for own in distinct.values()]
        return text_index(in_natural_order(concatenated(columns))[1])

    def only_labels(self, is_new: bool) -> Labels:
        (labels,) = self.labels.values()
        heading = (
            f"Read {counted(labels.n_labels, 'label')} ({self.layout} layout): "
            f"{counted(labels.n_items, 'item')}, {counted(labels.n_workers, 'worker')}, "
            f"{counted(labels.n_classes, 'class', 'classes')}."
        )
        self._close(heading if is_new else None)
        return replace(labels, account=self.ledger.added_to(labels.account))

    def form(self) -> Form:
        labels = {
            key: replace(own, account=self.readings[key][1].added_to(own.account))
            for key, own in self.labels.items()
        }
        form = Form(labels, self.tags, self.failed, Account(self.layout))
        asked, n_tags = form.asked(), sum(map(len, self.tags.values()))
        self._close(
            f"Read {counted(sum(each.n_labels for each in asked.values()), 'answer')} "
            f"({self.layout} layout): {counted(len(self.ids('item')), 'item')}, "
            f"{counted(len(self.ids('worker')), 'worker')}, {counted(len(asked), 'question')} "
            f"({listed(asked)})" + (f", {counted(n_tags, 'tag')}." if n_tags else ".")
        )
        warn(
            *(FAILED(f"Could not read {quoted(name)}. {why}") for name, why in self.failed.items())
        )
        return replace(form, account=self.ledger.added_to(form.account))

    def _close(self, heading: str | None) -> None:
        """A note that several questions share is given once."""
        having: dict[tuple[str, bool], list[str]] = defaultdict(list)
        for name, own in self.own.items():
            self.ledger.left_out.update(own.left_out)
            for note in own.notes.items() if name not in self.failed else ():
                having[note].append(name)
        for (text, warns), names in having.items():
            which = "" if set(names) == set(self.questions) else f"{listed(names, 5)}: "
            self.ledger.notes[which + text] = warns
        self.ledger.emit(heading)
