"""The LABELS argument and the input flags, shared by every command that reads labels."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import bayescrowd as bc
from bayescrowd.cli.flags import flag, switch
from bayescrowd.errors import InputError, warn
from bayescrowd.text import quoted

if TYPE_CHECKING:
    from bayescrowd.data.form import Form


@dataclass(frozen=True)
class TypedClasses:
    """One value of --classes."""

    text: str

    def for_form(self) -> tuple[str, ...] | dict[str, tuple[str, ...]]:
        """`tone=low,high` names its question, but `1=low,2=high` and `<=5,>5` are classes."""
        from bayescrowd.reading.options import split_commas

        question, *rest = re.split("(?<![<>])=", self.text, maxsplit=1)
        if not rest or not question.strip():
            return split_commas(self.text)
        first, *others = split_commas(rest[0]) or [""]
        if "=" not in first and any(re.search("(?<![<>])=", other) for other in others):
            return split_commas(self.text)
        return {question.strip(): (first, *others)}


@dataclass(frozen=True)
class Source:
    """Where the labels are and how to read them. Each field is an argument or a flag."""

    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="LABELS...",
            help="Files or folders of labels (CSV, xlsx, Parquet, JSON, exports), or - for stdin.",
            show_default=False,
        ),
    ]
    gold: Annotated[
        str | None, flag("FILE", "The known classes of some items, with the columns item,truth.")
    ] = None
    item: Annotated[
        str | None,
        flag(
            "COL",
            "The column of item ids, or several that make up the id, as in a,b. In JSON, this "
            "and the next two flags take an inner key or a dotted path.",
        ),
    ] = None
    worker: Annotated[
        str | None,
        flag(
            "COL",
            "The column of worker ids. In a wide table, the workers' columns, as in a,b,c. Give "
            "each-file if each export is one worker's.",
        ),
    ] = None
    # A list, so that a second --label is noticed.
    label: Annotated[
        list[str] | None, flag("COL", "The column of labels, or an export's question.")
    ] = None
    questions: Annotated[
        str | None,
        flag(
            "A,B,C",
            "Read several questions: name their columns or an export's questions, or say all.",
        ),
    ] = None
    question_column: Annotated[
        str | None, flag("COL", "The column that names each row's question.")
    ] = None
    several: Annotated[
        str,
        flag(
            "HOW",
            "What to do with an answer that has several classes: refuse, skip, or split, which "
            "makes each tag a yes-or-no question.",
        ),
    ] = "refuse"
    classes: Annotated[
        list[TypedClasses] | None,
        typer.Option(
            metavar="A,B,C",
            parser=TypedClasses,
            help="All the classes in order, including any that nobody used. With several "
            "questions, repeat it, and write QUESTION=A,B,C to name a question.",
        ),
    ] = None
    missing: Annotated[
        list[str] | None, flag("TEXT", "A label that means no answer. Repeatable.")
    ] = None
    layout: Annotated[
        str | None,
        flag(
            "NAME",
            "long, wide, wide-by-worker, patterns, mturk, label-studio, toloka, prodigy, argilla, "
            "zooniverse, doccano, labelbox or sagemaker. Detected by default.",
        ),
    ] = None
    repeats: Annotated[
        str | None,
        flag(
            "WHICH",
            "Which of a worker's labels on one item to keep: all, first or last. By default all, "
            "unless another column shows that they are no repeats. `predict` counts identical "
            "rows once.",
        ),
    ] = None
    exact_labels: Annotated[
        bool, switch("--exact-labels", "Keep apart labels such as Cat and cat, or 1 and 1.0.")
    ] = False
    sheet: Annotated[
        list[str] | None, flag("NAME", "The sheet of a workbook to read. Repeatable.")
    ] = None
    encoding: Annotated[
        str | None, flag("NAME", "The encoding of text files, such as cp1251. Detected by default.")
    ] = None

    pairs: Annotated[
        str | None,
        flag(
            "A,B",
            "Rank systems from pairs: the two columns that name the systems shown first and "
            "second. A label is first, second, tie or the better system's name.",
        ),
    ] = None
    paired: Annotated[
        str | None,
        flag("COL", "A column, such as the prompt, that matches items across groups or pairs."),
    ] = None

    @property
    def is_form(self) -> bool:
        """Whether the flags ask for several questions."""
        named = self.questions is not None or self.question_column is not None
        return named or self.several == "split"

    def keywords(self, *, form: bool) -> dict[str, Any]:
        """For the functions that read one question, or a form of several."""
        options = {name: value for name, value in vars(self).items() if name != "paths"}
        options["label"] = _last("--label", self.label or [])
        if form:
            if (options.pop("pairs"), options.pop("paired")) != (None, None):
                raise InputError("--pairs and --paired take one question. Choose it with --label.")
            return options | {"classes": [c.for_form() for c in self.classes or []] or None}
        if self.is_form:
            raise InputError(
                "This command reads one question here. Choose it with --label, and leave out "
                "--questions, --question-column and --several split."
            )
        del options["questions"], options["question_column"]
        return options | {"classes": _last("--classes", [c.text for c in self.classes or []])}

    def read(self) -> "Form":
        """One question is a form of one, which has no name."""
        from bayescrowd.data.form import Form
        from bayescrowd.reading.api import read_questions

        if self.is_form:
            return read_questions(self.paths, **self.keywords(form=True))
        labels = bc.read_labels(self.paths, **self.keywords(form=False))
        return Form({"": labels}, {}, {}, labels.account)


@dataclass(frozen=True)
class BatchSource(Source):
    """Labels, and what else is known of their items."""

    groups: Annotated[
        str | None, flag("COL|FILE", "Each item's group: a column, or a file of item,group.")
    ] = None
    probabilities: Annotated[
        list[str] | None,
        flag("FILE", "A classifier's probabilities, with the columns item,p_<class>. Repeatable."),
    ] = None

    def files(self) -> list[str | None]:
        return [*self.paths, self.gold, self.groups, *(self.probabilities or [])]


@dataclass(frozen=True)
class FitSource(BatchSource):
    """Labels, and all else that a fit can use."""

    random_gold: Annotated[
        bool,
        switch(
            "--random-gold",
            "The gold items are a random sample, so they measure the gap between the crowd and the "
            "truth. A column named random in the gold says this of single rows.",
        ),
    ] = False
    worker_kinds: Annotated[
        str | None,
        flag("FILE", "Each worker's kind, such as person or model, with the columns worker,kind."),
    ] = None

    def files(self) -> list[str | None]:
        return [*super().files(), self.worker_kinds]

    def tables(self) -> list[str]:
        """Those that these flags add to a fit's own."""
        given = {"groups": self.groups, "contrasts": self.groups, "classifiers": self.probabilities}
        given |= {
            "kinds": self.worker_kinds,
            "kind_contrasts": self.worker_kinds,
            "systems": self.pairs,
        }
        return [name for name, on in given.items() if on] + ["tags"] * self.is_form


def _last(name: str, values: list[str]) -> str | None:
    if len(set(values)) > 1:
        warn(
            f"{name} is given {len(values)} times, and only the last is kept: "
            f"{quoted(values[-1])}. To read several questions, use --questions a,b."
        )
    return values[-1] if values else None
