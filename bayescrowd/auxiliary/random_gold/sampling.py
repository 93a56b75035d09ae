"""How the gold was sampled: at what rate in each group, and whether it looks random at all."""

import numpy as np
from numpy.typing import ArrayLike

from bayescrowd.arrays import Floats, Integers
from bayescrowd.auxiliary.random_gold.counts import ENOUGH_GOLD
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.models.grouped import FEWEST_POOLED
from bayescrowd.text import listed

FALSE_ALARMS = 0.002  # of each of the four tests, at most


def group_codes(labels: Labels) -> Integers:
    return np.zeros(labels.n_items, int) if labels.groups is None else labels.groups.codes


def sampling_weights(labels: Labels) -> Floats:
    """For each item, 1 over its group's sampling rate; or 1, if chance explains the rates."""
    sizes, sampled = _sizes(labels)
    if _unlikely(sampled, sampled.sum(), sizes / sizes.sum()).any():
        return (sizes / sampled.clip(min=1))[group_codes(labels)]
    return np.ones(labels.n_items)


def sampling_warning(labels: Labels) -> str | None:
    if (cause := _missed_groups(labels) or _unlike_the_rest(labels)) is None:
        return _thin_groups(labels)
    return (
        f"The gold items do not look like a random sample: {cause}. Class shares and worker "
        "accuracies may then be biased. Draw the gold at random from all the items, or from each "
        "group, or leave out --random-gold."
    )


def _thin_groups(labels: Labels) -> str | None:
    """Among many groups, one with little gold borrows from the others. Among few, it cannot."""
    thin = _sizes(labels)[1] < ENOUGH_GOLD
    if not (labels.groups and thin.any() and len(thin) < FEWEST_POOLED):
        return None
    return (
        f"There are fewer than {ENOUGH_GOLD} gold items in {listed(labels.groups.ids[thin])}. They "
        "may miss a bias of the labels, and the intervals there are then too narrow. Draw more "
        "gold at random there."
    )


def _missed_groups(labels: Labels) -> str | None:
    sizes, sampled = _sizes(labels)
    chance, missed = (1 - sizes / sizes.sum()) ** sampled.sum(), sampled == 0
    too_large = (chance[missed] < FALSE_ALARMS / 2 / len(sizes)).any()
    too_many = missed.sum() > chance.sum() and _unlikely(missed.sum(), len(sizes), chance.mean())
    if too_large or too_many:
        return f"there is none in {missed.sum():,} of the {len(sizes):,} groups"
    return None


def _unlike_the_rest(labels: Labels) -> str | None:
    """Gold items are compared with their own groups, whose sampling rates may differ."""
    votes, n_labels = labels.votes(), labels.per_item()
    dissent = 1 - (votes.max(1) + 1e-9) / (n_labels + 1e-9)
    winner = np.where(n_labels > 0, votes.argmax(1), -1)
    traits = (
        {"are more disputed than most": dissent > np.median(dissent)},
        {f"have most votes for {name!r}": winner == k for k, name in enumerate(labels.classes)},
        {"have more labels than most": n_labels > np.median(n_labels)}
        | {"have fewer labels than most": n_labels < np.median(n_labels)},
    )
    (sizes, sampled), group = _sizes(labels), group_codes(labels)
    known, n_gold = labels.gold != NO_GOLD, sampled.sum()
    for family in traits:
        found = np.array([has[known].sum() for has in family.values()])
        within = [np.bincount(group, has) / sizes.clip(min=1) for has in family.values()]
        expected = (np.array(within) @ sampled / n_gold).clip(max=1)
        for index in np.flatnonzero(_unlikely(found, n_gold, expected)):
            return (
                f"{found[index] / n_gold:.0%} of them {list(family)[index]}, "
                f"where about {expected[index]:.0%} should"
            )
    return None


def _sizes(labels: Labels) -> tuple[Integers, Integers]:
    """Each group's items, and its gold items."""
    sizes = np.bincount(group := group_codes(labels))
    return sizes, np.bincount(group[labels.gold != NO_GOLD], minlength=len(sizes))


def _unlikely(
    count: Integers | np.integer, trials: int | np.integer, chance: ArrayLike
) -> np.ndarray:
    """Two-sided binomial tests, with Bonferroni's correction for their number."""
    from scipy.special import bdtr, bdtrc

    tail = np.minimum(bdtr(count, trials, chance), bdtrc(count - 1, trials, chance))
    return tail < FALSE_ALARMS / (2 * tail.size)
