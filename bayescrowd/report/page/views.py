"""The findings, cut to size and arranged for the templates."""

import base64
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayescrowd.decisions.deciding import Decisions
from bayescrowd.decisions.planning import Plan
from bayescrowd.report import (
    canvas,
    chain_plots,
    check_plots,
    comparison_plot,
    confusion_plot,
    group_plot,
    rater_plot,
)
from bayescrowd.report.confusion_plot import confused_pairs, crowd_counts, row_shares
from bayescrowd.report.page.findings import Findings
from bayescrowd.results.fit import Fit
from bayescrowd.results.groups import clearest_contrasts, group_basis
from bayescrowd.results.scores import scale_of_fit

# These keep the file to a few megabytes, whatever the size of the crowd.
MOST_WORKERS, MOST_QUEUED, MOST_MAPPED_CLASSES, MOST_PAIRS = 5000, 200, 12, 10
MOST_CLASS_SHARES, MOST_CONTRASTS = 50, 50
VERDICTS = {"block": "Block", "need-more": "Need more", "keep": "Keep"}
HABITS = {"guesser": "guesses", "consistently-wrong": "consistently wrong"}
HABITS |= {kind: kind for kind in ("noisy", "strict", "lenient")}
MEASURES = {
    "accuracy": "how often a worker gives the true class",
    "corrected_accuracy": "how often a worker would give the true level if they had no bias",
    "reliability": "the share of the differences between items that a worker's ratings reveal",
}

View = dict[str, Any]


def page(findings: Findings) -> View:
    fit = findings.fit
    workers = worker_view(findings.decisions, fit)
    workers["bar_was_given"] = findings.bar_was_given
    return {
        "labels": fit.labels,
        "facts": fit.summary(),
        "discounted": fit.model.discounts_shared_errors,
        "has_draws": fit.has_draws,
        "has_intervals": fit.has_intervals,
        "prob": findings.prob,
        "wrong": findings.wrong_labels(),
        "trust": findings.trust(),
        "workers": workers,
        "classes": _classes(fit, findings.prob, workers["rows"]),
        "groups": _groups(fit, findings.prob) if fit.labels.groups else None,
        "queue": _queue(findings),
        "plan": findings.plan and _plan(findings, findings.plan),
        "ratings": ratings_view(fit, findings.prob) if fit.model.is_ordinal else None,
        "comparison": _comparison(findings),
        "diagnostics": _diagnostics(findings),
    }


def worker_view(decisions: Decisions, fit: Fit) -> View:
    """A row's `accuracy` is whichever measure the bar is set on."""
    table, labels, ((measure, bar),) = (
        decisions.workers(),
        fit.labels,
        decisions._bars.levels.items(),
    )
    if fit.model.is_ordinal:
        measure = measure.replace("accuracy", "corrected_accuracy")
        for side in ("", "_low", "_high"):
            table[f"accuracy{side}"] = table[measure + side]
    table["habit"] = table["kind"].map(HABITS).fillna("")
    table["more_labels"] = table["more_labels"].fillna(0)
    table["confused_share"] = table["confused_share"].fillna(0)
    blocked = table[table["verdict"] == "block"]
    # A verdict comes before mere suspicion, which one unlucky label can raise.
    rows = pd.concat([blocked, table.drop(blocked.index)]).head(MOST_WORKERS)
    return {
        "bar": bar,
        "measure": measure.replace("_", " "),
        "meaning": MEASURES[measure],
        "certainty": decisions.certainty,
        "verdicts": VERDICTS,
        "counts": {name: int((table["verdict"] == name).sum()) for name in VERDICTS},
        "blocked_share": blocked["n_labels"].sum() / labels.n_labels,
        "n_contrary": int((table["kind"] == "consistently-wrong").sum()),
        "rows": rows.to_dict("records"),
    }


def _classes(fit: Fit, prob: float, workers: list[View]) -> View:
    labels, counts = fit.labels, crowd_counts(fit)
    mistakes = counts.sum(0) + counts.sum(1) - 2 * counts.diagonal()
    mapped = np.sort(np.argsort(-mistakes, kind="stable")[:MOST_MAPPED_CLASSES])
    codes = labels.worker_ids.get_indexer([row["worker"] for row in workers])
    maps = fit.reported.confusion_mean[np.ix_(codes, mapped, mapped)]
    partial = len(mapped) < labels.n_classes
    shares = fit.classes(prob).nlargest(MOST_CLASS_SHARES, "estimate")
    return {
        "pairs": confused_pairs(fit, MOST_PAIRS).to_dict("records"),
        "names": list(labels.classes[mapped]),
        "crowd_map": _percents(row_shares(counts)[np.ix_(mapped, mapped)]),
        "worker_maps": _percents(maps.reshape(len(codes), -1)),
        "whole_map": picture(confusion_plot.confusion(fit)) if partial else None,
        "shares": shares.to_dict("records"),
    }


