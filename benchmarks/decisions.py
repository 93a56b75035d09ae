"""Decisions under `--model auto`, scored against gold that no fit saw.

    python benchmarks/decisions.py [workers queue plan extrapolation] [--sets dog rte]

Each part and data set is merged into results/decisions.json as it ends, so the benchmark can run
in pieces. Fits are kept in --cache, under a hash of the code that makes them.

workers        Verdicts at a bar of 0.6, against each worker's accuracy on gold.
queue          The share of the wrong labels in the first fifth of the queue, over a fifth.
plan           The plan against refits on 1, 3 and 5 of each item's real labels.
extrapolation  The plan from a fit on 3 labels per item, against what more of them really gave.
"""

import argparse
import hashlib
import json
import tempfile
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from harness import CREDIT, CROWDS, RESULTS

import bayescrowd as bc
from bayescrowd.data.labels import select

BAR, FEWEST_GOLD = 0.6, 20
DEPTHS, SHORT, LONG = (1, 3, 5), 3, (5, 10)
DEEP_SETS = ("dog", "rte")  # with ten labels on every item


@dataclass
class Crowd:
    folder: Path
    cache: Path

    @cached_property
    def labels(self) -> bc.Labels:
        return bc.read_labels(self.folder / "label.csv")

    @cached_property
    def truth(self) -> pd.Series:
        return pd.read_csv(self.folder / "truth.csv", dtype=str).set_index("item")["truth"]

    def places(self, shuffle: int) -> np.ndarray:
        """Each label's place in a random order of its item's labels."""
        item = self.labels.item
        order = np.lexsort((np.random.default_rng(shuffle).random(len(item)), item))
        return np.argsort(order) - np.searchsorted(item, item)

    def fit(self, keep: np.ndarray | None = None) -> bc.Fit:
        """Subsets get auto's point fit, which has the same item probabilities."""
        if keep is not None:
            return bc.fit(select(self.labels, keep).to_frame(), "auto", "em")
        path = self.cache / f"{self.folder.name}.nc"
        if not path.exists():
            bc.fit(self.labels, "auto").save(path)
        return bc.load(path)

    def wrong(self, items: pd.DataFrame) -> pd.Series:
        """For each row, 1 if its label is wrong, 0 if right, and NaN without gold."""
        truth = items["item"].map(self.truth)
        return (items["label"] != truth).astype(float).where(truth.notna())

    def subsampled(self, depth: int, shuffles: int) -> list[float]:
        """The accuracy from so many labels on each item, for each shuffle."""
        scores = []
        for shuffle in range(shuffles):
            path = self.cache / f"{self.folder.name}-{depth}-{shuffle}.txt"
            if not path.exists():
                items = self.fit(self.places(shuffle) < depth).items()
                path.write_text(str(1 - self.wrong(items).mean()))
            scores.append(float(path.read_text()))
        return scores


def workers(crowd: Crowd, shuffles: int) -> dict:
    rows = crowd.labels.to_frame()
    graded = (1 - crowd.wrong(rows)).groupby(rows["worker"]).agg(["mean", "count"])
    table = bc.decide(crowd.fit(), BAR).workers().join(graded, on="worker")
    blocked = table[table["verdict"] == "block"]
    judged = table[table["count"] >= FEWEST_GOLD]
    below, verdict = judged["mean"] < BAR, judged["verdict"]
    return {
        "blocked": len(blocked),
        "fewest_labels_of_a_blocked": int(blocked["n_labels"].min()) if len(blocked) else None,
        "judged_blocked": int((verdict == "block").sum()),
        "judged_blocked_and_below": int((below & (verdict == "block")).sum()),
        "judged_kept": int((verdict == "keep").sum()),
        "judged_kept_and_below": int((below & (verdict == "keep")).sum()),
        "judged_below": int(below.sum()),
        "most_suspect": list(table["worker"].head(5)),
    }


def queue(crowd: Crowd, shuffles: int) -> dict:
    decisions = bc.decide(crowd.fit(), BAR)
    table, training = decisions.relabel(), decisions.training()

    def lift(wrong: pd.Series) -> float:
        return 5 * wrong.head(len(wrong) // 5).sum() / wrong.sum()

    return {
        "lift": lift(crowd.wrong(table)),
        "lift_among_gold_items": lift(crowd.wrong(table).dropna()),
        "lift_by_confidence_alone": lift(crowd.wrong(table.sort_values("confidence"))),
        "training_kept": 1 - training["abstain"].mean(),
        "training_error": crowd.wrong(training[~training["abstain"]]).mean(),
    }


def plan(crowd: Crowd, shuffles: int) -> dict:
    return _against_real(crowd, bc.plan(crowd.fit()), DEPTHS, shuffles)


def extrapolation(crowd: Crowd, shuffles: int) -> dict:
    return _against_real(crowd, bc.plan(crowd.fit(crowd.places(0) < SHORT)), LONG, shuffles)


def _against_real(crowd: Crowd, result: bc.Plan, depths: tuple[int, ...], shuffles: int) -> dict:
    table = result.table().set_index("labels_per_item")
    return {
        str(depth): table.loc[depth, ["accuracy", "low", "high"]].to_dict()
        | {"real": np.mean(crowd.subsampled(depth, shuffles))}
        for depth in depths
        if np.median(crowd.labels.per_item()) >= depth
    }


def totals(results: dict) -> dict:
    found = {}
    if "workers" in results:
        sums = pd.DataFrame(results["workers"]).T.filter(like="judged").astype(float).sum()
        found["blocked_who_are_below"] = sums["judged_blocked_and_below"] / sums["judged_blocked"]
        found["kept_who_are_below"] = sums["judged_kept_and_below"] / sums["judged_kept"]
        found["below_who_are_blocked"] = sums["judged_blocked_and_below"] / sums["judged_below"]
    if "queue" in results:
        found |= pd.DataFrame(results["queue"]).T.mean().add_prefix("mean_").to_dict()
    if "plan" in results:
        rows = pd.DataFrame(row for each in results["plan"].values() for row in each.values())
        found["plan_mean_error"] = (rows["accuracy"] - rows["real"]).abs().mean()
        found["plan_band_coverage"] = rows["real"].between(rows["low"], rows["high"]).mean()
    return found


def rounded(value: object) -> object:
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 4))


def code_hash(pattern: str) -> str:
    files = sorted(Path(bc.__file__).parent.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def main() -> None:
    parts = {part.__name__: part for part in (workers, queue, plan, extrapolation)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--shuffles", type=int, default=5, help="on dog and rte; elsewhere one")
    parser.add_argument("--data", type=Path, default=CROWDS)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "bayescrowd"))
    parser.add_argument("--out", type=Path, default=RESULTS / "decisions.json")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", bc.BayescrowdWarning)
    cache = arguments.cache / code_hash("truth/*.*")
    cache.mkdir(parents=True, exist_ok=True)
    arguments.out.parent.mkdir(exist_ok=True)

    for name in arguments.sets or sorted(folder.name for folder in arguments.data.iterdir()):
        crowd = Crowd(arguments.data / name, cache)
        for part in arguments.parts:
            if part == "extrapolation" and name not in DEEP_SETS:
                continue
            found = rounded(parts[part](crowd, arguments.shuffles if name in DEEP_SETS else 1))
            print(part, name, json.dumps(found), flush=True)
            results = json.loads(arguments.out.read_text()) if arguments.out.exists() else {}
            results.setdefault(part, {})[name] = found
            results |= {"totals": rounded(totals(results)), "credit": CREDIT}
            arguments.out.write_text(json.dumps(results, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
