"""What a fit says of its gap."""

from typing import Any

from bayescrowd.text import counted, quoted

MOST_DESCRIBED = 6


def description(figures: dict[str, Any]) -> str:
    """From `Layer.figures`."""
    kinds = list(figures.get("kinds", {}).items())[:MOST_DESCRIBED]
    sentences = [_sharing(f"Workers of the kind {quoted(name)}", own) for name, own in kinds]
    gap = "Until random gold measures it, the gap to the truth is taken from open crowds."
    if n_gold := figures["n_measuring_gold"]:
        gap = f"The gap to the truth was measured on {counted(n_gold, 'gold item')}."
    return " ".join([*(sentences or [_sharing("Workers", figures)]), gap])


def _sharing(who: str, figures: dict[str, Any]) -> str:
    chance = figures["shared_errors_probability"]
    if chance == 1 and figures.get("shared_errors_z", 0) is None:
        return f"{who} hardly overlap, so they are taken to share their errors."
    if chance > 0.8:
        return f"{who} share their errors (probability {chance:.2f})."
    if chance < 0.2:
        return f"{who} seem to err independently (probability {1 - chance:.2f})."
    return f"{who} may share their errors (probability {chance:.2f})."
