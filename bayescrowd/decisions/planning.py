"""How many labels to buy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayescrowd.arrays import Floats, Integers
from bayescrowd.checks.identification import ONE_CLASS
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.decisions import buying
from bayescrowd.decisions.subsampling import ItemSubset, LearningCurve, learning_curve
from bayescrowd.errors import InputError, warn
from bayescrowd.findings import Affects, Finding, Severity, Topic, affecting, texts
from bayescrowd.models.estimate import GROUP_SHARES, Estimate
from bayescrowd.options import probability, whole_number
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import fit_crowd
from bayescrowd.population.groups import group_counts, mean_shares
from bayescrowd.population.prior import concentrations
from bayescrowd.results.correction import with_gap
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.results.history import past_answers
from bayescrowd.text import counted, money
from bayescrowd.truth.layer import layer_over

EVERY_DEPTH_UP_TO, DEPTH_GROWTH = 10, 1.3
MOST_BY_DEFAULT, MOST_PER_ITEM = 100, 1000
# Past these sizes, counted in labels × (classes + 2), a random part of the items is used.
REFERENCE_WORK, CURVE_WORK = 1_000_000, 1_500_000
FEWEST_ITEMS, ENOUGH_ITEMS, MOST_REPEATS = 300, 1600, 3
EXTRAPOLATION_DOUBT = 0.3  # the spread of a gain that was simulated, as a share of that gain
NOTABLE_LOSS, NOTABLE_GAIN = 0.02, 0.01
EVERY_ROW_UP_TO, THEN_EVERY = 10, 5
# The columns that hold each way's band and expected accuracy.
BANDS = {
    "even": ("low", "accuracy", "high"),
    "queue": ("by_queue_low", "by_queue", "by_queue_high"),
}
ASSUMED = Finding(
    "plan-assumes",
    Topic.ACTION,
    "The plan assumes something that does not hold for this fit.",
    Severity.MINOR,
    Affects.PLAN,
    varies=True,
)


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """Expected accuracy against spending. Make one with `plan`.

    `findings`, `current_range`, `outlook` and `abridged` are internal.

    Attributes:
        target: The accuracy that was asked for, or None.
        current: The expected accuracy of the fit's own labels, had gold settled none of them.
    """

    target: float | None
    current: float
    current_range: tuple[float, float]
    findings: list[Finding]
    _table: pd.DataFrame
    _cheapest: pd.DataFrame
    _price: float

    @property
    def warnings(self) -> list[str]:
        """The reasons why the plan may be wrong."""
        return texts(self.findings)

    def table(self) -> pd.DataFrame:
        """The expected accuracy and the cost of each number of labels per item.

        Returns:
            The table of `plan.csv`, from 1 label per item up.
        """
        return self._table.copy()

    def cheapest(self) -> pd.DataFrame:
        """The least that must be spent to reach the target.

        Returns:
            A row for each `start` ("now" or "scratch") and `way` ("queue" or "even") that reaches
            it, the cheapest first, with `labels_per_item`, `accuracy`, `cost` and `extrapolated`.
        """
        return self._cheapest.copy()

    def advice(self) -> str:
        """The plan in words.

        Returns:
            A few sentences on the accuracy now, and on the cheapest way to the target.
        """
        opening = f"About {self.current:.1%} of the fit's labels are expected to be right."
        return f"{opening} {self.outlook()[1]}"

    def outlook(self) -> tuple[str, str]:
        """Whether to buy more labels: in a few words, and in full."""
        last = self._table.iloc[-1]
        most = f"{counted(last['labels_per_item'], 'label')} per item"
        instead = (
            "Clearer instructions, better workers or an expert's review may do more than "
            "further labels."
        )
        if self.target is None:
            if last["extra_cost"] > 0 and last["accuracy"] - self.current < NOTABLE_GAIN:
                flat = f"even {most} would add under a point of accuracy"
                return "No", f"More labels would hardly help: {flat}. {instead}"
            gain, more = last["accuracy"] - self.current, round(last["extra_cost"] / self._price)
            outcome = f"With {most}, it would be about {last['accuracy']:.1%}"
            if not more:
                return "Not known", f"{outcome}."
            return f"Up to {100 * gain:.1f} points", (
                f"{outcome}, from {self.current:.1%}, for {counted(more, 'more label')}."
            )
        if self._cheapest.empty:
            verb = "is" if last["high"] < self.target else "may be"
            return f"The target {verb} out of reach", (
                f"A target of {self.target * 100:g}% {verb} out of reach: {most} would give about "
                f"{last['accuracy']:.1%}, with a band of {last['low']:.1%} to {last['high']:.1%}. "
                f"{instead}"
            )
        best = list(self._cheapest.drop_duplicates("start").itertuples())
        low, high = self._band(best[0])
        sure = low >= self.target
        sentences = [self._describe(row, self.target, sure) for row in best]
        if not sure:
            band = f"The band there is {low:.0%} to {high:.0%}, so the target may be missed."
            sentences.insert(1, f"{band} Gold can test it.")
        answer = f"About {round(best[0].cost / self._price):,} more"
        return answer if best[0].cost else "No" if sure else "Probably not", " ".join(sentences)

    def _describe(self, way: Any, target: float, sure: bool) -> str:
        if way.start == "now" and way.cost == 0:
            verb = "are enough for" if sure else "are expected to reach"
            under = "" if self.current >= target else " under --model auto"
            plain = "No more labels are needed." if sure else "Probably no more are needed."
            return f"The labels in hand {verb} {target * 100:g}%{under}. {plain}"
        is_queue, n_labels = way.way == "queue", round(way.cost / self._price)
        how = "buy by the relabel queue" if is_queue else "buy evenly"
        spend = f"{round(way.labels_per_item, 1):g} per item{' on average' if is_queue else ''}"
        if self._price != 1:
            spend += f", at a cost of {money(way.cost).removesuffix('.00')}"
        if way.extrapolated:
            spend += " (extrapolated)"
        if way.start == "scratch":
            return f"For a new batch of this size, {how}: {counted(n_labels, 'label')}, or {spend}."
        more = counted(n_labels, "more label")
        return f"To reach {target * 100:g}%, {how}: about {more}, up to {spend}."

    def _band(self, way: Any) -> tuple[float, float]:
        """The table's band at the depth of this row of `cheapest`, about the row's accuracy."""
        table = self._table
        low, middle, high = (
            float(np.interp(way.labels_per_item, table["labels_per_item"], table[column]))
            for column in BANDS[way.way if way.cost else "even"]
        )
        return max(way.accuracy + low - middle, 0), min(way.accuracy + high - middle, 1)

    def abridged(self) -> pd.DataFrame:
        """The rows that are worth showing."""
        depth = self._table["labels_per_item"]
        return self._table[(depth <= EVERY_ROW_UP_TO) | (depth % THEN_EVERY == 0)]

    def __repr__(self) -> str:
        return f"Plan(1 to {len(self._table)} labels per item, now at {self.current:.3f})"


def plan(
    fit: Fit,
    *,
    target: float | None = None,
    cost_per_label: float = 1.0,
    max_per_item: int | None = None,
    prob: float = 0.9,
) -> Plan:
    """Expected accuracy against labels per item and cost, measured by subsampling the labels.

    Args:
        fit: A fit of unordered classes, for one question.
        target: An accuracy to find the cheapest way to.
        cost_per_label: The price of one label. Costs are for as many items as the fit has.
        max_per_item: The most labels per item to consider. By default it is twice the median so
            far, and between 10 and 100.
        prob: The mass of the band about each expected accuracy.

    Returns:
        The plan, with its table and its advice.
    """
    need_fit(fit, "plan")
    result = plan_one(fit, target, cost_per_label, max_per_item, prob)
    warn(*result.findings)
    return result


def plan_one(
    fit: Fit, target: float | None, cost_per_label: float, max_per_item: int | None, prob: float
) -> Plan:
    if reason := fit.model.outcome.why_no_plan:
        raise InputError(reason)
    _check_options(target, cost_per_label, max_per_item, prob)
    held = fit.labels.per_item()
    usual = max(1, int(np.median(held)))
    most = max_per_item or int(np.clip(2 * usual, EVERY_DEPTH_UP_TO, MOST_BY_DEFAULT))
    depths, rng = _depths(most, usual), np.random.default_rng(fit.seed)

    sample, doubt = _reference(fit, prob, rng)
    n_items = max(FEWEST_ITEMS, CURVE_WORK // (int(depths.sum()) * (fit.labels.n_classes + 2)))
    repeats = min(-(-min(ENOUGH_ITEMS, n_items) // len(sample.items)), MOST_REPEATS)
    parts = (sample.reduced(n_items, rng) for _ in range(repeats))
    learning = LearningCurve.joined([learning_curve(each, depths, rng) for each in parts])
    current, best = _in_hand(fit, sample, learning)
    learning = replace(learning, in_hand=current)

    band = partial(_band, doubt, prob, min(n_items, len(sample.items)))
    table = _even_table(learning, band)
    rows, price = table["labels_per_item"], cost_per_label * fit.labels.n_items
    queue = buying.spending_curve(learning, "queue", "scratch")
    by_queue, simulated_gain, real_share = (
        np.interp(rows, queue["labels_per_item"], queue[column])
        for column in ("accuracy", "simulated_gain", "real_share")
    )
    table = table.assign(
        cost=rows * price,
        extra_cost=cost_per_label * _shortfalls(held, most),
        by_queue=by_queue,
        model_alone=buying.model_accuracy(fit, most, rng),
    )
    table["by_queue_low"], table["by_queue_high"] = band(by_queue, simulated_gain)
    table["by_queue_extrapolated"] = table["extrapolated"] | (real_share < buying.LEAST_REAL_SHARE)
    if held.max() == 1 and not fit.labels.has_gold and fit.history is None:
        for under, _, over in BANDS.values():
            table[under], table[over] = np.minimum(table[under], 1 / fit.labels.n_classes), 1.0
    findings = [*affecting(fit.findings, Affects.PLAN), *_assumptions(fit, best - current)]
    goal = np.inf if target is None else target
    cheapest = buying.cheapest_ways(learning, goal, price, float(held.mean()), current)
    low, high = (current * doubt).clip(max=1).tolist()
    return Plan(target, current, (low, high), findings, table, cheapest, cost_per_label)


def _check_options(target: float | None, cost: float, most: int | None, prob: float) -> None:
    probability(prob, "prob")
    if target is not None:
        probability(target, "target")
    if not isinstance(cost, Real) or not 0 < float(cost) < np.inf:
        raise InputError(f"cost_per_label must be above 0, such as 0.05, but is {cost!r}.")
    if most is not None:
        whole_number(most, "max_per_item", least=1)
        if most > MOST_PER_ITEM:
            raise InputError(f"max_per_item must be {MOST_PER_ITEM:,} or less, but is {most:,}.")


def _depths(most: int, usual: int) -> Integers:
    """Where to refit. The rows between are interpolated."""
    sparse = EVERY_DEPTH_UP_TO * DEPTH_GROWTH ** np.arange(np.log(most) / np.log(DEPTH_GROWTH))
    depths = np.r_[1:EVERY_DEPTH_UP_TO, sparse, usual, most].astype(int)
    return np.unique(depths[depths <= most])


def _reference(fit: Fit, prob: float, rng: np.random.Generator) -> tuple[ItemSubset, Floats]:
    """Auto's probabilities, against which subsamples are scored whatever was fitted.

    A model that takes errors to be independent is sure of labels that are wrong, and would find
    that a few labels per item agree with its own mistakes. Beside them are the ends of the interval
    on their accuracy, as shares of it.
    """
    labels, first = fit.labels, fit.estimate.item_probabilities
    nothing, past = np.zeros_like(fit.estimate.confusion_mean), past_answers(fit, labels.worker_ids)
    by_item = fit.reported.item_probabilities, first, np.arange(labels.n_items)
    by_worker = nothing, nothing if past is None else past, np.arange(labels.n_workers)
    sample = ItemSubset(labels, *by_item, *by_worker, fit.gap)
    if fit.gap is None:
        # With many classes the workers' tables are the cost, and leaving items out saves nothing.
        work = max(REFERENCE_WORK, nothing.size)
        affordable = work * labels.n_items // (labels.n_labels * (labels.n_classes + 2))
        sample = sample.reduced(max(FEWEST_ITEMS, affordable), rng)
        fit = _by_auto(fit, sample)
        workers = np.arange(fit.labels.n_workers)
        sample = replace(
            sample, probabilities=fit.reported.item_probabilities, workers=workers, gap=fit.gap
        )
    wrong, n_items = fit.wrong_labels, fit.labels.n_items
    return sample, (n_items - np.array(wrong.interval(prob)[::-1])) / (n_items - wrong.expected)


def _in_hand(fit: Fit, sample: ItemSubset, learning: LearningCurve) -> tuple[float, float]:
    """The accuracy of the fit's labels, and that of auto's.

    Gold items count as they do in the curve, or it would seem to fall from today's figure.
    """
    p, is_gold = sample.probabilities, sample.labels.gold != NO_GOLD
    own = p[np.arange(len(p)), fit.reported.item_probabilities[sample.items].argmax(1)]
    refitted = learning.right[learning.last_real, np.arange(len(learning.held))]
    hidden = refitted[learning.is_gold if learning.is_gold.any() else slice(None)].mean()
    current, best = np.where(is_gold, hidden, [own, p.max(1)]).mean(1)
    return float(current), float(best)


def _by_auto(fit: Fit, sample: ItemSubset) -> Fit:
    """A quick point fit, with the hierarchical model for its first layer."""
    found, rng = fit_crowd(Crowd(sample.labels, sample.known())), np.random.default_rng(0)
    confusion, shares = found.confusion(), found.rates.shares
    point = {
        "class_prior": shares,
        "confusion": confusion,
        "accuracy": np.einsum("wkk,k->w", confusion, shares),
    }
    if groups := sample.labels.groups:
        point[GROUP_SHARES] = mean_shares(group_counts(groups, found.rates.q))
    first = Estimate(
        found.probabilities(), {name: each[None, None] for name, each in point.items()}, confusion
    )
    layer = layer_over(
        sample.labels,
        first.item_probabilities,
        concentrations(found, rng),
        sample.known(),
        fit.seed,
    )
    return with_gap(replace(fit, labels=sample.labels, estimate=first), layer)


def _band(
    doubt: Floats, prob: float, n_items: int, accuracy: Floats, simulated_gain: Floats
) -> tuple[Floats, Floats]:
    """Allows for sampling noise, for simulated labels, and for errors that fooled everyone."""
    spread, (below, above) = ndtri((1 + prob) / 2), doubt - 1
    sampling_error = np.sqrt(accuracy * (1 - accuracy) / n_items)
    noise = spread * np.hypot(sampling_error, EXTRAPOLATION_DOUBT * simulated_gain)
    low, high = accuracy + [[-1], [1]] * np.hypot(noise, np.outer([below, above], accuracy))
    return np.maximum.accumulate(low.clip(0)), np.maximum.accumulate(high.clip(max=1))


def _even_table(
    learning: LearningCurve, band: Callable[[Floats, Floats], tuple[Floats, Floats]]
) -> pd.DataFrame:
    depths = learning.depths
    rows = np.arange(1, depths[-1] + 1)
    accuracy = np.interp(
        rows, depths, learning.rising(learning.right.mean(1), depths >= learning.held.max())
    )
    real_share = 1 - _shortfalls(learning.held, depths[-1]) / (rows * len(learning.held))
    share_exhausted = (learning.held[:, None] < rows).mean(0)
    simulated_gain = np.cumsum(np.diff(accuracy, prepend=accuracy[0]) * share_exhausted)
    low, high = band(accuracy, simulated_gain)
    columns = {
        "labels_per_item": rows,
        "accuracy": accuracy,
        "low": low,
        "high": high,
        "extrapolated": (real_share < buying.LEAST_REAL_SHARE) | (share_exhausted > 0.5),
        "real_share": real_share,
    }
    return pd.DataFrame(columns)


def _shortfalls(held: Integers, most: int) -> Floats:
    """How many labels it takes to bring every item up to 1, 2, ... `most`."""
    return np.bincount(held, minlength=most)[:most].cumsum().cumsum().astype(float)


def _assumptions(fit: Fit, loss: float) -> Iterator[Finding]:
    if loss > NOTABLE_LOSS:
        yield ASSUMED(
            f"The plan assumes that labels are combined by --model auto, which is expected to get "
            f"{loss * 100:.0f} more items in 100 right here than this fit does."
        )
    if ONE_CLASS.among(fit.findings):
        yield ASSUMED("The plan asks workers to label more items, so it does not hold for rules.")
