"""Every model, majority vote and three of crowd-kit's methods, scored against unseen gold.

    python benchmarks/accuracy.py [--only auto vote ...] [--sets dog ...] [--again]

Each score is added to results/accuracy.json as it arrives and is not made twice without --again,
so the benchmark can run in pieces. results/accuracy.md has the tables.

Auto, Dawid-Skene and crowd-kit run with their defaults, the other models with a short Gibbs run. A
peer is stopped after --cap CPU seconds, and is then not tried on the larger sets.
"""

import argparse
import json
import signal
import time
import warnings

import pandas as pd
from crowd_sets import MEASURES, Scores, folder_of, means, saved, score, set_names
from harness import CREDIT, CROWDS, MORE_CREDIT, MORE_CROWDS, RESULTS, machine

import bayescrowd as bc
from bayescrowd.catalogue import MODELS

PEERS = {"crowd-kit DawidSkene": "DawidSkene", "crowd-kit MACE": "MACE", "crowd-kit GLAD": "GLAD"}
SHORT_RUN = bc.Gibbs(chains=2, warmup=150, draws=250, thin=1)
OURS = {
    "auto": ("auto", None),
    "dawid-skene": ("dawid-skene", None),
    "dawid-skene by EM": ("dawid-skene", "em"),
}
OURS |= {name: (name, SHORT_RUN) for name in MODELS if name not in {*OURS, "ordinal"}}
CONTENDERS = [*OURS, "vote", *PEERS]

Results = dict[str, dict[str, Scores]]


def run(contender: str, name: str, cap: float) -> Scores:
    path, began = folder_of(name) / "label.csv", time.process_time()
    if contender in OURS:
        fit = bc.fit(path, *OURS[contender], progress=False)
        tables = fit.items(), fit.workers()
    else:
        frame = pd.read_csv(path).rename(columns={"item": "task"})
        try:
            p = vote(frame) if contender == "vote" else peer(PEERS[contender], frame, cap)
        except TimeoutError:
            return {"stopped_after": cap}
        tables = p.add_prefix("p_").rename_axis("item").reset_index(), None
    seconds = round(time.process_time() - began, 1)
    return score(name, *tables) | {"cpu_seconds": seconds}


def vote(frame: pd.DataFrame) -> pd.DataFrame:
    counts = pd.crosstab(frame["task"], frame["label"]) + 0.5
    return counts.div(counts.sum(axis=1), axis=0)


def peer(method: str, frame: pd.DataFrame, cap: float) -> pd.DataFrame:
    from crowdkit import aggregation

    def stop(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, cap, 1)
    try:
        p = getattr(aggregation, method)().fit_predict_proba(frame).fillna(0)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return p.div(p.sum(axis=1), axis=0)


def report(results: Results) -> str:
    parts = [
        "# Accuracy on public crowds",
        f"Made by `python benchmarks/accuracy.py` on {machine('crowd-kit')} No fit "
        "saw gold. Auto, Dawid-Skene and crowd-kit ran with their defaults, and the other models "
        "with two Gibbs chains of 250 draws. The vote adds half a count to each class. A blank is "
        "a measure that the method does not give, or a peer that passed the time cap.",
        "The learned prior was designed with these eighteen crowds in view, and the prior on the "
        "gap was fitted to them among others.",
        "Coverage is scored on the workers with 20 gold answers or more. It is the share of them "
        "whose count of right answers is within their 90% interval, once binomial noise is allowed "
        "for. Width and worker error are over the same workers.",
        f"{CREDIT} {MORE_CREDIT}",
    ]
    for title, collection in (("The eleven sets", CROWDS), ("Seven further sets", MORE_CROWDS)):
        parts += [f"## {title}", *_tables(results, set_names(collection))]
    return "\n\n".join(parts) + "\n"


def _tables(results: Results, names: list[str]) -> list[str]:
    done = {
        contender: {
            name: row
            for name, row in results.get(contender, {}).items()
            if name in names and "accuracy" in row
        }
        for contender in CONTENDERS
    }
    complete = {key: means(rows) for key, rows in done.items() if len(rows) == len(names)}
    parts = ["### Means", _markdown(complete, list(MEASURES), 3)]
    for measure in ("accuracy", "log_loss", "coverage", "cpu_seconds"):
        rows = {
            contender: {name: row[measure] for name, row in by_set.items() if measure in row}
            for contender, by_set in done.items()
        }
        parts += [f"### By set: {measure}", _markdown(rows, names, 1 if "cpu" in measure else 3)]
    return parts


def _markdown(rows: Results, columns: list[str], digits: int) -> str:
    lines = [["", *columns], ["---"] * (len(columns) + 1)] + [
        [title, *(f"{row[name]:.{digits}f}" if name in row else "" for name in columns)]
        for title, row in rows.items()
        if row
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    names, file = set_names(MORE_CROWDS) + set_names(), RESULTS / "accuracy.json"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    parser.add_argument("--sets", nargs="+", choices=names, default=names)
    parser.add_argument("--cap", type=float, default=15)
    parser.add_argument("--again", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # Short chains and misfit are expected here.
    for contender in options.only:
        for name in options.sets:
            row = saved(file).get(contender, {}).get(name)
            if options.again or row is None:
                row = run(contender, name, options.cap)
                print(contender, name, row, flush=True)
                results = saved(file)  # Another piece may have added to it meanwhile.
                results.setdefault(contender, {})[name] = row
                file.write_text(json.dumps(results, indent=1) + "\n")
                (RESULTS / "accuracy.md").write_text(report(results))
            if "stopped_after" in row:
                break


if __name__ == "__main__":
    main()
