"""Which gold can measure the gap: only what is a random sample of the items.

Gold that was picked where the crowd was in doubt, or wrong, or plainly right, says little of the
other items. It still settles its own, and teaches the first layer about the workers.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import bdtr, bdtrc, ndtri

from bayescrowd.arrays import Floats, Integers, normalise, softmax
from bayescrowd.data.labels import FEWEST_RANDOM_GOLD, NO_GOLD, Labels, of_items
from bayescrowd.findings import Finding, Topic
from bayescrowd.population.groups import FEWEST_POOLED
from bayescrowd.population.rules import rule_votes
from bayescrowd.text import listed

# Of each test. Gold that nobody has called random gets less benefit of the doubt.
FALSE_ALARMS, UNDECLARED_ALARMS = 0.002, 0.02
UNLIKE = "The gold items do not look like a random sample"
ENOUGH_GOLD = 10  # in a group
NOT_RANDOM = Finding("gold-not-random", Topic.DESIGN, f"{UNLIKE}.", varies=True)
THIN_GOLD = Finding("thin-gold", Topic.DESIGN, "Some groups have too little gold to show a bias.")


def measuring_gold(labels: Labels, p: Floats) -> tuple[Integers, list[Finding]]:
    """Those items, and any finding. `p` has what the labels alone say, as [item, class]."""
    items = np.arange(labels.n_items) if labels.picked is None else np.flatnonzero(~labels.picked)
    known, none = items[labels.gold[items] != NO_GOLD], items[:0]
    if len(known) < FEWEST_RANDOM_GOLD:
        return none, []
    others = of_items(labels, items)
    if not labels.random_gold:
        # Gold that holds only the crowd's mistakes would turn every label round.
        chosen, true = p[known].argmax(1), labels.gold[known]
        is_contrary = np.mean(chosen == true) < np.mean(p[known].mean(0)[true])
        is_unlike = any(
            test(others, UNDECLARED_ALARMS) for test in (_unlike_in_doubt, _unlike_the_rest)
        )
        return none if is_contrary or is_unlike else known, []
    remedy = "Draw the gold at random, overall or in each group, or leave out --random-gold."
    if cause := _unlike_in_doubt(others, FALSE_ALARMS):
        return none, [
            NOT_RANDOM(f"{UNLIKE}: {cause}. So they do not correct the other items. {remedy}")
        ]
    if cause := _missed_groups(others) or _unlike_the_rest(others, FALSE_ALARMS):
        return known, [
            NOT_RANDOM(f"{UNLIKE}: {cause}. Shares and accuracies may then be biased. {remedy}")
        ]
    return known, list(filter(None, [_thin_groups(others)]))


def group_codes(labels: Labels) -> Integers:
    return np.zeros(labels.n_items, int) if labels.groups is None else labels.groups.codes


def _thin_groups(labels: Labels) -> Finding | None:
    """Among many groups, one with little gold borrows from the others. Among few, it cannot."""
    thin = _sizes(labels)[1] < ENOUGH_GOLD
    if not (labels.groups and thin.any() and len(thin) < FEWEST_POOLED):
        return None
    return THIN_GOLD(
        f"There are fewer than {ENOUGH_GOLD} gold items in {listed(labels.groups.ids[thin])}. They "
        "may miss a bias of the labels, and the intervals there are then too narrow. Draw more "
        "gold at random there.",
        labels.groups.ids[thin],
    )


def _missed_groups(labels: Labels) -> str | None:
    sizes, sampled = _sizes(labels)
    chance, missed = (1 - sizes / sizes.sum()) ** sampled.sum(), sampled == 0
    too_large = (chance[missed] < FALSE_ALARMS / 2 / len(sizes)).any()
    too_many = missed.sum() > chance.sum() and _unlikely(missed.sum(), len(sizes), chance.mean())
    if too_large or too_many:
        return f"there is none in {missed.sum():,} of the {len(sizes):,} groups"
    return None


def _unlike_the_rest(labels: Labels, level: float) -> str | None:
    """Gold items are compared with their own groups, whose sampling rates may differ."""
    votes, n_labels = labels.votes(), labels.per_item()
    winner = np.where(n_labels > 0, votes.argmax(1), -1)
    traits = (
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
        for index in np.flatnonzero(_unlikely(found, n_gold, expected, level)):
            return (
                f"{found[index] / n_gold:.0%} of them {list(family)[index]}, "
                f"where about {expected[index]:.0%} should"
            )
    return None


def _doubt(labels: Labels) -> Floats:
    """By a weighted vote. A fit's own doubt would not do, since the gold has had a part in it."""
    size, shares = labels.n_classes, normalise(np.add(labels.votes(), 1 / labels.n_classes))
    agreed = np.bincount(labels.worker, shares[labels.item, labels.label], labels.n_workers)
    weights = np.log((size - 1) * (agreed + 1) / (labels.per_worker() - agreed + 1))
    logits = rule_votes(labels, np.repeat(weights[:, None], size, axis=1))
    return 1 - softmax(logits if labels.evidence is None else logits + labels.evidence).max(1)


def _unlike_in_doubt(labels: Labels, level: float) -> str | None:
    """Among the items of one group that have about as many labels.

    Wilcoxon's rank-sum test hardly sees that a few unanimous items were passed over, so those are
    also counted.
    """
    depth, known = np.log2(labels.per_item() + 1).round(), labels.gold != NO_GOLD
    group = group_codes(labels) * (depth.max() + 1) + depth
    ranks = pd.Series(_doubt(labels)).groupby(group).rank(pct=True)
    ranks = (ranks - ranks.groupby(group).transform("mean")).to_numpy()
    error = ranks.std() * np.sqrt(known.sum() * (1 - known.mean()))
    if abs(excess := ranks[known].sum()) <= -ndtri(level / 2) * error + 1e-6:
        is_split = pd.Series(labels.votes().max(1) < labels.per_item())
        usual = is_split.groupby(group).transform("mean")[known].mean()
        if not _unlikely(is_split[known].sum(), known.sum(), usual):
            return None
        excess = is_split[known].mean() - usual
    return f"they are {'more' if excess > 0 else 'less'} disputed than the others"


def _sizes(labels: Labels) -> tuple[Integers, Integers]:
    """Each group's items, and its gold items."""
    sizes = np.bincount(group := group_codes(labels))
    return sizes, np.bincount(group[labels.gold != NO_GOLD], minlength=len(sizes))


def _unlikely(
    count: Integers | np.integer,
    trials: int | np.integer,
    chance: ArrayLike,
    level: float = FALSE_ALARMS,
) -> np.ndarray:
    """Two-sided binomial tests, with Bonferroni's correction for their number."""
    tail = np.minimum(bdtr(count, trials, chance), bdtrc(count - 1, trials, chance))
    return tail < level / (2 * tail.size)
