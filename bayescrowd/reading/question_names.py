"""Which of the questions in a table or an export the user means."""

import re
from collections.abc import Collection

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Format, Found
from bayescrowd.reading.names import is_remark, plain
from bayescrowd.reading.options import Options, Unclear
from bayescrowd.text import listed, quoted


def matching(questions: Collection[str], wanted: str) -> list[str]:
    """The questions that `wanted` names exactly, or else loosely, or else in part."""
    return (
        [name for name in questions if name == wanted]
        or [name for name in questions if plain(name) == plain(wanted) != ""]
        or [name for name in questions if _has_part(name, wanted, "[.:/]")]
    )


def named(questions: Collection[str], wanted: str) -> str | None:
    """The one question that `wanted` means, with or without a tool's prefix on either."""
    found = matching(questions, wanted) or [q for q in questions if _has_part(wanted, q, "[.:]")]
    return found[0] if len(found) == 1 else None


def choose_questions(
    found: Found, kind: Format, options: Options, ledger: Ledger, may_lack: bool
) -> dict[str, str]:
    """The questions to read, each under the name that the results give it.

    One file among several `may_lack` some of them.
    """
    if found.is_chosen:
        return {name: name for name in found.questions}
    known = {named(found.by_name, name) for name in options.pick_all}
    questions = list(dict.fromkeys([*found.questions, *filter(known.__contains__, found.by_name)]))
    others = [name for name in found.by_name if name not in questions]
    if not questions and not (others and (options.asked or options.several == "split")):
        raise InputError(
            "There are no labels: no question with a choice of classes has been answered. "
            "Check the export, name the answers with --label or --questions, or name another "
            "--layout."
        )
    if options.has_question_columns and options.questions:
        return by_name(questions, options.questions, ledger, may_lack, others)
    if options.label is not None:
        if not (kept := matching(questions, options.label) or matching(others, options.label)):
            raise no_question(options.label, questions or others, "--label one of")
    else:
        kept = [name for name in questions if not is_remark(name)] or questions or others
    if options.has_question_columns:
        if aside := [name for name in (*questions, *others) if name not in kept]:
            ledger.note(
                f"Not read as questions: {listed(aside, 20)}. To choose the questions, list them "
                "as --questions a,b,c."
            )
        short = {kind.short(name): name for name in kept}
        return short if len(short) == len(kept) else {name: name for name in kept}
    if len(kept) > 1:
        choices = [{"label": name} for name in sorted(kept)[:5]]
        raise Unclear(
            f"There are several questions: {listed(sorted(kept), 20)}.",
            [*choices, *[{"questions": "all"}] * (options.label is None)],
        )
    if options.label is None and (len(questions) > 1 or found.others is not None):
        ledger.note(f"The label is {quoted(kept[0])}. Use --label to read another question.")
    return {options.label or kind.short(kept[0]): kept[0]}


def by_name(
    questions: Collection[str],
    wanted: Collection[str],
    ledger: Ledger,
    may_lack: bool = False,
    others: Collection[str] = (),
) -> dict[str, str]:
    every = [*questions, *others]
    found = {
        name: [name] if name in every else matching(questions, name) or matching(others, name)
        for name in wanted
    }
    absent = [name for name in wanted if not found[name]]
    if absent and not (may_lack and len(absent) < len(wanted)):
        raise no_question(absent[0], questions or others, "--questions all, or some of")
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


def _has_part(name: str, wanted: str, marks: str) -> bool:
    """Whether `wanted` is a run of the parts of a name such as form.pet.label."""
    parts = [plain(part) for part in re.split(marks, name)]
    runs = {"".join(parts[a:b]) for a in range(len(parts)) for b in range(a + 1, len(parts) + 1)}
    return plain(wanted) in runs - {""}
