"""Label Studio files from separate installs, each of which counts its users and tasks from 1."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from bayescrowd.data.ledger import Ledger
from bayescrowd.reading.answers import Part
from bayescrowd.reading.choices import comparable
from bayescrowd.reading.columns import Column
from bayescrowd.reading.formats.exports import one_for_each_file
from bayescrowd.reading.names import is_remark
from bayescrowd.reading.options import EACH_FILE, Options, Unclear
from bayescrowd.text import quoted

STAMPS = ("key", "created_at", "updated_at")
_DATA = "data."
# An upload gets the project's number and a random prefix, which differ between installs.
_UPLOAD = re.compile(r"/data/upload/(\d+/)?[0-9a-f]{8}-")


def facts(stamps: Sequence[Column], task: Column, data: Mapping[str, Column]) -> dict[str, Column]:
    """`stamps` have a row for each annotation. `data` holds the fields of each `task`."""
    fields = {_DATA + name: column for name, column in data.items()}
    return {**dict(zip(STAMPS, stamps, strict=True)), "task": task, **fields}


def reconciled(parts: list[Part], options: Options, ledger: Ledger) -> list[Part]:
    if len(parts) < 2 or options.worker not in (None, EACH_FILE):
        return parts
    users = [part.answers.worker.distinct() for part in parts]
    everyone = {user for own in users for user in own}
    if options.worker is None:
        # Different email addresses tell people apart, on any install.
        may_clash = len(everyone) == 1 or all(user.isdigit() for user in everyone)
        if max(map(len, users)) > 1 or len(everyone) == sum(map(len, users)) or not may_clash:
            return parts
    matched = parts if options.item is None else [part.with_items(_uploaded) for part in parts]
    tasks = _tasks(parts) if options.item is None else None
    cause = ""
    if options.worker is None:
        if not _are_separate(matched, tasks, has_one_user=len(everyone) == 1):
            return parts
        cause = "The files hold different work under one user id, as separate installs do."
    if tasks is not None:
        _check_numbering(tasks)
    return one_for_each_file(matched, cause, ledger) if cause else matched


def _uploaded(column: Column) -> Column:
    return column.map(lambda text: _UPLOAD.sub("", text))


def _are_separate(parts: list[Part], tasks: pd.DataFrame | None, has_one_user: bool) -> bool:
    """Whether the files cannot be downloads of one person's work."""
    rows = pd.concat(_annotations(part).assign(file=number) for number, part in enumerate(parts))
    keyed = rows[rows["key"] != ""]
    spread = keyed.groupby(["worker", "key"]).nunique()
    spread = spread[spread["file"] > 1]
    answers = keyed.groupby(["worker", "key", "question", "item"]).nunique()
    # An edit would have changed updated_at.
    differs = (answers["file"] > 1) & (answers["label"] > 1) & (answers["updated_at"] == 1)
    # One install never gives an annotation's id to another task, or to another moment.
    on_one_item = answers["file"].groupby(["worker", "key"]).max().reindex(spread.index)
    if differs.any() or (on_one_item < spread["file"]).any() or (spread["created_at"] > 1).any():
        return True
    if not has_one_user or (len(spread) and (keyed["created_at"] != "").all()):
        return False
    rows["work"] = rows["key"].where(rows["key"] != "", rows["label"])
    by_item = rows.groupby(["item", "question"])["file"].transform("nunique")
    by_work = rows.groupby(["item", "question", "work"])["file"].transform("nunique")
    return bool((by_work < by_item).any()) or (tasks is not None and _is_renumbered(tasks))


def _annotations(part: Part) -> pd.DataFrame:
    answers, blank = part.answers, Column.repeated("", part.answers.size)
    columns = {n: getattr(answers, n) or blank for n in ("item", "worker", "key", "question")}
    columns["label"] = comparable(answers.label)
    rows = pd.DataFrame({name: c.tolist() for name, c in columns.items()}, dtype=object)
    stamps = pd.DataFrame({n: part.facts[n].tolist() for n in STAMPS}, dtype=object)
    return rows.merge(stamps.drop_duplicates("key"), on="key")


def _tasks(parts: list[Part]) -> pd.DataFrame | None:
    """Each file's task ids beside a field of the data that tells its tasks apart, if one does."""
    facts = [part.facts for part in parts]
    found = []
    for name in (name for name in facts[0] if name.startswith(_DATA)):
        if is_remark(name) or not all(name in own for own in facts):
            continue
        tasks = pd.concat(
            pd.DataFrame(
                {"task": own["task"].tolist(), "shown": _uploaded(own[name]).tolist()},
                dtype=object,
            ).assign(file=number, field=name.removeprefix(_DATA))
            for number, own in enumerate(facts)
        ).drop_duplicates()
        unique = tasks.drop_duplicates(["file", "shown"], keep=False)
        if len(unique) > len(tasks) / 2 and not tasks.duplicated(["file", "task"]).any():
            found.append(unique)
    # A row number also tells tasks apart, but the text or the image is the longer.
    return max(found, key=lambda tasks: tasks["shown"].map(len).sum(), default=None)


def _is_renumbered(tasks: pd.DataFrame) -> bool:
    return bool((tasks.groupby("shown")["task"].nunique() > 1).any())


def _check_numbering(tasks: pd.DataFrame) -> None:
    if _is_renumbered(tasks) or (tasks.groupby("task")["shown"].nunique() > 1).any():
        field = tasks["field"].iloc[0]
        raise Unclear(
            f"Each file is one person's, and a task's id goes with another {quoted(field)} in "
            "each. Either could be the item.",
            [{"item": field}, {"item": "id"}],
        )
