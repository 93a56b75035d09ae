"""Whether labels behave like ratings: on a scale, workers who disagree choose neighbours."""

from bayescrowd.data.labels import Labels


def scale_order(labels: Labels) -> list[str] | None:
    return None


def defies_order(labels: Labels) -> bool:
    return False
