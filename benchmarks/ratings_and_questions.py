"""The ordinal model against the mean rating, and tags fitted together against each alone.

    python benchmarks/ratings_and_questions.py [--seeds 20] [--parts scores,coverage,loo,tags,time]

Writes results/ratings_and_questions.md. Parts that are not run keep their text.
"""

import argparse
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness import BAYESCROWD, RATERS, RESULTS, SHARED, machine, markdown_table, measure
from rating_crowds import ratings, tags

import bayescrowd as bc

DATA = SHARED / "data"
MEDICAL = DATA / "questions/medical_relations"
SCALES = ("ratings/movie_reviews", "crowd/web", "ratings/nyt_relevance", "judges/llmjudge")
PANELS = {
    "1 to 5, bell": {},
    "1 to 5, even": {"spread": "even"},
    "1 to 7, two humps": {"spread": "humps", "high": 7},
    "1 to 5, lenient by 0.4, 30 gold items": {"shift": 0.4},
}
CREDIT = (
    "movie_reviews was rated by the workers of Rodrigues et al., nyt_relevance by those of Inel et "
    "al., and web is from github.com/yuan-li/truth-inference-at-scale. summeval and llmjudge are "
    "model-labelled (Calderon, Reichart and Dror; Rahmani et al.), with gold from the people of "
    "Fabbri et al. and from TREC's assessors. medical_relations is from the workers of Dumitrache, "
    "Aroyo and Welty, and the anaesthesia ratings from Dawid and Skene."
)


def held(table: pd.DataFrame, name: str, true: np.ndarray) -> float:
    return ((table[f"{name}_low"] <= true) & (true <= table[f"{name}_high"])).mean()


def correlations(fit: bc.Fit, truth: pd.Series) -> dict:
    frame, truth = fit.labels.to_frame(), truth.rename(str)
    mean = frame["label"].astype(float).groupby(frame["item"]).mean()
    score = fit.items().set_index("item")["score"]
    return {"score": score.corr(truth), "mean rating": mean.corr(truth), "converged": fit.converged}


def real_scales() -> Iterator[dict]:
    for name in SCALES:
        truth = pd.read_csv(DATA / name / "truth.csv", index_col=0).iloc[:, 0]
        fit = bc.fit(DATA / name / "label.csv", "ordinal", "em" if "judges" in name else None)
        yield {"set": Path(name).name} | correlations(fit, truth)
    folder = DATA / "questions/summeval"
    fits = bc.fit_questions(folder / "label.csv", "ordinal", question_column="question")
    truth = pd.read_csv(folder / "truth.csv").pivot(index="item", columns="question")["truth"]
    rows = pd.DataFrame({name: correlations(fits[name], truth[name]) for name in fits}).T
    yield from rows.rename("summeval, {}".format).reset_index(names="set").to_dict("records")
    yield {"set": "summeval, mean of four", **rows.mean(), "converged": fits.converged}


def scores(_: int) -> list[str]:
    text = (
        "Each figure is the correlation with gold that no fit saw. llmjudge has 146,000 labels, "
        "and is fitted by EM. The rule for workers who copy was chosen with it in view."
    )
    return ["## Scores on real scales", text, markdown_table(pd.DataFrame(real_scales()))]


def one_panel(seed: int, options: dict) -> dict:
    crowd = ratings(seed, **options)
    gold = pd.Series(np.rint(crowd.score[:30]).astype(int)) if "shift" in options else None
    fit = bc.fit(crowd.frame, "ordinal", gold=gold)
    items, workers = fit.items(), fit.workers()
    mean = crowd.frame.groupby("item")["label"].mean()
    return {
        "score held": held(items, "score", crowd.score),
        "bias held": held(workers, "bias", crowd.bias),
        "noise held": held(workers, "noise", crowd.noise),
        "correlation": np.corrcoef(items["score"], crowd.score)[0, 1],
        "of the mean rating": np.corrcoef(mean, crowd.score)[0, 1],
        "warned": float(bool(fit.warnings)),
    }


def coverage(n_seeds: int) -> list[str]:
    rows = {
        name: pd.DataFrame(one_panel(1000 * number + seed, own) for seed in range(n_seeds)).mean()
        for number, (name, own) in enumerate(PANELS.items(), 1)
    }
    table = pd.DataFrame(rows).T
    table.loc["all"] = table.mean()
    text = (
        f"Twelve raters give five ratings to each of 300 items, in {n_seeds} crowds of each kind. "
        'They are drawn by `benchmarks/rating_crowds.py`, not by the model. "Held" is the share '
        "of 90% intervals that hold the truth. Without gold, the true biases average to 0."
    )
    return ["## Simulated raters", text, markdown_table(table.reset_index(names="crowd"))]


def loo(_: int) -> list[str]:
    models = "ordinal", "dawid-skene"
    checks = {model: bc.check(bc.fit(RATERS / "anesthesia.csv", model)) for model in models}
    table = bc.compare_models(checks)[["model", "elpd", "elpd_diff", "diff_se", "p_loo"]]
    text = "PSIS-LOO by item. A higher elpd predicts the ratings better."
    return ["## The anaesthesia ratings", text, markdown_table(table, 4)]


