"""The LABELS argument and the input flags, shared by every command that reads labels.

@with_flags(Source)
def fit(source: Source, out: Path) -> None:
    labels = source.read()
"""

import sys
import warnings
from dataclasses import dataclass, fields
from typing import Annotated

import typer

import bayescrowd as bc
from bayescrowd.cli.flags import flag, switch
from bayescrowd.errors import BayescrowdWarning
from bayescrowd.text import counted, for_terminal


@dataclass(frozen=True)
class Source:
    """Where the labels are and how to read them. Each field is an argument or a flag."""

    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="LABELS...",
            help="Files of labels (CSV, xlsx, Parquet, JSON, a tool's export), or - for stdin.",
            show_default=False,
        ),
    ]
    gold: Annotated[str | None, flag("FILE", "Known classes for some items: item,truth.")] = None
    item: Annotated[str | None, flag("COL", "The column of item ids.")] = None
    worker: Annotated[str | None, flag("COL", "The column of worker ids.")] = None
    label: Annotated[str | None, flag("COL", "The column of labels, or an export's question.")] = (
        None
    )
    classes: Annotated[str | None, flag("A,B,C", "All classes in order, used or not.")] = None
    missing: Annotated[
        list[str] | None, flag("TEXT", "A label that means no answer. Repeatable.")
    ] = None
    layout: Annotated[
        str | None,
        flag(
            "NAME",
            "long, wide, wide-by-worker, patterns, mturk, label-studio, toloka, prodigy, argilla, "
            "zooniverse or doccano. Detected by default.",
        ),
    ] = None
    repeats: Annotated[
        str, flag("WHICH", "Of a worker's labels on one item, keep all, first or last.")
    ] = "all"
    exact_labels: Annotated[
        bool, switch("--exact-labels", "Keep apart labels such as Cat and cat, or 1 and 1.0.")
    ] = False
    sheet: Annotated[list[str] | None, flag("NAME", "A workbook's sheet. Repeatable.")] = None
    encoding: Annotated[str | None, flag("NAME", "Such as cp1251. Detected by default.")] = None

    def read(self, *, quiet: bool = False) -> "bc.Labels":
        """The labels. Unless `quiet`, what was read and left out goes to standard error."""
        options = {field.name: getattr(self, field.name) for field in fields(self)}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", BayescrowdWarning)  # the account repeats them
            labels = bc.read_labels(options.pop("paths"), **options)
        if not quiet:
            print_account(labels)
        return labels


@dataclass(frozen=True)
class BatchSource(Source):
    """Labels, and what else is known of their items."""

    groups: Annotated[
        str | None, flag("COL|FILE", "Each item's group: a column, or a file of item,group.")
    ] = None
    probabilities: Annotated[
        list[str] | None, flag("FILE", "A classifier's probabilities: item,p_<class>. Repeatable.")
    ] = None

    def files(self) -> list[str | None]:
        return [*self.paths, self.gold, self.groups, *(self.probabilities or [])]


@dataclass(frozen=True)
class FitSource(BatchSource):
    """Labels, and all else that a fit can use."""

    random_gold: Annotated[
        bool, switch("--random-gold", "The gold is a random sample, and may correct the rates.")
    ] = False
    worker_kinds: Annotated[
        str | None, flag("FILE", "Kinds that may share errors, such as models: worker,kind.")
    ] = None

    def files(self) -> list[str | None]:
        return [*super().files(), self.worker_kinds]

    def given(self) -> list[str]:
        """The fields of `Labels` that these flags fill."""
        flags = {"groups": self.groups, "kinds": self.worker_kinds}
        return [name for name, on in (flags | {"probabilities": self.probabilities}).items() if on]


def print_account(labels: "bc.Labels") -> None:
    account = labels.account
    lines = [
        f"Read {counted(labels.n_labels, 'label')} ({account.layout} layout): "
        f"{counted(labels.n_items, 'item')}, {counted(labels.n_workers, 'worker')}, "
        f"{counted(labels.n_classes, 'class', 'classes')}.",
        *(f"Left out {count:,}: {reason}." for reason, count in account.left_out.items()),
        *(f"Note: {note}" for note in account.notes),
    ]
    print(*map(for_terminal, lines), sep="\n", file=sys.stderr)
