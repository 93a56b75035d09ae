"""Fits as a release saves them, and what it says of each.

`python -m tests.released.saved_fits NAME`, run on a release's own code, writes NAME_*.nc and
NAME.json to tests/results/saved. A file that is there is never made again.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bayescrowd as bc
from tests.crowds import independent, sharing_errors

FOLDER = Path(__file__).parents[1] / "results" / "saved"
SHORT = {"chains": 2, "warmup": 40, "draws": 20}


def fits():
    plain = independent(60, 5, [0.5, 0.3, 0.2], 3, (0.6, 0.9))[0]
    shared, truth, _ = sharing_errors(150, 6, [0.6, 0.4], 5)
    rng, items = np.random.default_rng(0), shared.item_ids
    p = (0.3 + 0.4 * truth + rng.normal(0, 0.15, len(truth))).clip(0.05, 0.95)
    earlier = bc.fit(shared.to_frame().assign(item=lambda rows: "old" + rows["item"]), method="em")
    known = {
        "gold": pd.Series(truth, items)[:30],
        "random_gold": True,
        "groups": pd.Series(np.arange(len(items)) % 2, items),
        "probabilities": pd.DataFrame({"item": items, "p_0": 1 - p, "p_1": p}),
        "history": earlier,
    }
    return {
        "default": bc.fit(plain, method=bc.Gibbs(**SHORT)),
        "dawid_skene": bc.fit(plain, "dawid-skene", bc.Gibbs(**SHORT)),
        "nuts": bc.fit(plain, "one-coin", bc.NUTS(**SHORT)),
        "ordinal": bc.fit(plain, "ordinal", bc.Gibbs(**SHORT)),
        "auto_em": bc.fit(shared, "auto", "em"),
        "auto_chain": bc.fit(plain, "auto", bc.Gibbs(**SHORT)),
        "auto_known": bc.fit(shared.to_frame(), "auto", bc.Gibbs(**SHORT), **known),
    }


def figures(fit):
    tables = {name: getattr(fit, name)().head(12) for name in ("items", "workers", "classes")}
    summary = fit.summary()
    return {name: table.replace(np.nan, None).to_dict("list") for name, table in tables.items()} | {
        "summary": {key: summary[key] for key in ("model", "method", "converged", "n_labels")}
    }


if __name__ == "__main__":
    with (
        warnings.catch_warnings(action="ignore"),
        (FOLDER / f"{sys.argv[1]}.json").open("x") as out,
    ):
        made = {f"{sys.argv[1]}_{name}.nc": fit for name, fit in fits().items()}
        for name, fit in made.items():
            fit.save(FOLDER / name)
        json.dump({name: figures(fit) for name, fit in made.items()}, out)
