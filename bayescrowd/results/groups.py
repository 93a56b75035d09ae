"""Each group's class shares and ranks, and the differences between groups."""

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats
from bayescrowd.data.classes import positive_class
from bayescrowd.data.labels import Labels, Partition
from bayescrowd.errors import InputError
from bayescrowd.kernel.sparse import incidence
from bayescrowd.models.estimate import GROUP_SHARES
from bayescrowd.results.pairing import paired
from bayescrowd.results.record import Record
from bayescrowd.results.tables import interval, mean, standings

MOST_CONTRASTED = 100  # groups. The pairs grow as the square.
MOST_SHOWN = 4  # classes, in a plot or a summary


def compared_draws(fit: Record) -> Floats:
    """The shares as [chain, draw, group, class], in a form that is good only for differences."""
    labels, groups, draws = fit.labels, _groups(fit.labels), fit.reported.draws[GROUP_SHARES]
    if not labels.paired or draws.shape[1] == 1:
        return draws
    rng, sizes = np.random.default_rng(fit.seed), groups.sizes()
    moves = (fit.reported.item_probabilities - mean(draws)[groups.codes]) / sizes[
        groups.codes, None
    ]
    member, level = incidence(groups.codes, len(sizes)).T, np.eye(len(sizes)) - 1 / len(sizes)
    by_class = [
        paired(
            each.reshape(-1, len(sizes)) @ level,
            member.multiply(move[:, None]).tocsr(),
            labels.paired,
            level,
            rng,
        )
        for each, move in zip(np.moveaxis(draws, 3, 0), moves.T, strict=True)
    ]
    if labels.n_classes == 2:  # One class's lead is the other's lag.
        by_class[0] = -by_class[1]
    return np.stack(by_class, axis=2).reshape(draws.shape)


def shares(fit: Record, prob: float) -> pd.DataFrame:
    labels, compared = fit.labels, compared_draws(fit)
    ids, draws = _groups(labels).ids, fit.reported.draws[GROUP_SHARES]
    group, k = np.indices(draws.shape[2:]).reshape(2, -1)
    low, high = interval(draws, prob)
    names = {"group": ids.take(group), "class": labels.classes.take(k)}
    figures = {"estimate": mean(draws), "low": low, "high": high}
    ranks = [standings(each, prob) for each in np.moveaxis(compared, 3, 0)]
    figures |= {name: np.column_stack([each[name] for each in ranks]) for name in ranks[0]}
    return pd.DataFrame(names | {name: values.ravel() for name, values in figures.items()})


def contrasts(fit: Record, prob: float) -> pd.DataFrame:
    labels, groups = fit.labels, _groups(fit.labels)
    largest = np.sort(np.argsort(-groups.sizes(), kind="stable")[:MOST_CONTRASTED])
    ids, draws, pieces = groups.ids[largest], compared_draws(fit)[:, :, largest], []
    for first in range(len(ids) - 1):
        gap = draws[:, :, first, None] - draws[:, :, first + 1 :]
        other, k = np.indices(gap.shape[2:]).reshape(2, -1)
        names = {
            "group": ids.take(np.full(len(k), first)),
            "other": ids.take(first + 1 + other),
            "class": labels.classes.take(k),
        }
        pieces.append(pd.DataFrame(names | _summary(gap, prob)))
    return pd.concat(pieces, ignore_index=True)


def shown_classes(fit: Record) -> pd.Index:
    """Those that differ most between groups. With two classes, the other says the same."""
    classes = fit.labels.classes
    if len(classes) == 2:
        # A leaderboard must not be led by the group that is most often incorrect.
        shown, other = classes[[(positive := positive_class(classes)), 1 - positive]].str.casefold()
        is_fault = shown in ("wrong", *(prefix + other for prefix in ("in", "un", "im")))
        return classes[[positive ^ is_fault]]
    spread = mean(fit.reported.draws[GROUP_SHARES]).std(0)
    return classes[np.sort(np.argsort(-spread, kind="stable")[:MOST_SHOWN])]


def clearest_contrasts(fit: Record, prob: float, most: int) -> pd.DataFrame:
    table = contrasts(fit, prob)
    table = table[table["class"].isin(shown_classes(fit))]
    clearness = table["difference"].abs() / (table["high"] - table["low"]).fillna(1)
    return table.loc[clearness.nlargest(most).index]


def group_basis(fit: Record) -> str:
    """What the figures of groups, or of systems, rest on."""
    noun = "system" if fit.labels.pairs else "group"
    if fit.is_measured:
        return f"They are corrected by gold, and hold even if workers favour some {noun}s."
    if fit.gap and fit.gap.exact < 0.5:
        return f"They allow that workers may favour some {noun}s. Only random gold can narrow that."
    return (
        f"They assume that workers err alike for every {noun}. If workers may favour some {noun}s, "
        "add a random sample of gold, with --random-gold."
    )


def _summary(gap: Floats, prob: float) -> dict[str, Floats]:
    low, high = interval(gap, prob)
    greater = np.where(np.isnan(low), np.nan, (gap > 0).mean((0, 1)))
    figures = {"difference": mean(gap), "low": low, "high": high, "p_greater": greater}
    return {name: values.ravel() for name, values in figures.items()}


def _groups(labels: Labels) -> Partition:
    if labels.groups is None:
        raise InputError("This fit has no groups. Fit again with --groups, or groups= in Python.")
    return labels.groups
