"""What a column's name suggests about its part. A name proposes, and the values decide."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

ROLES = ("item", "worker", "label")
PROBABILITY_PREFIX = "p_"  # before a class's name


class Rank(IntEnum):
    """How surely a name means a role."""

    EXACT = 0
    USUAL = 1
    COMPOUND = 2  # such as sentiment_label or mturk_worker_id
    VAGUE = 3
    NONE = 4


# For each role, its exact, usual and vague names.
_NAMES = {
    "item": (
        "item",
        "task",
        "id question subject object example sample instance document doc unit case patient hit "
        "image img photo picture file filename video clip audio stimulus tweet post sentence text "
        "essay review record specimen slide scan url imageurl pair prompt uuid guid uid aufgabe "
        "objekt bild élément tâche elemento tarea",
    ),
    "worker": (
        "worker",
        "annotator rater coder judge labeler labeller reviewer grader assessor evaluator observer "
        "contributor performer turker tagger completedby annotatedby labeledby labelledby ratedby "
        "bewerter annotateur évaluateur anotador evaluador",
        "user participant respondent reader expert volunteer examiner marker voter emailaddress "
        "listener radiologist pathologist clinician prolificpid",
    ),
    "label": (
        "label",
        "answer response rating annotation judgment judgement vote choice decision verdict "
        "antwort bewertung réponse étiquette respuesta etiqueta",
        "class category classification score grade code value tag output result diagnosis "
        "assessment labelid classid categoryid labelname classname",
    ),
    "gold": (
        "truth gold",
        "groundtruth golden goldstandard goldlabel goldanswer goldclass true truelabel trueclass "
        "trueanswer truthlabel correctlabel correctanswer gt expected reference answerkey solution",
        "",
    ),
    "count": ("n count counts freq frequency nitems ncases", "", ""),
}
_RANKS = {
    role: {
        name: level
        for level, group in zip((Rank.EXACT, Rank.USUAL, Rank.VAGUE), groups, strict=True)
        for name in group.split()
    }
    for role, groups in _NAMES.items()
}
_SUFFIXES = ("", "id", "ids", "name", "no", "nr", "number", "index", "idx", "email", "key", "model")
_OF_THE_TRUTH = re.compile("true|gold(en)?|truth|correct|expected|reference|original|consensus")
_BOOKKEEPING = re.compile(
    r"(comments?|notes?|remarks?|feedback|description|reason(ing)?|rationale|explanation|confidence"
    r"|time(stamp|spent|taken)?|date(time)?|duration|seconds|leadtime|worktime(inseconds)?|status"
    r"|(creat|updat|start|submitt|finish|complet)ed(at|on)?|batch(id)?|split|source|round|session"
    r"|majority(vote|label)?|consensus|agreement|final(label)?|mean|median|average|total|sum"
    r"|index|row(id|number)?|weight)"
)
_ABOUT_A_LABEL = re.compile(
    r"conf(idence)?|comments?|notes?|remarks|reason(ing)?|feedback|time(stamp)?|date|duration"
    r"|seconds|secs|ms|at"
)
_OCCASION = re.compile(
    r"(run|round|rep|repeat|repetition|replicate|replication|trial|attempt|seed|session|occasion"
    r"|pass|iteration|epoch|retest|reading|time|day|date|timepoint)s?"
)
_UNNAMED = re.compile(r"|unnamed\d+|indexlevel\d+")


@lru_cache(maxsize=2**15)
def plain(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


@lru_cache(maxsize=2**15)
def rank(name: str, role: str) -> Rank:
    """The ends of a dotted path count too, as `user` does in `votes.user`."""
    parts, own = name.split("."), words(name)
    if role == "item" and len(parts) > 1 and rank(name, "worker") < Rank.NONE:
        return Rank.NONE  # annotator.id
    is_truth = any(map(_OF_THE_TRUTH.fullmatch, own)) or "majority" in own
    if role == "gold" and is_truth and len(own) > 1 and _rank(own[-1], "label") < Rank.NONE:
        return min(_rank(name, role), Rank.COMPOUND)
    if role == "label" and is_truth:
        return Rank.NONE
    found = min(_rank(".".join(parts[-n:]), role) for n in (len(parts), 2, 1))
    is_short = role in ("worker", "label") and len(own) < 5 and "?" not in name
    if is_short and min(_rank("".join(own[-n:]), role) for n in (1, 2)) <= Rank.USUAL < found:
        return Rank.COMPOUND
    return found


def _rank(name: str, role: str) -> Rank:
    bare, suffixes = plain(name), _SUFFIXES if role in ("item", "worker") else ("", "s")
    return min(_RANKS[role].get(bare.removesuffix(end), Rank.NONE) for end in suffixes)


def means(name: str, role: str) -> bool:
    return rank(name, role) < Rank.NONE


def with_role(names: Sequence[str], role: str) -> list[int]:
    """The positions of the names that mean `role` most surely."""
    ranks = [rank(name, role) for name in names]
    best = min([*ranks, Rank.VAGUE])
    return [position for position, own in enumerate(ranks) if own == best]


def names_one(text: str, role: str) -> bool:
    """Whether `text` names one worker or item, as `rater 2`, `coder_B` and `img_07.jpg` do."""
    parts = words(text)
    if role == "item" and len(parts) > 2 and parts[1].isdigit():
        parts = parts[:2]
    return len(parts) == 2 and means(parts[0], role) and not means(text, role)


def names_many(name: str, role: str) -> bool:
    """Whether `name` is a plural, such as `annotators`, `worker_ids` or `labels`."""
    return plain(name).endswith("s") and means(name[:-1], role)


def is_id(name: str) -> bool:
    last = "".join(words(name)[-1:])
    is_joined = last.endswith("id") and any(means(last[:-2], role) for role in ROLES)
    return is_joined or last in ("id", "uid", "uuid", "guid", "hash")


def is_unnamed(name: str) -> bool:
    """Whether this is a row index, as R and pandas write one."""
    return name.strip() in ("", "#") or bool(plain(name) and _UNNAMED.fullmatch(plain(name)))


def is_aside(name: str) -> bool:
    """Whether the column is about the work or the truth, and so is never taken for a role."""
    last = "".join(words(name)[1:][-1:])
    is_about_work = _BOOKKEEPING.fullmatch(plain(name.rpartition(".")[2]))
    return bool(is_about_work or _ABOUT_A_LABEL.fullmatch(last)) or _is_truth(name)


def _is_truth(name: str) -> bool:
    return means(name, "gold") or not {"true", "gold", "truth"}.isdisjoint(words(name)[:3])


def is_remark(name: str) -> bool:
    return bool(re.fullmatch("comments?|feedback|notes?|remarks|reason", "".join(words(name)[-1:])))


def is_occasion(name: str) -> bool:
    """Whether the column says which of a worker's repeat ratings each row is."""
    return any(map(_OCCASION.fullmatch, words(name)))


def shape(text: str) -> str:
    """`rater 12` and `rater 3` have the same shape."""
    return re.sub(r"\d+", "0", text)
