"""Which of the questions in a table or an export the user means."""

import re
from collections.abc import Collection

from bayescrowd.data.ledger import Ledger
from bayescrowd.data.names import plain, words
from bayescrowd.data.options import Options
from bayescrowd.errors import InputError
from bayescrowd.text import listed, quoted

_REMARKS = frozenset(["comment", "comments", "feedback", "note", "notes", "remarks", "reason"])
_TOOLS_OWN = re.compile(r"^(?:answer\.|output:)(.+?)(?:\.labels?|\.on)?$", re.IGNORECASE)


def matching(questions: Collection[str], wanted: str) -> list[str]:
    """The questions that `wanted` names exactly, or else loosely, or else in part."""
    return (
        [name for name in questions if name == wanted]
        or [name for name in questions if plain(name) == plain(wanted) != ""]
        or [name for name in questions if _has_part(name, wanted)]
    )


def named(questions: Collection[str], wanted: str) -> str | None:
    """The one question that `wanted` means, with or without a tool's prefix on either."""
    found = matching(questions, wanted) or matching(questions, _short(wanted))
    return found[0] if len(found) == 1 else None


def choose_questions(
    questions: Collection[str],
    options: Options,
    ledger: Ledger,
    *,
    unanswered: Collection[str] = (),
    may_lack: bool = False,
) -> dict[str, str]:
    """The questions to read, each under the name that the results give it.

    `unanswered` ones are read only by name. One file among several `may_lack` some of them.
    """
    if not questions and not (unanswered and (options.questions or options.several == "split")):
        raise InputError(
            "There are no labels: no question with a choice of classes has been answered. "
            "Check the export, or name another --layout."
        )
    if not options.has_question_columns:
        found = _only(questions or unanswered, options.label, ledger)
        return {options.label or _short(found): found}
    if options.questions:
        return by_name([*questions, *unanswered], options.questions, ledger, may_lack)
    kept = [name for name in questions if not is_remark(name)] or list(questions)
    note_set_aside([name for name in (*questions, *unanswered) if name not in kept], ledger)
    short = {_short(name): name for name in kept}
    return short if len(short) == len(kept) else {name: name for name in kept}


def by_name(
    questions: Collection[str], wanted: Collection[str], ledger: Ledger, may_lack: bool = False
) -> dict[str, str]:
    found = {name: matching(questions, name) for name in wanted}
    absent = [name for name in wanted if not found[name]]
    if absent and not (may_lack and len(absent) < len(wanted)):
        raise no_question(absent[0], questions, "--questions all, or some of")
    if absent:
        ledger.warn(f"Some of the files have no question {listed(absent)}.")
    chosen: dict[str, str] = {}
    for name, own in found.items():
        if len(own) > 1:
            raise InputError(
                f"{quoted(name)} could be any of the questions {listed(sorted(own), 20)}. "
                "Give --questions their full names."
            )
        if own and own[0] in chosen.values():
            raise InputError(f"--questions names {quoted(own[0])} twice. Name it once.")
        chosen |= dict.fromkeys([name] if own else [], *own)
    return chosen


def no_question(wanted: str, questions: Collection[str], remedy: str) -> InputError:
    return InputError(
        f"There is no question {quoted(wanted)}. Give {remedy} {listed(sorted(questions), 20)}."
    )


def note_set_aside(names: Collection[str], ledger: Ledger) -> None:
    if names:
        ledger.note(
            f"Not read as questions: {listed(names, 20)}. To choose the questions, list them as "
            "--questions a,b,c."
        )


def is_remark(question: str) -> bool:
    return not _REMARKS.isdisjoint(words(question)[-1:])


def _only(questions: Collection[str], wanted: str | None, ledger: Ledger) -> str:
    """The question that --label names, in full or in part, or else the only one."""
    if wanted is None:
        found = [name for name in questions if not is_remark(name)] or list(questions)
    elif not (found := matching(questions, wanted)):
        raise no_question(wanted, questions, "--label one of")
    if len(found) > 1:
        raise InputError(
            f"There are several questions: {listed(sorted(found), 20)}. Choose one with --label, "
            "or read several with --questions a,b or --questions all."
        )
    if wanted is None and len(questions) > 1:
        ledger.note(f"The label is {quoted(found[0])}. Use --label to read another question.")
    return found[0]


def _short(name: str) -> str:
    return _TOOLS_OWN.sub(r"\1", name)


def _has_part(question: str, wanted: str) -> bool:
    """Whether `wanted` is a run of the parts of a name such as Answer.pet.label."""
    parts = [plain(part) for part in re.split(r"[.:/]", question)]
    runs = {"".join(parts[a:b]) for a in range(len(parts)) for b in range(a + 1, len(parts) + 1)}
    return plain(wanted) in runs - {""}
