"""From Prodigy's session ids to people. An id is DATASET-NAME, or the time the server started."""

import re
from collections import defaultdict
from itertools import permutations

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Answers, Part, combined
from bayescrowd.reading.columns import joined
from bayescrowd.reading.formats.exports import one_for_each_file
from bayescrowd.reading.options import Options
from bayescrowd.text import listed, quoted

SESSION_NAME = "session-name"  # in place of a key, for --worker
UNNAMED = r"|(.*-)?\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d|.+-default"


def with_people(parts: list[Part], options: Options, ledger: Ledger) -> list[Part]:
    if options.worker not in (None, SESSION_NAME):
        return parts
    own, cause = _own_files([part.answers for part in parts])
    shared = [part.answers for number, part in enumerate(parts) if number not in own]
    _check_named(shared, ledger)
    names = _names(combined(shared), options, ledger) if shared else {}
    renamed = dict(zip(own, one_for_each_file([parts[n] for n in own], cause, ledger), strict=True))
    return [
        renamed.get(n) or p.with_workers(lambda s: names.get(s, s)) for n, p in enumerate(parts)
    ]


def _own_files(parts: list[Answers]) -> tuple[list[int], str]:
    """The files that are one person's each, and why."""
    filled = [number for number, part in enumerate(parts) if part.size]
    if len(filled) < 2:
        return [], ""
    own = [number for number in filled if parts[number].worker.matches(UNNAMED).all()]
    cause = "Prodigy was opened without ?session=NAME, so its session ids name nobody."
    sessions = {session for part in parts for session in part.worker.distinct()}
    if not own and len(sessions) == 1 and _tasks_of(combined(parts)) < sum(map(_tasks_of, parts)):
        own, cause = filled, f"All the files have the one session id {listed(sessions)}."
    # A file in which most tasks have several answers is a team's.
    is_teams = any(parts[number].size > 1.5 * _tasks_of(parts[number]) for number in own)
    if is_teams or _has_copies([parts[number] for number in own]):
        return [], ""
    return own, cause


def _tasks_of(part: Answers) -> int:
    tasks = part.item if part.question is None else joined([part.item, part.question])
    return len(tasks.compact().values)


def _has_copies(parts: list[Answers]) -> bool:
    """Whether one file is an earlier download of another."""
    with_ids = (part for part in parts if not part.worker.is_empty().any())
    rows = [set(joined([part.worker, part.item, part.label]).distinct()) for part in with_ids]
    return any(first <= second for first, second in permutations(rows, 2))


def _check_named(parts: list[Answers], ledger: Ledger) -> None:
    remedy = (
        "Have each annotator open Prodigy with ?session=NAME, give one file for each annotator, "
        "or name the key that holds the worker with --worker."
    )
    if any(part.size and part.worker.is_empty().all() for part in parts):
        raise InputError(f"No task has a _session_id, and worker ids are needed. {remedy}")
    sessions = {session for part in parts for session in part.worker.distinct()}
    if unnamed := sorted(session for session in sessions if re.fullmatch(UNNAMED, session)):
        ledger.warn(
            f"Session ids such as {quoted(unnamed[0])} name a run of Prodigy and not a person. "
            "Each is read as a worker, though one person may have several, and several people "
            f"may share one. {remedy}"
        )


def _names(answers: Answers, options: Options, ledger: Ledger) -> dict[str, str]:
    """Each session's person, if people worked in several datasets. Other ids stay whole."""
    sessions = sorted(s for s in answers.worker.distinct() if not re.fullmatch(UNNAMED, s))
    sure = _without_datasets(sessions)
    names = sure or {session: session.rpartition("-")[2] or session for session in sessions}
    by_name = defaultdict(list)
    for session, name in names.items():
        by_name[name].append(session)
    name, example = max(by_name.items(), key=lambda pair: len(pair[1]), default=("", []))
    if options.worker == SESSION_NAME or len(example) < 2:
        return names if options.worker else {}
    # pets-ann-lee and pets-bob-lee may be two people in one dataset.
    first_words = {session.partition("-")[0] for session in example}
    is_clear = len(first_words) > 1 or sum(len(own) > 1 for own in by_name.values()) > 1
    has_names = len(by_name) > 1 and not name.isdigit()
    if sure and is_clear and has_names and not _share_tasks(answers, names):
        ledger.warn(
            f"A session id is DATASET-NAME, so ids such as {listed(example, 3)} are read as the "
            f"one worker {quoted(name)}. If they are different people, use --worker _session_id."
        )
        return names
    ledger.warn(
        f"A session id is DATASET-NAME, so {listed(example, 3)} may be one person, but are read "
        f"as different workers. If each name, such as {quoted(name)}, is one person, use "
        f"--worker {SESSION_NAME}."
    )
    return {}


def _without_datasets(sessions: list[str]) -> dict[str, str]:
    """Both parts may have hyphens. The first cut that gives a name twice is taken."""
    for n_words in range(1, min((s.count("-") for s in sessions), default=0) + 1):
        names = {session: session.split("-", n_words)[-1] for session in sessions}
        if len(set(names.values())) < len(names) and all(names.values()):
            return names
    return {}


def _share_tasks(answers: Answers, names: dict[str, str]) -> bool:
    """Whether two sessions of one name answer the same task, as two people would."""
    asked = [answers.item] if answers.question is None else [answers.item, answers.question]
    workers = answers.worker, answers.worker.map(lambda session: names.get(session, session))
    before, after = (len(joined([*asked, worker]).values) for worker in workers)
    return after < before