def ratings_view(fit: Fit, prob: float) -> View:
    levels = scale_of_fit(fit).levels
    is_tied = fit.labels.has_gold or fit.history is not None
    return {
        "margin": fit._score_margin(prob),
        "ends": [f"{level:g}" for level in levels[[0, -1]]],
        "is_tied": is_tied,
        "picture": picture(rater_plot.raters(fit, prob=prob)),
    }


def _groups(fit: Fit, prob: float) -> View:
    return {
        "basis": group_basis(fit),
        "picture": picture(group_plot.groups(fit, prob=prob)),
        "contrasts": clearest_contrasts(fit, prob, MOST_CONTRASTS).to_dict("records"),
    }


def _queue(findings: Findings) -> View:
    queue, abstain = findings.decisions.relabel(), findings.decisions.training()["abstain"]
    head, doubt = queue.head(MOST_QUEUED), 1 - queue["confidence"]
    return {
        "rows": head.assign(ask=head["ask"].fillna("")).to_dict("records"),
        "share_of_doubt": doubt.head(MOST_QUEUED).sum() / max(doubt.sum(), 1e-12),
        "n_trainable": int((~abstain).sum()),
        "max_error": findings.decisions.max_error,
    }


def _plan(findings: Findings, plan: Plan) -> View:
    table = plan.table()
    return {
        "advice": plan.advice() if plan.target is not None else None,
        "target": plan.target,
        "priced": findings.cost_per_label is not None,
        "rows": plan._abridged().to_dict("records"),
        "chart": _plan_chart(table, plan.target),
        "now": findings.fit.labels.n_labels / findings.fit.labels.n_items,
    }


def _plan_chart(table: pd.DataFrame, target: float | None) -> View:
    """Positions as percentages of the chart, so that it stretches while its text does not."""
    depth = table["labels_per_item"].to_numpy()
    floor = min(np.floor(min(table["low"].min(), target or 1) * 20) / 20, 0.9)

    def across(value: Any) -> Any:
        return np.round(100 * (value - 1) / max(depth[-1] - 1, 1), 2)

    def down(value: Any) -> Any:
        return np.round(100 * (1 - value) / (1 - floor), 2)

    def points(column: str, part: slice = slice(None)) -> str:
        pairs = zip(across(depth)[part], down(table[column].to_numpy())[part], strict=True)
        return " ".join(f"{x},{y}" for x, y in pairs)

    measured = max(int((~table["extrapolated"]).cumprod().sum()), 1)
    levels = np.round(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(floor, 1), 6)
    counts = np.unique([1, *MaxNLocator(10, integer=True).tick_values(1, depth[-1])]).astype(int)
    return {
        "band": f"{points('high')} {points('low', slice(None, None, -1))}",
        "measured": points("accuracy", slice(measured)),
        "extrapolated": points("accuracy", slice(measured - 1, None)),
        "by_queue": points("by_queue"),
        "extrapolated_from": across(measured) if measured < len(depth) else None,
        "target": None if target is None else down(target),
        "y_ticks": [(level, down(level)) for level in levels if floor - 1e-9 <= level <= 1],
        "x_ticks": [(count, across(count)) for count in counts if 1 <= count <= depth[-1]],
    }


def _comparison(findings: Findings) -> View | None:
    if findings.comparison is None:
        return None
    figure = comparison_plot.comparison(findings.comparison)
    figure.supxlabel("").set_visible(False)  # The page gives the verdict as text.
    return {"verdict": findings.comparison.summary()["verdict"], "picture": picture(figure)}


def _diagnostics(findings: Findings) -> View:
    fit, check = findings.fit, findings.check
    figures = {}
    if fit.has_draws and fit.estimate.from_chain.any():
        figures["Traces of the sampler's chains"] = chain_plots.trace(fit)
        figures["Ranks of the sampler's chains"] = chain_plots.ranks(fit)
    elif fit.estimate.trace is not None:
        figures["EM's iterations"] = chain_plots.em_trace(fit)
    if "agreement" not in check.skipped:
        figures["The labels against the model's replicates"] = check_plots.check(check)
    if check.calibration:
        figures["Confidence against gold"] = check_plots.calibration(check.calibration)
    return {
        "notes": check.notes,
        "skipped": list(check.skipped.values()),
        "pictures": {name: picture(figure) for name, figure in figures.items()},
    }


def _percents(shares: np.ndarray) -> list[Any]:
    return np.rint(100 * shares).astype(int).tolist()


def picture(figure: Figure) -> str:
    return f"data:image/png;base64,{base64.b64encode(canvas.as_png(figure)).decode()}"
