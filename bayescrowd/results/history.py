"""What earlier fits learned about workers, carried into the next as its prior."""

from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.arrays import Floats
from bayescrowd.data.classes import match_classes, with_classes
from bayescrowd.data.labels import Labels
from bayescrowd.data.rounding import MOST_EXACT, is_fine_scale
from bayescrowd.data.scales import as_scale
from bayescrowd.errors import InputError
from bayescrowd.findings import Finding, Topic
from bayescrowd.inference.starts import answer_counts
from bayescrowd.models.priors import Prior
from bayescrowd.results.record import Hashes, History, Record
from bayescrowd.results.systems import with_known_shares
from bayescrowd.text import counted, listed

HASHES_PER_FIT = 4096
LABEL_BITS = np.uint64(2**16 - 1)
# Where item ids are reused, as row numbers are, the labels under them agree only by chance.
REPEAT_AGREEMENT = 0.98
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
UNSUITED = Finding(
    "history-unsuited", Topic.HISTORY, "The history does not match these labels.", varies=True
)
REPEATED = Finding("history-repeated", Topic.HISTORY, "The history already holds these labels.")


def past_answers(fit: Record, worker_ids: pd.Index) -> Floats | None:
    """What the fits before this one counted for these workers, if it was given a history."""
    return None if fit.history is None else fit.history.for_workers(worker_ids)


def prior_of(fit: Record) -> Prior:
    """The prior that the fit was made under."""
    prior = fit.model.bind(fit.labels, past_answers(fit, fit.labels.worker_ids))
    return with_known_shares(prior, fit.labels, fit.estimate.extras).with_learned(fit.learned_prior)


def answers_so_far(fit: Record, probabilities: Floats) -> Floats:
    """Expected counts for the fit's workers, as [worker, class, label], earlier fits included."""
    counts = answer_counts(fit.labels, probabilities)
    if fit.history is None:
        return counts
    return counts + fit.history.for_workers(fit.labels.worker_ids)


def fine_levels(fit: Record | None) -> tuple[str, ...] | None:
    """The levels to which a later batch must be rounded, since alone it might get others."""
    if fit is None or not fit.model.outcome.ordered:
        return None
    levels = tuple(fit.labels.classes)
    may_be_rounded = fit.labels.account.classes_given or len(levels) > MOST_EXACT
    return levels if may_be_rounded and is_fine_scale(levels) else None


def carry_over(
    previous: Record, labels: Labels, *, ordered: bool = False
) -> tuple[Labels, History, list[Finding]]:
    """The labels under the classes of both batches, the history to fit them with, and findings."""
    old, earlier = previous.labels, previous.history
    classes = _all_classes(old.classes, labels.classes)
    labels = _on_one_scale(old, labels, classes) if ordered else with_classes(labels, classes)
    # The first layer's counts: the next fit has the same gap, and allows for it afresh.
    counts = answers_so_far(previous, previous.estimate.item_probabilities)
    worker_ids, hashes = old.worker_ids, _hashes(old)
    older = np.zeros(0, np.uint64) if earlier is None else earlier.hashes
    if earlier is not None:
        absent = ~earlier.worker_ids.isin(worker_ids)
        worker_ids = worker_ids.append(earlier.worker_ids[absent])
        counts = np.concatenate([counts, earlier.counts[absent]])
    widened = np.zeros((len(counts), labels.n_classes, labels.n_classes))
    place = labels.classes.get_indexer(old.classes)
    widened[:, place[:, None], place] = counts

    messages = []
    repeats = _repeated(_hashes(labels), hashes, older)
    if ordered and len(past_ends := _past_the_ends(old.classes, labels.classes)):
        messages.append(
            f"These labels have {listed(past_ends)}, past the ends of the history's scale, "
            f"{listed(old.classes[[0, -1]])}. If the scale has changed, the history misleads: drop "
            "it. If not, give the first fit the whole scale with --classes."
        )
    if previous.model.outcome.ordered and not ordered:
        messages.append(
            "The history has scores, and this fit has none. For them, add --model ordinal."
        )
    if not labels.worker_ids.isin(worker_ids).any():
        messages.append(
            f"No worker here is in the history, so it changes nothing. Ids here look like "
            f"{listed(labels.worker_ids, 3)}, and there like {listed(worker_ids, 3)}."
        )
    history = History(worker_ids, widened, np.union1d(older, hashes[:HASHES_PER_FIT]))
    return labels, history, [*repeats, *map(UNSUITED, messages)]


