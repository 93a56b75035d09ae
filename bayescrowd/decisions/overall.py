"""A verdict on each worker over all the questions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats
from bayescrowd.checks.informedness import workers_unknown
from bayescrowd.data.form import tag_questions
from bayescrowd.decisions.deciding import Decisions
from bayescrowd.decisions.evidence import Rate
from bayescrowd.decisions.verdicts import has_floor, judge
from bayescrowd.results import tables
from bayescrowd.results.overall import Part, Pooled, all_workers, n_draws, pooled
from bayescrowd.results.questions import QuestionFits


def overall_verdicts(
    fits: QuestionFits, judged: Mapping[str, Decisions], prob: float
) -> pd.DataFrame:
    """Each bar is set on the worker's mean over the questions that it applies to.

    Where their levels differ, the worker's is the same mean of those.
    """
    ids, weights = all_workers(fits[name] for name in judged), fits.weights()
    usable = {name: each for name, each in judged.items() if not workers_unknown(each.fit)}
    parts: dict[str, list[Part]] = {}
    levels: dict[str, list[float]] = {}
    for number, (name, each) in enumerate((usable or judged).items()):
        for bar, rate in each.bars.rates(fits[name], each.evidence).items():
            # A point fit's draws each lean on a prior, which a mean over them would not outgrow.
            draws = rate.draws if rate.point is None else rate.point
            own = fits[name].labels.worker_ids, draws, rate.n_labels
            levels.setdefault(bar, []).append(each.bars.levels[bar])
            parts.setdefault(bar, []).append(
                Part(number, *own, weights[name], name in tag_questions(fits.pick_all))
            )
    size = n_draws(part for own in parts.values() for part in own)
    n_answers = sum(
        pd.Series(weights[name] * fits[name].labels.per_worker(), fits[name].labels.worker_ids)
        .reindex(ids, fill_value=0)
        .to_numpy()
        for name in judged
    )
    efficiency = float(np.mean([each.evidence.efficiency for each in judged.values()]))
    means = {bar: pooled(own, ids, size) for bar, own in parts.items()}
    rates = {
        bar: _rate(bar, mean, float(np.sum(n_answers)), efficiency).around_point(number)
        for number, (bar, mean) in enumerate(means.items())
    }
    verdicts = judge(
        {bar: rate.passing(~means[bar].answered) for bar, rate in rates.items()},
        {bar: _level(parts[bar], levels[bar], ids) for bar in parts},
        next(iter(judged.values())).certainty,
        workers_unknown=not usable,
        has_floor=all(has_floor(fits[name]) for name in judged),
    )
    table = pd.DataFrame({"worker": ids, **verdicts, "n_labels": np.rint(n_answers).astype(int)})
    for bar, rate in rates.items():
        # A mean that includes a corrected figure is itself corrected.
        name = max((each.fit.model.outcome.bars.get(bar, bar) for each in judged.values()), key=len)
        draws = np.where(means[bar].weight > 0, rate.draws, np.nan)
        table = table.assign(**tables.summarised(name, draws, prob))
    return table.sort_values("p_below", ascending=False, kind="stable")


def _level(parts: list[Part], levels: list[float], ids: pd.Index) -> Floats:
    flat = [
        part._replace(draws=np.full((1, 1, len(part.worker_ids)), level))
        for part, level in zip(parts, levels, strict=True)
    ]
    return np.nan_to_num(pooled(flat, ids, 1).draws[0, 0], nan=float(np.mean(levels)))


def _rate(bar: str, mean: Pooled, n_answers: float, efficiency: float) -> Rate:
    """Each tag that an item has is a chance to find one. Otherwise an answer counts once."""
    n_labels = mean.n_labels if bar == "sensitivity" else mean.weight
    share = (n_labels.sum() + 1) / (n_answers + 1)
    return Rate(np.nan_to_num(mean.draws, nan=0.5), n_labels, efficiency, share)
