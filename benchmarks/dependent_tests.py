"""Random effects against Dawid-Skene, on simulated diagnostic tests and on published studies.

    python benchmarks/dependent_tests.py [--seeds 30]

The simulator is that of ../shared/hard_crowds.py. Writes results/dependent_tests.md.
"""

import argparse
import runpy
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from harness import RATERS, RESULTS, SHARED, machine, markdown_table

import bayescrowd as bc

MODELS = ("dawid-skene", "random-effects")
# Each test's loading for the negative and the positive class, and the share of the seeds to use.
LOADINGS = {
    "dependent positives": ([(0, 1)] * 5, 1),
    "unequal loadings": ([(0, 0.3), (0, 0.6), (0, 1), (0, 1.5), (0, 2)], 1 / 3),
    "independent": ([(0, 0)] * 5, 1 / 3),
}
STUDIES = ("caries", "carcinoma", "hiv")
CREDIT = (
    "The caries ratings are from Espeland and Handelman (1989), the carcinoma ratings from "
    "Holmquist, McMahan and Williams (1967), and the HIV tests from Alvord et al. (1988)."
)


def simulated(n_seeds: int) -> Iterator[dict]:
    script = runpy.run_path(str(SHARED / "hard_crowds.py"))
    for name, (loading, share) in LOADINGS.items():
        generators = map(np.random.default_rng, range(round(share * n_seeds)))
        crowds = [script["correlated"](rng, script["FIVE_TESTS"], loading) for rng in generators]
        for model in MODELS:
            runs = pd.DataFrame(scores(crowd, model) for crowd in crowds)
            row = {"crowd": name, "model": model, "seeds": len(runs)} | dict(runs.mean())
            print(row, flush=True)
            yield row


def scores(crowd, model: str) -> dict:
    fit = bc.fit(crowd.labels, model)
    diagonal, true = fit.confusion().query("true == given"), crowd.right.ravel()
    return {
        "held": ((diagonal["low"] <= true) & (true <= diagonal["high"])).mean(),
        "width": (diagonal["high"] - diagonal["low"]).mean(),
        "converged": float(fit.converged),
        "warned": float(bool(fit.warnings)),
    }


def published() -> Iterator[dict]:
    for name in STUDIES:
        checks = {model: bc.check(bc.fit(RATERS / f"{name}.csv", model)) for model in MODELS}
        loo = bc.compare_models(checks).set_index("name")
        for model, result in checks.items():
            patterns = result.summary()["patterns"]
            row = {
                "study": name,
                "model": model,
                "converged": result.fit.converged,
                "misfit": result.misfit,
                "prevalence": result.fit.classes()["estimate"].iloc[1],
                "G²": patterns["g_squared"],
                "p": patterns["p"],
                **loo.loc[model, ["elpd", "elpd_diff", "diff_se"]].astype(float),
            }
            print(row, flush=True)
            yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    n_seeds = parser.parse_args().seeds
    warnings.simplefilter("ignore", bc.BayescrowdWarning)
    parts = [
        "# Dependent tests",
        f"Made by `python benchmarks/dependent_tests.py` on {machine('numpyro')} Every fit has "
        "default settings.",
        "## Published studies",
        markdown_table(pd.DataFrame(published())),
        CREDIT,
        "## Simulated studies",
        "Five tests are given to 2,000 items, of which a fifth are positive. In the first crowd, "
        "all tests have a loading of 1 on the positive items. In the second, those loadings run "
        'from 0.3 to 2. "Held" is the share of 90% intervals that hold the true sensitivity or '
        "specificity. The prior on the loadings was chosen with crowds like these two in view.",
        markdown_table(pd.DataFrame(simulated(n_seeds))),
    ]
    (RESULTS / "dependent_tests.md").write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