def medical_accuracy() -> Iterator[dict]:
    fits = bc.fit_questions(MEDICAL / "label.csv", several="split")
    truth = pd.read_csv(MEDICAL / "truth.csv", dtype={"item": str})
    for row in truth.groupby("question"):
        name, gold = row[0], row[1].set_index("item")["truth"]
        labels = fits[name].labels
        shares = {
            "together": fits[name].items()["p_1"],
            "alone": bc.fit(labels).items()["p_1"],
            "vote": labels.votes()[:, 1] / labels.per_item(),
        }
        chosen = pd.DataFrame(shares).set_axis(labels.item_ids).loc[gold.index] > 0.5
        yield {"tag": name, "gold items": len(gold), **chosen.eq(gold, axis=0).mean()}


def rare_tags(seed: int) -> Iterator[dict]:
    crowd = tags(seed, per_item=4, workers=40)
    fits = bc.fit_questions(crowd.frame, several="split")
    for number, name in list(enumerate(crowd.names))[3:]:
        true, sensitivity = crowd.truth[:, number], crowd.sensitivity[:, number]
        for how, fit in {"together": fits[name], "alone": bc.fit(fits[name].labels)}.items():
            chance, workers = fit.items()["p_1"], fit.workers()
            yield {
                "fitted": how,
                "wrong in 1,000": 1000 * ((chance > 0.5) != true).mean(),
                "log loss": -np.log(np.where(true, chance, 1 - chance).clip(1e-6)).mean(),
                "sensitivity error": np.abs(workers["sensitivity"] - sensitivity).mean(),
                "sensitivity held": held(workers, "sensitivity", sensitivity),
            }


def tag_accuracy(n_seeds: int) -> list[str]:
    real = pd.DataFrame(medical_accuracy())
    both = np.average(real.iloc[:, 2:], axis=0, weights=real["gold items"])
    real.loc[len(real)] = ["both", int(real["gold items"].sum()), *both]
    rare = pd.DataFrame(row for seed in range(100, 100 + n_seeds) for row in rare_tags(seed))
    return [
        "## Tags",
        "This is the accuracy on the two tags of medical_relations that have gold.",
        markdown_table(real),
        f"In each of {n_seeds} simulated crowds, 40 workers give 600 items four answers each. "
        "Three tags are common. The figures are for the three that 1.5 to 3% of the items have.",
        markdown_table(rare.groupby("fitted", sort=False).mean().reset_index()),
    ]


def timing(_: int) -> list[str]:
    simulated = tags(0, items=1000, per_item=5, shares=np.geomspace(0.3, 0.02, 14)).frame
    sets = {"medical_relations": pd.read_csv(MEDICAL / "label.csv"), "simulated": simulated}
    rows = []
    for name, frame in sets.items():
        ticks = frame["label"].str.get_dummies(";")
        one = frame.assign(label=ticks[ticks.sum().idxmax()])
        one_tag, fourteen = seconds_to_fit(one), seconds_to_fit(frame, "--several", "split")
        rows.append({"set": name, "one tag": one_tag, "14": fourteen, "ratio": fourteen / one_tag})
    text = (
        "These are the seconds of the whole `fit` command, with an empty compilation cache. One "
        "tag is the commonest, as a plain column of 0 and 1."
    )
    return ["## Time for fourteen tags", text, markdown_table(pd.DataFrame(rows))]


def seconds_to_fit(frame: pd.DataFrame, *flags: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        frame.to_csv(f"{scratch}/labels.csv", index=False)
        command = *BAYESCROWD, "fit", f"{scratch}/labels.csv", *flags, "--out", f"{scratch}/fit"
        return measure(command, {"BAYESCROWD_CACHE": f"{scratch}/cache"}).seconds


PARTS = {"scores": scores, "coverage": coverage, "loo": loo, "tags": tag_accuracy, "time": timing}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--parts", default=",".join(PARTS))
    arguments, file = parser.parse_args(), RESULTS / "ratings_and_questions.md"
    warnings.simplefilter("ignore", bc.BayescrowdWarning)
    earlier = file.read_text().split("\n\n## ")[1:] if file.exists() else []
    sections = {text.partition("\n")[0]: f"## {text.strip()}" for text in earlier}
    head = (
        "# Ratings and several questions\n\nMade by `python benchmarks/ratings_and_questions.py` "
        f"on {machine()} Fits have default settings unless a note says otherwise. {CREDIT}"
    )
    for name in arguments.parts.split(","):
        title, *rest = PARTS[name](arguments.seeds)
        sections[title.removeprefix("## ")] = text = "\n\n".join([title, *rest])
        print(text, flush=True)
        file.write_text("\n\n".join([head, *sections.values()]) + "\n")


if __name__ == "__main__":
    main()
