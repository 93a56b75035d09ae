"""One process's part in a fit by several: the other end of `TiledMethod._solve_in_team`."""

from typing import Any

from bayescrowd.catalogue import METHODS, MODELS
from bayescrowd.inference.orientation import Anchor
from bayescrowd.inference.starts import Counts
from bayescrowd.inference.tiled import Overview, Target, TiledMethod
from bayescrowd.kernel.tiles import Tiles
from bayescrowd.models.priors import Prior
from bayescrowd.runtime.progress import Monitor
from bayescrowd.runtime.sharding import ShardedLabels


def solve(share: dict[str, Any], devices: list[Any], monitor: Monitor) -> dict[str, Any]:
    model = MODELS[share["model"]["name"]](**share["model"]["options"])
    method = METHODS[share["method"]["name"]](**share["method"]["options"])
    assert isinstance(method, TiledMethod)
    labels = ShardedLabels.on(devices, Tiles(*share.pop("tiles")))
    target = Target(model, labels.replicate(Prior(**share["prior"])), labels)
    start, anchor = (share["overview"][name] for name in ("start", "anchor"))
    typed = {"start": Counts(*start), "anchor": anchor and Anchor(*anchor)}
    overview = Overview(**share["overview"] | typed)
    estimate = method.solve(target, overview, monitor)
    if not monitor.peers.leads:
        return {"item_probabilities": estimate.item_probabilities}
    names = "item_probabilities", "draws", "confusion_mean", "sample_stats", "trace"
    facts = {"summary": estimate.summary(), "findings": list(map(vars, estimate.findings))}
    return {name: getattr(estimate, name) for name in names} | facts
