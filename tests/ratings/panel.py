"""One panel of raters with known faults. All panels have one shape, so they compile once."""

from functools import cache

import numpy as np
import pandas as pd

import bayescrowd as bc

# bias, slope and noise
USUAL = {f"usual{n}": (bias, 1, 0.45) for n, bias in enumerate([-0.1, 0, 0, 0.1])}
FAULTY = {
    "strict": (-1, 1, 0.45),
    "lenient": (1, 1, 0.45),
    "noisy": (0, 1, 1.2),
    "spammer": (0, 0, 1.5),
}
RATERS = pd.DataFrame(USUAL | FAULTY, ["bias", "slope", "noise"]).T
N_ITEMS, PER_ITEM = 240, 5
TAGS = {"pii": 0.3, "refund": 0.2, "=rude": 0.1}


def panel(seed=0, shift=0.0):
    """The ratings, and the true scores."""
    rng = np.random.default_rng(seed)
    score = pd.Series(1 + 4 * rng.beta(2.5, 2.5, N_ITEMS), [f"{seed}-{n}" for n in range(N_ITEMS)])
    chosen = np.argsort(rng.random((N_ITEMS, len(RATERS))))[:, :PER_ITEM]
    who, true = RATERS.iloc[chosen.ravel()], score.repeat(PER_ITEM)
    seen = rng.normal(3 + shift + who["bias"] + who["slope"] * (true.to_numpy() - 3), who["noise"])
    label = np.rint(seen).clip(1, 5).astype(int)
    return pd.DataFrame({"item": true.index, "worker": who.index, "label": label}), score


def form(seed=0):
    """The panel's ratings, beside a topic, tags, and a question with one answer throughout."""
    (frame, score), rng = panel(seed), np.random.default_rng(seed + 100)
    item, size = score.index.get_indexer(frame["item"]), len(frame)
    is_spam = (frame["worker"] == "spammer").to_numpy()
    topic, names = rng.integers(3, size=len(score)), np.array(["cats", "dogs", "fish"])
    guesses = rng.random(size) < np.where(is_spam, 1, 0.2)
    truth = rng.random((len(score), len(TAGS))) < list(TAGS.values())
    chance = np.where(is_spam[:, None], 0.3, np.where(truth[item], 0.85, 0.03))
    frame = frame.rename(columns={"label": "quality"}).assign(
        topic=names[np.where(guesses, rng.integers(3, size=size), topic[item])],
        tags=[";".join(np.array([*TAGS])[row]) for row in rng.random(chance.shape) < chance],
        flat="same",
    )
    true_tags = [";".join(sorted(np.array([*TAGS])[row])) for row in truth]
    return frame, pd.DataFrame({"topic": names[topic], "tags": true_tags}, score.index)


def fitted(seed=0, method="gibbs"):
    return _fitted(seed, method)  # A cache would tell a default from the same value spelled out.


@cache
def _fitted(seed, method):
    return bc.fit(panel(seed)[0], "ordinal", method)


def holds(table, name, true):
    true = np.asarray(true)
    return (table[f"{name}_low"] <= true) & (true <= table[f"{name}_high"])
