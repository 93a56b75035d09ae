"""Label Studio files from separate installs, each of which counts its users and tasks from 1."""

import re
from collections.abc import Mapping

import pandas as pd

from bayescrowd.data.answers import EACH_FILE, Answers, Export
from bayescrowd.data.choices import comparable
from bayescrowd.data.columns import Column
from bayescrowd.data.layouts.own_files import named_after_files
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.options import Options
from bayescrowd.data.question_names import is_remark
from bayescrowd.errors import InputError
from bayescrowd.text import quoted

STAMPS = ("key", "created_at", "updated_at")
_DATA = "data."
# An upload gets the project's number and a random prefix, which differ between installs.
_UPLOAD = re.compile(r"/data/upload/(\d+/)?[0-9a-f]{8}-")


def export(stamps: Mapping[str, Column], task: Column, data: Mapping[str, Column]) -> Export:
    """`stamps` has a row for each annotation. `data` holds the fields of each `task`."""
    fields = {_DATA + name: column for name, column in data.items()}
    return Export(_reconciled, {**stamps, "task": task, **fields})


def _reconciled(parts: list[Answers], options: Options, ledger: Ledger) -> list[Answers]:
    if len(parts) < 2 or options.worker not in (None, EACH_FILE):
        return parts
    users = [part.worker.distinct() for part in parts]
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
        _check_numbering(tasks, ledger)
    return named_after_files(matched, cause, ledger) if cause else matched


def _uploaded(column: Column) -> Column:
    return column.map(lambda text: _UPLOAD.sub("", text))


def _are_separate(parts: list[Answers], tasks: pd.DataFrame | None, has_one_user: bool) -> bool:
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


def _annotations(part: Answers) -> pd.DataFrame:
    blank = Column.repeated("", len(part))
    columns = {
        "item": part.item,
        "worker": part.worker,
        "label": comparable(part.label),
        "key": blank if part.key is None else part.key,
        "question": blank if part.question is None else part.question,
    }
    rows = pd.DataFrame({name: c.tolist() for name, c in columns.items()}, dtype=object)
    stamps = pd.DataFrame({n: part.export.facts[n].tolist() for n in STAMPS}, dtype=object)
    return rows.merge(stamps.drop_duplicates("key"), on="key")


def _tasks(parts: list[Answers]) -> pd.DataFrame | None:
    """Each file's task ids beside a field of the data that tells its tasks apart, if one does."""
    facts = [part.export.facts for part in parts]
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


def _check_numbering(tasks: pd.DataFrame, ledger: Ledger) -> None:
    field = quoted(next(iter(tasks["field"]), ""))
    if _is_renumbered(tasks):
        raise InputError(
            "Each file is one person's, and they number their tasks differently: the same "
            f"{field} has different ids. Use --item {field} to match the tasks by it."
        )
    if (tasks.groupby("task")["shown"].nunique() > 1).any():
        ledger.warn(
            f"Tasks with the same id have a different {field} in different files, but are read as "
            f"one item. If they are different items, use --item {field}."
        )
