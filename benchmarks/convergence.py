"""Whether default Gibbs and default NUTS converge on real labels. Writes results/convergence.md.

    python benchmarks/convergence.py

NUTS is tried on the crowds with under 20,000 labels, which takes about half an hour.
"""

import warnings

import pandas as pd
from crowd_sets import folder_of, set_names
from harness import CREDIT, MORE_CREDIT, MORE_CROWDS, RATERS, RESULTS, machine, markdown_table

import bayescrowd as bc

MOST_NUTS_LABELS = 20_000
RATER_SEEDS = {"anesthesia": 10, "caries": 3}
PAGE = """# Convergence with default settings

Made by `python benchmarks/convergence.py` on {machine}

Each row is Dawid-Skene under its learned prior, judged by the
[convergence tests](../docs/choosing.md#convergence). The figures are the worst over the seeds.
"Thin" is the number of steps for each kept draw that the run reached by itself.

## Gibbs

{gibbs}

## NUTS

{nuts}

{credit}
"""


def row(name, labels, method, seeds):
    fits = (
        bc.fit(labels, "dawid-skene", method=method, seed=seed, progress=False)
        for seed in range(seeds)
    )
    runs = pd.DataFrame(fit.summary() for fit in fits)
    found = {
        "data": name,
        "labels": labels.n_labels,
        "converged": f"{runs['converged'].sum()} of {seeds}",
        "R-hat": f"{runs['max_rhat'].max():.3f}",
        "least ESS": runs[["min_ess_bulk", "min_ess_tail"]].min(axis=None),
        "thin": int(runs["thin"].max()),
    }
    print(method, found, flush=True)
    return found


def main():
    warnings.simplefilter("ignore", bc.BayescrowdWarning)
    files = {name: RATERS / f"{name}.csv" for name in RATER_SEEDS}
    files |= {name: folder_of(name) / "label.csv" for name in set_names() + set_names(MORE_CROWDS)}
    rows = {"gibbs": [], "nuts": []}
    for method, table in rows.items():
        for name, file in files.items():
            labels = bc.read_labels(file)
            if method == "gibbs" or labels.n_labels < MOST_NUTS_LABELS:
                table.append(row(name, labels, method, RATER_SEEDS.get(name, 1)))
    tables = {method: markdown_table(pd.DataFrame(table)) for method, table in rows.items()}
    page = PAGE.format(machine=machine("numpyro"), credit=f"{CREDIT} {MORE_CREDIT}", **tables)
    (RESULTS / "convergence.md").write_text(page)


if __name__ == "__main__":
    main()
