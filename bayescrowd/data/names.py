"""What a column's name says about its job."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

ROLES = ("item", "worker", "label")
PROBABILITY_PREFIX = "p_"  # before a class's name

# For each role, groups of names from the surest to the least sure.
_NAMES = {
    "item": (
        "item",
        "task",
        "id question subject object example sample instance document doc unit case patient hit "
        "image img photo picture file video clip audio stimulus tweet post sentence text essay "
        "review record specimen slide scan url imageurl pair uuid aufgabe objekt bild élément "
        "tâche elemento tarea",
    ),
    "worker": (
        "worker",
        "annotator rater coder judge labeler labeller reviewer grader assessor evaluator observer "
        "contributor performer turker tagger completedby annotatedby labeledby labelledby ratedby "
        "bewerter annotateur évaluateur anotador evaluador",
        "user participant respondent reader expert volunteer examiner marker voter emailaddress",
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
        "trueanswer truthlabel correctlabel correctanswer gt expected reference",
    ),
    "count": ("n count counts freq frequency nitems ncases",),
}
_RANKS = {
    role: {name: rank for rank, group in enumerate(groups) for name in group.split()}
    for role, groups in _NAMES.items()
}
_SUFFIXES = ("", "id", "ids", "name", "no", "nr", "number", "index", "idx", "email", "key")
_BOOKKEEPING = re.compile(
    r"(comments?|notes?|remarks?|feedback|description|reason|rationale|explanation|confidence"
    r"|time(stamp|spent|taken)?|date(time)?|duration|seconds|leadtime|worktime(inseconds)?|status"
    r"|(creat|updat|start|submitt|finish|complet)ed(at|on)?|batch(id)?|split|source|round|session"
    r"|majority(vote|label)?|consensus|agreement|final(label)?|mean|median|average|total|sum"
    r"|index|row(id|number)?|weight)"
)
_UNNAMED = re.compile(r"|unnamed\d+|indexlevel\d+")


@lru_cache(maxsize=2**15)
def plain(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def rank(name: str, role: str) -> int | None:
    """How surely `name` means `role`, with 0 the surest, or None if it does not."""
    bare, ranks = plain(name), _RANKS[role]
    for suffix in _SUFFIXES if role in ("item", "worker") else ("", "s"):
        if bare.endswith(suffix) and (stem := bare.removesuffix(suffix)) in ranks:
            return ranks[stem]
    return None


def with_role(names: Sequence[str], role: str) -> list[int]:
    """The positions of the names that mean `role` most surely."""
    ranks = {position: rank(name, role) for position, name in enumerate(names)}
    best = min((found for found in ranks.values() if found is not None), default=None)
    return [] if best is None else [position for position in ranks if ranks[position] == best]


def names_one(text: str, role: str) -> bool:
    """Whether `text` names one worker or item, as `rater 2`, `coder_B` and `img_07.jpg` do."""
    parts = words(text)
    if role == "item" and len(parts) > 2 and parts[1].isdigit():
        parts = parts[:2]
    return len(parts) == 2 and rank(parts[0], role) is not None and rank(text, role) is None


def names_many(name: str, role: str) -> bool:
    """Whether `name` is a plural, such as `annotators`, `worker_ids` or `labels`."""
    bare = plain(name)
    return bare.endswith("s") and rank(bare[:-1], role) is not None


def is_unnamed(name: str) -> bool:
    """Whether this is a row index, as R and pandas write one."""
    return name.strip() in ("", "#") or bool(plain(name) and _UNNAMED.fullmatch(plain(name)))


def is_bookkeeping(name: str) -> bool:
    """Whether the column holds something about the work, and never an item, worker or label."""
    return bool(_BOOKKEEPING.fullmatch(plain(name)))


def shape(text: str) -> str:
    """`rater 12` and `rater 3` have the same shape."""
    return re.sub(r"\d+", "0", text)
