"""The open crowds that have gold, and the sources that they come from."""

import json
import runpy
import sys
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from harness import RESULTS, SHARED

import bayescrowd as bc
from bayescrowd.truth.prior import GapPrior

EXAMINED = "crowd", "more_crowds", "harder_crowds", "model_panels"
# Sets that share workers, items or a study are one source.
SOURCES = {"relevance": "trec"} | dict.fromkeys(("sketch", "stylized", "silhouette"), "eidolon")
FAMILIES = "aircrowd", "css", "llmbar", "quiz"
CREDIT = (
    "The sets were labelled by the crowd workers, observers and radiologists of their studies: "
    "those gathered by Yuan Li (MIT licence) and in the CEKA collection; Rodrigues and Pereira; "
    "Collins, Bhatt and Weller; Snow, O'Connor, Jurafsky and Ng; Li, Baba and Kashima (CC BY 4.0); "
    "Mozafari and Ipeirotis; Geirhos and others; and Gallas and others. The `css` and `llmbar` "
    "sets are model-labelled, from SALT-NLP's LLMs_for_CSS and Princeton's LLMBar. The prior also "
    "draws on `civilcomments` (Zhao and others) and `llmjudge` (Rahmani and others), which are too."
)


def folders(collections: tuple[str, ...] = EXAMINED) -> list[Path]:
    found = (sorted((SHARED / "data" / each).glob("*/truth.csv")) for each in collections)
    return [file.parent for files in found for file in files]


def source(name: str) -> str:
    return next((each for each in FAMILIES if name.startswith(each)), SOURCES.get(name, name))


def read(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    labels, truth = (pd.read_csv(folder / f"{name}.csv", dtype=str) for name in ("label", "truth"))
    return labels, truth.set_index("item")["truth"]


def source_left_out(folder: Path) -> AbstractContextManager:
    """Within this, fits use the prior on the gap that was learned without the set's source."""
    table = json.loads((RESULTS / "gap_priors.json").read_text())[source(folder.name)]
    prior = GapPrior(**{name: np.array(each) for name, each in table.items()})
    return patch("bayescrowd.truth.layer.gap_prior", lambda: prior)


def examined(*arguments, **options) -> tuple[dict[str, float], bc.Fit]:
    """The figures of ../shared/exam.py, and the fit that it made."""
    fit, fits = bc.fit, []

    def kept(*arguments, **options) -> bc.Fit:
        fits.append(fit(*arguments, **options))
        return fits[-1]

    with patch.object(bc, "fit", kept):
        return script("exam")["measure"](*arguments, **options), fits[0]


@cache
def script(name: str) -> dict:
    """One of the scripts in ../shared, which import each other."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(SHARED))
    try:
        return runpy.run_path(str(SHARED / f"{name}.py"))
    finally:
        sys.path.remove(str(SHARED))
        for module in ("hard_crowds", "score"):
            sys.modules.pop(module, None)
