"""What an auto fit found for each kind of worker."""

from typing import Any

import numpy as np

from bayescrowd.auto.kinds.fitting import KindsFit
from bayescrowd.text import counted, quoted

MOST_DESCRIBED = 6  # kinds, the most misled. The figures hold them all.


def kind_figures(fit: KindsFit) -> dict[str, dict[str, Any]]:
    """By kind. `misled` is the share of items that appear to the whole kind as another class."""
    kinds, (shares, appearance, _) = fit.em.crowd.labels.kinds, fit.ungrouped()
    assert kinds is not None
    misled = np.einsum("sgkk,sk->gs", 1 - appearance, shares[..., 0])
    return {
        str(kinds.ids[kind]): {
            "n_workers": int(kinds.sizes()[kind]),
            "shared_errors_probability": min(float(fit.sharing.by_kind[kind]), 1.0),
            "misled": float(draws.mean()),
            "misled_low": float(np.quantile(draws, 0.05)),
            "misled_high": float(np.quantile(draws, 0.95)),
        }
        for kind, draws in enumerate(misled)
    }


def kind_sentences(figures: dict[str, dict[str, Any]]) -> str:
    first = sorted(figures, key=lambda kind: -figures[kind]["misled"])[:MOST_DESCRIBED]
    sentences = [_sentence(kind, figures[kind]) for kind in first]
    opening = "Auto lets workers of one kind share their errors, and takes kinds to be independent."
    return " ".join([opening, *sentences])


def _sentence(kind: str, found: dict[str, Any]) -> str:
    name = f"Kind {quoted(kind)} ({counted(found['n_workers'], 'worker')})"
    chance = found["shared_errors_probability"]
    if chance == 0:
        return f"{name} has no two labels on one item, so it shares no errors."
    if chance < 0.5:
        return f"{name} seems to err independently (probability {1 - chance:.2f})."
    return (
        f"{name} shares errors (probability {chance:.2f}), and is misled as a whole on "
        f"{found['misled']:.0%} of items (90% interval {found['misled_low']:.0%} to "
        f"{found['misled_high']:.0%})."
    )
