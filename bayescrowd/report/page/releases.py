"""What has been released, or else what an audit would release."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bayescrowd.decisions.auditing import Ranking, audit
from bayescrowd.decisions.releasing import Release
from bayescrowd.errors import InputError, quietly, warn
from bayescrowd.files import FilePath, as_path
from bayescrowd.report.page.lists import View
from bayescrowd.results.fit import Fit

FEWEST_AUDITS, MOST_AUDITS = 50, 200
FIGURES = "draw", "n_released", "n_items", "advice"


def matched(releases: Iterable[Release | FilePath], fits: Mapping[Any, Fit]) -> dict[Any, View]:
    """Each release's summary, under the question whose fit its audit was drawn from."""
    found: dict[Any, View] = {}
    rankings = {name: Ranking(fit) for name, fit in fits.items()}
    for release in releases:
        summary = release.summary() if isinstance(release, Release) else _read(release)
        own = [name for name in fits if f"fit {rankings[name].mark};" in summary["draw"]]
        if not own:
            warn(f"{release} comes from another fit, so the report leaves it out. Audit this one.")
        found |= dict.fromkeys(own, summary)
    return found


def forecast(fit: Fit) -> View:
    """Only a fit that allows for shared errors can foresee its audit."""
    n_items = fit.wrong_labels.n_items
    n = min(int(np.clip(n_items // 200 * 50, FEWEST_AUDITS, MOST_AUDITS)), n_items)
    with quietly():
        return {"n": n, "advice": audit(fit, n).attrs["advice"] if n and fit.gap else None}


def _read(path: FilePath) -> View:
    file = as_path(path)
    try:
        saved = json.loads(file.read_bytes())
        kinds = str, int, int, str
        return {name: kind(saved[name]) for name, kind in zip(FIGURES, kinds, strict=True)}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{file} cannot be read as the release.json that `release` writes. Run release again, "
            "or move the file away."
        ) from error