def check_fade(fade: object, *, has_history: bool) -> None:
    if isinstance(fade, bool) or not isinstance(fade, Real) or not 0 < float(fade) <= 1:
        raise InputError(
            f"fade must be above 0 and at most 1, such as 0.8, but is {fade!r}. It is the weight "
            "that the history keeps; to keep none, drop --history."
        )
    if fade != 1 and not has_history:
        raise InputError(
            "fade is the weight that a history keeps, and there is no history. Give an earlier "
            "fit with --history, or drop --fade."
        )


def faded(history: History, fade: float) -> History:
    """The counts are carried on as faded, so a batch from n fits ago has the weight fadeⁿ."""
    return replace(history, counts=history.counts * float(fade))


def _all_classes(old: pd.Index, new: pd.Index) -> list[str]:
    """Old spellings win. The new order stands if it has every old class, as --classes would."""
    match = match_classes(new, list(old))
    if (match < 0).all():
        raise InputError(
            f"The history is about the classes {listed(old)}, and these labels have none of them: "
            f"{listed(new)}. Give the fit of an earlier batch of the same task, or no history."
        )
    names = dict.fromkeys(old[k] if k >= 0 else name for k, name in zip(match, new, strict=True))
    return list(names if old.isin(list(names)).all() else dict.fromkeys(old) | names)


def _on_one_scale(old: Labels, labels: Labels, classes: list[str]) -> Labels:
    """A batch that does not list its levels takes the history's order, if that was listed."""
    if old.account.classes_given and not labels.account.classes_given:
        is_known = len(classes) == old.n_classes
        classes = list(old.classes) if is_known else classes
        labels = replace(labels, account=replace(labels.account, classes_given=is_known))
    return as_scale(with_classes(labels, classes))


def _past_the_ends(old: pd.Index, levels: pd.Index) -> pd.Index:
    places = levels.get_indexer(old)
    return levels.delete(slice(places.min(), places.max() + 1))


def _hashes(labels: Labels) -> Hashes:
    """A sorted hash for each label: item and worker in the high bits, the class in the low."""
    item, worker, label = (
        pd.util.hash_array(ids.to_numpy(object), categorize=False)
        for ids in (labels.item_ids, labels.worker_ids, labels.classes)
    )
    pair = (item * HASH_MULTIPLIER)[labels.item] + worker[labels.worker]
    return np.sort(pair & ~LABEL_BITS | label[labels.label] & LABEL_BITS)


def _repeated(new: Hashes, last: Hashes, older: Hashes) -> list[Finding]:
    remedy = "so they count twice and the intervals will be too narrow. Give only new labels"
    if repeated := _repeats(new, last):
        which = f"The history already holds {counted(repeated, 'label')} of these {len(new):,}"
    elif _repeats(new, older):
        which = "The history already holds some of these labels, from a fit before its last"
    else:
        return []
    return [REPEATED(f"{which}, {remedy} with a history, or fit all the labels without one.")]


def _repeats(new: Hashes, old: Hashes) -> int:
    same_label = _among(new, old).sum()
    same_pair = _among(new & ~LABEL_BITS, old & ~LABEL_BITS).sum()
    return int(same_label) if same_label >= REPEAT_AGREEMENT * same_pair else 0


def _among(values: Hashes, ordered: Hashes) -> NDArray[np.bool_]:
    return np.searchsorted(ordered, values, side="right") > np.searchsorted(ordered, values)
