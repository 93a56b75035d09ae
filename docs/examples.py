"""Write the example files of one guide into a new folder.

    python docs/examples.py judges my-folder

The rater study is a published table of counts. Everything else is simulated, and a `truth.csv`
holds the true classes, which no fit is shown.
"""

import argparse
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd

Files = dict[str, pd.DataFrame]


def assign(rng: np.random.Generator, items: int, workers: int, per_item: int) -> np.ndarray:
    """The item and the worker of each label, with no worker twice on an item."""
    chosen = np.sort(np.argsort(rng.random((items, workers)))[:, :per_item])
    return np.array([np.arange(items).repeat(per_item), chosen.ravel()])


def labelling_project() -> Files:
    """Support tickets. w09 is weak, w10 guesses and w11 swaps two classes; later w03 guesses."""
    rng, classes, size = np.random.default_rng(0), np.array(["billing", "bug", "login"]), 400
    skill = np.array([0.85, 0.8, 0.85, 0.75, 0.8, 0.75, 0.85, 0.8, 0.6, 1 / 3, 0.85, 0.75])

    def answered(ids: np.ndarray, true: np.ndarray, skill: np.ndarray, each: int) -> pd.DataFrame:
        item, worker = assign(rng, size, len(skill), per_item=each)
        slips = rng.random(len(item)) > skill[worker]
        answer = (true[item] + slips * rng.integers(1, 3, len(item))) % 3
        answer = np.where(worker == 10, np.array([0, 2, 1])[answer], answer)
        names = [f"w{n + 1:02}" for n in worker]
        return pd.DataFrame({"item": ids[item], "worker": names, "label": classes[answer]})

    def batch(first: int, skill: np.ndarray) -> tuple[pd.DataFrame, pd.Series]:
        ids = np.array([f"t{first + n:03}" for n in range(size)])
        true = rng.choice(3, size, p=[0.45, 0.35, 0.2])
        return answered(ids, true, skill, each=4), pd.Series(true, pd.Index(ids, name="item"))

    labels, true = batch(1, skill)
    later, _ = batch(1 + size, np.where(np.arange(len(skill)) == 2, 1 / 3, skill))
    odds = np.exp(2 * np.eye(3)[true] + 1.3 * rng.normal(size=(size, 3)))
    guesses = pd.DataFrame(odds / odds.sum(1, keepdims=True), true.index, classes)
    truth = true.map(dict(enumerate(classes))).reset_index(name="truth")
    return {
        "labels.csv": labels,
        "gold.csv": truth.iloc[np.sort(rng.choice(size, 100, replace=False))],
        "batch2.csv": later,
        "texts.csv": pd.DataFrame({"item": true.index, "text": "The text of " + true.index}),
        "classifier.csv": guesses.add_prefix("p_").round(3).reset_index(),
        "truth.csv": truth,
        "vendor.csv": answered(true.index.to_numpy(), true.to_numpy(), skill, each=len(skill)),
    }


def rater_study() -> Files:
    """Five dentists rate 3,859 teeth. Espeland and Handelman (1989), Biometrics 45(2)."""
    counts = [
        *(1880, 789, 43, 75, 23, 63, 8, 22, 188, 191, 17, 67, 15, 85, 8, 56),
        *(12, 26, 6, 14, 1, 20, 2, 17, 2, 20, 6, 27, 3, 72, 1, 100),
    ]
    patterns = pd.DataFrame(product(["sound", "carious"], repeat=5), columns=list("ABCDE"))
    return {"study.csv": patterns.assign(count=counts)}


