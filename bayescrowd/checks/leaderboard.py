"""What a design of pairs cannot tell about its systems."""

from collections.abc import Iterator

import numpy as np

from bayescrowd.findings import Affects, Finding, Severity, Topic
from bayescrowd.kernel.sparse import incidence
from bayescrowd.results.fit import Fit
from bayescrowd.text import listed
from bayescrowd.truth.bradley_terry import leads

RARELY, USUAL_ITEMS = 0.02, 3  # as a share of the labels, and on a pair of systems
APART = Finding(
    "systems-apart",
    Topic.UNIDENTIFIED,
    "No chain of comparisons connects some systems.",
    affects=Affects.ITEMS,
)
UNBEATEN = Finding(
    "always-wins",
    Topic.UNIDENTIFIED,
    "A system always wins, or always loses, so the labels do not bound its strength.",
    Severity.MINOR,
    Affects.ITEMS,
    varies=True,
)
ONE_ORDER = Finding(
    "one-order",
    Topic.UNIDENTIFIED,
    "The order of the answers never varies, so position and strength cannot be told apart.",
)


def connections(fit: Fit) -> Iterator[Finding]:
    from scipy.sparse.csgraph import connected_components

    if (pairs := fit.labels.pairs) is None:
        return
    (first, second), ids, votes = pairs.codes.T, pairs.ids, fit.labels.votes()
    n_parts, part = connected_components(incidence(first, len(ids), second, len(ids)), False)
    if n_parts > 1:
        sizes = np.bincount(part)
        one, other = (ids[part == each] for each in np.argsort(sizes, kind="stable")[[0, -1]])
        yield APART(
            f"The systems fall into {n_parts} sets that no chain of comparisons connects, such as "
            f"{listed(one, 3)} against {listed(other, 3)}. Between sets, the strengths and ranks "
            "are only the prior. Compare some systems from different sets.",
            one,
        )
    # Who held their own against whom, by the vote. A tie counts for both.
    held = votes[:, :2] + votes[:, 2:].sum(1, keepdims=True) >= votes[:, 1::-1]
    winner, loser = pairs.codes[held], pairs.codes[:, ::-1][held]
    _, tier = connected_components(incidence(winner, len(ids), loser, len(ids)), True, "strong")
    above, below = (tier[each[tier[winner] != tier[loser]]] for each in (winner, loser))
    for verb, tiers in ("wins", np.setdiff1d(above, below)), ("loses", np.setdiff1d(below, above)):
        names = ids[np.isin(tier, tiers)]
        if 0 < len(names) <= len(ids) / 2:
            yield UNBEATEN(
                f"By the vote, {listed(names, 3)} always {verb} against the other systems. The "
                "labels cannot tell by how much, so the far end of its interval is only the prior. "
                "Compare it more often with the systems nearest to it.",
                names,
            )


def one_order(fit: Fit) -> Iterator[Finding]:
    if (pairs := fit.labels.pairs) is None or fit.is_measured:
        return
    low_first = pairs.order * np.sign(pairs.codes[:, 1] - pairs.codes[:, 0])
    met, pair = np.unique(np.sort(pairs.codes), axis=0, return_inverse=True)
    if np.abs(np.bincount(pair.ravel(), low_first)).sum() < (1 - 2 * RARELY) * len(pair):
        return
    # Strengths that add up can still show a lead that goes to whoever is first.
    rows = leads(pairs.codes, len(pairs.ids))
    mimic = np.linalg.lstsq((rows.T @ rows).toarray(), rows.T @ pairs.order)[0]
    is_confounded = np.mean((pairs.order - rows @ mimic) ** 2) < 4 * RARELY
    if is_confounded or len(pair) >= USUAL_ITEMS * len(met):
        how = "cannot be told from strength" if is_confounded else "shows only indirectly"
        yield ONE_ORDER(
            f"The order never varies: each pair of systems is always shown the same "
            f"way round. So a liking for one position {how}, and the intervals are wider for "
            "it. Show the pairs in both orders, or add random gold."
        )
