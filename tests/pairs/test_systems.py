import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

import bayescrowd as bc
from bayescrowd.cli.app import run
from bayescrowd.errors import quietly
from bayescrowd.results.systems import Strengths
from tests.crowds import arena
from tests.reference import fit_quietly

PAIRS = "first", "second"


def by_em(rows, model=None, **options):
    return fit_quietly(rows, model, "em", pairs=PAIRS, **options)


def codes(fit):
    return fit.summary()["codes"]


@pytest.fixture(scope="module")
def study():
    rows, *truth = arena(6, 900, per_item=2, judges=8, orders="both", ties=0.3)
    return (
        fit_quietly(rows.assign(prompt=rows["item"] // 5), pairs=PAIRS, paired="prompt"),
        rows,
        *truth,
    )


def test_with_every_class_known_it_is_davidsons_posterior_mode():
    rows, _, winners, _ = arena(5, 900, ties=0.4)
    fit = by_em(rows, gold=winners, random_gold=True)
    spread, shown = Strengths.from_arrays(fit.estimate.extras).spread, rows.drop_duplicates("item")
    first, second = (shown[side].str[1:].astype(int).to_numpy() for side in PAIRS)
    true = np.select([winners.to_numpy() == shown[side].to_numpy() for side in PAIRS], [0, 1], 2)

    def loss(x):
        lead = (x[first] - x[second]) / 2
        logits = np.column_stack([lead, -lead, np.full(900, x[5])])
        prior = x[:5] @ x[:5] / spread**2 + x[5] ** 2 / 9
        return (logsumexp(logits, 1) - logits[np.arange(900), true]).sum() + prior / 2

    best, table = minimize(loss, np.zeros(6)), fit.systems().sort_values("system")
    np.testing.assert_allclose(table["strength"], best.x[:5], atol=2e-3)
    level = np.eye(5) - 1 / 5
    errors = np.sqrt(np.diag(level @ best.hess_inv[:5, :5] @ level))
    np.testing.assert_allclose(table["high"] - table["low"], 2 * 1.645 * errors, rtol=0.2)


def test_strengths_ranks_and_position_biases_are_recovered(study):
    fit, _, true, _, bias = study
    table, workers = fit.systems(), fit.workers()
    assert ",".join(table) == "system,strength,low,high,rank,rank_low,rank_high,p_best,n_items"
    assert list(table["rank"]) == [1, 2, 3, 4, 5, 6] and table["p_best"].sum() == pytest.approx(1)
    assert table["strength"].sum() == pytest.approx(0, abs=1e-9)
    np.testing.assert_allclose(table["strength"], true[table["system"]], atol=0.3)
    np.testing.assert_allclose(workers["position_bias"], bias, atol=0.1)
    assert (workers["position_bias_low"][bias > 0.5] > 0.3).all() and codes(fit) == []


@pytest.mark.slow
@pytest.mark.parametrize(("items", "per_item"), [(600, 3), (2000, 1)])
def test_the_intervals_hold_on_the_simulator(items, per_item):
    held = []
    for seed in range(12):
        crowd = bc.simulate(
            systems=8, items=items, workers=10, classes=2, per_item=per_item, seed=seed
        )
        table = fit_quietly(crowd.labels, "dawid-skene", "em").systems().sort_values("system")
        held += list(
            pd.Series(crowd.parameters["strength"], table.index).between(
                table["low"], table["high"]
            )
        )
    assert 0.8 <= np.mean(held) <= 0.99


def test_a_liking_for_the_first_answer_does_not_turn_the_lead():
    arenas = (arena(2, 1500, seed=seed) for seed in range(99))
    rows, true, *_ = next(each for each in arenas if -0.15 < each[1]["s0"] < -0.07)
    assert (rows["first"].where(rows["label"] == "first", rows["second"]) == "s0").mean() > 0.5
    row = by_em(rows).systems().set_index("system").loc["s0"]
    assert row["rank"] == 2 and row["low"] < true["s0"] < row["high"]


def test_many_judges_with_one_label_each_do_not_stretch_the_scale():
    rows, true, *_ = arena(5, 3000, per_item=1, judges=100, seed=1)
    table = by_em(rows).systems()
    assert np.polyfit(true[table["system"]], table["strength"], 1)[0] == pytest.approx(1, abs=0.2)


@pytest.mark.slow
def test_random_gold_unseats_a_system_that_the_judges_favour():
    outcomes = []
    for seed in range(6):
        rows, true, winners, _ = arena(5, 2000, favour=0.6, seed=seed)
        best, favoured = true.nlargest(2).index
        assert by_em(rows).systems()["system"][0] == favoured
        table = by_em(rows, gold=winners[:400], random_gold=True).systems().set_index("system")
        is_held = table["low"][favoured] < true[favoured] < table["high"][favoured]
        outcomes.append([table["rank"][best] == 1, is_held])
    assert (np.sum(outcomes, axis=0) >= [5, 4]).all()


def test_comparisons_that_repeat_a_prompt_count_for_less():
    rows = arena(4, 150)[0].rename(columns={"item": "prompt"})
    rows = pd.concat(rows.assign(item=rows["prompt"] + 1000 * copy) for copy in range(6))
    apart, paired = (
        by_em(rows, "dawid-skene", paired=name).systems().eval("high - low").mean()
        for name in (None, "prompt")
    )
    assert paired / apart == pytest.approx(6**0.5, rel=0.25)


def test_systems_that_nothing_connects_are_named_and_unranked():
    one, other = (arena(3, 450, seed=seed)[0] for seed in (0, 1))
    other = other.replace({"s0": "t0", "s1": "t1", "s2": "t2"}).assign(item=other["item"] + 450)
    fit = by_em(pd.concat([one, other]), "dawid-skene")
    assert codes(fit) == ["systems-apart"] and fit.systems().eval("high - low").min() > 0.7
    assert by_em(one, "dawid-skene").systems().eval("high - low").max() < 0.7


def test_a_system_that_always_wins_is_named_and_stays_finite():
    rows = arena(4, 450)[0]
    rows["label"] = np.select([rows[side] == "s1" for side in PAIRS], PAIRS, rows["label"])
    fit = by_em(rows)
    assert "'s1' always wins" in fit.warnings[0]
    assert fit.systems()["system"][0] == "s1" and np.isfinite(fit.systems()["high"]).all()


def test_one_order_widens_the_intervals_until_gold_settles_it():
    rows, _, winners, _ = arena(2, 450, orders="fixed")
    fit, measured = by_em(rows), by_em(rows, gold=winners[:150], random_gold=True)
    assert codes(fit) == ["one-order"] and "one-order" not in codes(measured)
    assert fit.systems().eval("high - low").min() > 2 * measured.systems().eval("high - low").max()


def test_a_saved_fit_decides_predicts_and_releases(study, tmp_path):
    fit, rows, _, winners, _ = study
    fit.save(tmp_path / "fit.nc")
    again = bc.load(tmp_path)
    for table in "systems", "workers", "items", "answers":
        pd.testing.assert_frame_equal(getattr(again, table)(), getattr(fit, table)())
    assert again.to_arviz(20).posterior["strength"].sizes["system"] == 6
    with quietly():
        blocked = bc.decide(again, 0.6).workers().query("verdict == 'block'")["worker"]
        assert set(blocked) == {"3", "7"}
        assert (bc.predict(again, rows)["label"] == fit.items()["label"]).mean() > 0.97
        audit = bc.audit(again, 150, max_error=0.15)
    done = audit.assign(truth=winners[audit["item"].astype(int)].to_numpy())
    shipped = bc.release(again, done, max_error=0.15).items().query("released and label != 'tie'")
    chosen = shipped["first"].where(shipped["label"] == "first", shipped["second"])
    assert (
        len(shipped) > 500
        and (chosen != winners[shipped["item"].astype(int)].to_numpy()).mean() < 0.15
    )


def test_an_audit_may_show_its_pairs_the_other_way_round(study):
    audit = bc.audit(study[0], 150, max_error=0.15).assign(truth="first")
    turned = audit.assign(first=audit["second"], second=audit["first"], truth="second")
    with quietly():
        one, other = (bc.release(study[0], each).items() for each in (audit, turned))
    pd.testing.assert_frame_equal(one, other)


def test_one_judge_leaves_the_scale_in_doubt_but_not_the_winner_or_the_bias():
    rows, true, _, bias = arena(2, 1500, per_item=1, judges=1, orders="both", seed=1)
    rows = rows.sample(frac=1, random_state=0).drop_duplicates("item")
    fit = fit_quietly(rows, "dawid-skene", pairs=PAIRS, warmup=100, draws=200)
    best, judge = fit.systems().iloc[0], fit.workers().iloc[0]
    assert best["system"] == true.idxmax() and best["low"] > 0 and best["p_best"] > 0.99
    assert (
        judge["position_bias_high"] - 0.1
        < judge["position_bias_low"]
        < bias[0]
        < judge["position_bias_high"]
    )


def test_a_biased_judges_second_says_more_than_their_first(study):
    rows = {"item": [1, 2], "first": "new", "second": "newer", "worker": 3, "label": PAIRS}
    with pytest.warns(bc.BayescrowdWarning, match="has not seen 'new'"):
        items = bc.predict(study[0], pd.DataFrame(rows))
    assert items["p_second"][1] > items["p_first"][0]


@pytest.mark.slow
@pytest.mark.parametrize(("model", "method"), [("one-coin", "gibbs"), ("auto", "nuts")])
def test_other_models_and_samplers_give_the_same_leaderboard(study, model, method):
    fit, rows, *_ = study
    kinds = {worker: "person" if worker < 4 else "model" for worker in range(8)}
    other = fit_quietly(rows, model, method, pairs=PAIRS, worker_kinds=kinds, warmup=100, draws=100)
    np.testing.assert_allclose(other.systems()["strength"], fit.systems()["strength"], atol=0.1)


@pytest.mark.slow
def test_the_commands_fit_pairs_and_the_report_opens_with_them(tmp_path, capsys):
    assert run(f"simulate --systems 4 --classes 2 --out {tmp_path}".split()) == 0
    out = tmp_path / "fit"
    gold = f"--gold {tmp_path / 'truth.csv'}"
    assert (
        run(
            f"fit {tmp_path / 'labels.csv'} --pairs first,second {gold} --plots --out {out}".split()
        )
        == 0
    )
    assert "Strengths in log odds" in capsys.readouterr().out and (out / "systems.png").exists()
    for command in "check", "report":
        assert run([command, str(out)]) == 0
    page, best = (
        (out / "report.html").read_text("utf-8"),
        pd.read_csv(out / "systems.csv")["system"][0],
    )
    assert page.index('id="leaderboard"') < page.index(best) < page.index('id="summary"')