def judges() -> Files:
    """The new system passes 70% of the prompts and the old one 60%, but judges favour the old."""
    rng, prompts = np.random.default_rng(0), 600
    answers = pd.DataFrame(product(range(1, prompts + 1), ["new", "old"]))
    answers.columns = ["prompt", "system"]
    passes = np.c_[rng.permutation(prompts) < 420, rng.permutation(prompts) < 360].ravel()
    clear, size = np.where(passes, 1.0, -1.0), len(answers)
    # How good each answer looks to every language model. Above 0, it looks like a pass.
    looks = clear + 0.2 + 0.5 * (answers["system"] == "old") + 0.8 * rng.normal(size=size)

    def verdicts(worker: str, signal: np.ndarray, noise: float) -> pd.DataFrame:
        seen = signal + noise * rng.normal(size=size)
        return answers.assign(worker=worker, label=np.where(seen > 0, "pass", "fail"))

    models = {"judge-a": 0.3, "judge-b": 0.5, "judge-c": 0.8, "judge-d": 1.8}
    people = ["person-1", "person-2", "person-3"]
    judged = pd.concat(verdicts(name, looks, noise) for name, noise in models.items())
    sample = np.sort(rng.choice(size, 200, replace=False))
    truth = answers.assign(truth=np.where(passes, "pass", "fail"))
    return {
        "judged.csv": judged.sort_index(kind="stable"),
        "gold.csv": truth.iloc[np.sort(rng.choice(size, 300, replace=False))],
        "people.csv": pd.concat(verdicts(name, clear, 0.68).iloc[sample] for name in people),
        "kinds.csv": pd.DataFrame(
            {"worker": [*models, *people], "kind": ["model"] * 4 + ["person"] * 3}
        ),
        "truth.csv": truth,
        "pairs.csv": arena(rng),
    }


def arena(rng: np.random.Generator) -> pd.DataFrame:
    """Four systems, of which `old` is mostly shown first. judge-c seldom reads past the first."""
    names, strength = np.array(["old", "small", "tuned", "large"]), np.array([-0.6, -0.2, 0, 0.8])
    pair = np.tile(list(combinations(range(4), 2)), (150, 1))
    pair = np.where(rng.random((len(pair), 1)) < 0.2, pair[:, ::-1], pair)
    first_wins = rng.logistic(size=len(pair)) < strength[pair] @ [1, -1]
    rows = pd.DataFrame(names[pair], columns=["first", "second"])
    rows.insert(0, "prompt", np.arange(len(pair)) // 6 + 1)

    def verdicts(worker: str, care: float) -> pd.DataFrame:
        looks, leans = rng.random((2, len(pair))) < [[care], [0.9]]
        picks = np.where(looks, first_wins, leans)
        return rows.assign(worker=worker, label=np.where(picks, "first", "second"))

    judges = {"judge-a": 0.9, "judge-b": 0.75, "judge-c": 0.3, "judge-d": 0.7}
    return pd.concat(map(verdicts, judges, judges.values())).sort_index(kind="stable")


def ratings_and_questions() -> Files:
    """A rating, a topic and tags. r5 is strict, r6 lenient, r7 noisy, and r8 ignores the item."""
    rng, size = np.random.default_rng(0), 240
    bias = np.array([-0.1, 0, 0, 0.1, -1, 1, 0, 0])
    noise = np.array([0.45] * 6 + [1.2, 1.5])
    item, worker = assign(rng, size, len(bias), per_item=5)
    looks = worker != 7
    score = 1 + 4 * rng.beta(2.5, 2.5, size)
    seen = rng.normal(np.where(looks, score[item], 3) + bias[worker], noise[worker])
    knows = looks & (rng.random(len(item)) < 0.8)
    topic = np.where(knows, rng.integers(3, size=size)[item], rng.integers(3, size=len(item)))
    tags = np.array(["pii", "refund", "rude"])
    applies = rng.random((size, 3)) < [0.3, 0.2, 0.1]
    chance = np.where(looks[:, None], np.where(applies[item], 0.85, 0.03), 0.3)
    rows = pd.DataFrame({"item": item + 1, "worker": [f"r{n + 1}" for n in worker]})
    quality = np.rint(seen).clip(1, 5).astype(int)
    form = rows.assign(
        quality=quality,
        topic=np.array(["billing", "bug", "login"])[topic],
        tags=[";".join(tags[ticks]) for ticks in rng.random(chance.shape) < chance],
    )
    return {"ratings.csv": rows.assign(rating=quality), "form.csv": form}


GUIDES = {
    "labelling-project": labelling_project,
    "rater-study": rater_study,
    "judges": judges,
    "ratings-and-questions": ratings_and_questions,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the example files of one guide.")
    parser.add_argument("guide", choices=GUIDES)
    parser.add_argument("folder", type=Path, help="a folder that does not exist yet")
    given = parser.parse_args()
    if given.folder.exists():
        parser.error(f"{given.folder} exists already. Name a new folder.")
    given.folder.mkdir(parents=True)
    files = GUIDES[given.guide]()
    for name, table in files.items():
        table.to_csv(given.folder / name, index=False)
    print(f"Wrote {', '.join(files)} to {given.folder}.")


if __name__ == "__main__":
    main()
